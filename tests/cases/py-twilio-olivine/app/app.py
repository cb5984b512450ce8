"""Parcel lockers: residents sign in with a code sent to their phone."""

import json
import os
import re
import secrets
import sys

from django.conf import settings
from django.core.management import execute_from_command_line
from django.http import JsonResponse
from django.urls import path
from django.views.decorators.http import require_GET, require_POST
from twilio.base.exceptions import TwilioRestException
from twilio.rest import Client

settings.configure(SECRET_KEY=os.getenv("DJANGO_SECRET_KEY", "dev"), ALLOWED_HOSTS=["*"], ROOT_URLCONF=__name__)

client = Client(os.environ["TWILIO_ACCOUNT_SID"], os.environ["TWILIO_AUTH_TOKEN"])
verify = client.verify.v2.services(os.environ["TWILIO_VERIFY_SERVICE_SID"])

E164 = re.compile(r"\+[1-9]\d{7,14}")
SESSIONS = {}  # token -> phone
PARCELS = []


def problem(message, status):
    return JsonResponse({"error": message}, status=status)


def field(request, name):
    try:
        return str(json.loads(request.body).get(name, "")).strip()
    except (ValueError, AttributeError):
        return ""


def bearer(request):
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


def code_is_right(phone, code):
    try:
        verify.verification_checks.create(to=phone, code=code)
    except TwilioRestException as exc:
        if exc.status in (400, 404, 429):  # malformed, expired or used, too many tries
            return False
        raise
    return True


@require_POST
def send_code(request):
    phone = field(request, "phone")
    if not E164.fullmatch(phone):
        return problem("phone must look like +14155550123", 400)
    try:
        verify.verifications.create(to=phone, channel="sms")
    except TwilioRestException:
        return problem("could not send a code", 502)
    return JsonResponse({"sent": True})


@require_POST
def sign_in(request):
    phone, code = field(request, "phone"), field(request, "code")
    if not E164.fullmatch(phone) or not code.isdigit():
        return problem("phone and code are required", 400)
    try:
        if not code_is_right(phone, code):
            return problem("wrong or expired code", 401)
    except TwilioRestException:
        return problem("could not check the code", 502)
    token = secrets.token_urlsafe(24)
    SESSIONS[token] = phone
    return JsonResponse({"token": token})


@require_POST
def drop_off(request):
    if bearer(request) != os.environ["COURIER_TOKEN"]:
        return problem("couriers only", 401)
    phone, locker = field(request, "phone"), field(request, "locker")
    if not E164.fullmatch(phone) or not locker:
        return problem("phone and locker are required", 400)
    PARCELS.append({"phone": phone, "locker": locker, "pin": f"{secrets.randbelow(10_000):04d}"})
    return JsonResponse({"locker": locker}, status=201)


@require_GET
def my_parcels(request):
    phone = SESSIONS.get(bearer(request))
    if phone is None:
        return problem("sign in first", 401)
    mine = [{"locker": p["locker"], "pin": p["pin"]} for p in PARCELS if p["phone"] == phone]
    return JsonResponse({"phone": phone, "parcels": mine})


urlpatterns = [
    path("auth/code", send_code),
    path("auth/sign-in", sign_in),
    path("parcels", drop_off),
    path("me/parcels", my_parcels),
]

if __name__ == "__main__":
    execute_from_command_line(
        sys.argv if len(sys.argv) > 1 else [sys.argv[0], "runserver", os.getenv("PORT", "8000"), "--noreload"]
    )
