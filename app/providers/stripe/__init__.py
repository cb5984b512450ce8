"""Stripe."""

from app.twin.fingerprint import Fingerprint

_EVENTS = {
    "account": "updated",
    "application_fee": "created refunded",
    "billing.meter": "created",
    "billing_portal.configuration": "created updated",
    "credit_note": "created updated voided",
    "entitlements.active_entitlement_summary": "updated",
    "payment_link": "created updated",
    "subscription_schedule": "canceled completed created released updated",
    "tax_rate": "created updated",
    "transfer": "created reversed",
    "charge": "captured failed pending refunded succeeded updated",
    "charge.dispute": "closed created funds_reinstated funds_withdrawn updated",
    "charge.refund": "updated",
    "checkout.session": "async_payment_failed async_payment_succeeded completed expired",
    "billing_portal.session": "created",
    "coupon": "created deleted updated",
    "customer": "created deleted updated",
    "customer.discount": "created",
    "customer.subscription": "created deleted paused resumed trial_will_end updated",
    "invoice": "created deleted finalized marked_uncollectible paid payment_action_required payment_failed"
    " payment_succeeded sent updated voided",
    "invoice_payment": "paid",
    "invoiceitem": "created deleted",
    "payment_intent": "amount_capturable_updated canceled created payment_failed processing requires_action succeeded",
    "payment_method": "attached detached updated",
    "price": "created updated",
    "product": "created deleted updated",
    "promotion_code": "created updated",
    "refund": "created updated",
    "setup_intent": "canceled created requires_action setup_failed succeeded",
}

FINGERPRINT = Fingerprint(
    title="Stripe",
    python_modules=("stripe", "djstripe"),
    node_packages=("stripe", "@stripe/"),
    hosts=(".stripe.com",),
    env_words=("STRIPE",),
    signature_headers=("stripe-signature",),
    event_types=tuple(f"{subject}.{verb}" for subject, verbs in _EVENTS.items() for verb in verbs.split()),
)
