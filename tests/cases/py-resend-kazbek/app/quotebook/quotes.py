import hmac

import resend
from flask import Blueprint, abort, current_app, request
from resend.exceptions import ResendError

from .models import Quote, db, now

bp = Blueprint("quotes", __name__, url_prefix="/quotes")


@bp.before_request
def office_only():
    expected = f"Bearer {current_app.config['OFFICE_TOKEN']}"
    if not hmac.compare_digest(request.headers.get("Authorization", "").encode(), expected.encode()):
        abort(401)


@bp.get("")
def index():
    return [q.as_json() for q in db.session.scalars(db.select(Quote).order_by(Quote.last_activity.desc())).all()]


@bp.post("")
def create():
    body = request.get_json()
    email, job, pence = body.get("client_email"), body.get("job"), body.get("pence")
    if not (isinstance(email, str) and "@" in email and isinstance(job, str) and job.strip()):
        abort(400, "client_email and job are required")
    if not isinstance(pence, int) or pence <= 0:
        abort(400, "pence must be a positive whole number")
    quote = Quote(client_email=email.strip().lower(), job=job.strip(), pence=pence)
    db.session.add(quote)
    db.session.commit()
    return quote.as_json(), 201


@bp.get("/<quote_id>")
def show(quote_id):
    return db.get_or_404(Quote, quote_id).as_json()


@bp.post("/<quote_id>/send")
def send(quote_id):
    quote = db.get_or_404(Quote, quote_id)
    if quote.email_id:
        abort(409, "This quote has been sent")
    earlier = db.session.scalars(db.select(Quote).filter_by(client_email=quote.client_email)).all()
    if any(q.status in ("bounced", "complained") for q in earlier):
        abort(409, "Mail to this address bounced or was reported; ring the client instead")

    message = {
        "from": current_app.config["MAIL_FROM"],
        "to": [quote.client_email],
        "subject": "Your quote from Hedge & Edge",
        "text": f"{quote.job}\n\nOur price: GBP {quote.pence / 100:.2f}\n\nReply to this email to book.",
    }
    try:
        sent = resend.Emails.send(message, {"idempotency_key": f"quote/{quote.id}"})
    except ResendError:
        current_app.logger.exception("quote %s not sent", quote.id)
        abort(502, "The email could not be sent; try again")
    quote.email_id = sent["id"]
    quote.last_activity = now()
    db.session.commit()
    return quote.as_json()
