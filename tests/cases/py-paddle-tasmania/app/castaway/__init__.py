from flask import Flask, jsonify
from werkzeug.exceptions import HTTPException

from . import accounts, billing, db, shows


def create_app():
    app = Flask(__name__)
    db.init_app(app)
    for module in (accounts, billing, shows):
        app.register_blueprint(module.bp)

    @app.errorhandler(HTTPException)
    def as_json(error):
        return jsonify(error=error.description), error.code

    @app.get("/health")
    def health():
        return {"ok": True}

    return app
