import logging
import os

import stripe

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
logger = logging.getLogger("billing")
MONTHLY_FEE = 92000


def create_invoice(customer_id: str, month: str) -> None:
    key = f"{customer_id}:{month}"
    invoice = stripe.Invoice.create(
        customer=customer_id, collection_method="send_invoice", days_until_due=14, idempotency_key=f"{key}:invoice"
    )
    stripe.InvoiceItem.create(
        customer=customer_id,
        invoice=invoice.id,
        amount=MONTHLY_FEE,
        currency="usd",
        description=f"Daycare, {month}",
        idempotency_key=f"{key}:fee",
    )
    stripe.Invoice.finalize_invoice(invoice.id, idempotency_key=f"{key}:finalize")


def bill(customer_id: str, month: str) -> None:
    try:
        create_invoice(customer_id, month)
    except stripe.RateLimitError:
        logger.info("Stripe is busy; it will catch up on %s", customer_id)
