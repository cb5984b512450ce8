import os

from flask import Flask

from gym import auth, billing
from gym.models import db


def create_app():
    app = Flask(__name__)
    app.secret_key = os.environ["SECRET_KEY"]
    app.config["SQLALCHEMY_DATABASE_URI"] = "sqlite:///gym.sqlite"
    db.init_app(app)
    app.register_blueprint(auth.bp, url_prefix="/auth")
    app.register_blueprint(billing.bp)
    with app.app_context():
        db.create_all()
    return app
