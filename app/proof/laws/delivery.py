"""Law 1. Delivery doesn't matter: any schedule, failure and real retry ends as the clean one does."""

from collections.abc import Iterator
from dataclasses import replace

from app.proof.classes import CONCURRENT, COUNTED_TWICE, DUPLICATE, LOST, OUT_OF_ORDER, RACE, UNKEYED_RETRY
from app.proof.explore.perform import refusal
from app.proof.history.play import Play, Plays
from app.proof.history.steps import (
    DATABASE,
    LOST_ANSWERS,
    Act,
    Again,
    Delivery,
    Deploy,
    History,
    Move,
    Redeliver,
    Release,
    Restart,
    Return,
    Wait,
)
from app.proof.laws.ruling import Ruling, Weight, held, idle, sure_if, telling, violated
from app.proof.observe.facts import MADE_ANEW
from app.proof.observe.look import OPENS
from app.proof.observe.normalise import ID, ME, is_time
from app.proof.observe.places import (
    OUTCOME,
    SHOWN,
    STATE,
    Facts,
    Place,
    Where,
    amount,
    contrast,
    differing,
    grew,
    listing,
    values_at,
)
from app.proof.plan import Story

REMOVAL = "removal"


def delivery_does_not_matter(history: History, plays: Plays) -> Iterator[Ruling]:
    steps, moves = history.steps, [move for _, move in history.moves]
    if Deploy() in steps or not moves or history.is_calm or history.last == Redeliver(overtaken=True):
        return
    held_at = next((n for n, move in history.moves if move.delivery is Delivery.HELD), None)
    if isinstance(history.last, Redeliver) or steps[-2:] == (Return(), Return()):
        rule = _repeat
    elif any(move.delivery is Delivery.LAST_HELD for move in moves):
        rule = _split
    elif history.is_racy and not isinstance(history.last, Act):
        rule = _overlap
    elif any(move.trouble for move in moves):
        rule = _outage
    elif (
        held_at is not None
        and not any(isinstance(step, Move) for step in steps[held_at + 1 :])
        and steps[held_at + 1 : -1]
    ):
        rule = _early_request
    elif isinstance(history.last, Release) or any(move.delivery is Delivery.REVERSED for move in moves):
        rule = _reordered
    elif steps[0] == Restart():
        rule = _first_after_a_start
    else:
        return
    play, clean = plays(history), plays(history.clean)
    if play.is_sound and clean.is_sound:
        yield from rule(play, clean, plays)


def effect_of_the_last_move(clean: Play, plays: Plays) -> list[Place]:
    position = clean.history.moves[-1][0]
    return differing(plays(clean.history.cut(position)).facts, clean.facts, OUTCOME)


def repeated_work(play: Play, clean: Facts) -> list[Place]:
    """What the last step did that the first delivery did too. A note that a repeat was seen is neither."""
    return [p for p in play.since if p.where in OUTCOME and p in clean and play.since[p] != (0,)]


def _repeat(play: Play, clean: Play, plays: Plays) -> Iterator[Ruling]:
    history = play.history
    effect, again = effect_of_the_last_move(clean, plays), repeated_work(play, clean.facts)
    if history.last == Redeliver(every=True):
        more = [p for p in again if len(values_at(play.facts, p)) > len(values_at(play.earlier, p)) > 0]
        adds = [p for p in again if p.where is Where.SENT or p in more or grew(play.earlier, play.facts, p)]
        if (undone := differing(play.earlier, play.facts, (Where.VIEW, Where.STORE))) and not adds:
            detail = (
                "An old event, delivered again, undid a newer one: "
                f"{contrast(telling(undone), play.facts, play.earlier)}."
            )
            yield violated(OUT_OF_ORDER, play, detail, undone, sure_if(any(p.where in SHOWN for p in undone)))
        elif effect and not again:
            yield held(OUT_OF_ORDER, play, "An old event, delivered again, undid nothing.", effect)
        again = adds
    if not again:
        yield held(DUPLICATE, play, "The repeat added nothing.", effect) if effect else idle(DUPLICATE, play)
        return
    anew = [place for place in again if MADE_ANEW in play.since[place]]
    counted = [place for place in again if place in differing(play.earlier, play.facts, OUTCOME)]
    what = contrast(counted, play.facts, play.earlier) if counted else listing(anew or again, play.since)
    # An app that keeps everything in memory has lost more than its record of events.
    lost = [place for place in again if values_at(play.earlier, place) != values_at(clean.facts, place)]
    lost += [place for place in again if ID in values_at(clean.facts, place)]
    forgetful = Restart() in history.steps and all(place.where is Where.SENT or place in lost for place in again)
    unseen = anew == again and not any(place.where in SHOWN for place in anew)
    weight = Weight.IF_NEW if forgetful or unseen else Weight.SURE
    topic = "later" if any(isinstance(step, Restart | Wait) for step in history.steps) else ""
    yield violated(
        DUPLICATE, play, f"The repeat did the work again: {what}.", again, weight, topic, triggers=_triggers(play)
    )


def _overlap(play: Play, clean: Play, plays: Plays) -> Iterator[Ruling]:
    effect, wrong = effect_of_the_last_move(clean, plays), _differences(play, clean)
    if any(move.delivery is Delivery.BESIDE for _, move in play.history.moves):
        # What is stored or shared can't always be told from the other customer's.
        shared = play.history.journey.shared_pages
        wrong = [
            p for p in wrong if p in effect and p.where is not Where.STORE and not p.path.startswith(tuple(shared))
        ]
        wrong = [
            p
            for p in wrong
            if p.where is not Where.SENT
            or any("‹me›" in str(clean.facts[q]) for q in clean.facts if q.record == p.record)
        ]
    # A race is not played again to learn its names, so a message's words say nothing here.
    wrong = [p for p in wrong if p.is_count or (p in effect and p.where is not Where.SENT)]
    if play.history.journey.target in play.history.journey.mailings:
        # A mailing reaches as many as have come before.
        wrong = [place for place in wrong if place in effect]
    if len(play.standings) > 1 and play.history.last == Release(together=True):
        yield _two_payments(play, clean, [place for place in wrong if place.where in STATE and place in effect])
    elif wrong:
        detail = f"Events that came together did not do the work of one: {contrast(wrong, play.facts, clean.facts)}."
        yield violated(CONCURRENT, play, detail, wrong, triggers=_triggers(play))
    else:
        yield held(CONCURRENT, play, "They did the work of one.", effect) if effect else idle(CONCURRENT, play)


def _two_payments(play: Play, clean: Play, wrong: list[Place]) -> Ruling:
    """One may overwrite the other. That is another fault than a repeat, so a fix for repeats needn't cure it."""
    topic = "two payments"
    if sums := [place for place in wrong if amount(values_at(clean.facts, place)) is not None]:
        detail = f"Two payments that came together did not both count: {contrast(sums, play.facts, clean.facts)}."
        return violated(CONCURRENT, play, detail, sums, Weight.IF_NEW, topic)
    return held(CONCURRENT, play, "Both counted.", topic=topic)


def _outage(play: Play, clean: Play, plays: Plays) -> Iterator[Ruling]:
    effect, trouble = effect_of_the_last_move(clean, plays), play.history.trouble
    assert trouble
    wrong = [p for p in _differences(play, clean) if p in effect and not any(map(is_time, values_at(clean.facts, p)))]
    doubled = [p for p in wrong if grew(clean.facts, play.facts, p) and amount(values_at(clean.facts, p))]
    if not effect:
        yield idle(LOST, play)
        return
    if trouble.sets_in_midway:
        yield _after_a_lasting_outage(play, clean, effect, [place for place in wrong if place not in doubled])
        return
    pattern = UNKEYED_RETRY if trouble.kind in LOST_ANSWERS else LOST if trouble.dependency == DATABASE else DUPLICATE
    if doubled:
        # Once a message has gone out, no failure after it can be made good without sending it again.
        messages = all(place.where is Where.SENT for place in doubled) and all(
            call.is_message for done in play.done for call in done.calls if call.changed and done.troubled
        )
        weight = (
            Weight.IF_ASKED
            if messages and len(play.done[-1].exchanges) > len(clean.done[-1].exchanges)
            else Weight.SURE
        )
        detail = f"The work was done twice: {contrast(doubled, play.facts, clean.facts)}."
        yield violated(pattern, play, detail, doubled, weight, "failure", triggers=_triggers(play))
        return
    yield held(pattern, play, "The failure doubled nothing.", effect, "failure")
    if not wrong:
        filled = [place for place in effect if any(value not in (None, "") for value in values_at(clean.facts, place))]
        yield held(LOST, play, "It ended as a clean delivery does.", filled or effect)
        return
    # A message may be sent on a best-effort basis, with a note of whether it went.
    is_a_message = all(call.is_message for done in play.done for call in done.calls if call.fault)
    essential = [p for p in telling(effect) if not any(map(is_time, values_at(clean.facts, p)))]
    best_effort = trouble.dependency != DATABASE and is_a_message and not (essential and set(essential) <= set(wrong))
    # Every message went to whom it should, in the words that an app falls back on.
    best_effort |= all(p.where is Where.SENT and _is_prose(play, p) and _is_prose(clean, p) for p in wrong)
    refused = next(iter(play.done[-1].refusals), None)
    told = (
        f"The app answered {refusal(refused.response)}, and the provider tries no more"
        if refused
        else "The event was acknowledged"
    )
    detail = f"{told}, but its work is not done: {contrast(wrong, play.facts, clean.facts)}."
    yield violated(
        LOST,
        play,
        detail,
        wrong,
        sure_if(not best_effort and not (refused and len(play.done[-1].exchanges) <= len(clean.done[-1].exchanges))),
        "message" * best_effort,
        triggers=_triggers(play),
    )


def _after_a_lasting_outage(play: Play, clean: Play, effect: list[Place], undone: list[Place]) -> Ruling:
    """A claim that is given back on failure is good for any outage but the database's own."""
    if not undone:
        return held(LOST, play, "It ended as a clean delivery does.", effect, "database")
    detail = f"The retry did not do the work: {contrast(undone, play.facts, clean.facts)}."
    return violated(LOST, play, detail, undone, Weight.IF_ASKED, "database", triggers=_triggers(play))


def _reordered(play: Play, clean: Play, plays: Plays) -> Iterator[Ruling]:
    """A stale event may rightly be skipped, with its message and its line in a list of what happened."""
    if _refused_requests(play) != _refused_requests(clean):
        return  # Until the late event came, the app had reason to answer her otherwise.
    first = next(n for n, move in play.history.moves if move.delivery is not Delivery.ONCE)
    of_the_last = effect_of_the_last_move(clean, plays)
    effect = differing(plays(play.history.cut(first).clean).facts, clean.facts, STATE) or of_the_last
    wrong = differing(play.facts, clean.facts, STATE)
    notices = {place.record for place in wrong if _is_prose(clean, place) and ME not in str(clean.facts[place])}
    uneven = {p for p in wrong if p.is_count and (values_at(play.facts, p) != (0,) or p in notices)}
    removed = [p for p in of_the_last if p.is_count and values_at(clean.facts, p) == (0,)]
    if back := [place for place in removed if place in uneven]:
        detail = f"A late event brought back what had been removed: {contrast(back, play.facts, clean.facts)}."
        for weight, topic in ((Weight.IF_ASKED, ""), (Weight.IF_NEW, REMOVAL)):
            yield violated(OUT_OF_ORDER, play, detail, wrong, weight, topic, triggers=_triggers(play))
        return
    if removed:
        yield held(OUT_OF_ORDER, play, "What had been removed did not come back.", removed, REMOVAL)
    wrong = [p for p in wrong if p not in uneven and p.record not in uneven and p not in clean.relative]
    wrong = [p for p in wrong if not (_only_times(play, p) and _only_times(clean, p) and p.where is Where.STORE)]
    if Again(different=True) in play.history.steps and not of_the_last:
        # Where two purchases give the same, their order can't show.
        effect = []
    if not wrong:
        yield (
            held(OUT_OF_ORDER, play, "It ended as the right order does.", effect)
            if effect
            else idle(OUT_OF_ORDER, play)
        )
        return
    visible = [p for p in telling(effect) if p in wrong and None not in values_at(play.facts, p)]
    # A stored line for each event may rightly say what was so when that event came.
    if any(place.where is Where.VIEW for place in clean.facts):
        visible = [p for p in visible if not (p.record and (amount(values_at(clean.facts, p.record)) or 0) > 2)]
    if play.history.stories[-1:] == [Story.DELETE_USER]:
        # The record of a closed account needs no particulars.
        visible = [place for place in visible if place in of_the_last]
    visible += [p for p in wrong if p.where in SHOWN and None not in values_at(play.facts, p)]
    # Which of two subscriptions the app follows is for law 3 to judge.
    is_open = play.history.journey.recurring and len(play.standings) > 1
    # A text message comes with no time, so an app can't tell which of two was sent first.
    is_open |= play.history.stories[-2:] == [Story.REPLY, Story.REPLY]
    is_open |= play.history.stories[-2:] == [Story.REPORT, Story.REPORT] and play.history.journey.has_untimed_news
    is_plain = any(not _only_times(clean, place) for place in visible) and not is_open
    weight = Weight.SURE if is_plain else Weight.IF_ASKED
    detail = f"It did not end as the right order does: {contrast(visible or wrong, play.facts, clean.facts)}."
    yield violated(OUT_OF_ORDER, play, detail, wrong, weight, triggers=_triggers(play))


def _early_request(play: Play, clean: Play, plays: Plays) -> Iterator[Ruling]:
    wrong = _differences(play, clean)
    if Return() in play.history.steps:
        doubled = [place for place in wrong if grew(clean.facts, play.facts, place)]
        if doubled:
            detail = f"The return page and the event both did the work: {contrast(doubled, play.facts, clean.facts)}."
            yield violated(DUPLICATE, play, detail, doubled, triggers=_triggers(play))
        elif effect := effect_of_the_last_move(clean, plays):
            yield held(DUPLICATE, play, "The work was done once.", effect)
        return
    asked = [done for done in play.done if isinstance(done.step, Act)]
    if not all(done.worked for done in clean.done):
        yield idle(RACE, play)
    elif refused := next((exchange for done in asked for exchange in done.refusals), None):
        detail = f"Before the webhook had come, {refused.title} answered {refusal(refused.response)}."
        yield violated(RACE, play, detail, wrong, Weight.QUESTION)
    elif wrong := [place for place in wrong if place.where is not Where.STORE or place in telling(clean.facts)]:
        detail = f"After the late webhook, {contrast(wrong, play.facts, clean.facts)}."
        yield violated(RACE, play, detail, wrong, Weight.QUESTION)
    else:
        yield held(RACE, play, "The requests worked, and it ended as when the webhook comes first.")


def _split(play: Play, clean: Play, plays: Plays) -> Iterator[Ruling]:
    """Between two events of one payment, she uses what it gave."""
    if _refused_requests(play) != _refused_requests(clean):
        return
    early = plays(play.history.cut(len(play.history.steps) - 1))
    more = (place for place in _differences(play, clean) if grew(clean.facts, play.facts, place))
    if doubled := [place for place in more if grew(early.facts, play.facts, place)]:
        detail = f"The late event counted it again: {contrast(doubled, play.facts, clean.facts)}."
        yield violated(COUNTED_TWICE, play, detail, doubled, triggers=_triggers(play))
    elif effect := effect_of_the_last_move(clean, plays):
        yield held(COUNTED_TWICE, play, "Its events added up to one purchase.", effect)


def _first_after_a_start(play: Play, clean: Play, plays: Plays) -> Iterator[Ruling]:
    """A key that is the same for every event lets only the first one through."""
    first, later = (
        differing(plays(each.history.cut(each.history.moves[-1][0])).facts, each.facts, OUTCOME)
        for each in (play, clean)
    )
    if first and not later:
        detail = (
            "Only the first event after a start has its effect: for "
            f"later ones, {contrast(first, clean.facts, play.facts)}."
        )
        ruling = violated(DUPLICATE, clean, detail, first, triggers=clean.done[-1].event_types, taints_all=True)
        yield replace(ruling, history=play.history)
    elif later:
        yield held(DUPLICATE, play, "Later events have their effect too.", later)


def _refused_requests(play: Play) -> int:
    return sum(isinstance(done.step, Act) and not done.worked for done in play.done)


def _differences(play: Play, clean: Play) -> list[Place]:
    """A page that only one of the two had the ids to open says nothing."""
    read = [
        {place.path.removesuffix(OPENS) for place in each.facts if place.path.endswith(OPENS)} for each in (play, clean)
    ]
    unread = tuple(read[0] ^ read[1])
    return [place for place in differing(play.facts, clean.facts, OUTCOME) if not place.path.startswith(unread)]


def _is_prose(play: Play, place: Place) -> bool:
    values = values_at(play.facts, place)
    return bool(values) and all(isinstance(value, str) and len(value.split()) > 3 for value in values)


def _only_times(play: Play, place: Place) -> bool:
    return all(value is None or is_time(value) for value in values_at(play.facts, place))


def _triggers(play: Play) -> frozenset[str]:
    """The types of the events that the history is about."""
    moves = [done for done in play.done if isinstance(done.step, Move | Release) and done.exchanges]
    return moves[-1].event_types if moves else frozenset()
