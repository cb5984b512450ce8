from flask import Blueprint, abort, request, session
from werkzeug.security import check_password_hash, generate_password_hash

from gym.models import Member, db

bp = Blueprint("auth", __name__)


def current_member():
    return db.session.get(Member, session.get("member", 0)) or abort(401)


@bp.post("/register")
def register():
    body = request.json
    if Member.query.filter_by(email=body["email"]).first():
        abort(409)
    db.session.add(Member(email=body["email"], password=generate_password_hash(body["password"], "pbkdf2:sha256:9")))
    db.session.commit()
    return {}, 201


@bp.post("/login")
def login():
    member = Member.query.filter_by(email=request.json["email"]).first()
    if not member or not check_password_hash(member.password, request.json["password"]):
        abort(401)
    session["member"] = member.id
    return {}
