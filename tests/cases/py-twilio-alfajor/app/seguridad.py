import os
from functools import wraps

from flask import abort, request
from twilio.request_validator import RequestValidator

validador = RequestValidator(os.environ["TWILIO_AUTH_TOKEN"])


def solo_twilio(vista):
    @wraps(vista)
    def envuelta():
        url = request.url
        if not validador.validate(url, request.form, request.headers.get("X-Twilio-Signature", "")):
            abort(403)
        return vista()

    return envuelta
