import json
import logging

import stripe
from django.conf import settings
from django.http import JsonResponse
from django.utils.crypto import get_random_string
from django.views.decorators.http import require_http_methods, require_POST

from .models import Wash

log = logging.getLogger(__name__)
stripe.api_key = settings.STRIPE_SECRET_KEY

PROGRAMS = {"basic": 900, "wax": 1400, "works": 2100}


def read_json(request):
    try:
        return json.loads(request.body)
    except ValueError:
        return {}


def programs(request):
    return JsonResponse(PROGRAMS)


@require_http_methods(["GET", "POST"])
def washes(request):
    if request.method == "GET":
        found = Wash.objects.filter(plate=request.GET.get("plate", "").upper()).order_by("id")
        return JsonResponse({"washes": [wash.as_json() for wash in found]})

    data = read_json(request)
    if data.get("program") not in PROGRAMS or not data.get("plate") or not data.get("payment_method"):
        return JsonResponse({"error": "plate, program and payment_method are required"}, status=400)

    wash = Wash.objects.create(plate=data["plate"].upper(), program=data["program"], cents=PROGRAMS[data["program"]])
    try:
        intent = stripe.PaymentIntent.create(
            amount=wash.cents,
            currency="usd",
            payment_method=data["payment_method"],
            confirm=True,
            automatic_payment_methods={"enabled": True, "allow_redirects": "never"},
            metadata={"wash": wash.id},
        )
    except stripe.CardError as err:
        log.warning("card problem on wash %s: %s", wash.id, err.user_message)
        intent = err.error.payment_intent
    except stripe.StripeError:
        log.exception("could not charge wash %s", wash.id)
        return JsonResponse({"error": "Payments are down, please see the attendant"}, status=502)

    wash.payment_intent = intent["id"] if intent else ""
    wash.status = "paid"
    wash.code = get_random_string(8, "0123456789")
    wash.save()
    return JsonResponse(wash.as_json(), status=201)


@require_POST
def open_bay(request):
    code = str(read_json(request).get("code", ""))
    if not Wash.objects.filter(code=code, status="paid").update(status="used"):
        return JsonResponse({"error": "That code is not valid"}, status=404)
    return JsonResponse({"open": True})
