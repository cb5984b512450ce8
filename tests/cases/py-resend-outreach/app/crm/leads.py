import os

import resend
from flask import Blueprint, jsonify, request

from .models import Lead

resend.api_key = os.environ["RESEND_API_KEY"]
leads = Blueprint("leads", __name__)


@leads.get("")
def index():
    return jsonify(list(Lead.select().dicts()))


@leads.post("")
def create():
    company, email = request.json.get("company"), request.json.get("email")
    if not (company and email):
        return jsonify(error="company and email are required"), 400
    if Lead.select().where(Lead.email == email, Lead.stage != "contacted").exists():
        return jsonify(error="this address must not be contacted"), 409
    try:
        sent = resend.Emails.send(
            {
                "from": "Dana <dana@brightloop.studio>",
                "to": email,
                "subject": f"An idea for {company}",
                "text": "Thanks for stopping by our booth. Do you have 15 minutes next week?",
            }
        )
    except resend.exceptions.ResendError as e:
        return jsonify(error=f"intro not sent: {e}"), 502
    lead = Lead.create(company=company, email=email, intro_email_id=sent["id"])
    return jsonify(id=lead.id, stage=lead.stage), 201
