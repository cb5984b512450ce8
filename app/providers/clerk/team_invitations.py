"""Invitations to an organization."""

from app.providers.clerk import base, organizations
from app.providers.clerk.base import MEMBERSHIPS, TEAM_INVITATIONS, USERS, api, find
from app.twin.objects import Json
from app.twin.params import Params, is_email
from app.twin.refusals import ApiError
from app.twin.timing import DAY
from app.twin.world import World


@api("POST /v1/organizations/{id}/invitations", "organization_invitations.create", noun="invitations sent")
def invite(w: World, p: Params, reference: str) -> Json:
    organization, address = organizations.named(w, reference), p.needed("email_address").lower()
    if not is_email(address):
        raise p.invalid("email_address", "must be a valid email address")
    known = w.first(USERS, _emails=address)
    if known and w.first(MEMBERSHIPS, _user=known["id"], _organization=organization["id"]):
        raise ApiError(400, "already_a_member_in_organization", f"{address} is already a member of the organization.")
    inviter, role = p.text("inviter_user_id"), organizations.role(p)
    invitation = base.resource(
        w,
        TEAM_INVITATIONS.name,
        "orginv",
        email_address=address,
        role=role["role"],
        role_name=role["role_name"],
        organization_id=organization["id"],
        inviter_id=inviter,
        public_inviter_data=organizations.public_user_data(find(w, USERS, inviter)) if inviter else None,
        status="pending",
        public_metadata={},
        private_metadata={},
        url=f"https://accounts.dev/accept-invitation?ticket={w.token(32)}",
        expires_at=base.milliseconds(w) + p.integer("expires_in_days", 30, least=1, most=365) * DAY * 1000,
    )
    base.set_metadata(invitation, p)
    base.emit(w, "organizationInvitation.created", w.add(TEAM_INVITATIONS, invitation))
    if p.flag("notify", True):
        subject = f"Invitation to join {organization['name']}"
        w.post(
            invitation["id"], "email", "invitations@accounts.dev", [address], subject=subject, text=invitation["url"]
        )
    return invitation


@api("GET /v1/organizations/{id}/invitations", "organization_invitations.list")
def list_invitations(w: World, p: Params, reference: str) -> Json:
    statuses, address = p.texts("status"), p.text("email_address", "").lower()

    def keep(one: Json) -> bool:
        return one["status"] in (statuses or [one["status"]]) and address in ("", one["email_address"])

    return base.counted(w, p, TEAM_INVITATIONS, {"organization_id": organizations.named(w, reference)["id"]}, keep)


@api("GET /v1/organizations/{id}/invitations/{invitation_id}", "organization_invitations.get")
def get(w: World, p: Params, reference: str, invitation_id: str) -> Json:
    invitation = find(w, TEAM_INVITATIONS, invitation_id)
    if invitation["organization_id"] != organizations.named(w, reference)["id"]:
        raise ApiError(404, "resource_not_found", f"No invitation was found with id {invitation_id}", short="not found")
    return invitation


@api("POST /v1/organizations/{id}/invitations/{invitation_id}/revoke", "organization_invitations.revoke")
def revoke(w: World, p: Params, reference: str, invitation_id: str) -> Json:
    invitation = get(w, p, reference, invitation_id)
    if invitation["status"] != "pending":
        raise ApiError(
            404, "organization_invitation_not_pending", "The invitation is not pending.", short="not pending"
        )
    with base.updating(w, invitation, "organizationInvitation.revoked"):
        invitation["status"] = "revoked"
    return invitation
