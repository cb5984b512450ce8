import os

from clerk_backend_api import Clerk
from clerk_backend_api.security.types import AuthenticateRequestOptions
from database import get_db
from flask import abort, request


def current_user_id():
    clerk = Clerk(bearer_auth=os.environ["CLERK_SECRET_KEY"])
    options = AuthenticateRequestOptions(authorized_parties=[os.environ["FRONTEND_ORIGIN"]])
    state = clerk.authenticate_request(request, options)
    if not state.is_signed_in:
        abort(401)
    return state.payload["sub"]


def membership(choir_id):
    row = (
        get_db()
        .execute(
            "SELECT user_id, role FROM singers WHERE choir_id = ? AND user_id = ? AND NOT removed",
            (choir_id, current_user_id()),
        )
        .fetchone()
    )
    if row is None:
        abort(403)
    return row
