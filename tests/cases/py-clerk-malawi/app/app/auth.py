import os
from typing import Annotated

from clerk_backend_api import Clerk
from clerk_backend_api.security.types import AuthenticateRequestOptions
from fastapi import Depends, HTTPException, Request
from sqlalchemy.orm import Session

from . import gardeners
from .models import Gardener, get_db

clerk = Clerk(bearer_auth=os.environ["CLERK_SECRET_KEY"])
PARTIES = [origin for origin in os.getenv("CLERK_AUTHORIZED_PARTIES", "").split(",") if origin]


def fetch_user(clerk_id: str) -> dict:
    user = clerk.users.get(user_id=clerk_id)
    return {
        "id": user.id,
        "first_name": user.first_name or None,
        "last_name": user.last_name or None,
        "primary_email_address_id": user.primary_email_address_id,
        "email_addresses": [{"id": a.id, "email_address": a.email_address} for a in user.email_addresses],
        "updated_at": user.updated_at,
    }


def current_gardener(request: Request, db: Annotated[Session, Depends(get_db)]) -> Gardener:
    state = clerk.authenticate_request(request, AuthenticateRequestOptions(authorized_parties=PARTIES or None))
    if not state.is_signed_in:
        raise HTTPException(status_code=401, detail="Not signed in")
    clerk_id = state.payload["sub"]
    # The first request often beats the webhook.
    gardener = gardeners.by_clerk_id(db, clerk_id) or gardeners.mirror(db, fetch_user(clerk_id))
    if gardener.closed_at:
        raise HTTPException(status_code=401, detail="This account is closed")
    return gardener
