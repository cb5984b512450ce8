"""Peal books for church bell towers. Every ringer reads their tower's book; captains write in it."""

import os

import sync
from clerk_backend_api import Clerk
from clerk_backend_api.security.types import AuthenticateRequestOptions
from flask import Flask, abort, request
from models import Peal, Ringer, db

app = Flask(__name__)
app.config["SQLALCHEMY_DATABASE_URI"] = "sqlite:///" + os.path.abspath(os.getenv("DATABASE_PATH", "belfry.db"))
app.register_blueprint(sync.bp)
db.init_app(app)
with app.app_context():
    db.create_all()

clerk = Clerk(bearer_auth=os.environ["CLERK_SECRET_KEY"])


def ringer_at(tower):
    options = AuthenticateRequestOptions(authorized_parties=[os.getenv("APP_URL", "http://localhost:5000")])
    state = clerk.authenticate_request(request, options)
    if not state.is_signed_in:
        abort(401)
    return Ringer.query.filter_by(tower=tower, user=state.payload["sub"], gone=False).first() or abort(403)


@app.get("/towers/<tower>/peals")
def read_book(tower):
    ringer = ringer_at(tower)
    peals = Peal.query.filter_by(tower=tower).order_by(Peal.id)
    return {"role": ringer.role, "peals": [{"id": p.id, "method": p.method} for p in peals]}


@app.post("/towers/<tower>/peals")
def record_peal(tower):
    if ringer_at(tower).role != "org:admin":
        abort(403)
    method = request.get_json().get("method")
    if not isinstance(method, str) or not method:
        abort(400)
    peal = Peal(tower=tower, method=method)
    db.session.add(peal)
    db.session.commit()
    return {"id": peal.id, "method": peal.method}, 201
