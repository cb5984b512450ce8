import os
from datetime import UTC, datetime

import stripe

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]


def with_fees(cents):
    return round((cents + 30) / 0.971)


def give(donor, cents, payment_method):
    return stripe.PaymentIntent.create(
        amount=cents,
        currency="usd",
        customer=donor["customer"],
        payment_method=payment_method,
        payment_method_types=["card"],
        confirm=True,
        description="Bell fund",
    )


def payments(donor):
    return stripe.PaymentIntent.list(customer=donor["customer"]).data


def statement(donor):
    gifts = [
        {"date": datetime.fromtimestamp(p.created, UTC).date().isoformat(), "amount": p.amount, "reference": p.id}
        for p in payments(donor)
        if p.status == "succeeded"
    ]
    return {"donor": donor["name"], "count": len(gifts), "total": sum(g["amount"] for g in gifts), "gifts": gifts}
