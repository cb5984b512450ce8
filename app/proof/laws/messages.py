"""Part of law 2. What she writes is taken whole, and she is sent what is meant for her, and no more."""

from collections.abc import Iterator
from dataclasses import replace
from http import HTTPStatus

from app.proof.classes import ANSWER_TEXTED, CONTENT_LOST, STOPS_THE_REST, WRONG_CODE
from app.proof.explore.news import GREETING
from app.proof.explore.stories import WITH_FILES
from app.proof.history.play import HER_REPLY, Play, Plays
from app.proof.history.steps import A_WRONG_CODE, Act, History, Many, Mistype, Move
from app.proof.laws.ruling import Ruling, Weight, held, violated
from app.proof.observe.places import MANY, OUTCOME, Place, Where, contrast, differing, listing, values_at
from app.proof.plan import Story

CUT_SHORT = "cut short"


def her_message_is_taken_whole(history: History, plays: Plays) -> Iterator[Ruling]:
    last = history.last
    if not (isinstance(last, Move) and last.what.story is Story.REPLY and history.is_calm):
        return
    if last.what.detail not in (GREETING, *WITH_FILES) or history.stories.count(Story.REPLY) > 1:
        return
    play, before = plays(history), plays(history.cut(len(history.steps) - 1))
    if not (play.is_sound and before.is_sound and play.done[-1].worked):
        return
    if last.what.detail == GREETING:
        yield from _her_words(play, before)
    else:
        plain = plays(history.with_step(-1, replace(last, what=replace(last.what, detail=GREETING))))
        if differing(before.facts, play.facts, OUTCOME):
            yield _her_files(play, plain, len(WITH_FILES[str(last.what.detail)]))


def _her_words(play: Play, before: Play) -> Iterator[Ruling]:
    """An app may rightly keep no more than that she wrote."""
    changed = differing(before.facts, play.facts, OUTCOME)
    blank = [place for place in changed if not {None, ""}.isdisjoint(play.facts.get(place, ()))]
    if kept := [place for place in changed if GREETING in str(values_at(play.facts, place))]:
        yield held(CONTENT_LOST, play, f"Her words were kept: {listing(kept, play.facts, 1)}.", kept)
    elif blank:
        detail = f"Her message was noted without her words: {listing(blank, play.facts)}."
        yield violated(CONTENT_LOST, play, detail, blank, Weight.IF_ASKED, triggers=[Story.REPLY])


def _her_files(play: Play, plain: Play, count: int) -> Ruling:
    """An app may rightly take pictures and no video."""
    topic, kept = "pictures" if count > 1 else "video", play.files_kept
    what = f"her {count} pictures" if count > 1 else "her video"
    if kept == count:
        return held(CONTENT_LOST, play, f"The app kept or fetched {what}.", topic=topic)
    detail = f"The app kept or fetched {kept or 'nothing'} of {what}."
    places = differing(plain.facts, play.facts, OUTCOME)
    weight = Weight.QUESTION if kept else Weight.IF_ASKED if count > 1 else Weight.IF_NEW
    return violated(CONTENT_LOST, play, detail, places, weight, topic, taints_all=not kept)


def no_status_is_texted(history: History, plays: Plays) -> Iterator[Ruling]:
    """Twilio sends her a plain-text answer as a message."""
    last = history.last
    if not (isinstance(last, Move) and last.what.story is Story.REPLY and history.is_calm):
        return
    play = plays(history)
    for exchange in play.done[-1].exchanges[-1:] if play.is_sound and play.done[-1].worked else ():
        answer, is_a_form = exchange.response, "form" in exchange.request.headers.get("content-type", "")
        is_plain = answer.headers.get("content-type", "").startswith("text/plain")
        if is_a_form and is_plain and answer.body.strip().upper() == HTTPStatus.OK.phrase.encode():
            detail = 'The app answered "OK" as plain text, which is sent to her.'
            yield violated(ANSWER_TEXTED, play, detail, [Place(Where.ANSWER, HER_REPLY)], Weight.IF_ASKED)
        elif is_a_form and not (is_plain and answer.body.strip()):
            yield held(ANSWER_TEXTED, play, "She is sent no answer but the app's own.")


def a_wrong_code_does_nothing(history: History, plays: Plays) -> Iterator[Ruling]:
    last = history.last
    if not (isinstance(last, Act) and [edit.template for edit in last.edits] == [A_WRONG_CODE] and history.is_calm):
        return
    play, right = plays(history), plays(history.with_step(-1, Act(last.action)))
    if not (play.is_sound and right.is_sound and right.done[-1].worked):
        return
    if differing(right.facts, play.facts, (Where.ANSWER, Where.VIEW, Where.GATE, Where.STORE)):
        yield held(WRONG_CODE, play, "It did not do what the right code does.")
    else:
        yield violated(WRONG_CODE, play, "It did just what the right code does.", taints_all=True)


def a_long_message_is_whole(history: History, plays: Plays) -> Iterator[Ruling]:
    """One that lists some of her things lists them all, unless it is meant to end in "and 20 more"."""
    many = history.steps[-2:-1]
    if not (many and isinstance(many[0], Many) and (play := plays(history)).is_sound and play.done[-1].worked):
        return
    sent = [str(call.params) for call in play.done[-1].calls if call.is_message and call.response.ok]
    added, whole = play.done[-2].added, " ".join(sent)
    missing = [number for number in added if f"no{number}." not in whole]
    # A text may be cut in two anywhere.
    if len(sent) <= len(missing) < len(added):
        detail = f"It was sent without {len(missing)} of the {len(added)} things."
        yield violated(CONTENT_LOST, play, detail, (), Weight.IF_ASKED, CUT_SHORT)


def a_bad_address_stops_no_other(history: History, plays: Plays) -> Iterator[Ruling]:
    if not (history.has_a_mistyped_address and isinstance(history.last, Act) and history.is_calm):
        return
    usual = replace(history, steps=tuple(step for step in history.steps if not isinstance(step, Mistype)))
    play, clean = plays(history), plays(usual)
    hers = [p for p in clean.facts if p.where is Where.SENT and p.is_count and p.path.count(MANY) == 1]
    if not (play.is_sound and clean.is_sound and clean.done[-1].worked and hers):
        return
    if wrong := [place for place in differing(clean.facts, play.facts, [Where.SENT]) if place in hers]:
        detail = f"Her messages depend on it: {contrast(wrong, play.facts, clean.facts)}."
        yield violated(STOPS_THE_REST, play, detail, wrong, Weight.QUESTION, taints_all=True)
    else:
        yield held(STOPS_THE_REST, play, f"She got hers all the same: {listing(hers, play.facts)}.", hers)
