"""Calm histories of her account, her messages and mailings to her."""

from collections.abc import Iterator
from dataclasses import replace

from app.proof import classes
from app.proof.explore.news import GREETING, NO_OPT_OUT, OPT_IN, OPT_OUT, OTHER_OPT_OUT, UNTIDY_TEXT
from app.proof.explore.stories import NO_ADMIN, SEVERAL_EMAILS, WITH_FILES
from app.proof.explore.walk import signs_in
from app.proof.history.candidates import WORKS, Candidate, Depth
from app.proof.history.steps import (
    Act,
    Again,
    Many,
    Mistype,
    Move,
    another_order,
    opening,
    paid,
)
from app.proof.plan import Call, Happening, Journey, Own, Story, leaves, needs
from app.proof.tree import RunningTree
from app.source.edits import Edits
from app.twin.stories import Identity, Messages

_PAST_A_BATCH = 104
_PAST_A_TEXT = 60
_MOST_WAYS_OUT = 3


def with_news(tree: RunningTree, journey: Journey, edits: Edits) -> Iterator[Candidate]:
    start, news = opening(journey), [what for what in journey.news if what.story is not Story.SIGN_UP]
    if journey.identity and (journey.news or journey is tree.plan.journeys[0]):
        roles = [NO_ADMIN] if tree.uses_teams(journey.identity) else []
        for shape in (*tree.story(journey.identity, Identity).shapes[1:], *roles):
            signs_up = start.with_step(0, Move(Happening(journey.identity, Story.SIGN_UP, shape)))
            yield Candidate(signs_up, WORKS, Depth.IF_TOUCHED, start.cut(1))
    if journey.actions and journey.identity and not journey.news:
        # What she has done in the app since signing up has to outlast news of her account.
        for what in (what for each in tree.plan.journeys for what in each.news if what.story is Story.EDIT_PROFILE):
            yield Candidate(paid(journey).then(Move(what)), (classes.ERASES, classes.STALE))
    for what in news[:1]:
        yield Candidate(replace(start.then(*moves_to(what)), trait="accents"), WORKS, Depth.IF_TOUCHED)
    for what in (what for what in news if what.detail == GREETING):
        yield Candidate(start.then(Move(replace(what, detail=UNTIDY_TEXT))), WORKS, Depth.IF_TOUCHED)
        if field := tree.story(what.provider, Messages).files_field:
            depth = Depth.IF_TOUCHED if field in tree.survey.source.code + edits.text else Depth.IF_ASKED
            for text in WITH_FILES:
                yield Candidate(start.then(Move(replace(what, detail=text))), (classes.CONTENT_LOST,), depth)
    replies = [what for what in news if what.story is Story.REPLY]
    for what in replies[2:]:
        # The first may be the word that she joins with.
        yield Candidate(start.then(Move(replies[0]), Move(what)), (classes.ANSWER_TEXTED,), Depth.IF_ASKED)
    for what in (what for what in news if what.detail == OPT_OUT):
        for text in (OTHER_OPT_OUT, NO_OPT_OUT):
            yield Candidate(start.then(Move(replace(what, detail=text))), (classes.DROPPED,), Depth.IF_TOUCHED)
        yield Candidate(start.then(Move(what), Move(replace(what, detail=OPT_IN))), depth=Depth.LAST_RESORT)
    for what in (what for what in news if what.detail == "soft_bounced"):
        for reason in tree.story(what.provider, Messages).soft_bounces:
            yield Candidate(start.then(Move(replace(what, detail=reason))), (classes.DROPPED,), Depth.IF_ASKED)
    for what in (what for what in news if what.detail in ("bounced", "complained") and journey.mailings):
        returns = start.then(Move(what), start.steps[-1])
        for history in (returns, replace(returns, trait="capitals")):
            yield Candidate(history, (classes.DROPPED,), Depth.IF_ASKED)
    for what in news:
        told = moves_to(what)
        if what.story is Story.DELETE_USER and journey.identity:
            # With the same address, and another id.
            anew = (*told, start.steps[0])
            yield Candidate(start.cut(1).then(*anew), (*WORKS, classes.NOT_RESTORED), Depth.IF_TOUCHED)
            yield Candidate(start.cut(1).then(*anew, *anew), (*WORKS, classes.NOT_RESTORED), Depth.IF_ASKED)
            for edit in (Move(each) for each in news if each.story is Story.EDIT_PROFILE):
                # She moves to the address that the closed account had.
                yield Candidate(start.cut(1).then(edit, *anew, edit), WORKS, Depth.IF_ASKED)
        elif what.story is Story.EDIT_PROFILE:
            yield Candidate(start.then(*told, Move(replace(what, detail=1))), depth=Depth.IF_TOUCHED)
            if SEVERAL_EMAILS in tree.story(what.provider, Identity).shapes:
                of_several = Move(Happening(what.provider, Story.SIGN_UP, SEVERAL_EMAILS))
                yield Candidate(start.with_step(0, of_several).then(*told), depth=Depth.IF_TOUCHED)
        elif what.story in (Story.OPEN, Story.REPLY):
            yield Candidate(start.then(*told, *told), (classes.DUPLICATE,), Depth.IF_TOUCHED)
        elif what.story in (Story.CLOSE_TEAM, Story.LEAVE_TEAM, Story.DEMOTE):
            second = Move(replace(what, story=Story.FOUND_TEAM))
            if what.story is not Story.DEMOTE:
                yield Candidate(start.then(second), (classes.ERASES,), Depth.IF_TOUCHED, start.cut(1))
            yield Candidate(start.then(second, *told), depth=Depth.IF_TOUCHED, near=start.then(*told))
        if what.story is Story.REPLY and journey.again_from >= 0 and journey.actions:
            yield Candidate(start.then(*another_order(journey), *told), depth=Depth.IF_TOUCHED)
    for earlier in (
        what for what in news if what.story in (Story.REPORT, Story.REPLY, Story.EDIT_PROFILE, Story.COMMENT)
    ):
        for later in (what for what in news if what != earlier and _may_follow(earlier, what, news)):
            yield Candidate(
                start.then(*moves_to(earlier), moves_to(later)[-1]),
                (classes.DROPPED, classes.OUT_OF_ORDER),
                Depth.IF_TOUCHED,
            )


def _may_follow(earlier: Happening, later: Happening, news: list[Happening]) -> bool:
    if earlier.story is Story.REPORT:
        return (
            later.story is Story.REPORT
            and "delivered" in (earlier.detail, later.detail)
            and {earlier.detail, later.detail} & {"bounced", "complained", "failed"} != set()
        )
    if earlier.story is Story.REPLY:
        replies = [what for what in news if what.story is Story.REPLY]
        return later.story is Story.REPLY and (
            (earlier in replies[:2] and later in replies[:2]) or (earlier == replies[-1] and later in replies[:-2])
        )
    return later.story in (Story.DELETE_USER, Story.CLOSE)


def long_mailings(journey: Journey) -> Iterator[Candidate]:
    """To more people than a provider takes in one call."""
    start, calls = opening(journey), [each for each in journey.actions[:-1] if isinstance(each, Call)]
    adding = [(call, name) for call in calls for name, value in (call.body or {}).items() if value == Own("email")]
    if journey.batches and journey.target and adding:
        history = start.with_step(-1, Many(*adding[-1], _PAST_A_BATCH)).then(start.steps[-1])
        yield Candidate(history, (classes.MALFORMED, classes.REQUEST_FAILS, classes.RATE_LIMIT), Depth.IF_ASKED)


def later_mailings(journey: Journey) -> Iterator[Candidate]:
    """She has bounced, complained or left the list since the last one. Each mailing is made before it is sent."""
    start, target = opening(journey), journey.target
    if not (journey.messenger and target and (journey.sweeps or journey.batches)):
        return
    needed = (each for each in journey.actions if each.id in needs(target) and isinstance(each, Call))
    makers = [Act(each) for each in needed if Own("email") not in leaves(each.body) and not signs_in(each)]
    reports: list[Move | Act] = [Move(what) for what in journey.news if what.story is Story.REPORT]
    for since in [*reports, *map(Act, journey.uses[:_MOST_WAYS_OUT])] if makers else ():
        yield Candidate(start.then(since, Again(), *makers, Act(target)), depth=Depth.IF_TOUCHED, near=start)


def long_messages(journey: Journey) -> Iterator[Candidate]:
    """A message that lists what she has added may grow past what a provider takes."""
    start, target = opening(journey), journey.target
    adding = [each for each in journey.actions[:-1] if isinstance(each, Call) and each.body and each.path]
    if journey.messenger and target and adding and not (journey.sweeps or journey.batches):
        history = start.with_step(-1, Many(adding[-1], "", _PAST_A_TEXT)).then(start.steps[-1])
        yield Candidate(history, (classes.MALFORMED, classes.REQUEST_FAILS), Depth.IF_ASKED)


def after_a_bad_address(journey: Journey) -> Iterator[Candidate]:
    """Someone joins the list just before her. The mailing is made, and made again."""
    start, addresses = opening(journey), (Own("email"), Own("phone"))
    calls = (each for each in journey.actions[:-1] if isinstance(each, Call) and not each.session)
    adding = [call for call in calls if any(leaf in addresses for leaf in leaves(call.body))]
    if journey.messenger and journey.target and (journey.sweeps or journey.batches) and adding:
        position = start.steps.index(Act(adding[-1]))
        history = start.cut(position).then(Mistype(adding[-1]), *start.steps[position:])
        for each in (history, history.then(start.steps[-1])):
            yield Candidate(each, (classes.STOPS_THE_REST,), Depth.IF_ASKED)


def moves_to(what: Happening) -> tuple[Move, ...]:
    opens = [Move(replace(what, story=Story.OPEN))] if what.story in (Story.COMMENT, Story.CLOSE) else []
    return (*opens, Move(what))
