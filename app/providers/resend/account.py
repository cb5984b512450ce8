"""Domains and webhooks."""

from app.providers.resend import base
from app.providers.resend.base import DOMAINS, WEBHOOKS, api
from app.twin import outbox
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.refusals import ApiError
from app.twin.signing import svix_secret
from app.twin.timing import iso
from app.twin.world import World

_REGIONS = ("us-east-1", "eu-west-1", "sa-east-1", "ap-northeast-1")


def _tell(w: World, event: str, domain: Json) -> Json:
    data = {name: domain[name] for name in ("id", "name", "status", "created_at", "region", "records")}
    base.emit(w, f"domain.{event}", domain["id"], data)
    return base.receipt("domain", domain)


@api("POST /domains", "domains.create", status=201)
def create_domain(w: World, p: Params) -> Json:
    name, region = p.needed("name"), p.text("region", _REGIONS[0], among=_REGIONS)
    if w.first(DOMAINS, name=name):
        raise ApiError(403, "validation_error", f"The {name} domain has been registered already.")
    records: list[Json] = [
        {
            "record": "SPF",
            "name": "send",
            "type": "MX",
            "value": f"feedback-smtp.{region}.amazonses.com",
            "priority": 10,
        },
        {"record": "SPF", "name": "send", "type": "TXT", "value": "v=spf1 include:amazonses.com ~all"},
        {"record": "DKIM", "name": "resend._domainkey", "type": "TXT", "value": f"p={w.token(64)}"},
    ]
    domain = {
        "object": "domain",
        "id": w.uuid(),
        "name": name,
        "status": "not_started",
        "created_at": iso(w.now),
        "region": region,
        "open_tracking": False,
        "click_tracking": False,
        "capabilities": {"sending": "enabled", "receiving": "disabled"},
        "records": [record | {"ttl": "Auto", "status": "not_started"} for record in records],
    }
    _tell(w, "created", w.add(DOMAINS, domain))
    return domain


@api("GET /domains/{id}", "domains.get")
def get_domain(w: World, p: Params, domain_id: str) -> Json:
    return base.find(w, DOMAINS, domain_id)


@api("GET /domains", "domains.list")
def list_domains(w: World, p: Params) -> Json:
    return base.listing(w, p, DOMAINS, without=("records",), usual=None)


@api("PATCH /domains/{id}", "domains.update")
def update_domain(w: World, p: Params, domain_id: str) -> Json:
    domain = base.find(w, DOMAINS, domain_id)
    return _tell(
        w,
        "updated",
        w.save(domain, **{name: p.flag(name, domain[name]) for name in ("open_tracking", "click_tracking")}),
    )


@api("POST /domains/{id}/verify", "domains.verify")
def verify_domain(w: World, p: Params, domain_id: str) -> Json:
    domain = base.find(w, DOMAINS, domain_id)
    records = [record | {"status": "verified"} for record in domain["records"]]
    return _tell(w, "updated", w.save(domain, status="verified", records=records))


@api("DELETE /domains/{id}", "domains.delete")
def delete_domain(w: World, p: Params, domain_id: str) -> Json:
    domain = base.find(w, DOMAINS, domain_id)
    w.remove(domain)
    return _tell(w, "deleted", domain) | {"deleted": True}


def _apply(w: World, hook: Json, p: Params) -> Json:
    w.save(hook, endpoint=p.text("endpoint", hook.get("endpoint")), events=p.texts("events") or hook["events"])
    hook["status"] = p.text("status", hook["status"], among=("enabled", "disabled"))
    if not outbox.is_http_url(hook["endpoint"]):
        raise p.invalid("endpoint", "must be an http or https URL")
    outbox.set_endpoint(
        w, hook["id"], hook["endpoint"], hook["events"], hook["signing_secret"], enabled=hook["status"] == "enabled"
    )
    return base.receipt("webhook", hook)


@api("POST /webhooks", "webhooks.create", status=201)
def create_webhook(w: World, p: Params) -> Json:
    hook = {
        "object": "webhook",
        "id": w.uuid(),
        "status": "enabled",
        "created_at": iso(w.now),
        "signing_secret": svix_secret(w),
    }
    return _apply(w, w.add(WEBHOOKS, hook), p.require("endpoint", "events")) | {
        "signing_secret": hook["signing_secret"]
    }


@api("GET /webhooks/{id}", "webhooks.get")
def get_webhook(w: World, p: Params, hook_id: str) -> Json:
    return base.find(w, WEBHOOKS, hook_id)


@api("GET /webhooks", "webhooks.list")
def list_webhooks(w: World, p: Params) -> Json:
    return base.listing(w, p, WEBHOOKS, without=("signing_secret",), usual=None)


@api("PATCH /webhooks/{id}", "webhooks.update")
def update_webhook(w: World, p: Params, hook_id: str) -> Json:
    return _apply(w, base.find(w, WEBHOOKS, hook_id), p)


@api("DELETE /webhooks/{id}", "webhooks.delete")
def delete_webhook(w: World, p: Params, hook_id: str) -> Json:
    hook = base.find(w, WEBHOOKS, hook_id)
    w.remove(hook)
    outbox.remove_endpoint(w, hook_id)
    return base.receipt("webhook", hook, deleted=True)
