import asyncio
import contextlib
import datetime
import json
import smtplib
import socket
import sqlite3
import ssl
import threading
import time
from email.message import EmailMessage
from pathlib import Path

import httpx
import requests
import stripe
from fastapi import APIRouter, BackgroundTasks, Depends, FastAPI
from pydantic import BaseModel
from store import Order, Registry, bump, disk, done, outbox, scratch, seen


def drain_forever():
    while True:
        time.sleep(45)
        while outbox:
            done.append(outbox.pop())


async def drain_letters():
    while True:
        await asyncio.sleep(120)
        while letters:
            done.append(letters.pop())


@contextlib.asynccontextmanager
async def lifespan(_):
    threading.Thread(target=drain_forever, daemon=True).start()
    tasks.add(asyncio.create_task(drain_letters()))
    yield


app = FastAPI(lifespan=lifespan)
app.state.names = []
shop = APIRouter(prefix="/shop")
tasks = set()
letters = []


class Named(BaseModel):
    name: str


def shopkeeper():
    return "anyone"


@shop.post("/orders/{order_id}", dependencies=[Depends(shopkeeper)])
def place(order_id: str, body: Named):
    Registry.orders[order_id] = Order(body.name)
    seen.add(order_id)
    app.state.names.append(body.name)
    bump()
    Path("orders.json").write_text(json.dumps({order_id: body.name}))
    scratch.execute("INSERT INTO visits VALUES (?)", (body.name,))
    scratch.commit()


app.include_router(shop, prefix="/api")


@app.post("/owners")
def add_owner(body: Named):
    try:
        disk.execute("INSERT INTO owners (name) VALUES (?)", (body.name,))
    except sqlite3.IntegrityError:
        return "duplicate"
    except sqlite3.OperationalError:
        return "down"
    return "added"


def finish(name):
    httpx.post("https://hooks.example.com/done", json=name)
    done.append(name)


@app.post("/later/{how}")
async def later(how: str, background: BackgroundTasks):
    async def sleeping():
        await asyncio.sleep(50)
        await asyncio.to_thread(finish, how)

    def crunching():
        sum(range(3_000_000))
        finish(how)

    if how == "task":
        tasks.add(asyncio.create_task(sleeping()))
    elif how == "timer":
        threading.Timer(50, finish, [how]).start()
    elif how == "thread":
        threading.Thread(target=lambda: (time.sleep(20), time.sleep(20), finish(how))).start()
    elif how == "busy":
        background.add_task(crunching)
    elif how == "poller":
        outbox.append(how)
    elif how == "interval":
        letters.append(how)
    elif how == "expiry":
        asyncio.get_running_loop().call_later(86400, done.append, how)


@app.post("/back-off")
async def back_off():
    async with httpx.AsyncClient(timeout=5) as client:
        while (response := await client.get("https://api.example.com/")).status_code == 429:
            await asyncio.sleep(int(response.headers["retry-after"]))
    return response.status_code


@app.post("/now")
def now():
    return [time.time(), datetime.datetime.now(datetime.UTC).timestamp(), time.mktime(time.gmtime())]


@app.post("/call")
def call():
    requests.get("http://plain.example.com/a?b=c")
    return stripe.StripeClient("sk_test_1", max_network_retries=2).v1.customers.create({"name": "Zoë"}).id


@app.post("/mail/{port}")
def mail(port: int):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "shop@example.com", "zoe@example.com", "Reçu"
    message.set_content("Merci\n.\nà bientôt")
    context = ssl.create_default_context()
    secure = port == 465
    with (
        smtplib.SMTP_SSL("smtp.example.com", context=context)
        if secure
        else smtplib.SMTP("smtp.example.com", port) as smtp
    ):
        if not secure:
            smtp.starttls(context=context)
        smtp.login("shop", "password")
        try:
            smtp.send_message(message)
        except smtplib.SMTPDataError as error:
            return error.smtp_code
    return 250


@app.post("/mongo")
def mongo():
    with contextlib.suppress(OSError):
        socket.create_connection(("cluster.example.com", 27017))
