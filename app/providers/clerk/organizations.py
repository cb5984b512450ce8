"""Organizations and their members."""

import re

from app.providers.clerk import base
from app.providers.clerk.base import MEMBERSHIPS, ORGANIZATIONS, USERS, api, find
from app.twin.objects import Json, public
from app.twin.params import Params
from app.twin.refusals import ApiError
from app.twin.world import World

_PERMISSIONS = {
    "org:member": ["org:sys_memberships:read"],
    "org:admin": [
        "org:sys_profile:manage",
        "org:sys_profile:delete",
        "org:sys_memberships:read",
        "org:sys_memberships:manage",
    ],
}


@api("GET /v1/organizations/{id}", "organizations.get")
def get(w: World, p: Params, reference: str) -> Json:
    organization = named(w, reference)
    counted = p.flag("include_members_count")
    return (
        organization | {"members_count": w.count(MEMBERSHIPS, {"_organization": organization["id"]})}
        if counted
        else organization
    )


def named(w: World, reference: str) -> Json:
    if (
        w.lenient
        and reference.startswith("org_")
        and not (w.get(ORGANIZATIONS, reference) or w.removed(ORGANIZATIONS, reference))
    ):
        with w.quietly():
            create(w, Params({"name": "Test organization"}), reference)
    return w.first(ORGANIZATIONS, slug=reference) or find(w, ORGANIZATIONS, reference)


def _apply(w: World, organization: Json, p: Params) -> None:
    if (slug := p.text("slug")) and slug != organization["slug"]:
        if not re.fullmatch("[a-z0-9-]+", slug):
            raise p.invalid("slug", "may hold only lower-case letters, digits and dashes")
        if w.first(ORGANIZATIONS, slug=slug):
            raise base.taken("slug")
        organization["slug"] = slug
    organization["name"] = p.text("name", organization["name"], longest=256)
    organization["max_allowed_memberships"] = p.integer(
        "max_allowed_memberships", organization["max_allowed_memberships"]
    )
    base.set_metadata(organization, p)


@api("POST /v1/organizations", "organizations.create")
def create(w: World, p: Params, organization_id: str | None = None) -> Json:
    slug = f"{re.sub('[^a-z0-9]+', '-', p.needed('name').lower()).strip('-')}-{w.digits(10)}"
    fields = {"name": "", "slug": slug, "has_image": False, "max_allowed_memberships": 0, "admin_delete_enabled": True}
    organization = base.resource(
        w, "organization", "org", id=organization_id, public_metadata={}, private_metadata={}, **fields
    )
    organization |= {"image_url": "https://img.clerk.com/default"} | p.given("created_by")
    _apply(w, organization, p)
    base.emit(w, "organization.created", w.add(ORGANIZATIONS, organization))
    if p.text("created_by"):
        join(w, Params({"user_id": p.text("created_by"), "role": "org:admin"}), organization["id"])
    return organization


@api("PATCH /v1/organizations/{id}", "organizations.update")
def update(w: World, p: Params, reference: str) -> Json:
    organization = named(w, reference)
    with base.updating(w, organization, "organization.updated"):
        _apply(w, organization, p)
    return organization


@api("PATCH /v1/organizations/{id}/metadata", "organizations.update_metadata")
@api("PUT /v1/organizations/{id}/metadata", "organizations.replace_metadata")
def update_metadata(w: World, p: Params, reference: str) -> Json:
    organization = named(w, reference)
    with base.updating(w, organization, "organization.updated"):
        base.set_metadata(organization, p, merge=w.request.method == "PATCH")
    return organization


@api("DELETE /v1/organizations/{id}", "organizations.delete")
def delete(w: World, p: Params, reference: str) -> Json:
    organization = named(w, reference)
    for value in (*w.select(MEMBERSHIPS, {"_organization": organization["id"]}), organization):
        w.remove(value)
    base.emit(w, "organization.deleted", base.gone(organization))
    return base.gone(organization)


@api("GET /v1/organizations", "organizations.list")
def list_organizations(w: World, p: Params) -> Json:
    text = p.text("query", "").lower()
    return base.counted(
        w,
        p,
        ORGANIZATIONS,
        None,
        (lambda one: text in f"{one['id']} {one['name']} {one['slug']}".lower()) if text else None,
    )


def _current(w: World, membership: Json) -> Json:
    """With the organization and the user as they are now."""
    user = w.need(USERS, membership["_user"])
    membership.update(
        organization=public(w.need(ORGANIZATIONS, membership["_organization"])),
        public_user_data=public_user_data(user)
        | {"username": user["username"], "profile_image_url": user["image_url"]},
    )
    return membership


def public_user_data(user: Json) -> Json:
    shown = {name: user[name] for name in ("first_name", "last_name", "image_url", "has_image")}
    return shown | {
        "user_id": user["id"],
        "identifier": next(iter(user["_emails"] + user["_phones"]), user["username"]),
    }


def role(p: Params) -> Json:
    name = p.needed("role")
    if not name.startswith("org:"):
        raise ApiError(404, "resource_not_found", "Organization role not found", short="not found", param="role")
    return {"role": name, "role_name": name[4:].capitalize(), "permissions": _PERMISSIONS.get(name, [])}


@api("POST /v1/organizations/{id}/memberships", "memberships.create")
def join(w: World, p: Params, reference: str) -> Json:
    organization, user = named(w, reference), find(w, USERS, p.needed("user_id"))
    owners = {"_user": user["id"], "_organization": organization["id"]}
    if w.first(MEMBERSHIPS, **owners):
        raise ApiError(
            400, "already_a_member_in_organization", f"{user['id']} is already a member of the organization."
        )
    if 0 < organization["max_allowed_memberships"] <= w.count(MEMBERSHIPS, {"_organization": organization["id"]}):
        raise ApiError(
            403, "organization_membership_quota_exceeded", "The organization has reached its limit of members."
        )
    membership = base.resource(
        w, MEMBERSHIPS.name, "orgmem", public_metadata={}, private_metadata={}, **role(p), **owners
    )
    base.set_metadata(membership, p)
    base.emit(w, "organizationMembership.created", w.add(MEMBERSHIPS, _current(w, membership)))
    return membership


def _membership(w: World, reference: str, user_id: str) -> Json:
    membership = w.first(MEMBERSHIPS, _user=user_id, _organization=named(w, reference)["id"])
    return _current(w, membership or find(w, MEMBERSHIPS, user_id))


@api("PATCH /v1/organizations/{id}/memberships/{user_id}", "memberships.update")
def change_role(w: World, p: Params, reference: str, user_id: str) -> Json:
    membership = _membership(w, reference, user_id)
    with base.updating(w, membership, "organizationMembership.updated"):
        membership.update(role(p))
    return membership


@api("DELETE /v1/organizations/{id}/memberships/{user_id}", "memberships.delete")
def leave(w: World, p: Params, reference: str, user_id: str) -> Json:
    membership = _membership(w, reference, user_id)
    w.remove(membership)
    base.emit(w, "organizationMembership.deleted", membership)
    return membership


def _memberships(w: World, p: Params, where: Json) -> Json:
    users, roles = p.texts("user_id"), p.texts("role")

    def keep(membership: Json) -> bool:
        return membership["_user"] in (users or [membership["_user"]]) and membership["role"] in (
            roles or [membership["role"]]
        )

    found = base.counted(w, p, MEMBERSHIPS, where, keep if users or roles else None)
    return found | {"data": [public(_current(w, w.need(MEMBERSHIPS, one["id"]))) for one in found["data"]]}


@api("GET /v1/organizations/{id}/memberships", "memberships.list")
def list_members(w: World, p: Params, reference: str) -> Json:
    return _memberships(w, p, {"_organization": named(w, reference)["id"]})


@api("GET /v1/users/{id}/organization_memberships", "users.list_memberships")
def list_own(w: World, p: Params, user_id: str) -> Json:
    return _memberships(w, p, {"_user": find(w, USERS, user_id)["id"]})
