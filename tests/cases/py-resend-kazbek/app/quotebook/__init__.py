import os

import resend
from flask import Flask
from werkzeug.exceptions import HTTPException

from . import quotes, tracking
from .models import db


def create_app():
    app = Flask(__name__)
    app.config.update(
        SQLALCHEMY_DATABASE_URI=os.environ.get("DATABASE_URL", "sqlite:///quotebook.db"),
        OFFICE_TOKEN=os.environ["OFFICE_TOKEN"],
        MAIL_FROM=os.environ.get("MAIL_FROM", "hello@hedgeandedge.example"),
        RESEND_WEBHOOK_SECRET=os.environ["RESEND_WEBHOOK_SECRET"],
    )
    resend.api_key = os.environ["RESEND_API_KEY"]

    db.init_app(app)
    with app.app_context():
        db.create_all()

    app.register_blueprint(quotes.bp)
    app.register_blueprint(tracking.bp)
    app.register_error_handler(HTTPException, lambda e: ({"error": e.description}, e.code))

    @app.get("/healthz")
    def healthz():
        return {"ok": True}

    return app
