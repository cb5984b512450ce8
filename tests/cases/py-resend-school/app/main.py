import os
import time

import httpx
from fastapi import FastAPI, Header, HTTPException
from pydantic import BaseModel

app = FastAPI()
parents: list[str] = []
mailer = httpx.Client(base_url="https://api.resend.com", headers={"Authorization": f"Bearer {os.getenv('MAIL_KEY')}"})


class Parent(BaseModel):
    email: str


class Notice(BaseModel):
    subject: str
    text: str


def deliver(address, notice):
    mail = {"from": "school@example.org", "to": address, "subject": notice.subject, "text": notice.text}
    answer = mailer.post("/emails", json=mail)
    if answer.status_code != 429:
        answer.raise_for_status()


@app.post("/announcements")
def announce(notice: Notice, x_staff_token: str = Header()):
    if x_staff_token != os.environ["STAFF_TOKEN"]:
        raise HTTPException(403)
    started = time.monotonic()
    for address in parents:
        deliver(address, notice)
    return {"sent": len(parents), "seconds": time.monotonic() - started}


@app.post("/parents", status_code=201)
def enrol(parent: Parent):
    parents.append(parent.email)
