import os

import resend
from flask import Flask

from . import events, residents, store


def create_app():
    app = Flask(__name__)
    resend.api_key = os.environ["RESEND_API_KEY"]
    store.prepare()
    app.register_blueprint(residents.bp)
    app.register_blueprint(events.bp)
    return app
