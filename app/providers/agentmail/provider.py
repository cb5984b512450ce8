"""AgentMail's manners on the wire, and its stories."""

from email.utils import formataddr
from typing import Any

from app.providers.agentmail import FINGERPRINT, inboxes, messages
from app.providers.agentmail.messages import MESSAGES
from app.twin.objects import Json, public
from app.twin.params import Params, flat_form
from app.twin.provider import Idempotency, Provider, Story
from app.twin.refusals import ApiError
from app.twin.routes import Operation
from app.twin.signing import NOT_ASCII, SVIX_RETRIES, SvixWebhooks, svix_secret
from app.twin.stories import Listings, Messages, Outcome, Person, StoryError, Webhooks
from app.twin.wire import Request
from app.twin.world import World

_NAMES = {
    400: "ValidationError",
    401: "UnauthorizedError",
    403: "ForbiddenError",
    404: "NotFoundError",
    409: "ConflictError",
    429: "RateLimitError",
}


def _write_to(w: World, inbox_id: str, sender: str, text: str) -> Json:
    inbox = inboxes.named(w, inbox_id)
    return messages.receive(
        w, inbox, {"from": sender, "to": [inbox["email"]], "subject": text.partition("\n")[0][:78], "text": text}
    )


class AgentMailWebhooks(SvixWebhooks):
    oddities = (("message", {"headers": {"X-Mailer": NOT_ASCII}}),)

    def _stir(self) -> None:
        for name in (f"{self.w.hex(8)}.example.com" for _ in range(2)):
            flags = dict.fromkeys(("feedback_enabled", "subdomains_enabled", "tracking_enabled"), False)
            domain = (
                {"domain_id": name, "domain": name, "status": "VERIFIED", "records": []} | flags | inboxes.times(self.w)
            )
            inboxes.emit(self.w, "domain.verified", name, domain=domain)


class AgentMailMessages(Story, Messages):
    channel = "email"
    outcomes = ("delivered", "bounced", "soft_bounced", "complained", "failed")
    receives = True

    def recipient(self, object_id: str) -> str | None:
        message = self.w.get(MESSAGES, object_id)
        return messages.recipients(message)[0] if message and "sent" in message["labels"] else None

    def send(self, to: Person, like: str | None = None) -> str:
        greeting = Params({"to": to.email, "subject": "Hello", "text": "Hello."})
        return messages.send_new(self.w, greeting, self.w.settings["inbox"])["message_id"]

    def report(self, message_id: str, outcome: Outcome) -> None:
        if outcome not in self.outcomes:
            raise StoryError(f"AgentMail has no event for {outcome}.")
        messages.report(self.w, inboxes.found(self.w.get(MESSAGES, message_id), "Message"), outcome)

    def receive(self, sender: Person, text: str) -> None:
        _write_to(self.w, self.w.settings["inbox"], formataddr((sender.name, sender.email)), text)


class AgentMailListings(Story, Listings):
    largest_page = inboxes.LARGEST_PAGE

    def fill(self, request: Request, count: int, *, varied: bool = False) -> list[str]:
        w, found = self.w, inboxes.api.find(request.method, request.path)
        if not found or found[0].name not in ("inboxes.list", "messages.list", "threads.list"):
            raise StoryError(f"The twin can't fill {request.method} {request.path}.")
        with w.quietly():
            if found[0].name == "inboxes.list":
                return [inboxes.create(w, Params({}))["inbox_id"] for _ in range(count)]
            inbox_id, labels = (
                (*found[1], w.settings["inbox"])[0],
                messages.asked_labels(Params(flat_form(request.query))),
            )
            made = [_write_to(w, inbox_id, f"sam-{w.hex(6)}@example.com", "Hello.") for _ in range(count)]
            for message in made if labels else ():
                messages.relabel(w, Params({"add_labels": labels}), inbox_id, message["message_id"])
        return [message["message_id" if found[0].name == "messages.list" else "thread_id"] for message in made]


class AgentMail(Provider):
    name = "agentmail"
    fingerprint = FINGERPRINT
    api = inboxes.api
    time_step = 0.002
    idempotency = Idempotency(longest=256)
    retry_schedule = SVIX_RETRIES
    stories = {Webhooks: AgentMailWebhooks, Messages: AgentMailMessages, Listings: AgentMailListings}
    differences = (
        "Only `/v0` is served, the one prefix in AgentMail's docs and SDKs.",
        "Checked against the SDKs only. Error names and codes that they don't show are the twin's best match.",
        "A sandbox starts with the inbox `agent@agentmail.to`. Mail between its inboxes arrives after a second, under"
        " a new message id.",
        "Drafts, attachments, domains, pods, lists, search and WebSockets are not modelled. Threads list by when"
        " they began.",
    )

    def new_settings(self, w: World) -> dict[str, str]:
        secrets = {"api_key": f"am_{w.hex(64)}", "webhook_secret": svix_secret(w)}
        return secrets | {"account_id": w.uuid(), "inbox": "agent@agentmail.to", "base_url": "https://api.agentmail.to"}

    def set_up(self, w: World) -> None:
        inboxes.add_inbox(w, w.settings["inbox"])

    def present(self, w: World, operation: Operation, params: Params, result: Any) -> Any:
        return public(result)

    def main_id(self, result: Any) -> str | None:
        names = ("message_id", "webhook_id", "inbox_id") if isinstance(result, dict) else ()
        return next((result[name] for name in names if name in result), None)

    def error_body(self, w: World, error: ApiError) -> Any:
        body: Json = {
            "name": "AlreadyExistsError"
            if error.code == "already_exists"
            else _NAMES.get(error.status, "InternalServerError"),
            "code": error.code,
            "message": error.message,
        }
        if error.status == 400:
            body["errors"] = [
                {"path": [error.details["param"]] if error.details.get("param") else [], "message": error.message}
            ]
        return body | {"docs": "https://docs.agentmail.to/errors"}

    def wants(self, endpoint: Json, event: Json) -> bool:
        about = {part.get("inbox_id") for part in event["payload"].values() if isinstance(part, dict)}
        return not endpoint.get("inboxes") or bool(about & set(endpoint["inboxes"]))


PROVIDER = AgentMail()
