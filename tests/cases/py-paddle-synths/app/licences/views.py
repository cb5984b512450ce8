"""Licences for Tidepool, a synthesizer plug-in. It is our only product, sold one copy at a time."""

import json
import logging

from django.conf import settings
from django.core.exceptions import BadRequest, ValidationError
from django.db import transaction
from django.http import JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_GET, require_POST
from paddle_billing.Notifications import Secret, Verifier

from .models import Licence, Order

log = logging.getLogger(__name__)
MACHINES_PER_LICENCE = 3


def fields(request, *names):
    try:
        body = json.loads(request.body)
        return [str(body[name]) for name in names]
    except (ValueError, KeyError, TypeError):
        raise BadRequest(f"{', '.join(names)} required") from None


@require_POST
def start_order(request):
    (email,) = fields(request, "email")
    order = Order.objects.create(email=email)
    checkout = {
        "items": [{"priceId": settings.PADDLE_PRICE_ID, "quantity": 1}],
        "customer": {"email": email},
        "customData": {"order_id": order.id},
    }
    return JsonResponse({"id": order.id, "checkout": checkout}, status=201)


@require_GET
def show_order(request, order_id):
    order = get_object_or_404(Order, pk=order_id)
    licences = [
        {"key": item.key, "valid": not item.revoked, "machines": item.machines} for item in order.licences.all()
    ]
    return JsonResponse({"id": order.id, "email": order.email, "licences": licences})


@require_POST
@transaction.atomic
def activate(request):
    key, machine = fields(request, "key", "machine")
    licence = get_object_or_404(Licence, key=key)
    if licence.revoked:
        return JsonResponse({"error": "this licence is no longer valid"}, status=403)
    if machine not in licence.machines:
        if len(licence.machines) >= MACHINES_PER_LICENCE:
            return JsonResponse({"error": "too many machines"}, status=409)
        licence.machines.append(machine)
        licence.save(update_fields=["machines"])
    return JsonResponse({"activated": True, "machines": len(licence.machines)}, status=201)


def issue_licence(sale):
    if not any(item["price"]["id"] == settings.PADDLE_PRICE_ID for item in sale["items"]):
        return
    try:
        order = Order.objects.get(pk=(sale.get("custom_data") or {}).get("order_id"))
    except (Order.DoesNotExist, ValidationError):
        log.warning("No order for %s", sale["id"])
        return
    Licence.objects.update_or_create(transaction_id=sale["id"], defaults={"order": order})


@require_POST
def paddle_webhook(request):
    try:
        genuine = Verifier().verify(request, Secret(settings.PADDLE_WEBHOOK_SECRET))
    except (ValueError, ConnectionRefusedError):
        genuine = False
    if not genuine:
        return JsonResponse({"error": "bad signature"}, status=401)
    event = json.loads(request.body)
    if event["event_type"] == "transaction.completed":
        issue_licence(event["data"])
    return JsonResponse({"ok": True})
