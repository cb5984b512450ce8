"""Users and invitations."""

from collections.abc import Callable

from app.providers.clerk import base
from app.providers.clerk.base import INVITATIONS, MEMBERSHIPS, SESSIONS, USERS, api, find
from app.twin import passwords, sms
from app.twin.objects import Json
from app.twin.params import Params, is_email
from app.twin.refusals import ApiError, not_modelled
from app.twin.world import World

_NULLS = (
    "external_id primary_email_address_id primary_phone_number_id primary_web3_wallet_id username first_name last_name"
    " locale mfa_enabled_at mfa_disabled_at last_sign_in_at lockout_expires_in_seconds last_active_at legal_accepted_at"
)
_FLAGS = "has_image password_enabled two_factor_enabled totp_enabled backup_code_enabled banned locked"
_LISTS = (
    "email_addresses phone_numbers web3_wallets passkeys external_accounts saml_accounts enterprise_accounts"
    " _emails _phones"
)
_BY_AN_ADMIN = {
    "object": "verification_admin",
    "status": "verified",
    "strategy": "admin",
    "attempts": None,
    "expire_at": None,
}
_IDENTIFIERS = {"email_address": ("email_addresses", "_emails"), "phone_number": ("phone_numbers", "_phones")}
_EXACT_FILTERS = {
    "email_address": "_emails",
    "phone_number": "_phones",
    "external_id": "external_id",
    "username": "username",
    "user_id": "id",
}
_SEARCHES = ("query", "email_address_query", "phone_number_query", "username_query", "name_query")


def add_identifier(w: World, user: Json, kind: str, text: str, *, primary: bool = False) -> Json:
    holder, index = _IDENTIFIERS[kind]
    value = (text.lower() if is_email(text) else None) if kind == "email_address" else sms.e164(text)
    if value is None:
        raise ApiError(
            422, "form_param_format_invalid", f"{kind} must be a valid {kind.replace('_', ' ')}.", param=kind
        )
    if value in user[index] or w.first(USERS, **{index: value}):
        raise base.taken(kind)
    verification = dict(_BY_AN_ADMIN)
    identifier = base.resource(w, kind, "idn", reserved=False, verification=verification, linked_to=[], **{kind: value})
    user[holder].append(identifier)
    user[index].append(value)
    if primary or not user[f"primary_{kind}_id"]:
        user[f"primary_{kind}_id"] = identifier["id"]
    return identifier


def _apply(w: World, user: Json, p: Params) -> None:
    user.update(p.given("first_name", "last_name", "locale"))
    for name in ("username", "external_id"):
        value = p.text(name, "").lower() or None if name == "username" else p.text(name)
        if name in p and value != user[name]:
            if w.first(USERS, **{name: value}):
                raise base.taken(name)
            user[name] = value
    for kind, (holder, _) in _IDENTIFIERS.items():
        if chosen := p.text(f"primary_{kind}_id"):
            if chosen not in [one["id"] for one in user[holder]]:
                raise p.invalid(f"primary_{kind}_id", "is not one of this user's")
            user[f"primary_{kind}_id"] = chosen
    if password := p.text("password"):
        if len(password) < 8 and not p.flag("skip_password_checks"):
            raise ApiError(
                422, "form_password_length_too_short", "Passwords must be 8 characters or more.", param="password"
            )
        user.update(password_enabled=True, _password=passwords.digest(w, password))
    user.update({name: p.flag(name, user[name]) for name in ("delete_self_enabled", "create_organization_enabled")})
    base.set_metadata(user, p)


@api("POST /v1/users", "users.create")
def create(w: World, p: Params, user_id: str | None = None, primary: str | None = None) -> Json:
    if not (p.texts("email_address") or p.texts("phone_number") or p.text("username")):
        raise ApiError(
            422,
            "form_data_missing",
            "A user needs an email address, a phone number or a username.",
            short="missing data",
        )
    user = base.resource(
        w, "user", "user", id=user_id, image_url="https://img.clerk.com/default", verification_attempts_remaining=100
    )
    user |= dict.fromkeys(_NULLS.split()) | dict.fromkeys(_FLAGS.split(), False) | {name: [] for name in _LISTS.split()}
    user |= {name: {} for name in base.METADATA} | {"delete_self_enabled": True, "create_organization_enabled": True}
    for kind in _IDENTIFIERS:
        for text in p.texts(kind):
            add_identifier(w, user, kind, text, primary=text == primary)
    _apply(w, user, p)
    for invitation in [
        one
        for address in user["_emails"]
        for one in w.select(INVITATIONS, {"email_address": address, "status": "pending"})
    ]:
        user["public_metadata"] = w.save(invitation, status="accepted")["public_metadata"] | user["public_metadata"]
    base.emit(w, "user.created", w.add(USERS, user))
    return user


@api("GET /v1/users/{id}", "users.get")
def get(w: World, p: Params, user_id: str) -> Json:
    return find(w, USERS, user_id)


@api("PATCH /v1/users/{id}", "users.update")
def update(w: World, p: Params, user_id: str) -> Json:
    user = find(w, USERS, user_id)
    with base.updating(w, user, "user.updated"):
        _apply(w, user, p)
    return user


@api("PATCH /v1/users/{id}/metadata", "users.update_metadata")
@api("PUT /v1/users/{id}/metadata", "users.replace_metadata")
def update_metadata(w: World, p: Params, user_id: str) -> Json:
    user = find(w, USERS, user_id)
    with base.updating(w, user, "user.updated"):
        base.set_metadata(user, p, merge=w.request.method == "PATCH")
    return user


def revoke_sessions(w: World, user_id: str) -> None:
    for session in list(w.select(SESSIONS, {"user_id": user_id, "status": "active"})):
        w.save(session, status="revoked")


@api("DELETE /v1/users/{id}", "users.delete")
def delete(w: World, p: Params, user_id: str) -> Json:
    user = find(w, USERS, user_id)
    revoke_sessions(w, user_id)
    for membership in list(w.select(MEMBERSHIPS, {"_user": user_id})):
        w.remove(membership)
        base.emit(w, "organizationMembership.deleted", membership)
    w.remove(user)
    base.emit(w, "user.deleted", base.gone(user))
    return base.gone(user)


def _declare_switch(verb: str, flag: str, on: bool) -> None:
    @api(f"POST /v1/users/{{id}}/{verb}", f"users.{verb}", noun=f"users {'' if on else 'un'}{flag}")
    def switch(w: World, p: Params, user_id: str) -> Json:
        user = find(w, USERS, user_id)
        with base.updating(w, user, "user.updated"):
            user[flag] = on
        if verb == "ban":
            revoke_sessions(w, user_id)
        return user


for _verb, _flag in (("ban", "banned"), ("lock", "locked")):
    _declare_switch(_verb, _flag, True)
    _declare_switch(f"un{_verb}", _flag, False)


@api("POST /v1/users/{id}/verify_password", "users.verify_password", kind="read")
def verify_password(w: World, p: Params, user_id: str) -> Json:
    if find(w, USERS, user_id).get("_password") != passwords.digest(w, p.needed("password")):
        raise ApiError(
            422,
            "incorrect_password",
            "The provided password is not the one the user has set",
            short="incorrect password",
        )
    return {"verified": True}


def _filters(w: World, p: Params) -> tuple[Json, Callable[[Json], bool] | None]:
    if odd := [name for name in p.values if name.startswith(("last_", "provider", "web3"))]:
        raise not_modelled(f"filtering Clerk users by {odd[0]}")
    wanted = {
        field: {one.lower() if field == "_emails" else one for one in p.texts(name)}
        for name, field in _EXACT_FILTERS.items()
        if p.texts(name)
    }
    if p.texts("organization_id"):
        members = {
            one["_user"]
            for organization in p.texts("organization_id")
            for one in w.select(MEMBERSHIPS, {"_organization": organization})
        }
        wanted["id"] = wanted.get("id", members) & members
    searches = [p.text(name).lower() for name in _SEARCHES if p.text(name)]
    after, before = p.integer("created_at_after", -1), p.integer("created_at_before", 10**15)

    def keep(user: Json) -> bool:
        text = " ".join(
            filter(
                None,
                [
                    user["id"],
                    user["username"],
                    user["first_name"],
                    user["last_name"],
                    *user["_emails"],
                    *user["_phones"],
                ],
            )
        )
        exact = all(values & set(user[field] if field[0] == "_" else [user[field]]) for field, values in wanted.items())
        return exact and after < user["created_at"] < before and all(search in text.lower() for search in searches)

    where: Json = {field: min(values) for field, values in wanted.items() if len(values) == 1} | {
        "banned": p.flag("banned")
    }
    return where, keep if wanted or searches or "created_at_after" in p or "created_at_before" in p else None


@api("GET /v1/users", "users.list")
def list_users(w: World, p: Params) -> list[Json]:
    return base.page(w, p, USERS, *_filters(w, p))


@api("GET /v1/users/count", "users.count")
def count(w: World, p: Params) -> Json:
    return {"object": "total_count", "total_count": base.total(w, USERS, *_filters(w, p))}


@api("POST /v1/email_addresses", "email_addresses.create")
def add_email(w: World, p: Params) -> Json:
    user = find(w, USERS, p.needed("user_id"))
    with base.updating(w, user, "user.updated"):
        added = add_identifier(w, user, "email_address", p.needed("email_address"), primary=p.flag("primary", False))
        if not p.flag("verified"):
            added["verification"] = None
    return added


def _email(w: World, address_id: str) -> tuple[Json, Json]:
    """With the user whose it is."""
    held = ((user, each) for user in w.select(USERS, {}) for each in user["email_addresses"])
    if found := next((pair for pair in held if pair[1]["id"] == address_id), None):
        return found
    raise ApiError(404, "resource_not_found", f"No resource was found for ID {address_id}", short="Resource not found")


@api("GET /v1/email_addresses/{id}", "email_addresses.get")
def get_email(w: World, p: Params, address_id: str) -> Json:
    return _email(w, address_id)[1]


@api("PATCH /v1/email_addresses/{id}", "email_addresses.update")
def update_email(w: World, p: Params, address_id: str) -> Json:
    user, address = _email(w, address_id)
    with base.updating(w, user, "user.updated"):
        if (verified := p.flag("verified")) is not None:
            address["verification"] = (address["verification"] or dict(_BY_AN_ADMIN)) if verified else None
        if p.flag("primary"):
            user["primary_email_address_id"] = address_id
    return address


@api("DELETE /v1/email_addresses/{id}", "email_addresses.delete")
def delete_email(w: World, p: Params, address_id: str) -> Json:
    user, address = _email(w, address_id)
    if address_id == user["primary_email_address_id"]:
        raise not_modelled("deleting a Clerk user's primary email address")
    with base.updating(w, user, "user.updated"):
        user["email_addresses"].remove(address)
        user["_emails"].remove(address["email_address"])
    return base.gone(address)


@api("POST /v1/invitations", "invitations.create", noun="invitations sent")
def invite(w: World, p: Params) -> Json:
    address = p.needed("email_address").lower()
    if not is_email(address):
        raise p.invalid("email_address", "must be a valid email address")
    if not p.flag("ignore_existing"):
        if w.first(USERS, _emails=address):
            raise base.taken("email_address")
        if w.first(INVITATIONS, email_address=address, status="pending"):
            raise ApiError(
                400,
                "duplicate_record",
                f"There are already pending invitations for {address}",
                short="duplicate invitation",
            )
    fields = {
        "email_address": address,
        "public_metadata": p.mapping("public_metadata", {}),
        "status": "pending",
        "revoked": False,
    }
    invitation = w.add(INVITATIONS, base.resource(w, "invitation", "inv", **fields))
    if p.flag("notify", True):
        w.post(
            invitation["id"],
            "email",
            "invitations@accounts.dev",
            [address],
            subject="You are invited",
            text="Sign up to accept.",
        )
    return invitation


@api("GET /v1/invitations", "invitations.list")
def list_invitations(w: World, p: Params) -> Json | list[Json]:
    status, text = p.text("status"), p.text("query", "").lower()
    found = base.counted(
        w,
        p,
        INVITATIONS,
        {"status": status},
        lambda one: text in one["email_address"] and (bool(status) or not one["revoked"]),
    )
    return found if p.flag("paginated") else found["data"]


@api("POST /v1/invitations/{id}/revoke", "invitations.revoke")
def revoke_invitation(w: World, p: Params, invitation_id: str) -> Json:
    invitation = find(w, INVITATIONS, invitation_id)
    if invitation["status"] != "pending":
        raise ApiError(
            400, f"invitation_already_{invitation['status']}", f"The invitation is already {invitation['status']}."
        )
    return w.save(invitation, status="revoked", revoked=True)
