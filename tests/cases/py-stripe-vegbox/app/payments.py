import os
from dataclasses import dataclass

import stripe

client = stripe.StripeClient(os.environ["STRIPE_API_KEY"])


class Unavailable(Exception):
    pass


@dataclass(frozen=True)
class Outcome:
    status: str
    intent_id: str | None = None
    message: str = "The payment was not completed"


def collect(order, payment_method: str) -> Outcome:
    try:
        intent = client.payment_intents.create(
            params={
                "amount": order.total,
                "currency": "gbp",
                "payment_method": payment_method,
                "payment_method_types": ["card"],
                "confirm": True,
                "receipt_email": order.email,
                "metadata": {"order_id": order.id},
            },
            options={"idempotency_key": f"{order.id}:{payment_method}"},
        )
    except stripe.CardError as err:
        return Outcome("declined", message=err.user_message or "Your card was declined")
    except stripe.StripeError as err:
        raise Unavailable from err
    return Outcome(intent.status, intent.id)
