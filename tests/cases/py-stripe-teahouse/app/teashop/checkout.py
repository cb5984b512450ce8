import os
import secrets

import stripe
from flask import Blueprint, abort, jsonify, request

from . import orders
from .menu import POSTAGE, TEAS
from .money import DECIMALS, display, to_stripe

pages = Blueprint("pages", __name__)


def line(name, amount, currency, quantity):
    return {
        "quantity": quantity,
        "price_data": {
            "currency": currency,
            "unit_amount": to_stripe(amount),
            "product_data": {"name": name},
        },
    }


@pages.get("/teas")
def teas():
    return jsonify(
        [
            {"tea": tea, "name": name, "prices": {c: display(p, c) for c, p in prices.items()}}
            for tea, (name, prices) in TEAS.items()
        ]
    )


@pages.post("/checkout")
def start():
    data = request.get_json()
    email, tea, tins = data.get("email"), data.get("tea"), data.get("tins", 1)
    currency = str(data.get("currency", "usd")).lower()
    if not email or tea not in TEAS or currency not in DECIMALS:
        return jsonify(error="Give an email, a tea and a currency we sell in"), 422
    if type(tins) is not int or not 1 <= tins <= 10:
        return jsonify(error="We ship 1 to 10 tins"), 422

    name, prices = TEAS[tea]
    total = prices[currency] * tins + POSTAGE[currency]
    code = secrets.token_hex(10)
    try:
        session = stripe.checkout.Session.create(
            mode="payment",
            customer_email=email,
            client_reference_id=code,
            line_items=[
                line(name, prices[currency], currency, tins),
                line("Postage", POSTAGE[currency], currency, 1),
            ],
            shipping_address_collection={"allowed_countries": ["US", "DE", "FR", "JP", "KR"]},
            success_url=f"{os.environ['SHOP_URL']}/orders/{code}",
        )
    except stripe.StripeError:
        return jsonify(error="Checkout is not available just now"), 503
    orders.add(code, email, tea, tins, currency, total, session.id)
    return jsonify(code=code, total=display(total, currency), pay_at=session.url), 201


@pages.get("/orders/<code>")
def show(code):
    order = orders.find(code) or abort(404)
    total = display(order["total"], order["currency"])
    return jsonify(tea=order["tea"], tins=order["tins"], total=total, paid=order["paid"])


@pages.post("/webhook")
def webhook():
    signature = request.headers.get("Stripe-Signature", "")
    try:
        event = stripe.Webhook.construct_event(request.data, signature, os.environ["STRIPE_WEBHOOK_SECRET"])
    except (ValueError, stripe.SignatureVerificationError):
        abort(400)
    if event["type"] in ("checkout.session.completed", "checkout.session.async_payment_succeeded"):
        session = event["data"]["object"]
        if session["payment_status"] == "paid":
            orders.mark_paid(session["id"])
    return "", 200
