"""Law 5. A failure is told truthfully, and a retry does the work once."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from app.proof.classes import MISREPORTED, PAGINATION, RATE_LIMIT, SWALLOWED, UNKEYED_RETRY
from app.proof.explore.perform import refusal
from app.proof.history.play import Done, Play, Plays
from app.proof.history.steps import LOST_ANSWERS, Act, Deploy, Fill, History, Retry, Trouble, paid
from app.proof.laws.ruling import REFUSED, Ruling, Weight, held, sure_if, violated
from app.proof.observe.look import content
from app.proof.observe.normalise import ID, is_id_name
from app.proof.observe.places import (
    STATE,
    Facts,
    Place,
    Values,
    Where,
    amount,
    contrast,
    differing,
    grew,
    listing,
    values_at,
)
from app.proof.twins import Outcall
from app.twin.faults import RATE_LIMITS

_TOLD = (Where.ANSWER, *STATE)
SECOND_TRY, PASSING, REPLAYED = "second try", "passing", "replayed"
TOLD, LOOK_UP = "told", "look-up"
_A_FULL_PAGE = 100
_A_DEFAULT_PAGE = 10
_TAKEN_ON = (201, 202)
_TRY_LATER = (408, 409, 424, 425, 429)


def failures_are_told(history: History, plays: Plays) -> Iterator[Ruling]:
    if Deploy() in history.steps:
        return
    if any(isinstance(step, Fill) for step in history.steps):
        yield from _every_page(plays(history))
        return
    if history.is_calm and any(isinstance(step, Act) for step in history.steps) and plays(history).is_sound:
        yield from _a_refusal_is_told(plays(history), plays)
        yield from _a_repeat_is_done_or_not_counted(plays(history), plays)
    position = next((n for n, step in enumerate(history.steps) if isinstance(step, Act) and step.trouble), None)
    if position is None or history.steps[position + 1 :] != (Retry(),) or not history.trouble:
        return
    play, clean, trouble = plays(history), plays(history.clean), history.trouble
    if not (play.is_sound and clean.is_sound and clean.done[-1].worked and play.done[position].troubled):
        return
    pattern = (
        UNKEYED_RETRY if trouble.kind in LOST_ANSWERS else RATE_LIMIT if trouble.kind in RATE_LIMITS else SWALLOWED
    )
    first, retry = play.done[position:]
    before = plays(history.cut(position)).facts
    passed_off = _passed_off(pattern, play, clean, before, trouble)
    fault = _done_twice(pattern, play, clean, plays) or passed_off or _half_done(pattern, play, clean, before)
    words = (
        "The work was done, once."
        if first.worked and not _abandoned(first.calls)
        else "The app said that it had failed, and left nothing half done."
    )
    ruling = fault or held(pattern, play, words)
    figures = {"answer": str(first.exchanges[-1].response.status)} | _counts(
        [*first.calls, *retry.calls], clean.done[-1].calls
    )
    yield replace(ruling, figures=figures, triggers=frozenset([first.exchanges[-1].title]))
    # An app that does badly in another way may still not start to answer a failure as a success.
    if fault and not first.worked:
        yield held(pattern, play, "The app said that it had failed.", topic=TOLD)
    elif passed_off and passed_off.weight is Weight.SURE:
        yield replace(passed_off, weight=Weight.IF_NEW, topic=TOLD)
    if not fault:
        # An app that locks the customer out repeats nothing either. That is worth keeping only where a repeat costs.
        if retry.exchanges and any(retry.worked or _costs(call) for call in _writes(first.calls)):
            yield held(pattern, play, "Trying again repeated nothing.", topic=SECOND_TRY)
        yield from _blame(play, first, trouble)
    if not fault or (pattern == RATE_LIMIT and fault.weight is Weight.IF_NEW):
        yield from _patience(pattern, play, first, trouble)


def _a_refusal_is_told(play: Play, plays: Plays) -> Iterator[Ruling]:
    """One that the provider makes by its own rules. An app may rightly take it to mean that the work is done."""
    done = next(each for each in reversed(play.done) if isinstance(each.step, Act))
    asked = [call for call in done.calls if call.source == "provider" and call.kind == "write"]
    if not asked or asked[-1].response.ok:
        if done.worked and (asked or _asks_only_where_it_can(done, play.history, plays)):
            yield held(SWALLOWED, play, "The provider refused nothing.", topic=REFUSED)
    elif done.worked:
        what = f"{asked[-1].dependency} refused {asked[-1].operation}"
        detail = f"{what}, and the app answered {refusal(done.exchanges[-1].response)}."
        yield violated(SWALLOWED, play, detail, (), Weight.IF_ASKED, REFUSED, taints_all=True)
    else:
        yield held(SWALLOWED, play, "The app said that it had failed.", topic=REFUSED)


def _asks_only_where_it_can(done: Done, history: History, plays: Plays) -> bool:
    """Whether a request that only looked this time does its work for a customer who has just paid."""
    usual = paid(history.journey).then(done.step)
    if not (done.calls and isinstance(done.step, Act) and done.step == Act(done.step.action)):
        return False
    return done.step.action in history.journey.uses and bool(_writes(plays(usual).done[-1].calls))


def _a_repeat_is_done_or_not_counted(play: Play, plays: Plays) -> Iterator[Ruling]:
    """A key that two wishes share makes the provider answer the second as it did the first, and do nothing."""
    history = play.history
    if not isinstance(history.last, Act) or history.last not in history.steps[:-1]:
        return
    before, last = plays(history.cut(len(history.steps) - 1)), play.done[-1]
    asked = [call for call in last.calls if call.source == "provider" and call.kind == "write" and call.response.ok]
    counted = [place for place in differing(before.facts, play.facts, STATE) if grew(before.facts, play.facts, place)]
    if not (before.is_sound and last.worked and asked and counted):
        return
    if _writes(asked):
        yield held(SWALLOWED, play, f"It was done again: {listing(counted, play.facts)}.", counted, REPLAYED)
    else:
        detail = f"{asked[0].dependency} only repeated its first answer, and yet {listing(counted, play.facts)}."
        yield violated(SWALLOWED, play, detail, counted, Weight.IF_ASKED, REPLAYED, taints_all=True)


def _done_twice(pattern: str, play: Play, clean: Play, plays: Plays) -> Ruling | None:
    first, retry = play.done[-2:]
    usual = Counter(map(_gist, _writes(clean.done[-1].calls)))
    once, overall = (Counter(map(_gist, _writes(calls))) for calls in (first.calls, [*first.calls, *retry.calls]))
    most = max(usual.values(), default=1)
    drafts = _drafts(clean.done[-1].calls)
    repeated = [call for call in _writes(first.calls) if once[_gist(call)] > most and call.operation not in drafts]
    doubled = [
        p
        for p in differing(clean.facts, play.earlier, [Where.SENT])
        if p.is_count and grew(clean.facts, play.earlier, p) and p in clean.facts
    ]
    doubled = [place for place in doubled if not any(operation in place.path for operation in drafts)]
    taken = [sum(standing.charged for standing in each.standings) for each in (clean, play)]
    if repeated or doubled:
        call = next(iter(repeated or _writes(first.calls)))
        weighty = (
            _costs(call)
            or taken[1] > taken[0]
            or (not play.standings and call.dependency != play.history.journey.seller and len(usual) == 1)
        )
        count = sum(each.operation == call.operation for each in _writes(first.calls))
        detail = (
            f"One request ended in {count} {call.noun}, where a clean one makes "
            f"{sum(c.operation == call.operation for c in _writes(clean.done[-1].calls))}."
        )
        return violated(pattern, play, detail, doubled, sure_if(weighty))
    # A customer's own second try at what the provider did unseen may be taken for a new wish.
    redone = (call for call in _writes(retry.calls) if call.operation not in drafts)
    again = [call for call in redone if overall[_gist(call)] > most and once[_gist(call)]]
    if again:
        detail = f"Trying again repeated {len(again)} of the {again[0].noun}."
        # At a limit that never lifts, no app can finish what it began.
        lifts = play.history.trouble and play.history.trouble.times
        if _costs(again[0]) and pattern == RATE_LIMIT and lifts and not _names_what_failed(first):
            return violated(pattern, play, detail, topic=SECOND_TRY)
        if taken[1] > taken[0] > 0 and _is_one_wish(clean, plays):
            detail = f"Trying again charged her again: {taken[1]} in all, where a clean one takes {taken[0]}."
            return violated(pattern, play, detail, topic=SECOND_TRY)
        back = [sum(standing.refunded for standing in each.standings) for each in (clean, play)]
        if back[1] > back[0] > 0 and _is_one_wish(clean, plays):
            detail = f"Trying again refunded her again: {back[1]} in all, where a clean one gives {back[0]}."
            return violated(pattern, play, detail, topic=SECOND_TRY)
        return violated(pattern, play, detail, (), Weight.IF_NEW, SECOND_TRY)
    return None


def _drafts(calls: list[Outcall]) -> set[str]:
    """The operations that make what the app itself goes on to confirm. One that is never confirmed takes no money."""
    confirmed = " ".join(call.request.path for call in calls if call.operation.endswith(".confirm"))
    made = (call for call in _writes(calls) if call.operation.endswith(".create"))
    return {call.operation for call in made if any(each in confirmed for each in call.object_ids[:1])}


def _is_one_wish(clean: Play, plays: Plays) -> bool:
    """Whether the app itself takes the same request, made twice, to be about one purchase."""
    twice = plays(clean.history.then(clean.history.steps[-1]))
    return twice.is_sound and not _writes(twice.done[-1].calls)


def _costs(call: Outcall) -> bool:
    return call.is_message or "amount" in str(call.params)


def _names_what_failed(first: Done) -> bool:
    """An answer that lists whom it missed doesn't ask for the whole request again."""
    answer = first.exchanges[-1].response.body.decode(errors="replace")
    missed = [name for call in _abandoned(first.calls) for name in re.findall(r"[\w.@-]{7,}", call.recipients)]
    return bool(missed) and all(name in answer for name in missed)


def _passed_off(pattern: str, play: Play, clean: Play, before: Facts, trouble: Trouble) -> Ruling | None:
    first = play.done[-2]
    if not (lost := _abandoned(first.calls)) or trouble.kind in LOST_ANSWERS:
        return None
    told = [
        p
        for p in differing(clean.facts, play.earlier, _TOLD)
        if p.where is not Where.GATE and not _is_a_missing_id(p, clean, play)
    ]
    stored = [place for place in differing(before, clean.facts, STATE) if place.where is not Where.GATE]
    if lost[0].is_message and {p.where for p in told} == {Where.VIEW} and any(p.where is Where.STORE for p in stored):
        told = []  # A page can tell of a lost message only what is stored. Other customers have changed this one.
    what = f"{lost[0].dependency} {lost[0].operation} was refused"
    if first.worked and not told and not _counts_truly(first, clean.done[-1]):
        # A request that does nothing else has reported success. One that does may treat a message as optional.
        optional = stored and (lost[0].is_message or lost[0].source == "outbound") and trouble.nth == 1
        detail = f"{what}, and the app answered {refusal(first.exchanges[-1].response)}, as when it works."
        is_a_write = lost[0].kind == "write"
        return violated(pattern, play, detail, stored, sure_if(is_a_write and not optional), LOOK_UP * (not is_a_write))
    # Where there was a record before, and it has changed just as on success, it claims what did not happen.
    stored = [place for place in stored if ID not in values_at(clean.facts, place)]
    if stored and not any(p.is_count for p in stored) and not any(place in stored for place in told):
        return violated(pattern, play, f"{what}, and yet {listing(stored, play.earlier)}.", stored, Weight.QUESTION)
    return None


def _half_done(pattern: str, play: Play, clean: Play, before: Facts) -> Ruling | None:
    first, retry = play.done[-2:]
    if first.worked or not retry.exchanges or play.history.trouble is None or play.history.trouble.kind in LOST_ANSWERS:
        return None
    if first.exchanges[-1].response.status in _TAKEN_ON:
        return None  # It has told of the failure, and kept the request for later.
    left = differing(before, play.earlier, (Where.VIEW, Where.STORE))
    done = {call.operation for call in _writes([*first.calls, *retry.calls])}
    missing = [call for call in _writes(clean.done[-1].calls) if call.operation not in done]
    if left and missing and all(call.response.ok for call in retry.calls):
        detail = (
            "The failure left the work half done: trying again answers "
            f"{refusal(retry.exchanges[-1].response)}, with no {missing[0].noun}."
        )
        return violated(pattern, play, detail, left)
    sums = [
        p
        for p in differing(before, clean.facts, STATE)
        if not p.is_count and p in before and amount(values_at(clean.facts, p)) is not None
    ]
    wrong = [
        p
        for p in sums
        if p in differing(clean.facts, play.facts, STATE)
        and len(values_at(play.facts, p)) == len(clean.facts.get(p, ()))
    ]
    if retry.worked and wrong:
        return violated(
            pattern, play, f"After trying again, {contrast(wrong, play.facts, clean.facts)}.", wrong, Weight.QUESTION
        )
    return None


def _blame(play: Play, first: Done, trouble: Trouble) -> Iterator[Ruling]:
    """A 4xx tells the customer to change something, and a 5xx to try later."""
    status = first.exchanges[-1].response.status
    if first.worked or trouble.kind in ("auth_failure", "forbidden"):
        return
    theirs = trouble.kind == "rejected"
    if (400 <= status < 500 and status not in _TRY_LATER) == theirs:
        yield held(MISREPORTED, play, f"It was answered {status}.")
    else:
        detail = (
            f"{'A mistake of the customer' if theirs else 'An outage'} "
            f"was answered {refusal(first.exchanges[-1].response)}."
        )
        yield violated(MISREPORTED, play, detail, (), Weight.IF_NEW if theirs else Weight.QUESTION)


def _patience(pattern: str, play: Play, first: Done, trouble: Trouble) -> Iterator[Ruling]:
    """An app may give up on a passing failure, if it says so. One that used to ride it out has lost something."""
    if trouble.times is None and not 0 < trouble.seconds <= 5:
        return
    if first.worked and not _abandoned(first.calls):
        if any(call.operation == trouble.operation and not call.fault for call in first.calls):
            yield held(pattern, play, "The app tried again, and the work completed.", topic=PASSING)
    else:
        response = first.exchanges[-1].response
        weight = Weight.QUESTION if response.status in (0, 500) and pattern == RATE_LIMIT else Weight.IF_NEW
        detail = f"The app gave up at once, and answered {refusal(response)}."
        yield violated(pattern, play, detail, (), weight, PASSING, triggers=[first.exchanges[-1].title])


def _every_page(play: Play) -> Iterator[Ruling]:
    """Three short lists of unequal length show which figures grow with the items, and not with the requests."""
    if not play.is_sound or len({size for size, _ in play.listed}) < max(4, len(play.listed)):
        return
    figures = [{p: total for p, v in facts.items() if (total := _figure(v)) is not None} for facts in play.readings]
    sizes = [size for size, _ in play.listed]

    def slope(place: Place, n: int) -> float:
        return round((figures[n + 1].get(place, 0) - figures[n].get(place, 0)) / (sizes[n + 1] - sizes[n]), 6)

    growth = {place: slope(place, 0) for place in figures[2] if slope(place, 0) and slope(place, 0) == slope(place, 1)}
    wrong: list[tuple[int, Place]] = []
    for n in range(2, len(figures) - 1):
        # The last items differ in amount, so only counts are held to them.
        wrong += [(n, p) for p, each in growth.items() if abs(slope(p, n) - each) > 1e-4 and (n == 2 or each == 1)]
    # Among them may be a payment that failed, which an app may count or not.
    wrong = [(n, p) for n, p in wrong if n == 2 or round((slope(p, n) - 1) * (sizes[n + 1] - sizes[n])) != 1]
    # What is left of an allowance stops at nothing.
    wrong = [(n, p) for n, p in wrong if growth[p] > 0 or figures[n + 1].get(p) != 0]
    n = wrong[0][0] + 1 if wrong else 3
    total, fetched = play.listed[n]
    tally = {"items fetched": str(fetched)} | {p.label: f"{figures[n].get(p, 0):g}" for p in list(growth)[:3]}
    only_counts = bool(growth) and all(abs(each) == 1 and not p.is_count for p, each in growth.items())
    # A list may say how long it is, which spares an app from reading it all to count, or to price each alike.
    goes_by_number = bool(growth) and all(
        not p.is_count and (abs(each) == 1 or slope(p, len(figures) - 2) == each) for p, each in growth.items()
    )
    is_told_the_number = goes_by_number and any(abs(each) == 1 for each in growth.values())
    if wrong or (fetched < total and not is_told_the_number) or not play.done[-1].worked:
        detail = f"When there were {total}, the app fetched {fetched}"
        for _, place in wrong[:1]:
            expected = figures[n - 1].get(place, 0) + growth[place] * (sizes[n] - sizes[n - 1])
            detail += f", and {place.label} is {figures[n].get(place, 0):g}, not {expected:g}"
        # It may be looking for one item, or showing the latest few on purpose.
        keeps_them = any(place.where is not Where.ANSWER or not place.record for place in growth)
        # An answer that lists the latest few may say how many those are.
        lists_them = any(place.is_count for place in growth) and all(each == 1 for each in growth.values())
        keeps_them &= not (
            lists_them and all(place.where is Where.ANSWER for place in growth) and fetched > _A_DEFAULT_PAGE
        )
        # Of one customer's own list it may also mean to go through the latest few, and say how many those were.
        keeps_them &= play.history.journey.lists or not only_counts
        weight = sure_if(growth and (keeps_them or fetched >= _A_FULL_PAGE))
        ruling = violated(PAGINATION, play, f"{detail}.", growth, weight, taints_all=True)
    elif growth or (fetched >= total and all(done.worked for done in play.done)):
        ruling = held(PAGINATION, play, f"All {play.listed[-1][0]} items were counted.", growth)
    else:
        return
    yield replace(ruling, figures=tally)


def _figure(values: Values) -> float | None:
    try:
        return sum(float(value) for value in values if not isinstance(value, bool))
    except (TypeError, ValueError):
        return None


def _writes(calls: list[Outcall]) -> list[Outcall]:
    return [call for call in calls if call.changed and call.source != "database"]


def _gist(call: Outcall) -> str:
    return str((call.operation, call.request.path, call.params))


def _abandoned(calls: list[Outcall]) -> list[Outcall]:
    """Calls that were refused, and never made good."""
    answered = {_gist(call) for call in calls if call.response.ok and not call.fault}
    refused = {_gist(call): call for call in calls if call.fault or call.response.status == 451}
    lost = (call for gist, call in refused.items() if gist not in answered and call.fault not in LOST_ANSWERS)
    return [call for call in lost if not _went_one_by_one(call, calls)]


def _went_one_by_one(batch: Outcall, calls: list[Outcall]) -> bool:
    sent = [call.params for call in calls if call.changed and not call.fault]
    return isinstance(batch.params, list) and all(message in sent for message in batch.params)


def _is_a_missing_id(place: Place, clean: Play, play: Play) -> bool:
    """The absence of the provider's id, from a field or from a list of them, tells nobody anything."""
    if place.is_count:
        place = Place(place.where, f"{place.path}.")
    lacks = all(value in (None, ID, "") for value in values_at(play.earlier, place))
    return lacks and ID in values_at(clean.facts, place)


def _counts_truly(first: Done, clean: Done) -> bool:
    """Whether an answer that gives the number of calls made, gives that of the calls which worked."""

    def tallies(done: Done) -> set[str]:
        body = content(done.exchanges[-1].response)
        made = len(_writes(done.calls))
        return (
            {name for name, value in body.items() if type(value) is int and value == made and not is_id_name(name)}
            if isinstance(body, dict)
            else set()
        )

    return bool(tallies(first) & tallies(clean))


def _counts(calls: list[Outcall], clean: list[Outcall]) -> dict[str, str]:
    return {call.noun: str(sum(each.noun == call.noun for each in _writes(calls))) for call in _writes(clean)}
