import json
from decimal import Decimal

import stripe
from django import forms
from django.conf import settings
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_GET, require_POST

from . import money
from .models import Invoice, Payment

client = stripe.StripeClient(settings.STRIPE_SECRET_KEY)
MINIMUM_HOURS = Decimal(1)


class InvoiceForm(forms.Form):
    email = forms.EmailField()
    assignment = forms.CharField(max_length=200)
    currency = forms.ChoiceField(choices=[(code, code) for code in money.PLACES])
    hours = forms.DecimalField(min_value=Decimal("0.25"), max_value=200, decimal_places=2)
    rate = forms.DecimalField(min_value=1, max_digits=9, decimal_places=2)


def as_json(invoice):
    amounts = {k: str(money.rounded(getattr(invoice, k), invoice.currency)) for k in ("total", "received", "balance")}
    status = "open" if invoice.balance > 0 else "paid"
    return {
        "id": invoice.pk,
        "assignment": invoice.assignment,
        "currency": invoice.currency,
        "status": status,
        **amounts,
    }


@require_POST
def create(request):
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.OFFICE_TOKEN}"):
        return JsonResponse({"error": "office only"}, status=401)
    try:
        form = InvoiceForm(dict(json.loads(request.body)))
    except (ValueError, TypeError):
        return JsonResponse({"error": "send a JSON object"}, status=400)
    if not form.is_valid():
        return JsonResponse({"errors": form.errors}, status=400)
    data = form.cleaned_data
    invoice = Invoice.objects.create(
        email=data["email"],
        assignment=data["assignment"],
        currency=data["currency"],
        total=money.rounded(max(data["hours"], MINIMUM_HOURS) * data["rate"], data["currency"]),
    )
    return JsonResponse(as_json(invoice), status=201)


@require_GET
def detail(request, pk):
    return JsonResponse(as_json(get_object_or_404(Invoice, pk=pk)))


@require_POST
def pay(request, pk):
    invoice = get_object_or_404(Invoice, pk=pk)
    if invoice.balance <= 0:
        return JsonResponse({"error": "already paid"}, status=409)
    price = {
        "currency": invoice.currency.lower(),
        "unit_amount": money.to_stripe(invoice.balance),
        "product_data": {"name": f"Interpreting: {invoice.assignment}"},
    }
    session = client.v1.checkout.sessions.create(
        {
            "mode": "payment",
            "customer_email": invoice.email,
            "client_reference_id": str(invoice.pk),
            "line_items": [{"price_data": price, "quantity": 1}],
            "success_url": request.build_absolute_uri(f"/invoices/{invoice.pk}/"),
        }
    )
    return JsonResponse({"url": session.url})


@require_POST
def webhook(request):
    try:
        event = stripe.Webhook.construct_event(
            request.body, request.headers.get("Stripe-Signature", ""), settings.STRIPE_WEBHOOK_SECRET
        )
    except (ValueError, stripe.SignatureVerificationError):
        return HttpResponse(status=400)
    if event["type"] in ("checkout.session.completed", "checkout.session.async_payment_succeeded"):
        session = event["data"]["object"]
        invoice = Invoice.objects.filter(pk=session["client_reference_id"]).first()
        if invoice and session["payment_status"] == "paid":
            amount = money.from_stripe(session["amount_total"])
            Payment.objects.get_or_create(session_id=session["id"], defaults={"invoice": invoice, "amount": amount})
    return HttpResponse()
