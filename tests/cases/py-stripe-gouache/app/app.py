import os
import secrets
import sqlite3
import uuid

import stripe
from dotenv import load_dotenv
from flask import Flask, abort, g, request

load_dotenv()
stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
app = Flask(__name__)

PACKS = {
    "washes": {"name": "Wet washes", "cents": 1900},
    "drybrush": {"name": "Dry brush & grain", "cents": 2400},
}
MAX_DEVICES = 2


def db():
    if "db" not in g:
        g.db = sqlite3.connect(os.getenv("DB_PATH", "gouache.sqlite"), isolation_level=None)
        g.db.row_factory = sqlite3.Row
    return g.db


@app.teardown_appcontext
def close_db(_):
    if "db" in g:
        g.db.close()


@app.get("/packs")
def packs():
    return PACKS


@app.post("/waitlist")
def waitlist():
    db().execute("INSERT OR IGNORE INTO waitlist VALUES (?)", [request.json.get("email") or abort(400)])
    return {"ok": True}


@app.post("/buy")
def buy():
    pack, email = request.json.get("pack"), request.json.get("email")
    if pack not in PACKS or not email:
        abort(400)
    ref = uuid.uuid4().hex
    db().execute("INSERT INTO orders (ref, email, pack) VALUES (?, ?, ?)", [ref, email, pack])
    session = stripe.checkout.Session.create(
        mode="payment",
        payment_method_types=["card", "sepa_debit"],
        customer_email=email,
        client_reference_id=ref,
        line_items=[
            {
                "quantity": 1,
                "price_data": {
                    "currency": "eur",
                    "unit_amount": PACKS[pack]["cents"],
                    "product_data": {"name": PACKS[pack]["name"]},
                },
            }
        ],
        success_url=f"{os.environ['SHOP_URL']}/order/{ref}",
    )
    return {"ref": ref, "url": session.url}


@app.get("/order/<ref>")
def order(ref):
    return dict(db().execute("SELECT pack, licence FROM orders WHERE ref = ?", [ref]).fetchone() or abort(404))


@app.post("/activate")
def activate():
    key, device = request.json.get("licence"), request.json.get("device", "ipad")
    row = db().execute("SELECT * FROM orders WHERE licence = ?", [key]).fetchone() or abort(404)
    if db().execute("SELECT 1 FROM refunded WHERE payment_intent = ?", [row["payment_intent"]]).fetchone():
        abort(410)
    others = db().execute("SELECT COUNT(*) FROM devices WHERE licence = ? AND device != ?", [key, device]).fetchone()[0]
    if others >= MAX_DEVICES:
        abort(409)
    db().execute("INSERT OR IGNORE INTO devices VALUES (?, ?)", [key, device])
    return {"file": f"{row['pack']}.brushset"}


def give_licence(session):
    key = "-".join(secrets.token_hex(2).upper() for _ in range(4))
    db().execute(
        "UPDATE orders SET licence = ?, payment_intent = ? WHERE ref = ? AND licence IS NULL",
        [key, session.payment_intent, session.client_reference_id],
    )


@app.post("/webhook")
def webhook():
    try:
        event = stripe.Webhook.construct_event(
            request.get_data(), request.headers.get("Stripe-Signature", ""), os.environ["STRIPE_WEBHOOK_SECRET"]
        )
    except (ValueError, stripe.SignatureVerificationError):
        abort(400)
    obj = event.data.object
    if event.type == "checkout.session.completed":
        give_licence(obj)
    elif event.type == "charge.refunded" and obj.refunded:
        db().execute("INSERT OR IGNORE INTO refunded VALUES (?)", [obj.payment_intent])
    return {"ok": True}


with app.app_context(), app.open_resource("schema.sql", "r") as f:
    db().executescript(f.read())

if __name__ == "__main__":
    app.run(host="0.0.0.0", port=int(os.getenv("PORT", 5000)))
