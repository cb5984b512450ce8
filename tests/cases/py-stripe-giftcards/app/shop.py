import os
import secrets
import sqlite3

import stripe
from flask import Flask, abort, g, redirect, request

app = Flask(__name__)
stripe.api_key = os.environ["STRIPE_KEY"]
DESIGNS = {"birthday": 2500, "thanks": 1500}


def db():
    if "db" not in g:
        g.db = sqlite3.connect("cards.db", isolation_level=None)
        g.db.execute("create table if not exists cards (session text primary key, code text, owner text, cents int)")
    return g.db


@app.route("/buy", methods=["POST"])
def buy():
    design = request.form["design"]
    if design not in DESIGNS:
        abort(400)
    price = {"currency": "eur", "unit_amount": DESIGNS[design], "product_data": {"name": design}}
    session = stripe.checkout.Session.create(
        mode="payment",
        customer_email=request.form["email"],
        line_items=[{"price_data": price, "quantity": 1}],
        success_url=request.host_url + "thanks",
    )
    return redirect(session.url, 303)


@app.route("/wallet")
def wallet():
    rows = db().execute("select code, cents from cards where owner = ?", [request.args["email"]])
    return "<ul>" + "".join(f"<li>{code}: {cents}</li>" for code, cents in rows) + "</ul>"


@app.route("/incoming", methods=["POST"])
def incoming():
    event = request.get_json()
    if event["type"] in ("checkout.session.completed", "checkout.session.async_payment_succeeded"):
        paid = event["data"]["object"]
        if paid["payment_status"] == "paid":
            card = [paid["id"], secrets.token_hex(6), paid["customer_details"]["email"], paid["amount_total"]]
            db().execute("insert or ignore into cards values (?, ?, ?, ?)", card)
    return "", 204
