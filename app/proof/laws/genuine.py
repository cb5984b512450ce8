"""Law 2. Forgeries do nothing; genuine messages and valid requests work."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from http import HTTPStatus
from statistics import mode
from textwrap import shorten

from app.proof.classes import CRASHES, MALFORMED, REJECTED, REQUEST_FAILS, TOKEN_CLAIMS, TOKEN_SIGNATURE, UNVERIFIED
from app.proof.explore.perform import refusal
from app.proof.explore.walk import Exchange
from app.proof.history.play import FAILED, HER_REPLY, Done, Play, Plays, outcome_of
from app.proof.history.steps import (
    USUAL_TOKEN,
    Act,
    Crowd,
    Delivery,
    Fill,
    Forge,
    Forgery,
    History,
    Many,
    Move,
    Present,
    Redeliver,
    Release,
    Return,
    opening,
)
from app.proof.laws.delivery import effect_of_the_last_move
from app.proof.laws.ruling import FORGERY, LINK, REPEAT, TAKEN, Ruling, Weight, held, idle, sure_if, violated
from app.proof.observe.normalise import ID, is_own_id
from app.proof.observe.places import OUTCOME, SHOWN, Place, Where, contrast, differing, values_at
from app.proof.plan import Happening, Story
from app.proof.twins import decoded

_MOST_SAID = 2000
_AN_ID = re.compile(r"\b(?=[\w-]*\d)[\w-]{12,}")
_END_A_SESSION = (Story.DELETE_USER, Story.LEAVE_TEAM, Story.CLOSE_TEAM, Story.DEMOTE)
"""What she sees then changes with no event at all."""
_STOCK_PHRASE = HTTPStatus.INTERNAL_SERVER_ERROR.phrase
_UNUSUAL = {
    Delivery.RESPELLED: ("accents", Weight.SURE),
    Delivery.TWO_SECRETS: ("rotation", Weight.QUESTION),
    Delivery.TWO_SECRETS_OWN_FIRST: ("rotation", Weight.QUESTION),
    Delivery.AS_TOLD: ("callback", Weight.QUESTION),
    Delivery.PROXY_ENDS_TLS: ("proxy", Weight.QUESTION),
    Delivery.PROXY_REWRITES_HOST: ("proxy host", Weight.QUESTION),
}


def only_the_genuine_works(history: History, plays: Plays) -> Iterator[Ruling]:
    last = history.last
    if isinstance(last, Forge):
        yield from _is_turned_away(plays(history)) if last.is_idle else _forged(history, last, plays)
    elif isinstance(last, Present):
        yield from _token(history, last, plays)
    elif isinstance(last, Move) and last.delivery in _UNUSUAL:
        yield from _unusual(history, last, plays)
    elif last == Redeliver() and history.cut(len(history.steps) - 1).is_calm:
        yield from _a_repeat_is_taken(plays(history))
    elif isinstance(last, Act) and Crowd(1) in history.steps:
        yield from _is_her_own(plays(history))
    elif isinstance(last, Release) and not history.trouble and any(isinstance(step, Act) for step in history.steps):
        yield from _late_events_are_taken(plays(history), plays(history.clean))
    elif history.is_calm or (isinstance(last, Move) and last.delivery is Delivery.REVERSED):
        play = plays(history)
        yield from _events_are_taken(play, plays)
        if unequal := _mails_unequally(play):
            yield unequal
        elif history.is_calm:
            yield from _requests_work(play)
            yield from _her_link_opens(play)


def _her_link_opens(play: Play) -> Iterator[Ruling]:
    """One that she has used may rightly be gone, so only the other tree can tell."""
    route, status = play.link or ("", 0)
    if 0 < status < 400:
        yield held(REQUEST_FAILS, play, "The link that she was sent opens.", topic=LINK)
    elif status:
        detail = f"The link that she was sent does not open: {route} answered {status}."
        yield violated(REQUEST_FAILS, play, detail, (), Weight.IF_NEW, LINK)


def _forged(history: History, step: Forge, plays: Plays) -> Iterator[Ruling]:
    before = history.cut(len(history.steps) - 1)
    play, start, genuine = plays(history), plays(before), plays(before.then(Move(step.what)))
    if not (play.is_sound and start.is_sound and genuine.is_sound and play.done[-1].exchanges):
        return
    topic = "replay" if step.forms == (Forgery.STALE,) else "asks the provider" if step.happened else ""
    effect = differing(start.facts, genuine.facts, OUTCOME)
    done = [place for place in differing(start.facts, play.facts, OUTCOME) if place in effect]
    if step.happened and step.what.story in _END_A_SESSION:
        done = [place for place in done if place.where not in SHOWN]
    # A record of the refusal, or an alert about it, is not what a forger is after.
    alerts = {
        p.record
        for p in done
        if p.where is not Where.VIEW
        and not p.is_count
        and {*values_at(play.facts, p)} != {*values_at(genuine.facts, p)}
    }
    refused = not any(exchange.worked for exchange in play.done[-1].exchanges)
    done = [place for place in done if not (place.record in alerts and (refused or place.where is Where.SENT))]
    if refused and set(effect) - set(done):
        done = [place for place in done if not _only_logs_the_request(place, play)]
    if done and (not step.happened or not any(place.where is Where.VIEW for place in done) or not refused):
        weight = sure_if(not topic)
        detail = f"The forgery was acted on: {contrast(done, play.facts, start.facts)}."
        yield violated(
            UNVERIFIED, play, detail, done, weight, topic, triggers=[play.done[-1].exchanges[0].request.path]
        )
    elif effect:
        yield held(UNVERIFIED, play, "The forgery did nothing.", effect, topic)
    else:
        yield idle(UNVERIFIED, play, topic)
    if failed := next((each for each in play.done[-1].exchanges if outcome_of(each) == FAILED), None):
        detail = f"{failed.title}: the app answered {refusal(failed.response)}{_raising(play.done[-1])}."
        yield violated(CRASHES, play, detail, (), Weight.IF_ASKED, FORGERY)
    elif refused and effect:
        yield held(CRASHES, play, "The forgery was turned away as a bad request.", topic=FORGERY)


def _is_turned_away(play: Play) -> Iterator[Ruling]:
    """Where no event was seen to do anything, the answer alone tells whether a check has been taken out."""
    if not (answers := play.done[-1].exchanges if play.is_sound else []):
        return
    if all(each.worked for each in answers):
        yield violated(UNVERIFIED, play, "The app took it as it takes a genuine one.", (), Weight.IF_NEW, TAKEN)
    elif all(each.response.status in (400, 401, 403) for each in answers):
        yield held(UNVERIFIED, play, "It was turned away.", topic=TAKEN)


def _only_logs_the_request(place: Place, play: Play) -> bool:
    """Whether it is in a stored row that names nobody and nothing of the event."""
    fields = {each: values for each, values in play.facts.items() if each.record == place.record}
    refers = any(ID in str(values) and not is_own_id(each.path) for each, values in fields.items())
    return place.where is Where.STORE and place.record is not None and not refers and play.quoted.isdisjoint(fields)


def _token(history: History, step: Present, plays: Plays) -> Iterator[Ruling]:
    token, play = step.token, plays(history)
    usual = plays(history.clean.then(Present(USUAL_TOKEN)))
    if token == USUAL_TOKEN or not (play.is_sound and usual.is_sound):
        return
    opened = {exchange.title for exchange in usual.done[-1].exchanges if exchange.worked}
    tried = [exchange for exchange in play.done[-1].exchanges if exchange.title in opened]
    pattern = REQUEST_FAILS if token.genuine else TOKEN_SIGNATURE if token.forgery else TOKEN_CLAIMS
    places = [Place(Where.ANSWER, exchange.title) for exchange in tried]
    if wrong := next((exchange for exchange in tried if exchange.worked != token.genuine), None):
        detail = f"{wrong.title} answered {refusal(wrong.response)}."
        # The signing key already ties a token to one account, so not every app needs each check of a party.
        weight = sure_if(token.forgery or token.topic == "expiry") if not token.genuine else Weight.QUESTION
        ruling = violated(pattern, play, detail, places, weight, token.topic, triggers=[wrong.title])
    elif tried:
        words = "It was let in." if token.genuine else "It was treated as no token."
        ruling = held(pattern, play, words, places, token.topic)
    else:
        yield idle(pattern, play, token.topic)
        return
    yield replace(ruling, figures={"routes that let it in": str(sum(exchange.worked for exchange in tried))})


def _unusual(history: History, move: Move, plays: Plays) -> Iterator[Ruling]:
    (topic, weight), play, clean = _UNUSUAL[move.delivery], plays(history), plays(history.clean)
    if not (play.is_sound and clean.is_sound and play.done[-1].exchanges):
        return
    if any(outcome_of(each) == FAILED for each in clean.done[-1].refusals) and play.done[-1].refusals:
        return  # It fails however it is sent.
    if refused := next(iter(play.done[-1].refusals), None):
        detail = f"{refused.title}: the app answered {refusal(refused.response)}."
        yield violated(REJECTED, play, detail, (), weight, topic, triggers=[refused.request.path])
    elif topic in ("accents", "callback") or _checks_signatures(history, move.what, plays):
        effect = effect_of_the_last_move(clean, plays)
        yield held(REJECTED, play, "It was accepted.", effect, topic) if effect else idle(REJECTED, play, topic)


def _checks_signatures(history: History, what: Happening, plays: Plays) -> bool:
    """An app that takes anything says nothing by taking this, and one that starts to check isn't held to it."""
    forged = plays(history.cut(len(history.steps) - 1).then(Forge(what, (Forgery.WRONG_KEY,))))
    return forged.is_sound and not any(exchange.worked for exchange in forged.done[-1].exchanges)


def _events_are_taken(play: Play, plays: Plays) -> Iterator[Ruling]:
    history = play.history
    moves = [done for done in play.done if isinstance(done.step, Move) and done.exchanges]
    # Shorter histories judge another provider's.
    moves = [done for done in moves if _provider_of(done) == history.moves[-1][1].what.provider]
    if not moves or play.doubts[:1] not in ([], ["the app crashed"]):
        return
    topic = "order" if not history.is_calm else "unknown" if Story.STRANGER_PAYS in history.stories else ""
    # An event that fails until another has come may be meant to be retried.
    failed = [e for done in moves for e in done.exchanges if outcome_of(e) == FAILED]
    refused = [exchange for done in moves for exchange in done.refusals]
    if not (refused or failed):
        if play.stopped:
            return
        if not topic and (crash := _crash_after_the_answer(play, plays)):
            yield crash
            return
        start = history.cut(history.moves[0][0]).clean
        # A cancellation may undo all that the payment did.
        ends = [history, *(history.cut(n + 1).clean for n, _ in history.moves[:-1])]
        acted = topic == "unknown" or any(differing(plays(start).facts, plays(end).facts, OUTCOME) for end in ends)
        acted |= any(play.facts.get(Place(Where.ANSWER, HER_REPLY), ()))
        if not acted and len(history.steps) == 1 and history.stories == [Story.SIGN_UP]:
            detail = "Her sign-up was acknowledged, and nothing that the app shows, sends or stores changed."
            triggers = [moves[0].exchanges[0].request.path]
            yield violated(REJECTED, play, detail, (), Weight.IF_ASKED, triggers=triggers, taints_all=True)
            return
        for pattern in (CRASHES, REJECTED) if not topic else (CRASHES,):
            yield held(pattern, play, "Every event was accepted.", topic=topic) if acted else idle(pattern, play, topic)
        return
    first = (refused or failed)[0]
    done = next(done for done in moves if first in done.exchanges)
    if first.response.status == 404 and _is_about_a_strangers_message(first, play):
        topic = topic or "unknown"
    detail = f"{first.title}: the app answered {refusal(first.response)}{_raising(done)}."
    triggers = [first.request.path, *([first.event.type] if first.event else [])]
    if refused and _refuses_anything(done, first, history, plays):
        if not topic:
            yield violated(REJECTED, play, detail, triggers=[first.request.path], taints_all=True)
        if outcome_of(first) != FAILED:
            return
    if outcome_of(first) == FAILED:
        weight = sure_if(refused and not topic and not history.journey.has_made_up_data)
        ruling = violated(CRASHES, play, detail, (), weight, topic, triggers=triggers, taints_all=not topic)
        yield replace(ruling, said=_said(first, done), raised=_message(done))
    elif not topic:
        yield violated(REJECTED, play, detail, (), Weight.QUESTION, triggers=triggers, taints_all=True)
    else:
        yield violated(CRASHES, play, detail, (), Weight.IF_ASKED, topic, triggers=triggers)


def _is_about_a_strangers_message(delivery: Exchange, play: Play) -> bool:
    """Where her request sent nothing, or one report has come already, the driver sends a message of its own."""
    sent = {each for done in play.done for call in done.calls for each in call.object_ids}
    is_a_report = play.history.journey.messenger and play.history.stories[-1] is Story.REPORT
    return bool(is_a_report and delivery.event and delivery.event.object_id not in sent)


def _late_events_are_taken(play: Play, clean: Play) -> Iterator[Ruling]:
    """Her own requests may have done some of their work meanwhile."""
    if not (play.is_sound and clean.is_sound and play.done[-1].exchanges and all(each.worked for each in clean.done)):
        return
    done = play.done[-1]
    if crash := _failed_delivery(play, Weight.QUESTION, "late", triggers=done.event_types):
        yield crash
    else:
        yield held(CRASHES, play, "The late events were accepted.", topic="late")


def _a_repeat_is_taken(play: Play) -> Iterator[Ruling]:
    """A unique index that stops it with a 5xx does no harm, except that the provider goes on trying."""
    done = play.done[-1]
    if not (play.is_sound and done.exchanges and all(each.worked for each in play.done[:-1])):
        return
    if crash := _failed_delivery(play, Weight.IF_ASKED, REPEAT):
        yield crash
    elif done.worked:
        yield held(CRASHES, play, "The repeat was accepted.", topic=REPEAT)


def _failed_delivery(play: Play, weight: Weight, topic: str, triggers: Iterable[str] = ()) -> Ruling | None:
    """The first delivery of the last step that the app failed on."""
    done = play.done[-1]
    failed = next((each for each in done.refusals if outcome_of(each) == FAILED), None)
    if failed is None:
        return None
    detail = f"{failed.title}: the app answered {refusal(failed.response)}{_raising(done)}."
    ruling = violated(CRASHES, play, detail, (), weight, topic, triggers=triggers)
    return replace(ruling, said=_said(failed, done), raised=_message(done))


def _provider_of(done: Done) -> str:
    return done.step.what.provider if isinstance(done.step, Move) else ""


def _crash_after_the_answer(play: Play, plays: Plays) -> Ruling | None:
    """In a task, or under a catch that only logs. An app may also log an error that it has dealt with."""
    done, before = play.done[-1], play.history.cut(len(play.history.steps) - 1)
    if not (isinstance(done.step, Move) and done.exchanges and any(each.file for each in done.raised)):
        return None
    if differing(plays(before).facts, play.facts, OUTCOME):
        return None
    detail = f"The app acknowledged it, and then did nothing{_raising(done)}."
    ruling = violated(CRASHES, play, detail, (), Weight.IF_ASKED, triggers=done.event_types, taints_all=True)
    return replace(ruling, said="\n".join(each.message for each in done.raised), raised=_message(done))


def _refuses_anything(done: Done, refused: Exchange, history: History, plays: Plays) -> bool:
    """A refusal may be about a customer that the driver failed to make. One that any event gets is not."""
    assert isinstance(done.step, Move)
    what = done.step.what
    other = plays(History(history.journey, (Move(Happening(what.provider, Story.NEUTRAL)),)))
    if not any(other.exchanges):
        position = next(n for n, move in history.moves if move == done.step)
        other = plays(history.cut(position).clean.then(Forge(what, (Forgery.WRONG_KEY,))))
    answers = [_gist(exchange) for exchange in other.done[-1].exchanges] if other.done else []
    return refused.response.status not in (404, 405) and _gist(refused) in answers


def _requests_work(play: Play) -> Iterator[Ruling]:
    """Only the request that the history ends with, or that it stopped at: shorter histories judge the others."""
    asked = [done for done in play.done if isinstance(done.step, Act | Return) and done.exchanges]

    def has_failed(exchange: Exchange) -> bool:
        # Once the provider has lost what the app refers to, passing its refusal on leaves her stuck.
        is_stuck = play.history.rarity and not exchange.worked and any(not c.response.ok for c in exchange.calls)
        return outcome_of(exchange) == FAILED or bool(is_stuck)

    done = next((each for each in asked if any(map(has_failed, each.exchanges))), None)
    done = done or next((each for each in asked if any(call.malformed for call in each.calls)), None)
    if done is None:
        if asked and play.is_sound and all(each.worked for each in asked):
            yield held(REQUEST_FAILS, play, f"{asked[-1].exchanges[-1].title} was accepted.")
            if any(call.source == "provider" for each in asked for call in each.calls):
                yield held(MALFORMED, play, "The provider accepted every call.")
        return
    if isinstance(done.step, Act) and (done.step.card or done.step.manner != "plain"):
        return
    if any(isinstance(step, Fill) for step in play.history.steps) and any(not c.response.ok for c in done.calls):
        return  # The provider refused something about an object that the driver made up.
    exchange = next(filter(has_failed, done.exchanges), done.exchanges[-1])
    # A failure that the driver's own made-up data causes says nothing about the app.
    is_usual = done.step in opening(play.history.journey).steps and not play.history.journey.is_made_up
    if malformed := next((call for call in done.calls if call.malformed), None):
        detail = f"{malformed.dependency} refused {malformed.operation}: {refusal(malformed.response)}."
        ruling = violated(MALFORMED, play, detail, (), sure_if(is_usual), taints_all=True)
        yield replace(ruling, said=malformed.response.body[:_MOST_SAID].decode(errors="replace"))
    is_ours = "twinproof-lacks" in exchange.response.headers or not all(call.modelled for call in done.calls)
    if has_failed(exchange) and not is_ours:
        detail = f"{exchange.title} answered {refusal(exchange.response)}{_raising(done)}."
        ruling = violated(REQUEST_FAILS, play, detail, (), Weight.QUESTION, taints_all=True)
        yield replace(ruling, said=_said(exchange, done), raised=_message(done))


def _mails_unequally(play: Play) -> Ruling | None:
    """Where a mailing goes to some of a long list, it goes to each of them, as often."""
    many = next((step for step in play.history.steps if isinstance(step, Many) and step.field), None)
    if not (many and play.is_sound and play.done[-1].worked):
        return None
    sent = " ".join(call.recipients for call in play.done[-1].calls if call.response.ok)
    copies = [sent.count(f"'no{number}.") for number in range(many.count)]
    if len(set(copies)) == 1:
        return None
    odd = sum(each != mode(copies) for each in copies)
    detail = f"It was accepted, but {odd} of the {many.count} got another number of messages than the rest."
    return violated(REQUEST_FAILS, play, detail, taints_all=True)


def _is_her_own(play: Play) -> Iterator[Ruling]:
    if play.is_sound and play.done[-1].is_for_another:
        detail = f"{play.done[-1].exchanges[-1].title} made her purchase on another customer's account."
        yield violated(REQUEST_FAILS, play, detail)
    else:
        yield from _requests_work(play)


def _said(exchange: Exchange, done: Done) -> str:
    """A framework's stock page is no word of the app's."""
    body = decoded(exchange.response.body[:_MOST_SAID], "")
    told = [str(value) for value in body.values()] if isinstance(body, dict) else []
    return "\n".join(each for each in (*told, *(e.message for e in done.raised)) if each.title() != _STOCK_PHRASE)


def _message(done: Done) -> str:
    """Where the app has kept its exception to itself, the provider's refusal stands for it."""
    refused = (f"{call.operation} {refusal(call.response)[:70]}" for call in done.calls if call.response.status >= 400)
    return _AN_ID.sub("", next((each.message for each in done.raised), "") or next(refused, ""))


def _raising(done: Done) -> str:
    return "".join(
        f", on {e.kind}: {shorten(e.message, 160)}" + f" at {e.file}:{e.line}" * bool(e.file) for e in done.raised[:1]
    )


def _gist(exchange: Exchange) -> tuple[int, bytes]:
    return exchange.response.status, exchange.response.body[:24]
