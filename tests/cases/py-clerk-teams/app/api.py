import os
from typing import Annotated

from clerk_backend_api import Clerk
from clerk_backend_api.security.types import AuthenticateRequestOptions
from fastapi import Depends, FastAPI, HTTPException, Request

app = FastAPI()
clerk = Clerk(bearer_auth=os.environ["CLERK_SECRET_KEY"])
WEB_ORIGIN = os.environ["WEB_ORIGIN"]
todos: dict[str, list[str]] = {}


def user_id(request: Request) -> str:
    state = clerk.authenticate_request(request, AuthenticateRequestOptions())
    if not state.is_signed_in:
        raise HTTPException(401)
    return state.payload["sub"]


@app.get("/todos")
def read(user: Annotated[str, Depends(user_id)]):
    return todos.get(user, [])


@app.post("/todos")
def add(title: str, user: Annotated[str, Depends(user_id)]):
    todos.setdefault(user, []).append(title)
