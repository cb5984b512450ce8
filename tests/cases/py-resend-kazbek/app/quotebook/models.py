import uuid
from datetime import UTC, datetime

from flask_sqlalchemy import SQLAlchemy

db = SQLAlchemy()

# Events come in any order; the one furthest along this list is what the office sees.
PROGRESS = ["sent", "delivery_delayed", "delivered", "opened", "failed", "bounced", "complained"]


def now():
    return datetime.now(UTC)


class MailEvent(db.Model):
    id = db.Column(db.String, primary_key=True)
    email_id = db.Column(db.String, nullable=False, index=True)
    kind = db.Column(db.String, nullable=False)


class Quote(db.Model):
    id = db.Column(db.String, primary_key=True, default=lambda: uuid.uuid4().hex)
    client_email = db.Column(db.String, nullable=False)
    job = db.Column(db.String, nullable=False)
    pence = db.Column(db.Integer, nullable=False)
    email_id = db.Column(db.String, unique=True)
    last_activity = db.Column(db.DateTime, nullable=False, default=now)

    @property
    def status(self):
        if self.email_id is None:
            return "draft"
        kinds = db.session.scalars(db.select(MailEvent.kind).where(MailEvent.email_id == self.email_id))
        return max(kinds, key=PROGRESS.index, default="sent")

    def as_json(self):
        return {
            "id": self.id,
            "client_email": self.client_email,
            "job": self.job,
            "pence": self.pence,
            "status": self.status,
        }
