"""Part of law 3. News of an account, an organization or a message changes what the app shows or does."""

import re
from collections.abc import Iterator
from dataclasses import replace

from app.proof.classes import DROPPED, ERASES, NOT_RESTORED, OLD_ENDS_NEW
from app.proof.explore.news import GREETING, NO_OPT_OUT, OPT_OUT, OTHER_OPT_OUT
from app.proof.explore.stories import NO_ADMIN, SEVERAL_EMAILS
from app.proof.history.play import Play, Plays
from app.proof.history.steps import (
    Act,
    Delivery,
    Move,
)
from app.proof.laws.ruling import Ruling, Weight, held, telling, violated
from app.proof.observe.look import OPENS
from app.proof.observe.normalise import ID, ME, is_time
from app.proof.observe.places import (
    OUTCOME,
    SHOWN,
    STATE,
    Place,
    Where,
    contrast,
    differing,
    grew,
    listing,
    values_at,
)
from app.proof.plan import Happening, Story
from app.twin.stories import OTHER_SOFT_BOUNCES

SIGNS_UP_AGAIN = "signing up again"
ENDINGS = {
    "ended": "cancellation",
    "paused": "pause",
    "past_due": "failed renewal",
    "refunded": "refund",
    "disputed": "dispute",
}
_SPELLS_HER = re.compile(rf"^\w+ {ME}$|{ME}@")
_STOPS_MESSAGES = ("bounced", "complained", "unsubscribed", OPT_OUT, OPT_OUT.title())
_NEWS_TOPICS = {OPT_OUT: "opt-out", OPT_OUT.title(): "opt-out", "unsubscribed": "opt-out"}


def news_counts(play: Play, last: Happening, plays: Plays) -> Iterator[Ruling] | None:
    """None where `last` is about a purchase."""
    history = play.history
    if last.detail in (OTHER_OPT_OUT, NO_OPT_OUT) and last not in history.journey.news:
        return _read_as_the_carrier_does(play, last, plays)
    if last.detail in OTHER_SOFT_BOUNCES:
        return _as_any_soft_bounce(play, last, plays)
    if history.stories[-2:] == [Story.DELETE_USER, Story.SIGN_UP] and history.is_calm:
        return _starts_anew(play, plays(history.cut(1)))
    if last.story is Story.EDIT_PROFILE and history.moves[0][1].what.detail == SEVERAL_EMAILS:
        return _follows_the_primary_address(play, plays)
    if last.story is Story.FOUND_TEAM:
        return _is_in_both_teams(play, last, plays)
    if Story.FOUND_TEAM in history.stories:
        return (_leads_the_other_team if last.story is Story.DEMOTE else _keeps_the_other_team)(play, plays)
    if last.story is Story.DEMOTE:
        return _stands_as_a_member(play, plays)
    return _news(play, last, plays) if last in history.journey.news else None


def is_noticed(play: Play, before: Play, topic: str) -> Iterator[Ruling]:
    if not before.is_sound:
        return
    if changed := differing(before.facts, play.facts, OUTCOME):
        yield held(DROPPED, play, f"It was noticed: {listing(changed, play.facts)}.", changed, topic)
    elif topic not in ENDINGS.values():
        types = play.done[-1].event_types
        yield violated(
            DROPPED,
            play,
            "Nothing that the app shows, sends or stores changed.",
            (),
            Weight.IF_ASKED,
            topic,
            triggers=types,
            taints_all=True,
        )


def _out_of_date(play: Play, before: Play) -> list[Place]:
    """Where her name or address is as it was."""
    hers = [p for p, values in before.facts.items() if any(_SPELLS_HER.search(str(value)) for value in values)]
    return [p for p in telling(hers) if before.is_sound and values_at(play.facts, p) == before.facts[p]]


def _outlives_the_team(play: Play, before: Play, plays: Plays) -> Ruling | None:
    """A member of an organization that is gone stands as one who was removed from it."""
    move = play.history.moves[-1][1]
    removed = plays(play.history.with_step(-1, replace(move, what=replace(move.what, story=Story.LEAVE_TEAM))))
    taken = differing(before.facts, removed.facts, SHOWN) if before.is_sound and removed.is_sound else []
    if kept := [p for p in taken if values_at(play.facts, p) == values_at(before.facts, p) and p in before.facts]:
        detail = f"She has more than a removed member: {contrast(kept, play.facts, removed.facts)}."
        topic, triggers = str(Story.CLOSE_TEAM), play.done[-1].event_types
        return violated(DROPPED, play, detail, kept, Weight.QUESTION, topic, triggers=triggers, taints_all=True)
    return None


def _is_in_both_teams(play: Play, founding: Happening, plays: Plays) -> Iterator[Ruling]:
    """What she would lose on leaving her one organization, she has twice with two."""
    start, topic = play.history.cut(play.history.moves[-1][0]), str(founding.story)
    one, none = plays(start), plays(start.then(Move(replace(founding, story=Story.LEAVE_TEAM))))
    lists = telling(place for place in one.facts if place.is_count and grew(none.facts, one.facts, place))
    if not (lists and one.is_sound and none.is_sound):
        return
    if any(grew(one.facts, play.facts, place) for place in lists):
        yield held(ERASES, play, f"She is in both: {listing(lists, play.facts)}.", lists, topic)
    else:
        detail = f"She is in two, but {listing(lists, play.facts)}."
        yield violated(ERASES, play, detail, lists, Weight.IF_ASKED, topic, triggers=[founding.story], taints_all=True)


def _keeps_the_other_team(play: Play, plays: Plays) -> Iterator[Ruling]:
    """She still has what a second organization added, once she has lost the first."""
    history, story = play.history, play.history.stories[-1]
    start = history.cut(next(n for n, move in history.moves if move.what.story is Story.FOUND_TEAM))
    one, both, none = plays(start), plays(history.cut(len(start.steps) + 1)), plays(start.then(history.steps[-1]))
    added = telling(place for place in both.facts if place.is_count and grew(one.facts, both.facts, place))
    if not (added and all(each.is_sound for each in (one, both, none))):
        return
    if lost := [place for place in added if not grew(none.facts, play.facts, place)]:
        detail = f"She has lost the second too: {contrast(lost, play.facts, one.facts)}."
        yield violated(OLD_ENDS_NEW, play, detail, lost, Weight.QUESTION, str(story))
    else:
        yield held(OLD_ENDS_NEW, play, f"She keeps the second: {listing(added, play.facts)}.", added, str(story))


def _leads_the_other_team(play: Play, plays: Plays) -> Iterator[Ruling]:
    """A role that she loses in one organization, she keeps in another."""
    history, topic = play.history, str(Story.DEMOTE)
    start = history.cut(next(n for n, move in history.moves if move.what.story is Story.FOUND_TEAM))
    one, both = plays(start), plays(history.cut(len(start.steps) + 1))
    demoted = plays(start.then(history.steps[-1]))
    if not all(each.is_sound for each in (one, both, demoted)):
        return
    roles = [p for p in differing(one.facts, demoted.facts, STATE) if not p.is_count and p in one.facts]
    roles = [p for p in roles if values_at(both.facts, p) == one.facts[p] * 2 and not any(map(is_time, one.facts[p]))]
    if lost := [place for place in roles if set(one.facts[place]).isdisjoint(values_at(play.facts, place))]:
        detail = f"She has lost her role in the second too: {contrast(lost, play.facts, both.facts)}."
        yield violated(DROPPED, play, detail, lost, Weight.QUESTION, topic)
    elif roles:
        yield held(DROPPED, play, f"She keeps her role in the second: {listing(roles, play.facts)}.", roles, topic)


def _follows_the_primary_address(play: Play, plays: Plays) -> Iterator[Ruling]:
    """An app that picks it from among several when she signs up picks it again when it changes."""
    several, topic = play.history, str(Story.EDIT_PROFILE)
    signs_up = several.moves[0][1]
    one = several.with_step(0, replace(signs_up, what=replace(signs_up.what, detail=None)))
    starts = [plays(each.cut(len(each.steps) - 1)).facts for each in (several, one)]
    usual, from_the_start = plays(one), differing(starts[0], starts[1], STATE)
    apart = [place for place in differing(play.facts, usual.facts, STATE) if place not in from_the_start]
    if usual.is_sound and (wrong := [p for p in apart if _SPELLS_HER.search(str(values_at(play.facts, p)))]):
        detail = f"Her primary address has changed, but {contrast(telling(wrong), play.facts, usual.facts)}."
        yield violated(DROPPED, play, detail, wrong, Weight.IF_ASKED, topic)


def _stands_as_a_member(play: Play, plays: Plays) -> Iterator[Ruling]:
    """An admin who is made a plain member has what one has who joined as that."""
    start, topic = play.history.cut(play.history.moves[-1][0]).clean, str(Story.DEMOTE)
    signs_up = Move(replace(start.moves[0][1].what, detail=NO_ADMIN))
    admin, member = plays(start), plays(start.with_step(0, signs_up))
    apart = differing(admin.facts, member.facts, STATE) if admin.is_sound else []
    apart = [p for p in apart if not p.is_count and p in member.facts and ID not in str(values_at(admin.facts, p))]
    apart = [place for place in apart if len(member.facts[place]) == len(values_at(admin.facts, place))]
    if apart and all(values_at(play.facts, place) != values_at(member.facts, place) for place in apart):
        detail = f"She is not as a plain member is: {contrast(telling(apart), play.facts, member.facts)}."
        triggers = play.done[-1].event_types
        yield violated(DROPPED, play, detail, apart, Weight.QUESTION, topic, triggers=triggers, taints_all=True)
    elif apart:
        yield held(DROPPED, play, f"It counted: {listing(telling(apart), play.facts)}.", apart, topic)


def _starts_anew(play: Play, first: Play) -> Iterator[Ruling]:
    """Someone who signs up again with a deleted account's address is let in as she was the first time."""
    pages = [place for place in first.facts if place.path.endswith(OPENS) and first.facts[place] == (True,)]
    if not (pages and first.is_sound):
        return
    if closed := [place for place in pages if True not in values_at(play.facts, place)]:
        detail = f"She has signed up again, but {contrast(closed, play.facts, first.facts)}."
        yield violated(NOT_RESTORED, play, detail, closed, Weight.QUESTION, taints_all=True)
    else:
        yield held(NOT_RESTORED, play, "She is let in as she was the first time.", pages)


def _read_as_the_carrier_does(play: Play, what: Happening, plays: Plays) -> Iterator[Ruling]:
    """Any of the carrier's words opts out as STOP does, and only as the whole message."""
    start = play.history.cut(play.history.moves[-1][0])
    stop, hello = (plays(start.then(Move(replace(what, detail=text)))) for text in (OPT_OUT, GREETING))
    is_a_word = what.detail == OTHER_OPT_OUT
    right, wrong = (stop, hello) if is_a_word else (hello, stop)
    topic = "other opt-out word" if is_a_word else "no opt-out"
    if not (stop.is_sound and hello.is_sound):
        return
    apart = differing(stop.facts, hello.facts, STATE)
    apart = [p for p in apart if not p.is_count and p in hello.facts and GREETING not in hello.facts[p]]
    if mistaken := [p for p in telling(apart) if values_at(play.facts, p) == values_at(wrong.facts, p)]:
        detail = f"It was {'not ' * is_a_word}taken for an opt-out: {contrast(mistaken, play.facts, right.facts)}."
        weight = Weight.IF_ASKED if is_a_word else Weight.QUESTION
        yield violated(DROPPED, play, detail, mistaken, weight, topic, taints_all=True)
    elif apart or not is_a_word:
        yield held(DROPPED, play, f"It was {'not ' * (not is_a_word)}taken for an opt-out.", apart, topic)


def _as_any_soft_bounce(play: Play, what: Happening, plays: Plays) -> Iterator[Ruling]:
    """A temporary bounce counts as a full mailbox does, whatever its reason."""
    start, topic = play.history.cut(play.history.moves[-1][0]), "soft_bounced"
    before, full = plays(start), plays(start.then(Move(replace(what, detail=topic))))
    if not (before.is_sound and full.is_sound):
        return
    acted = [set(differing(before.facts, each.facts, STATE)) - each.quoted for each in (play, full)]
    if apart := telling(acted[0] ^ acted[1]):
        detail = f"It did not count as a full mailbox does: {contrast(apart, play.facts, full.facts)}."
        triggers = play.done[-1].event_types
        yield violated(DROPPED, play, detail, apart, Weight.IF_ASKED, topic, triggers=triggers, taints_all=True)
    elif acted[0]:
        yield held(DROPPED, play, f"It counted: {listing(acted[0], play.facts)}.", acted[0], topic)


def _news(play: Play, what: Happening, plays: Plays) -> Iterator[Ruling]:
    """Bad news changes what the app shows or does for that person, and not as good news does."""
    history = play.history
    good = {
        Story.REPORT: Happening(what.provider, Story.REPORT, "delivered"),
        Story.REPLY: Happening(what.provider, Story.REPLY, GREETING),
        Story.DELETE_USER: Happening(what.provider, Story.EDIT_PROFILE),
    }.get(what.story)
    topic = _NEWS_TOPICS.get(str(what.detail)) or str(what.detail if what.story is Story.REPORT else what.story)
    start = history.cut(history.moves[-1][0]).clean
    if not history.is_calm:
        start = history.cut(next(n for n, move in history.moves if move.delivery != "once"))
    before = plays(start)
    is_bad = good and what != good and (what.story is not Story.REPLY or what.detail in _STOPS_MESSAGES)
    if what.story is Story.EDIT_PROFILE and Move(what) in start.steps:
        return  # It says nothing new.
    if what.story is Story.EDIT_PROFILE and history.is_calm and (stale := _out_of_date(play, before)):
        detail = f"Her name and address have changed, but {listing(stale, play.facts)}."
        triggers = play.done[-1].event_types
        yield violated(DROPPED, play, detail, stale, Weight.IF_ASKED, topic, triggers=triggers, taints_all=True)
        return
    if what.story is Story.CLOSE_TEAM and history.is_calm and (kept := _outlives_the_team(play, before, plays)):
        yield kept
        return
    if not (is_bad and good and before.is_sound):
        yield from is_noticed(play, before, topic) if history.is_calm and what.story is not Story.SIGN_UP else ()
        return
    usual = plays(start.then(Move(good))) if good in history.journey.news else before
    reached = [place for place in play.facts if place.where is Where.GATE and play.facts[place] == (True,)]
    mailings = [place for place in play.facts if place.where is Where.GATE and usual.facts.get(place) == (True,)]
    changed = [p for p in differing(before.facts, play.facts, STATE) if p.where is not Where.GATE]
    own = [p for p in differing(usual.facts, play.facts, STATE) if p in changed]
    # A reply shows in an inbox whatever it says.
    own = [p for p in own if what.story is not Story.REPLY or what.detail not in values_at(play.facts, p)]
    seen = any(place.where is Where.VIEW for place in differing({}, before.facts, STATE))
    if what.story is Story.DELETE_USER and history.is_calm:
        # Her session ends with her user, so her own pages change whatever the app does.
        unheard = plays(history.with_step(-1, Move(what, delivery=Delivery.HELD)))
        own = [place for place in own if place in differing(unheard.facts, play.facts, STATE)]
        changed, seen = [place for place in changed if place.where is Where.STORE], False
    triggers, must_stop = play.done[-1].event_types, what.detail in _STOPS_MESSAGES
    triggers = frozenset() if what.story is Story.REPLY else triggers
    # An app may take a new sign-up for her word that the address is good.
    weight, topic = (Weight.IF_ASKED, SIGNS_UP_AGAIN) if isinstance(history.last, Act) else (Weight.SURE, topic)
    is_greeted = topic == SIGNS_UP_AGAIN and any(call.is_message for call in play.done[-1].calls)
    if must_stop and (reached or is_greeted):
        detail = f"The next {'mailing' if reached else 'message'} still went to her."
        yield violated(DROPPED, play, detail, reached, weight, topic, triggers=triggers, taints_all=True)
    elif must_stop and mailings:
        yield held(DROPPED, play, "Later mailings leave her out.", mailings, topic)
    elif topic == SIGNS_UP_AGAIN:
        return
    elif any(move.what in history.journey.news and move.what.story is not Story.SIGN_UP for _, move in start.moves):
        return  # Earlier news may have said it all.
    elif shown := [
        p for p in own if p.where is Where.VIEW or not seen or (what.story is Story.REPORT and not p.is_count)
    ]:
        yield held(DROPPED, play, f"It counted: {listing(shown, play.facts)}.", shown, topic)
    else:
        detail = (
            f"It changed no more than good news does: {listing(changed, play.facts)}."
            if changed
            else "Nothing that the app shows or stores changed."
        )
        weight = (
            Weight.QUESTION
            if must_stop or what.story is Story.DELETE_USER or what.detail == "failed"
            else Weight.IF_ASKED
        )
        yield violated(DROPPED, play, detail, changed, weight, topic, triggers=triggers, taints_all=True)
