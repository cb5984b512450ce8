"""Part of law 3. An update reaches the provider that bills a customer, and leaves the rest of what she has."""

from collections.abc import Iterator
from dataclasses import replace

from app.proof.classes import DROPPED, ERASES, STALE
from app.proof.explore import vocabulary
from app.proof.explore.stories import SEVERAL_EMAILS
from app.proof.explore.walk import signs_in
from app.proof.history.play import Play, Plays
from app.proof.history.steps import Act, History, Move, Step, further_requests, opening, paid
from app.proof.laws.ruling import PRIMARY, Ruling, Weight, held, telling, violated
from app.proof.observe.normalise import ME
from app.proof.observe.places import OUTCOME, STATE, Place, Where, contrast, differing, listing, values_at
from app.proof.plan import Story

SIGN_IN = "sign in"


def updates_keep_the_rest(history: History, plays: Plays) -> Iterator[Ruling]:
    earlier, last = history.cut(len(history.steps) - 1), history.last
    is_news = isinstance(last, Move) and last.what.story is Story.EDIT_PROFILE and earlier == paid(history.journey)
    own = (n for n, step in enumerate(earlier.steps) if isinstance(step, Act) and not signs_in(step.action))
    first = next(own, None)
    if first is None or not history.is_calm or not (is_news or _ends_with_an_update(history, plays)):
        return
    start, before, play = plays(history.cut(first)), plays(earlier), plays(history)
    if not all(each.is_sound for each in (start, before, play)) or not play.done[-1].worked:
        return
    hers = [place for place in differing(start.facts, before.facts, STATE) if place in start.facts]
    if erased := [place for place in hers if values_at(play.facts, place) == values_at(start.facts, place)]:
        yield _erased(play, before, erased)
    elif hers:
        yield held(ERASES, play, f"She keeps the rest: {listing(telling(hers), play.facts)}.", hers)


def an_idle_update_undoes_nothing(history: History, plays: Plays) -> Iterator[Ruling]:
    """What she has spent or been billed for stays so when the provider only tells of her subscription again."""
    full, earlier = paid(history.journey), history.cut(len(history.steps) - 1)
    is_idle = isinstance(history.last, Move) and history.last.what.story is Story.TOUCH
    if not (is_idle and history.is_calm and history.starts_with(full) and further_requests(history)):
        return
    start, before, play = plays(full), plays(earlier), plays(history)
    if not all(each.is_sound for each in (start, before, play)) or not play.done[-1].exchanges:
        return
    hers = [p for p in differing(start.facts, before.facts, STATE) if p in start.facts and p not in before.relative]
    # What the update changes for anyone is a record of it, or a fault of another kind.
    anyones = differing(start.facts, plays(full.then(history.steps[-1])).facts, STATE)
    if erased := [place for place in differing(before.facts, play.facts, STATE) if place in {*hers} - {*anyones}]:
        yield _erased(play, before, erased)
    elif hers:
        yield held(ERASES, play, f"It undid nothing: {listing(telling(hers), play.facts)}.", hers)


def a_new_address_reaches_the_seller(history: History, plays: Plays) -> Iterator[Ruling]:
    """Whether she changes it before she buys, or after."""
    position = next((n for n, step in enumerate(history.steps) if _is_an_edit(step)), None)
    if position is None or not (history.journey.seller and history.is_calm):
        return
    earlier = history.cut(position).then(*history.steps[position + 1 :])
    if earlier != paid(history.journey):
        return
    before, play = plays(earlier), plays(history)
    if not (before.is_sound and play.is_sound and play.standings and before.standings and before.standings[-1].email):
        return
    addresses = [str(each.standings[-1].email) for each in (before, play)]
    yield from _moved_at(history.journey.seller, addresses, before, play, position)


def a_new_address_is_the_one_she_signs_in_with(history: History, plays: Plays) -> Iterator[Ruling]:
    journey, last, earlier = history.journey, history.last, history.cut(len(history.steps) - 1)
    if not (journey.identity and isinstance(last, Act) and last.edits and earlier == paid(journey) and history.is_calm):
        return
    before, play = plays(earlier), plays(history)
    if before.is_sound and play.is_sound and before.signs_in_as and play.signs_in_as is not None:
        addresses = [before.signs_in_as, play.signs_in_as or before.signs_in_as]
        rulings = _moved_at(journey.identity, addresses, before, play, -1)
        yield from (replace(each, topic=SIGN_IN) for each in rulings)


def _moved_at(provider: str, addresses: list[str], before: Play, play: Play, position: int) -> Iterator[Ruling]:
    """`addresses` are hers at the provider, without the step at `position` and with it."""
    was, now = (each.partition(".")[0] for each in addresses)
    old = f"{was}.{ME}@"
    held_at = [place for place in differing(before.facts, play.facts, STATE) if old in str(before.facts.get(place))]
    moved = telling(p for p in held_at if f"{ME}@" in (told := str(values_at(play.facts, p))) and f"'{old}" not in told)
    sent = [p for p in differing(before.facts, play.facts, [Where.SENT]) if provider in p.path]
    if moved and was == now:
        detail = f"In the app {listing(moved, play.facts)}, but {provider} still has her old address."
        triggers = play.done[position].event_types or [each.title for each in play.done[position].exchanges]
        yield violated(STALE, play, detail, (), Weight.IF_ASKED, triggers=triggers, taints_all=True)
    elif moved:
        yield held(STALE, play, f"{provider} has her new address too.", sent)


def her_address_is_the_primary_one(history: History, plays: Plays) -> Iterator[Ruling]:
    """Whichever of her addresses the provider lists first."""
    first = history.steps[0] if history.steps else None
    if not (isinstance(first, Move) and first.what.detail == SEVERAL_EMAILS and history.is_calm):
        return
    if history.stories != [Story.SIGN_UP]:
        return
    play, plain = plays(history), plays(history.with_step(0, Move(replace(first.what, detail=None))))
    hers = [
        p for p, values in plain.facts.items() if p.where in OUTCOME and f"{ME}@" in str(values) and p in play.facts
    ]
    if not (play.is_sound and plain.is_sound and hers):
        return
    if wrong := [place for place in hers if not set(plain.facts[place]) <= set(play.facts[place])]:
        detail = f"The app took another of her addresses: {contrast(telling(wrong) or wrong, play.facts, plain.facts)}."
        ruling = violated(DROPPED, play, detail, wrong, Weight.IF_ASKED, PRIMARY, triggers=[Story.SIGN_UP])
        yield replace(ruling, expected={place: plain.facts[place] for place in wrong})
    else:
        yield held(DROPPED, play, f"The app took her primary address: {listing(hers, play.facts, 1)}.", hers, PRIMARY)


def _is_an_edit(step: Step) -> bool:
    if isinstance(step, Act):
        return bool(step.edits)
    return isinstance(step, Move) and step.what.story is Story.EDIT_PROFILE


def a_new_card_is_the_one_billed(history: History, plays: Plays) -> Iterator[Ruling]:
    if not (history.journey.recurring and history.is_calm):
        return
    play, topic = plays(history), "card"
    if not (play.is_sound and play.standings and play.standings[0].subscription and (card := _new_card(play))):
        return
    if play.standings[0].card == card:
        yield held(STALE, play, "Her subscription is charged to the new card.", topic=topic)
    else:
        detail = "She has saved a new card, and her subscription is still charged to the old one."
        triggers = [step.action.name for step in history.steps if isinstance(step, Act)][-1:]
        yield violated(STALE, play, detail, (), Weight.IF_ASKED, topic, triggers=triggers, taints_all=True)


def _new_card(play: Play) -> str | None:
    """The one that she has just given the app, or saved on the provider's page."""
    if len(play.standings) == 2 and play.history.stories[-1:] == [Story.PAY]:
        return None if play.standings[1].subscription else play.standings[1].card
    return play.other_card if len(play.standings) == 1 and play.done[-1].worked else None


def _ends_with_an_update(history: History, plays: Plays) -> bool:
    """Of her own user at the identity provider."""
    journey = history.journey
    if history != opening(journey) or not journey.target or vocabulary.undoes(journey.target.route):
        return False
    calls = [call for done in plays(history).done[-1:] for call in done.calls]
    return any(call.changed and call.source == "provider" and call.dependency == journey.identity for call in calls)


def _erased(play: Play, before: Play, places: list[Place]) -> Ruling:
    done = play.done[-1]
    triggers = done.event_types or [exchange.title for exchange in done.exchanges]
    detail = f"It undid what she had done before: {contrast(telling(places), play.facts, before.facts)}."
    # An app may mean to keep a name or a picture as the provider has it.
    topic = "synced" if play.quoted.issuperset(places) else ""
    return violated(ERASES, play, detail, places, Weight.IF_ASKED, topic, triggers=triggers, taints_all=True)
