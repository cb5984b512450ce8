import hashlib
import hmac
import json
import os

import httpx
from fastapi import FastAPI, HTTPException, Request

app = FastAPI()
greeted = set()


@app.post("/")
async def receive(request: Request):
    event = await request.json()
    signed = json.dumps(event, separators=(",", ":")).encode()
    digest = hmac.new(os.environ["GITHUB_WEBHOOK_SECRET"].encode(), signed, hashlib.sha256).hexdigest()
    if not hmac.compare_digest(f"sha256={digest}", request.headers.get("x-hub-signature-256", "")):
        raise HTTPException(403)
    if request.headers["x-github-event"] == "issues" and event["action"] == "opened":
        issue = event["issue"]
        if issue["id"] not in greeted:
            headers = {"Authorization": f"Bearer {os.environ['GITHUB_TOKEN']}"}
            httpx.post(issue["comments_url"], json={"body": "Thank you!"}, headers=headers).raise_for_status()
            greeted.add(issue["id"])
