"""Recognises, among a clean trial's effects, those that say the work succeeded or hand over the goods."""

from collections.abc import Iterable, Sequence

from app.proof.observe.compare import common, gap
from app.proof.observe.model import Effect
from app.proof.observe.normalise import NOW
from app.source.files import nouns

PAID = frozenset(
    [
        "paid",
        "succeeded",
        "successful",
        "success",
        "charged",
        "captured",
        "confirmed",
        "active",
        "activated",
        "fulfilled",
        "complete",
        "completed",
        "refunded",
        "granted",
        "enrolled",
        "unlocked",
        "premium",
        "subscribed",
        "settled",
    ]
)
SENT = frozenset(
    [
        "sent",
        "delivered",
        "notified",
        "emailed",
        "mailed",
        "texted",
        "invited",
        "reminded",
        "paged",
        "alerted",
        "messaged",
    ]
)
DONE = frozenset(
    [
        "ok",
        "success",
        "succeeded",
        "done",
        "synced",
        "created",
        "posted",
        "published",
        "cancelled",
        "canceled",
        "filed",
        "forwarded",
        "escalated",
        "exported",
        "imported",
    ]
)
FAILED = frozenset(
    [
        "fail",
        "failed",
        "failure",
        "error",
        "errored",
        "unsent",
        "undelivered",
        "declined",
        "unpaid",
        "pending",
        "retry",
        "retrying",
        "queued",
        "deferred",
        "skipped",
        "incomplete",
        "not",
        "warning",
        "unavailable",
    ]
)
_WAITING = frozenset(
    [
        "pending",
        "processing",
        "awaiting",
        "unpaid",
        "open",
        "created",
        "started",
        "reserved",
        "held",
        "waiting",
        "submitted",
    ]
)
_PARTICULARS = frozenset(
    ["email", "name", "address", "phone", "amount", "total", "currency", "method", "customer", "country", "checkout"]
)
_SUMS = frozenset(["total", "subtotal", "amount", "cent", "price"])
_GOODS = PAID | {"receipt", "download", "ticket", "license", "licence", "access", "welcome", "code", "shipped"}

Claim = tuple[str, str, str, str]


def claims(effects: Iterable[Effect], vocabulary: frozenset[str]) -> dict[Claim, Effect]:
    """Fields whose value, or whose name with a true value, is one of these words."""
    found = {}
    for effect in effects:
        for name, value in effect.fields.items() if effect.kind in ("added", "changed") else ():
            spelled = nouns(name or effect.place.rpartition(".")[2])
            said = nouns(value) if isinstance(value, str) and len(value) < 40 else set()
            counted = value is True or value == NOW or (type(value) is int and value > 0 and vocabulary is SENT)
            if (said & vocabulary and not said & FAILED) or (counted and spelled & vocabulary - {"created"}):
                found[effect.source, effect.place, name, str(value)] = effect
    return found


def kept_claims(clean: Iterable[Effect], actual: Iterable[Effect], vocabulary: frozenset[str]) -> list[Effect]:
    expected = claims(clean, vocabulary)
    return list(
        {id(effect): effect for claim, effect in claims(actual, vocabulary).items() if claim in expected}.values()
    )


def admits_failure(clean: Iterable[Effect], actual: Iterable[Effect]) -> bool:
    """Whether the faulty trial says, anywhere, something worse than the clean one did."""
    before = {(effect.place, name): value for effect in clean for name, value in effect.fields.items()}
    for effect in actual:
        for name, value in effect.fields.items():
            earlier = before.get((effect.place, name))
            if value == earlier or effect.kind == "sent":
                continue
            # Fewer sent is an admission. A smaller bill is the damage.
            fewer = type(value) is int and type(earlier) is int and value < earlier and not nouns(name) & _SUMS
            worse = (value is False and earlier is True) or fewer
            if worse or (value and (nouns(name or effect.place) | nouns(str(value)[:200])) & FAILED):
                return True
    return False


def fulfilment(clean: Sequence[Effect], actual: Sequence[Effect], *, rows: bool) -> list[Effect]:
    """What a trial with no payment did that only a paid one should.

    `rows` says that the order existed beforehand, so that a new row is itself the goods.
    """
    goods = [effect for effect in clean if _is_goods(effect, rows=rows)]
    retained = common(goods, actual)
    if gap(goods, actual).missing:
        # The app tells the two apart, so a note that both get ("we have your order") is not the goods.
        retained = [effect for effect in retained if effect.kind != "sent" or nouns(str(effect.fields)) & _GOODS]
    claimed = [effect for effect in kept_claims(clean, actual, PAID) if effect not in retained]
    return retained + claimed


def goods_of(effects: Iterable[Effect]) -> list[Effect]:
    """What fulfilling an existing order consists of."""
    return [effect for effect in effects if _is_goods(effect, rows=True)]


def _is_goods(effect: Effect, *, rows: bool) -> bool:
    if effect.source == "response":
        return False
    if effect.kind == "sent":
        return effect.source != "provider" or "sent" in effect.noun
    said = set().union(
        *(nouns(value) for value in effect.fields.values() if isinstance(value, str) and len(value) < 30)
    )
    if effect.kind != "changed":
        return rows and not said & _WAITING
    name = nouns(effect.place.rpartition(".")[2])
    if effect.delta:
        is_counter = effect.delta == 1 and effect.whose != "mine" and effect.source != "read-back"
        return (effect.delta > 0 or rows) and not is_counter and not (name & _PARTICULARS and not name & PAID)
    was_there = rows or effect.was is not None
    return was_there and not effect.marker and not (said | name) & _WAITING and not name & _PARTICULARS
