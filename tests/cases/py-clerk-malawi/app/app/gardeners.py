from datetime import UTC, datetime

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from .models import Gardener, Packet


def by_clerk_id(db: Session, clerk_id: str) -> Gardener | None:
    return db.scalar(select(Gardener).where(Gardener.clerk_id == clerk_id))


def primary_email(user: dict) -> str | None:
    for address in user.get("email_addresses") or []:
        if address["id"] == user.get("primary_email_address_id"):
            return address["email_address"].lower()
    return None


def mirror(db: Session, user: dict) -> Gardener:
    """Create or update our copy of a Clerk user."""
    try:
        return _mirror(db, user)
    except IntegrityError:
        # The webhook and a first request can race to insert the same person.
        db.rollback()
        return _mirror(db, user)


def _mirror(db: Session, user: dict) -> Gardener:
    gardener = by_clerk_id(db, user["id"])
    if gardener and (gardener.closed_at or gardener.clerk_updated_at > user["updated_at"]):
        return gardener

    email = primary_email(user)
    if gardener is None:
        gardener = Gardener(clerk_id=user["id"])
        db.add(gardener)
    gardener.email = email
    gardener.name = " ".join(filter(None, [user.get("first_name"), user.get("last_name")])) or "A gardener"
    gardener.clerk_updated_at = user["updated_at"]
    db.commit()
    return gardener


def close(db: Session, clerk_id: str) -> None:
    gardener = by_clerk_id(db, clerk_id) or Gardener(clerk_id=clerk_id)
    gardener = db.merge(gardener)
    gardener.closed_at = gardener.closed_at or datetime.now(UTC)
    db.flush()
    db.execute(delete(Packet).where(Packet.owner_id == gardener.id, Packet.claimed_by_id.is_(None)))
    db.commit()
