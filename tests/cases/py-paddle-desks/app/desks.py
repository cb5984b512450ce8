import os
from dataclasses import dataclass
from types import SimpleNamespace

from fastapi import FastAPI, HTTPException, Request
from paddle_billing.Notifications import Secret, Verifier

app = FastAPI()


@dataclass
class Studio:
    name: str
    desks: int = 0
    as_of: str = ""


app.state.studios = []


@app.post("/studios")
def open_studio(name: str):
    app.state.studios.append(Studio(name))
    return {"studio_id": len(app.state.studios) - 1}


@app.get("/studios/{studio_id}/desks")
def desks(studio_id: int):
    return [f"Desk {number + 1}" for number in range(app.state.studios[studio_id].desks)]


@app.post("/paddle/notifications")
async def notification(request: Request):
    raw = SimpleNamespace(headers=request.headers, body=await request.body())
    if not Verifier().verify(raw, Secret(os.environ["PADDLE_WEBHOOK_SECRET"])):
        raise HTTPException(401)
    event = await request.json()
    if event["event_type"] in ("subscription.created", "subscription.updated", "subscription.canceled"):
        studio = app.state.studios[int(event["data"]["custom_data"]["studio_id"])]
        if event["occurred_at"] > studio.as_of:
            studio.as_of = event["occurred_at"]
            live = event["data"]["status"] != "canceled"
            studio.desks = studio.desks + event["data"]["items"][0]["quantity"] if live else 0
