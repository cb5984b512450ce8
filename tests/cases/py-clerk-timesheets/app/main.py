from core.auth import ALLOWED_ORIGIN
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from routers import hours

app = FastAPI(title="Site timesheets")
app.add_middleware(
    CORSMiddleware, allow_origins=[ALLOWED_ORIGIN], allow_credentials=True, allow_methods=["*"], allow_headers=["*"]
)
app.include_router(hours.router)


@app.get("/")
def root():
    return {"service": "timesheets"}
