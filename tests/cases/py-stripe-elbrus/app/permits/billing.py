import threading

import stripe

from . import repo, settings

stripe.api_key = settings.STRIPE_SECRET_KEY

_sync_lock = threading.Lock()


def checkout_url(permit: repo.Permit) -> str:
    session = stripe.checkout.Session.create(
        mode="subscription",
        customer_email=permit.email,
        line_items=[{"price": settings.PRICES[permit.term], "quantity": 1}],
        subscription_data={"metadata": {"permit_ref": permit.ref}},
        success_url=f"{settings.PUBLIC_URL}/permits/{permit.ref}",
        cancel_url=f"{settings.PUBLIC_URL}/",
    )
    return session.url


def stop_renewing(permit: repo.Permit) -> None:
    stripe.Subscription.modify(permit.subscription_id, cancel_at_period_end=True)


def sync(subscription_id: str) -> None:
    """Copy what Stripe says now onto the permit, so the order of events doesn't matter."""
    with _sync_lock:
        subscription = stripe.Subscription.retrieve(subscription_id).to_dict()
        ref = subscription["metadata"].get("permit_ref")
        if not ref:
            return
        paid_until = subscription.get("current_period_end", 0)
        repo.record(ref, subscription["id"], subscription["status"], paid_until)


def handle(event: stripe.Event) -> None:
    obj = event.data.object
    if event.type == "checkout.session.completed" and obj.mode == "subscription":
        sync(obj.subscription)
    elif event.type.startswith("customer.subscription."):
        sync(obj.id)
