import stripe
from django.conf import settings
from django.db import transaction

from .models import Climber, Pass

stripe.api_key = settings.STRIPE_SECRET_KEY


def checkout_url(climber, return_url):
    return stripe.checkout.Session.create(
        mode="subscription",
        customer_email=climber.email,
        line_items=[{"price": settings.STRIPE_MONTHLY_PRICE, "quantity": 1}],
        subscription_data={"metadata": {"climber": str(climber.pk)}},
        success_url=return_url,
    ).url


@transaction.atomic
def save_subscription(sub):
    climber = Climber.objects.filter(pk=getattr(sub.metadata, "climber", None)).first()
    if climber is None:
        return
    Pass.objects.update_or_create(
        id=sub.id,
        defaults={"climber_id": climber.pk, "status": sub.status, "started": sub.created},
    )
