"""What a payment gives, learned by comparing a customer who has paid with one who has not."""

from dataclasses import dataclass, replace

from app.proof.history.play import Play, Plays
from app.proof.history.steps import Act, History, Trouble, opening, paid
from app.proof.laws.ruling import telling
from app.proof.observe.normalise import ID, is_time
from app.proof.observe.places import OUTCOME, Facts, Place, Where, alike, differing, grew, listing, values_at
from app.proof.observe.telemetry import is_telemetry


@dataclass(frozen=True)
class Goods:
    unpaid: Facts
    paid: Play
    places: list[Place]
    """All that the payment changes."""

    @property
    def access(self) -> list[Place]:
        """Those of them that say what the customer may have: no time, id or echo of the event."""
        said = self.paid.facts
        plain = [p for p in self.places if not all(is_time(v) or ID in str(v) for v in values_at(said, p) or ("",))]
        return telling(p for p in plain if p not in self.paid.relative and (p in said or p.is_count))

    @property
    def keys(self) -> list[Place]:
        """Where she is shown a key or a code that someone who has not paid is not."""
        shown = (place for place in self.places if place.where is Where.VIEW)
        return [p for p in shown if ID in values_at(self.paid.facts, p) and not any(values_at(self.unpaid, p))]

    def kept(self, facts: Facts, place: Place) -> bool:
        return alike(values_at(facts, place), values_at(self.paid.facts, place))

    def told(self, places: list[Place]) -> str:
        """What she has there. Of a page's many lines, only those that the payment brought."""
        facts, unpaid = self.paid.facts, self.unpaid
        brought = {p: tuple(v for v in values_at(facts, p) if v not in values_at(unpaid, p)) for p in places}
        return listing(places, {**facts, **{place: values for place, values in brought.items() if values}})

    def surplus(self, facts: Facts) -> frozenset[Place]:
        """Where there is more than the payment gives."""
        paid_up = self.paid.facts
        return frozenset(p for p in self.access if grew(self.unpaid, paid_up, p) and grew(paid_up, facts, p))

    def lacking(self, facts: Facts, place: Place, *others: Facts) -> bool:
        """Whether a place is as it is for someone who has not paid, or for those in `others`."""
        now, with_it = set(values_at(facts, place)), set(values_at(self.paid.facts, place))
        without = {value for each in (self.unpaid, *others) for value in values_at(each, place)}
        gained = with_it - set(values_at(self.unpaid, place))
        return bool(gained) and not gained & now and now <= without


def goods_of(history: History, plays: Plays) -> Goods | None:
    """None where either of the two can't be played."""
    journey, shape = history.journey, {"quantity": history.quantity, "variant": history.variant}
    start = replace(opening(journey, **shape), trait=history.trait)
    full = plays(replace(paid(journey, **shape), trait=history.trait))
    last = start.last
    if journey.charges and isinstance(last, Act) and journey.seller:
        start = start.with_step(-1, replace(last, trouble=Trouble(journey.seller, "auth_failure")))
    unpaid = plays(start)
    if not (full.is_sound and unpaid.is_sound):
        return None
    sources = (*OUTCOME, Where.ANSWER) if journey.charges else OUTCOME
    places = differing(unpaid.facts, full.facts, sources)
    # The provider's own objects are the payment, not what it buys.
    places = [p for p in places if not (p.where is Where.SENT and p.path.startswith(f"{journey.seller} "))]
    places = [place for place in places if not is_telemetry(place)]
    return Goods(unpaid.facts, full, places)
