"""Prepaid transcription minutes. A one-file Django project: python manage.py runserver"""

import json
import os
import secrets
import sqlite3
import sys
from contextlib import closing, contextmanager

import stripe
from django.conf import settings
from django.core.management import execute_from_command_line
from django.http import JsonResponse
from django.urls import path
from django.views.decorators.http import require_GET, require_POST

settings.configure(
    SECRET_KEY=os.environ.get("DJANGO_SECRET_KEY") or secrets.token_hex(32),
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
)
stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
SITE_URL = os.environ.get("SITE_URL", "http://localhost:8000")

CENTS_PER_CREDIT = 10
VOLUME_DISCOUNTS = [(2000, 20), (500, 10)]  # (from this many minutes, percent off)
GROUP_PERCENT = {"standard": 100, "education": 50}


@contextmanager
def database():
    with closing(sqlite3.connect(os.environ.get("DATABASE_PATH", "minutes.db"))) as conn, conn:
        conn.row_factory = sqlite3.Row
        yield conn


with database() as setup:
    setup.executescript(
        """
        CREATE TABLE IF NOT EXISTS accounts (
            token TEXT PRIMARY KEY, email TEXT, price_group TEXT, balance INTEGER DEFAULT 0);
        CREATE TABLE IF NOT EXISTS topups (
            session_id TEXT PRIMARY KEY, token TEXT, credits INTEGER, paid INTEGER DEFAULT 0);
        """
    )


def error(message, status):
    return JsonResponse({"error": message}, status=status)


def signed_in(view):
    def wrapper(request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        with database() as db:
            account = db.execute("SELECT * FROM accounts WHERE token = ?", (token,)).fetchone()
        return view(request, account) if account else error("sign in first", 401)

    return wrapper


def parse_credits(value):
    return int(value) if str(value).isdigit() and 20 <= int(value) <= 50000 else None


def price_cents(credits, group="standard"):
    off = next((percent for floor, percent in VOLUME_DISCOUNTS if credits >= floor), 0)
    return credits * CENTS_PER_CREDIT * (100 - off) * GROUP_PERCENT[group] // 10000


@require_POST
def signup(request):
    email = json.loads(request.body).get("email", "").strip().lower()
    if "@" not in email:
        return error("email is required", 400)
    token = secrets.token_urlsafe(24)
    group = "education" if email.endswith(".edu") else "standard"
    with database() as db:
        db.execute("INSERT INTO accounts (token, email, price_group) VALUES (?, ?, ?)", (token, email, group))
    return JsonResponse({"token": token}, status=201)


@require_GET
@signed_in
def me(request, account):
    return JsonResponse({key: account[key] for key in ("email", "price_group", "balance")})


@require_GET
@signed_in
def quote(request, account):
    credits = parse_credits(request.GET.get("credits"))
    if not credits:
        return error("credits must be between 20 and 50000", 400)
    return JsonResponse({"credits": credits, "total_cents": price_cents(credits, account["price_group"])})


@require_POST
@signed_in
def topup(request, account):
    credits = parse_credits(json.loads(request.body).get("credits"))
    if not credits:
        return error("credits must be between 20 and 50000", 400)
    try:
        session = stripe.checkout.Session.create(
            mode="payment",
            customer_email=account["email"],
            line_items=[
                {
                    "quantity": credits,
                    "price_data": {
                        "currency": "usd",
                        "unit_amount": CENTS_PER_CREDIT,
                        "product_data": {"name": "Transcription minutes"},
                    },
                }
            ],
            success_url=f"{SITE_URL}/me",
        )
    except stripe.StripeError:
        return error("couldn't start the checkout", 502)
    with database() as db:
        db.execute(
            "INSERT INTO topups (session_id, token, credits) VALUES (?, ?, ?)",
            (session.id, account["token"], credits),
        )
    return JsonResponse({"url": session.url}, status=201)


@require_POST
def webhook(request):
    try:
        event = stripe.Webhook.construct_event(
            request.body, request.headers.get("Stripe-Signature", ""), os.environ["STRIPE_WEBHOOK_SECRET"]
        )
    except (ValueError, stripe.SignatureVerificationError):
        return error("bad signature", 400)
    if event.type in ("checkout.session.completed", "checkout.session.async_payment_succeeded"):
        session = event.data.object
        if session.payment_status == "paid":
            with database() as db:
                claimed = db.execute("UPDATE topups SET paid = 1 WHERE session_id = ? AND paid = 0", (session.id,))
                if claimed.rowcount:
                    row = db.execute("SELECT * FROM topups WHERE session_id = ?", (session.id,)).fetchone()
                    db.execute(
                        "UPDATE accounts SET balance = balance + ? WHERE token = ?",
                        (row["credits"], row["token"]),
                    )
    return JsonResponse({"received": True})


urlpatterns = [
    path("signup", signup),
    path("me", me),
    path("topups/quote", quote),
    path("topups", topup),
    path("stripe/webhook", webhook),
]

if __name__ == "__main__":
    execute_from_command_line(sys.argv)
