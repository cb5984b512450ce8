"""Clerk's manners on the wire, and its stories."""

import base64
from collections.abc import Mapping
from typing import Any

from app.providers.clerk import FINGERPRINT, base, organizations, sessions, team_invitations, users
from app.providers.clerk.base import SESSIONS, USERS
from app.twin import tokens
from app.twin.objects import Json, public
from app.twin.params import Params
from app.twin.provider import Provider, Story
from app.twin.refusals import ApiError
from app.twin.routes import Operation
from app.twin.signing import ESCAPED, NOT_ASCII, SVIX_RETRIES, SvixWebhooks, svix_secret
from app.twin.stories import Forgery, Identity, Listings, Person, StoryError, Teams, Webhooks
from app.twin.wire import Request
from app.twin.world import World


def _names(person: Person) -> Json:
    first, _, last = person.name.partition(" ")
    return {"first_name": first, "last_name": last or None}


def _someone(w: World, user_id: str | None = None) -> Json:
    return users.create(w, Params({"email_address": f"user-{w.hex(8)}@example.com", "first_name": "Sam"}), user_id)


class ClerkWebhooks(SvixWebhooks):
    oddities = tuple(("event_attributes.http_request.user_agent", text) for text in (ESCAPED, NOT_ASCII))

    def _stir(self) -> None:
        fields = {"name": "Read reports", "key": f"org:reports_{self.w.hex(6)}:read", "description": "", "type": "user"}
        permission = base.resource(self.w, "permission", "perm", **fields)
        base.emit(self.w, "permission.created", permission)
        base.emit(self.w, "permission.updated", permission | {"description": "Read all reports"})


class ClerkIdentity(Story, Identity):
    cookie = "__session"
    shapes = ("plain", "no_name", "no_last_name", "no_email", "several_emails")
    optional_claims = ("azp",)

    def sign_up(self, person: Person, shape: str = "plain") -> str:
        departures: dict[str, Json] = {
            "plain": {},
            "no_name": {"first_name": None, "last_name": None},
            "no_last_name": {"last_name": None},
            "no_email": {"email_address": None, "phone_number": person.phone},
            "several_emails": {"email_address": [f"former.{person.email}", person.email, f"spare.{person.email}"]},
        }
        if shape not in departures:
            raise StoryError(f"A Clerk user can't be {shape}.")
        given = Params({"email_address": person.email} | _names(person) | departures[shape])
        return users.create(self.w, given, primary=person.email)["id"]

    def address_of(self, user_id: str) -> str | None:
        if not (user := self.w.get(USERS, user_id)):
            return None
        primary = (each for each in user["email_addresses"] if each["id"] == user["primary_email_address_id"])
        verified = (each for each in primary if (each["verification"] or {}).get("status") == "verified")
        return next((each["email_address"] for each in verified), "")

    def give_role(self, user_id: str, role: str) -> None:
        user = base.find(self.w, USERS, user_id)
        with self.w.quietly(), base.updating(self.w, user, "user.updated"):
            user["public_metadata"] = {"role": role}

    def rotate_key(self) -> None:
        tokens.rotate(self.w)

    def update(self, user_id: str, person: Person) -> None:
        user = base.find(self.w, USERS, user_id)
        with base.updating(self.w, user, "user.updated"):
            user.update(_names(person))
            if person.email.lower() not in user["_emails"]:
                others = [each for each in user["email_addresses"] if each["id"] != user["primary_email_address_id"]]
                user.update(email_addresses=others, _emails=[each["email_address"] for each in others])
                users.add_identifier(self.w, user, "email_address", person.email, primary=True)
                # The list's order says nothing, so the primary one is neither first nor last among several.
                user["email_addresses"].insert(len(others) // 2, user["email_addresses"].pop())

    def delete(self, user_id: str) -> None:
        users.delete(self.w, Params({}), user_id)

    def token(
        self, user_id: str, *, at: float, claims: Mapping[str, Any] | None = None, forgery: Forgery | None = None
    ) -> str:
        w = self.w
        with w.quietly():
            if w.lenient and not (w.get(USERS, user_id) or w.removed(USERS, user_id)):
                _someone(w, user_id)
            session = w.first(SESSIONS, user_id=user_id, status="active")
            if session is None:
                member = w.first(base.MEMBERSHIPS, _user=user_id)
                active = {"active_organization_id": member["_organization"]} if member else {}
                session = sessions.create(w, Params({"user_id": user_id} | active))
        return sessions.sign(w, sessions.claims(w, session, at) | dict(claims or {}), forgery)


class ClerkTeams(Story, Teams):
    def found(self, user_id: str, *, admin: bool = True) -> str:
        user = base.find(self.w, USERS, user_id)
        fields = {"name": f"{user['last_name'] or 'A'} team"} | ({"created_by": user_id} if admin else {})
        team_id: str = organizations.create(self.w, Params(fields))["id"]
        if not admin:
            organizations.join(self.w, Params({"user_id": user_id, "role": "org:member"}), team_id)
        return team_id

    def rename(self, team_id: str) -> None:
        name = organizations.named(self.w, team_id)["name"]
        organizations.update(self.w, Params({"name": f"New {name}"}), team_id)

    def demote(self, team_id: str, user_id: str) -> None:
        organizations.change_role(self.w, Params({"role": "org:member"}), team_id, user_id)

    def leave(self, team_id: str, user_id: str) -> None:
        organizations.leave(self.w, Params({}), team_id, user_id)

    def close(self, team_id: str) -> None:
        organizations.delete(self.w, Params({}), team_id)


class ClerkListings(Story, Listings):
    largest_page = base.LARGEST_PAGE

    def fill(self, request: Request, count: int, *, varied: bool = False) -> list[str]:
        found = base.api.find(request.method, request.path)
        with self.w.quietly():
            return [
                self._make(found[0].name if found else request.path, *(found[1] if found else ()))["id"]
                for _ in range(count)
            ]

    def _make(self, operation: str, owner: str = "", *_: str) -> Json:
        w = self.w
        if operation == "users.list":
            return _someone(w)
        if operation == "invitations.list":
            return users.invite(w, Params({"email_address": f"guest-{w.hex(8)}@example.com", "notify": False}))
        if operation == "organization_invitations.list":
            asked = {"email_address": f"guest-{w.hex(8)}@example.com", "role": "org:member", "notify": False}
            return team_invitations.invite(w, Params(asked), owner)
        if operation == "memberships.list":
            return organizations.join(w, Params({"user_id": _someone(w)["id"], "role": "org:member"}), owner)
        if operation not in ("organizations.list", "users.list_memberships"):
            raise StoryError(f"The twin can't fill {operation}.")
        organization = organizations.create(w, Params({"name": "Test organization"}))
        return (
            organizations.join(w, Params({"user_id": owner, "role": "org:member"}), organization["id"])
            if owner
            else organization
        )


class Clerk(Provider):
    name = "clerk"
    fingerprint = FINGERPRINT
    api = base.api
    time_step = 0.002
    retry_schedule = SVIX_RETRIES
    stories = {Webhooks: ClerkWebhooks, Identity: ClerkIdentity, Teams: ClerkTeams, Listings: ClerkListings}
    errors = {
        "no_key": (
            401,
            "authorization_header_format_invalid",
            "Invalid Authorization header format. Must be 'Bearer <YOUR_API_KEY>'",
        ),
        "bad_key": (
            401,
            "clerk_key_invalid",
            "The provided Clerk Secret Key is invalid. Make sure that your Clerk Secret Key is correct.",
        ),
        "rate_limited": (429, "too_many_requests", "Too many requests, retry later"),
        "forbidden": (403, "authorization_invalid", "You are not authorized to perform this request"),
        "rejected": (422, "form_param_format_invalid", "A parameter is invalid."),
        "server_error": (500, "internal_clerk_error", "Oops, an unexpected error occurred"),
        "malformed": (400, "request_body_invalid", ""),
        "missing": (422, "form_param_missing", ""),
        "invalid": (422, "form_param_format_invalid", ""),
    }
    differences = (
        "Of the frontend API only the JWKS is served, so Clerk's browser components can't sign in. Create a session"
        " and its token through the backend API.",
        f"Session tokens are version 2, with `azp` {sessions.USUAL_ORIGIN}. They carry real time, not the virtual"
        f" clock.",
        "Every identifier is enabled and none is required. A password needs only eight characters.",
        "Any `org:` role is accepted. JWT templates, OAuth, MFA and billing are not modelled, and nobody accepts an"
        " invitation.",
        "Lists order by `created_at` only. All API versions get the shapes of 2026-05-12.",
    )

    def new_settings(self, w: World) -> dict[str, str]:
        frontend = f"twin-{w.hex(8)}.clerk.accounts.dev"
        return {
            "api_key": f"sk_test_{w.token(42)}",
            "publishable_key": "pk_test_" + base64.b64encode(f"{frontend}$".encode()).decode().rstrip("="),
            "webhook_secret": svix_secret(w),
            "account_id": f"ins_2{w.token(26)}",
            "issuer": f"https://{frontend}",
            "base_url": "https://api.clerk.com",
        }

    def settings(self, w: World) -> dict[str, str]:
        jwks_url = f"{w.state['served_at'] or w.settings['issuer']}/.well-known/jwks.json"
        return {"jwks_url": jwks_url, "jwt_key": tokens.public_pem(w)} | w.settings

    def present(self, w: World, operation: Operation, params: Params, result: Any) -> Any:
        return public(result) if isinstance(result, dict) else result

    def error_body(self, w: World, error: ApiError) -> Any:
        entry: Json = {
            "message": error.details.get("short", error.message),
            "long_message": error.message,
            "code": error.code,
        }
        if error.details.get("param"):
            entry["meta"] = {"param_name": error.details["param"]}
        return {"errors": [entry], "clerk_trace_id": w.hex(32)}


PROVIDER = Clerk()
