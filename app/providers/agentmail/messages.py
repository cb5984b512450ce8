"""Messages and threads."""

from collections.abc import Callable
from email.utils import formataddr, parseaddr

from app.providers.agentmail import inboxes
from app.providers.agentmail.inboxes import INBOXES, api, emit, found, present
from app.twin.objects import Json, Kind, public
from app.twin.params import Params, is_email, json_body
from app.twin.stories import Outcome
from app.twin.timing import from_iso, iso
from app.twin.world import World

MESSAGES = Kind("message", index=("thread_id", "inbox_id"), key="message_id")
THREADS = Kind("thread", index=("inbox_id",), key="thread_id")

INBOX = "/v0/inboxes/{inbox_id}"
_BOUNCES = {"bounced": ("Permanent", "General"), "soft_bounced": ("Transient", "MailboxFull")}


def recipients(message: Json) -> list[str]:
    return [parseaddr(one)[1].lower() for name in ("to", "cc", "bcc") for one in message.get(name, ())]


def _file(w: World, inbox: Json, fields: Json, labels: list[str], parent: Json | None) -> tuple[Json, Json]:
    """Put a message in its inbox, in its parent's thread or a new one."""
    text, place = fields.get("text") or "", {"inbox_id": inbox["inbox_id"], "timestamp": iso(w.now)} | inboxes.times(w)
    blank = {"thread_id": w.uuid(), "labels": [], "senders": [], "recipients": [], "message_count": 0, "size": 0}
    thread = (
        w.need(THREADS, parent["thread_id"])
        if parent
        else w.add(THREADS, blank | place | present({"subject": fields.get("subject")}))
    )
    lineage = (
        {"in_reply_to": parent["message_id"], "references": [*parent.get("references", ()), parent["message_id"]]}
        if parent
        else {}
    )
    ids = {"message_id": f"<{w.uuid()}@agentmail.to>", "thread_id": thread["thread_id"], "labels": labels}
    size = len(f"{text}{fields.get('html') or ''}".encode())
    message = w.add(
        MESSAGES,
        ids | place | present(fields) | lineage | {"preview": text[:200], "extracted_text": text, "size": size},
    )
    for name, more in (("labels", labels), ("senders", [message["from"]]), ("recipients", message.get("to", []))):
        thread[name] = list(dict.fromkeys([*thread[name], *more]))
    w.save(
        thread,
        last_message_id=message["message_id"],
        preview=message["preview"],
        timestamp=iso(w.now),
        updated_at=iso(w.now),
    )
    thread.update(message_count=thread["message_count"] + 1, size=thread["size"] + size)
    return message, thread


def receive(w: World, inbox: Json, fields: Json, parent: Json | None = None) -> Json:
    message, thread = _file(w, inbox, fields, ["received", "unread"], parent)
    emit(w, "message.received", message["message_id"], message=public(message), thread=public(thread))
    return message


def send(w: World, inbox: Json, p: Params, parent: Json | None = None, **defaults: object) -> Json:
    addresses = {name: p.texts(name) for name in ("to", "cc", "bcc", "reply_to")}
    for name, given in addresses.items():
        if not all(is_email(parseaddr(one)[1]) for one in given):
            raise p.invalid(name, "must hold email addresses")
    fields = defaults | present(addresses | p.given("subject", "text", "html"))
    if not recipients(fields):
        raise p.missing("to")
    fields = {"to": []} | fields | {"from": formataddr((inbox.get("display_name"), inbox["email"]))}
    message, _ = _file(w, inbox, fields, ["sent", *p.texts("labels")], parent)
    message.setdefault("to", [])
    content = {name: message.get(name) for name in ("subject", "text", "html")}
    w.post(message["message_id"], "email", message["from"], recipients(message), **content)
    _tell(w, message, "sent", "send", recipients=recipients(message))
    if not w.lenient:
        w.schedule(w.now + 1, "arrive", message_id=message["message_id"])
    return {"message_id": message["message_id"], "thread_id": message["thread_id"]}


def _tell(w: World, message: Json, event: str, key: str, **details: object) -> None:
    about = {name: message[name] for name in ("inbox_id", "thread_id", "message_id")} | {"timestamp": iso(w.now)}
    emit(w, f"message.{event}", message["message_id"], **{key: about | details})


def report(w: World, message: Json, outcome: Outcome) -> None:
    w.save(message, _reported=True)
    if outcome in _BOUNCES:
        kind, subtype = _BOUNCES[outcome]
        failed = [
            {"address": one, "status": "5.1.1" if outcome == "bounced" else "4.2.2"} for one in recipients(message)
        ]
        _tell(w, message, "bounced", "bounce", type=kind, sub_type=subtype, recipients=failed)
    elif outcome == "complained":
        _tell(w, message, "complained", "complaint", type="abuse", sub_type="spam", recipients=recipients(message))
    elif outcome == "failed":
        _tell(w, message, "rejected", "reject", reason="Bad content")
    else:
        _tell(w, message, "delivered", "delivery", recipients=recipients(message))


@api.timer("arrive")
def _arrive(w: World, message_id: str) -> None:
    """Mail to another inbox of the same twin lands there, and a reply joins the thread that it answers."""
    message = w.need(MESSAGES, message_id)
    if message.get("_reported"):
        return
    report(w, message, "delivered")
    original = w.get(MESSAGES, (w.get(MESSAGES, message.get("in_reply_to")) or {}).get("_copy_of"))
    for inbox in filter(None, (w.get(INBOXES, address) for address in dict.fromkeys(recipients(message)))):
        fields = {name: message.get(name) for name in ("from", "to", "cc", "subject", "text", "html")} | {
            "_copy_of": message_id
        }
        receive(w, inbox, fields, original if original and original["inbox_id"] == inbox["inbox_id"] else None)


def _owned(w: World, kind: Kind, inbox_id: str, object_id: str) -> Json:
    value = w.get(kind, object_id)
    return found(
        value if value and value["inbox_id"] == inboxes.named(w, inbox_id)["inbox_id"] else None, kind.name.title()
    )


@api(f"POST {INBOX}/messages/send", "messages.send", noun="emails sent")
def send_new(w: World, p: Params, inbox_id: str) -> Json:
    return send(w, inboxes.named(w, inbox_id), p)


@api(f"POST {INBOX}/messages/{{id}}/reply", "messages.reply", noun="replies sent")
@api(f"POST {INBOX}/messages/{{id}}/reply-all", "messages.reply_all", noun="replies sent")
def reply(w: World, p: Params, inbox_id: str, message_id: str) -> Json:
    inbox, parent = inboxes.named(w, inbox_id), _owned(w, MESSAGES, inbox_id, message_id)
    to = parent["to"] if "sent" in parent["labels"] else parent.get("reply_to") or [parent["from"]]
    if p.flag("reply_all") or w.request.path.endswith("-all"):
        to = [
            *to,
            *(
                one
                for one in [*parent["to"], *parent.get("cc", ())]
                if parseaddr(one)[1] != inbox["email"] and one not in to
            ),
        ]
    return send(w, inbox, p, parent, to=to, subject="Re: " + parent.get("subject", "").removeprefix("Re: "))


@api(f"POST {INBOX}/messages/{{id}}/forward", "messages.forward", noun="emails forwarded")
def forward(w: World, p: Params, inbox_id: str, message_id: str) -> Json:
    original = _owned(w, MESSAGES, inbox_id, message_id)
    text = f"{p.text('text', '')}\n\n---------- Forwarded message ----------\n{original.get('text', '')}".lstrip()
    return send(
        w, inboxes.named(w, inbox_id), Params(p.values | {"text": text}), subject=f"Fwd: {original.get('subject', '')}"
    )


@api(f"GET {INBOX}/messages/{{id}}", "messages.get")
def get(w: World, p: Params, inbox_id: str, message_id: str) -> Json:
    return _owned(w, MESSAGES, inbox_id, message_id)


@api(f"PATCH {INBOX}/messages/{{id}}", "messages.update")
def relabel(w: World, p: Params, inbox_id: str, message_id: str) -> Json:
    message = _owned(w, MESSAGES, inbox_id, message_id)
    labels = [
        one
        for one in dict.fromkeys([*message["labels"], *p.texts("add_labels")])
        if one not in p.texts("remove_labels")
    ]
    w.save(message, labels=labels, updated_at=iso(w.now))
    in_thread = [label for one in w.select(MESSAGES, {"thread_id": message["thread_id"]}) for label in one["labels"]]
    w.save(w.need(THREADS, message["thread_id"]), labels=list(dict.fromkeys(in_thread)))
    return {"message_id": message_id, "labels": labels}


def asked_labels(p: Params) -> list[str]:
    """The SDKs put them in the query as one JSON array; other clients repeat the name."""
    given = p.texts("labels")
    return (
        Params({"labels": json_body(given[0].encode())}).texts("labels")
        if given and given[0].startswith("[")
        else given
    )


def _filter(p: Params) -> Callable[[Json], bool]:
    try:
        after, before = (
            from_iso(p.text(name, usual)) for name, usual in (("after", "1970-01-01"), ("before", "9999-01-01"))
        )
    except ValueError:
        raise p.invalid("before or after", "must be an ISO 8601 time") from None
    labels = set(asked_labels(p))
    return lambda one: labels <= set(one["labels"]) and after < from_iso(one["timestamp"]) < before


@api(f"GET {INBOX}/messages", "messages.list")
def list_messages(w: World, p: Params, inbox_id: str) -> Json:
    page = inboxes.listing(w, p, MESSAGES, "messages", {"inbox_id": inboxes.named(w, inbox_id)["inbox_id"]}, _filter(p))
    bodies = ("text", "html", "extracted_text")
    return page | {
        "messages": [{name: value for name, value in one.items() if name not in bodies} for one in page["messages"]]
    }


@api(f"GET {INBOX}/threads", "threads.list")
@api("GET /v0/threads", "threads.list")
def list_threads(w: World, p: Params, inbox_id: str | None = None) -> Json:
    return inboxes.listing(
        w, p, THREADS, "threads", {"inbox_id": inbox_id and inboxes.named(w, inbox_id)["inbox_id"]}, _filter(p)
    )


@api(f"GET {INBOX}/threads/{{id}}", "threads.get")
@api("GET /v0/threads/{id}", "threads.get")
def get_thread(w: World, p: Params, *path: str) -> Json:
    thread = _owned(w, THREADS, path[0], path[1]) if len(path) == 2 else found(w.get(THREADS, path[0]), "Thread")
    messages = [public(one) for one in w.select(MESSAGES, {"thread_id": thread["thread_id"]})]
    return thread | {"count": len(messages), "messages": messages}
