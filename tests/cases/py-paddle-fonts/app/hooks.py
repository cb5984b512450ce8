import hashlib
import hmac
import os
import time

import redis
import requests
from flask import Flask, request

app = Flask(__name__)
store = redis.from_url(os.environ["REDIS_URL"])


def genuine():
    parts = dict(part.split("=", 1) for part in request.headers.get("Paddle-Signature", "").split(";") if "=" in part)
    signed = f"{parts.get('ts')}:".encode() + request.data
    digest = hmac.new(os.environ["PADDLE_NOTIFICATION_SECRET"].encode(), signed, hashlib.sha256).hexdigest()
    return hmac.compare_digest(digest, parts.get("h1", "")) and time.time() - int(parts["ts"]) < 60


@app.post("/paddle")
def paddle():
    if not genuine():
        return "", 401
    event = request.json
    if event["event_type"] != "transaction.completed":
        return ""
    if not store.set(f"paddle:{event['event_id']}", 1, nx=True):
        return ""
    order = {"email": event["data"]["custom_data"]["email"], "font": event["data"]["custom_data"]["font"]}
    requests.post(f"{os.environ['LICENCE_SERVER_URL']}/keys", json=order, timeout=5).raise_for_status()
    return ""
