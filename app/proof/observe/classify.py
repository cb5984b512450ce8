"""Tells business effects from an app's bookkeeping."""

import re
from collections.abc import Iterator
from typing import Any

from app.proof.observe.changes import Change
from app.proof.observe.model import Effect, label, shown
from app.proof.observe.normalise import EVENT, EVENT_TYPE, ID, ME, NOW, PAYLOAD, Normaliser, is_time
from app.proof.twins import Outcall
from app.source.files import nouns, singular

_AUDIT = {"audit", "metric", "telemetry", "duplicate", "dedupe", "dedup", "idempotency", "lock", "inflight"}
_RECEIVED = {"webhook", "processed", "seen", "handled", "inbox", "log", "received", "hook"}
_COUNTERS = {"attempt", "retry", "redelivery", "version", "revision", "etag", "uptime", "cache", "cached"}
_WRITE_TIMES = {"updated", "modified", "event", "seen", "synced", "sync", "changed", "processed", "received", "as"}
_OUTCOMES = {"processed", "processing", "done", "ok", "received", "pending", "handled", "ignored", "skipped", "success"}
_OUTCOMES |= {"completed", "complete", "applied", "queued", "new", "failed", "error", "stripe", "paddle", "1", "true"}
_REPEAT_NOTE = re.compile(r"^(duplicate|dup|replay(ed)?|redeliver(y|ed)|already[ _-]\w+)\b", re.I)
# How a request is made, as opposed to what it asks for.
_MANNER = re.compile(
    r"url|expand|behavior|confirm|payment_method_|_payment_method|metadata|custom_data|idempot|off_session|capture"
    r"|requires_action|headers|tags|callback|reference|expires",
    re.I,
)


def call_effect(call: Outcall, normal: Normaliser) -> Effect:
    leaves = dict(normal.leaves(call.params))
    fields = {name: normal.value(name, value) for name, value in leaves.items() if not _MANNER.search(name)}
    recipients = [value for name, value in leaves.items() if "to" in nouns(name) and "reply" not in nouns(name)]
    owners = {normal.subject.whose(value) for value in recipients or leaves.values() if isinstance(value, str)}
    telling = [name for name in leaves if nouns(name) & {"to", "subject", "amount", "email"} and name in fields]
    detail = ", ".join(shown(leaves[name]) for name in telling[:3])
    return Effect(
        call.source,
        f"{call.dependency} {re.sub(r'‹[^›]*›|(?<=/)[0-9]+', '*', normal.text(call.operation))}",
        "sent",
        fields,
        "one "
        + re.sub(r"\w+s\b", lambda plural: singular(plural[0]), call.noun, count=1)
        + (f" ({detail})" if detail else ""),
        whose="mine" if "mine" in owners else "other" if "other" in owners else "",
        noun=call.noun,
    )


def change_effect(source: str, change: Change, normal: Normaliser) -> Iterator[Effect]:
    """One effect, or none where only a write time moved on."""
    if change.kind != "changed":
        yield _record_effect(source, change, normal)
        return
    name = change.place.rpartition(".")[2]
    old, new = (_current(name, value, normal) for value in (change.old, change.new))
    if old == new and is_time(new):
        return
    numbers = _is_number(new) and (old is None or _is_number(old))
    if isinstance(new, str) and isinstance(old, str) and all(re.fullmatch(r"-?\d+(\.\d+)?", v) for v in (old, new)):
        old, new, numbers = float(old), float(new), True
    filed_under_event = change.key is not None and EVENT in normal.text(change.key)
    bookkeeping = (
        filed_under_event
        or new in (EVENT, EVENT_TYPE, PAYLOAD)
        or (new == NOW and (old is not None or bool(nouns(name) & _WRITE_TIMES)))
        or _is_a_log(source, change.place)
        or bool(nouns(name) & _COUNTERS or ("cache" in nouns(change.place) and source != "read-back"))
        or (source != "read-back" and bool(nouns(change.place.rpartition("[*]")[0]) & _RECEIVED))
    )
    yield Effect(
        source,
        change.place,
        "changed",
        {"": new},
        f"{label(change.place)}: {shown(change.old)} -> {shown(change.new)}",
        was=old,
        delta=round(new - (old or 0), 6) if numbers else None,
        whose=change.whose,
        business=not bookkeeping,
        marker=new == ID,
    )


def _record_effect(source: str, change: Change, normal: Normaliser) -> Effect:
    record = change.new if change.kind == "added" else change.old
    leaves = dict(normal.leaves(record))
    fields = {name: normal.value(name, value) for name, value in leaves.items()}
    key = normal.value("id", change.key) if change.key is not None else None
    values = [*fields.values(), *([key] if key is not None else [])]
    names_event = any(value in (EVENT_TYPE, PAYLOAD) or EVENT in str(value) for value in values)
    is_flag = change.key is not None and record == 1
    substance = [name for name, value in fields.items() if _is_substance(name, value) and not is_flag]
    about_subject = change.whose == "mine" or any(
        value == ID and nouns(name) - {"id", "pk"} and isinstance(leaves[name], int) for name, value in fields.items()
    )
    place = nouns(change.place)
    bare = not isinstance(record, dict) or not substance
    bookkeeping = (
        _is_a_log(source, change.place)
        or any(isinstance(value, str) and _REPEAT_NOTE.match(value) for value in values)
        or (names_event and bool(place & _RECEIVED))
        or (names_event and not substance and (len(fields) == 1 or not about_subject or "event" in place))
        or (not substance and bool(place & _RECEIVED))
        or (not substance and not about_subject and not isinstance(record, dict) and source != "read-back")
        or ("cache" in place and source != "read-back")
        or (source == "memory" and bool(place & _COUNTERS) and not about_subject)
    )
    detail = ", ".join(f"{name}={shown(leaves[name])}".lstrip("=") for name in substance[:3])
    kept = {name: value for name, value in fields.items() if value not in (EVENT, EVENT_TYPE, PAYLOAD)}
    return Effect(
        source,
        change.place,
        change.kind,
        kept,
        f"{label(change.place)}: one {change.kind}" + (f" ({detail})" if detail else ""),
        whose=change.whose,
        business=not bookkeeping,
        marker=bare and not substance,
    )


def _is_substance(name: str, value: Any) -> bool:
    """Whether a field says more than which thing it is, when it was written, or how the write went."""
    if value is None or isinstance(value, bool) or nouns(name) & _COUNTERS:
        return False
    if _is_number(value):
        return not nouns(name) & _OUTCOMES
    rest = re.sub(r"‹(?!time [+-])[^›]*›", "", value)
    if rest != value and (ME in value or len(rest) <= 24) and " " not in rest.strip():
        return False
    return bool(rest) and rest.lower() not in _OUTCOMES


def _is_a_log(source: str, place: str) -> bool:
    log_file = source == "file" and re.search(r"\.log\b|(^|/)logs?/", place)
    return bool(log_file or nouns(place) & _AUDIT)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _current(name: str, value: Any, normal: Normaliser) -> Any:
    if normal.is_payload(value):
        return PAYLOAD
    return normal.value(name, str(value) if isinstance(value, dict | list) else value)
