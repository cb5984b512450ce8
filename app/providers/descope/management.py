"""Descope's management API: users and tenants."""

from collections.abc import Callable
from itertools import islice

from app.twin import passwords
from app.twin.objects import Json, Kind, clone, public
from app.twin.params import Params, is_email
from app.twin.refusals import ApiError
from app.twin.routes import Api
from app.twin.timing import iso
from app.twin.world import World

api = Api()

USERS = Kind("user", index=("_logins", "email"), key="userId")
TENANTS = Kind("tenant")

LARGEST_PAGE = 100
_TEXTS = ("email", "phone", "givenName", "middleName", "familyName", "picture")
_STATUSES = ("enabled", "disabled", "invited")


def audit(w: World, action: str, user: Json | None = None, **data: object) -> None:
    entry = {
        "projectId": w.settings["account_id"],
        "action": action,
        "type": "warn" if action == "LoginFailed" else "info",
        "occurred": int(w.now * 1000),
        "occurred_formatted": iso(w.now),
        "userId": user["userId"] if user else "",
        "actorId": user["userId"] if user else w.settings["account_id"],
        "loginIds": user["loginIds"] if user else [],
        "externalIds": user["loginIds"] if user else [],
        "tenants": [tenant["tenantId"] for tenant in user["userTenants"]] if user else [],
        "data": data,
    }
    w.emit(w.uuid(), action, entry["userId"] or data.get("tenantId"), [entry])


def lookup(w: World, reference: str) -> Json | None:
    return w.first(USERS, _logins=reference.lower()) or w.get(USERS, reference)


def named(w: World, p: Params) -> Json:
    user = lookup(w, p.text("userId") or p.text("identifier") or p.needed("loginId"))
    if user is None:
        raise ApiError(400, "E112102", "User not found")
    return user


def _apply(w: World, user: Json, p: Params) -> None:
    if p.text("email") and not is_email(p.text("email")):
        raise p.invalid("email", "must be an email address")
    user.update({name: p.text(name, "") for name in _TEXTS if p.get(name) is not None})
    user["name"] = p.text("displayName") or p.text("name", user["name"])
    user.update({name: p.flag(name, user[name]) for name in ("verifiedEmail", "verifiedPhone", "test")})
    user["status"] = p.text("status", user["status"], among=_STATUSES)
    user["customAttributes"] = user["customAttributes"] | p.mapping("customAttributes", {})
    if p.get("roleNames") is not None:
        user["roleNames"] = p.texts("roleNames")
    if p.get("userTenants") is not None:
        user["userTenants"] = [_tenancy(w, one) for one in p.children("userTenants")]
    if p.text("password"):
        user.update(password=True, _password=passwords.digest(w, p.text("password")))


def _tenant(w: World, tenant_id: str) -> Json:
    if w.lenient and not (w.get(TENANTS, tenant_id) or w.removed(TENANTS, tenant_id)):
        with w.quietly():
            create_tenant(w, Params({"id": tenant_id, "name": tenant_id}))
    tenant = w.get(TENANTS, tenant_id)
    if tenant is None:
        raise ApiError(400, "E112201", "Tenant not found")
    return tenant


def _tenancy(w: World, p: Params) -> Json:
    tenant = _tenant(w, p.needed("tenantId"))
    return {"tenantId": tenant["id"], "tenantName": tenant["name"], "roleNames": p.texts("roleNames")}


def _blank() -> Json:
    flags = dict.fromkeys(("verifiedEmail", "verifiedPhone"), False)
    return dict.fromkeys((*_TEXTS, "name"), "") | flags | {"roleNames": [], "userTenants": [], "customAttributes": {}}


def new_user(w: World, login_id: str, p: Params, status: str = "enabled", user_id: str | None = None) -> Json:
    logins = [login_id, *p.texts("additionalLoginIds")]
    if any(lookup(w, one) for one in logins):
        raise ApiError(400, "E062107", "User already exists")
    user: Json = {
        "userId": user_id or f"U2{w.token(26)}",
        "loginIds": logins,
        "externalIds": logins,
        "_logins": [one.lower() for one in logins],
    }
    user |= _blank() | {
        "status": status,
        "createdTime": w.seconds,
        "test": False,
        "password": False,
        "TOTP": False,
        "OAuth": {},
    }
    _apply(w, user, p)
    audit(w, "UserCreated", w.add(USERS, user))
    return user


def change(w: World, user: Json, edit: Callable[[], object]) -> Json:
    before = clone(user)
    edit()
    if user != before:
        changes = {name: value for name, value in public(user).items() if before.get(name) != value}
        audit(w, "UserModified", w.save(user), Change=changes)
    return {"user": public(user)}


@api("POST /v1/mgmt/user/create", "users.create")
@api("POST /v1/mgmt/user/create/test", "users.create_test", noun="test users created")
def create(w: World, p: Params) -> Json:
    user = new_user(w, p.needed("loginId"), p, "invited")
    if p.flag("invite") and user["email"]:
        w.post(
            w.uuid(),
            "email",
            "noreply@descope.io",
            [user["email"]],
            subject="You are invited",
            text="Sign in to accept.",
        )
    return {"user": public(w.save(user, test=user["test"] or w.request.path.endswith("/test")))}


@api("GET /v1/mgmt/user", "users.load")
def load(w: World, p: Params) -> Json:
    return {"user": public(named(w, p))}


@api("POST /v1/mgmt/user/update", "users.update")
def replace(w: World, p: Params) -> Json:
    """What the call leaves out is cleared."""
    user = named(w, p)

    def edit() -> None:
        user.update(_blank())
        _apply(w, user, p)

    return change(w, user, edit)


@api("PATCH /v1/mgmt/user/patch", "users.patch")
@api("POST /v1/mgmt/user/update/status", "users.update_status")
@api("POST /v1/mgmt/user/update/name", "users.update_name")
@api("POST /v1/mgmt/user/update/email", "users.update_email")
@api("POST /v1/mgmt/user/update/phone", "users.update_phone")
@api("POST /v1/mgmt/user/update/customAttribute", "users.update_attribute")
def patch(w: World, p: Params) -> Json:
    user, values = named(w, p), dict(p.values)
    if "verified" in p:
        values["verifiedEmail" if "email" in p else "verifiedPhone"] = p.flag("verified", False)
    if "attributeKey" in p:
        values["customAttributes"] = {p.needed("attributeKey"): p.get("attributeValue")}
    return change(w, user, lambda: _apply(w, user, Params(values)))


@api("POST /v2/mgmt/user/update/role/add", "users.add_roles")
@api("POST /v1/mgmt/user/update/role/set", "users.set_roles")
@api("POST /v1/mgmt/user/update/role/remove", "users.remove_roles")
def change_roles(w: World, p: Params) -> Json:
    user, given, verb = named(w, p), p.texts("roleNames"), w.request.path.rpartition("/")[2]
    holders = (
        [one for one in user["userTenants"] if one["tenantId"] == p.text("tenantId")] if p.text("tenantId") else [user]
    )
    if not holders:
        raise ApiError(400, "E112201", "The user is not in that tenant")
    kept = [] if verb == "set" else [role for role in holders[0]["roleNames"] if role not in given]
    return change(w, user, lambda: holders[0].update(roleNames=sorted(kept if verb == "remove" else kept + given)))


@api("POST /v1/mgmt/user/update/tenant/add", "users.add_tenant")
@api("POST /v1/mgmt/user/update/tenant/remove", "users.remove_tenant")
def change_tenants(w: World, p: Params) -> Json:
    user, tenancy = named(w, p), _tenancy(w, p)
    others = [one for one in user["userTenants"] if one["tenantId"] != tenancy["tenantId"]]
    added = user["userTenants"] if len(others) < len(user["userTenants"]) else [*others, tenancy]
    return change(w, user, lambda: user.update(userTenants=added if w.request.path.endswith("add") else others))


@api("POST /v1/mgmt/user/delete", "users.delete")
def delete(w: World, p: Params) -> Json:
    user = named(w, p)
    w.remove(user)
    audit(w, "UserDeleted", user)
    return {}


@api("POST /v1/mgmt/user/search", "users.search")
@api("POST /v2/mgmt/user/search", "users.search")
def search(w: World, p: Params) -> Json:
    def keep(user: Json) -> bool:
        has = {
            "emails": [user["email"]],
            "phones": [user["phone"]],
            "statuses": [user["status"]],
            "loginIds": user["loginIds"],
            "userIds": [user["userId"]],
            "roleNames": user["roleNames"] + [role for one in user["userTenants"] for role in one["roleNames"]],
            "tenantIds": [one["tenantId"] for one in user["userTenants"]],
        }
        text = p.text("text", "").lower() in f"{user['name']} {user['email']} {user['phone']}".lower()
        attributes = p.mapping("customAttributes", {}).items() <= user["customAttributes"].items()
        shown = user["test"] if p.flag("testUsersOnly") else p.flag("withTestUser") or not user["test"]
        return (
            shown
            and text
            and attributes
            and all(set(values) & set(p.texts(name)) for name, values in has.items() if p.texts(name))
        )

    limit = p.integer("limit", 0, most=10**6) or LARGEST_PAGE
    start = p.integer("page", 0, most=10**6) * limit
    only = {name: values[0] for name in ("emails", "loginIds", "userIds") if len(values := p.texts(name)) == 1}
    where = {"_logins": only.get("loginIds", "").lower() or None, "userId": only.get("userIds")}
    # A sandbox may hold users that were stored before their emails were indexed.
    found = list(filter(keep, w.select(USERS, where | {"email": only.get("emails") if w.lenient else None})))
    return {"users": [public(user) for user in islice(found, start, start + limit)], "total": len(found)}


@api("POST /v1/mgmt/tenant/create", "tenants.create")
def create_tenant(w: World, p: Params) -> Json:
    if w.get(TENANTS, p.text("id")):
        raise ApiError(400, "E073307", "Failed to save tenant, tenant ID or Name already exist")
    tenant = {"id": p.text("id") or f"T2{w.token(26)}", "name": p.needed("name"), "createdTime": w.seconds}
    w.add(
        TENANTS,
        tenant
        | {
            "selfProvisioningDomains": p.texts("selfProvisioningDomains"),
            "customAttributes": p.mapping("customAttributes", {}),
        },
    )
    audit(w, "TenantCreated", tenantId=tenant["id"])
    return {"id": tenant["id"]}


@api("GET /v1/mgmt/tenant", "tenants.load")
def load_tenant(w: World, p: Params) -> Json:
    return _tenant(w, p.needed("id"))


@api("GET /v1/mgmt/tenant/all", "tenants.list")
def list_tenants(w: World, p: Params) -> Json:
    return {"tenants": list(w.select(TENANTS))}


@api("POST /v1/mgmt/tenant/delete", "tenants.delete")
def delete_tenant(w: World, p: Params) -> Json:
    w.remove(_tenant(w, p.needed("id")))
    for user in w.select(USERS):
        w.save(user, userTenants=[one for one in user["userTenants"] if one["tenantId"] != p.text("id")])
    audit(w, "TenantDeleted", tenantId=p.text("id"))
    return {}


@api("GET /v1/mgmt/license", "license.get")
def get_license(w: World, p: Params) -> Json:
    return {"rateLimitTier": "tier1"}
