"""Holds a deployed app to the laws, as far as its read-backs and its sandboxes show what it does."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Protocol

from app.proof import classes
from app.proof.explore.walk import Exchange
from app.proof.history.courier import COPIES
from app.proof.history.play import Done, Play
from app.proof.history.steps import Again, Delivery, Forge, Forgery, History, Move, Redeliver, Step, Trouble
from app.proof.laws.every import rulings_on
from app.proof.laws.ruling import Ruling, Weight
from app.proof.observe.facts import facts_between
from app.proof.observe.look import Look
from app.proof.observe.normalise import Normaliser
from app.proof.observe.places import OUTCOME, Facts, Place, Where, differing
from app.proof.plan import Happening, Journey, Story
from app.proof.present import step_records
from app.proof.report import Check, State
from app.proof.subject import Subject
from app.proof.twins import Outcall
from app.twin.stories import Event, Standing, StoryError

CLEAN = "clean_run"
WATCHED = "a provider"
_FORGERIES = (Forgery.UNSIGNED, Forgery.WRONG_KEY, Forgery.BORROWED, Forgery.EMPTY_KEY)


class Stage(Protocol):
    """The app and its sandboxes. Any method may raise StoryError."""

    news: Happening
    """The provider's usual story: a payment, a sign-up, a bounce or a new issue."""
    calls: list[Outcall]
    shared_pages: Sequence[str]
    signs_time: bool
    can_delay: bool

    def subject(self) -> Subject: ...

    def start(self, subject: Subject) -> None:
        """Bring them to where the story can happen, through the app if it has a start request."""

    def happen(self, subject: Subject, what: Happening, *, really: bool = True) -> list[Event]: ...

    def deliver(self, events: Sequence[Event], form: Forgery | None = None, copies: int = 1) -> list[Exchange]: ...

    def settle(self) -> None: ...

    def look(self, subject: Subject, *, shared_only: bool = False) -> Look: ...

    def standing(self, subject: Subject) -> Standing | None: ...

    def normaliser(self, subject: Subject) -> Normaliser: ...

    def providers(self, fault: str) -> AbstractContextManager[None]: ...


class OutsidePlays:
    """Each history is played once, by a new customer."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._plays: dict[History, Play] = {}
        self._noise: set[Place] = set()

    def __call__(self, history: History) -> Play:
        if history not in self._plays:
            self._plays[history] = self._play(history)
        play = self._plays[history]
        facts, earlier, since = map(self._telling, (play.facts, play.earlier, play.since))
        return replace(play, facts=facts, earlier=earlier, since=since)

    def learn_the_noise(self, clean: History) -> None:
        """What differs between two like customers, and what an event that concerns nobody changes."""
        neutral = clean.with_step(0, Move(replace(self._stage.news, story=Story.NEUTRAL)))
        self._noise |= set(differing(self(clean).facts, self._play(clean).facts, OUTCOME))
        self._noise |= {place for place in self._play(neutral).since if place.where is Where.VIEW}

    def _telling(self, facts: Facts) -> Facts:
        kept = (p for p in facts if p not in self._noise and (p.is_count or p.where is not Where.SENT))
        return {place: facts[place] for place in kept}

    def _play(self, history: History) -> Play:
        stage, play = self._stage, Play(history)
        subject = stage.subject()

        def facts(start: Look, end: Look, shared: Sequence[str] | None = stage.shared_pages) -> Facts:
            calls = stage.calls[start.calls : end.calls]
            return facts_between(start, end, calls, stage.normaliser(subject), (), shared).values

        start = mark = stage.look(subject, shared_only=True)
        stage.start(subject)
        for step in history.steps:
            if step is history.last:
                mark = stage.look(subject)
            if isinstance(step, Again):
                play.standings += filter(None, [stage.standing(subject)])
            play.done.append(self._take(step, subject, play))
        end = stage.look(subject)
        play.facts, play.earlier, play.since = facts(start, end), facts(start, mark), facts(mark, end, None)
        play.standings += filter(None, [stage.standing(subject)])
        if any(not exchange.response.status for exchange in play.exchanges):
            play.doubts.append("a delivery got no answer")
        return play

    def _take(self, step: Step, subject: Subject, play: Play) -> Done:
        stage, done, mark = self._stage, Done(step), len(self._stage.calls)
        match step:
            case Again():
                stage.start(subject)
            case Redeliver():
                done.exchanges = stage.deliver([each.event for each in play.done[-1].exchanges if each.event])
            case Forge(what, forms):
                events = stage.happen(subject, what, really=False)
                done.exchanges = [exchange for form in forms for exchange in stage.deliver(events, form)]
            case Move():
                events, together = stage.happen(subject, step.what), step.delivery is Delivery.TOGETHER
                fault = step.trouble.kind if step.trouble else "delay" if together else ""
                with stage.providers(fault) if fault else nullcontext():
                    done.exchanges, done.troubled = stage.deliver(events, copies=COPIES if together else 1), bool(fault)
                    stage.settle()
                if step.trouble and done.worked:
                    play.doubts.append("it was acknowledged in the outage, and a queue may yet do the work")
                if fault:
                    done.exchanges += stage.deliver([each.event for each in done.refusals if each.event])
        if not isinstance(step, Move) or done.troubled:
            stage.settle()
        for exchange in done.exchanges[:1]:
            exchange.calls = stage.calls[mark:]
        return done


def judge(stage: Stage) -> Iterator[Check]:
    pays = stage.news.story is Story.PAY
    clean = History(Journey("outside", (), seller=stage.news.provider if pays else None), (Move(stage.news),))
    plays, title = OutsidePlays(stage), "A genuine delivery"
    try:
        plays.learn_the_noise(clean)
        play = plays(clean)
    except StoryError as error:
        yield Check(key=CLEAN, title=title, state="unmeasured", detail=str(error))
        return
    if not (effect := [place for place in play.since if play.since[place] != (0,)]):
        answers = ", ".join(dict.fromkeys(f"{each.response.status or 'nothing'}" for each in play.exchanges))
        detail = f"Genuine events had no effect that can be seen. The app answered {answers}."
        yield Check(key=CLEAN, title=title, state="unmeasured", detail=detail, steps=list(step_records(play)))
        return
    for pattern, title, histories in _trials(stage, clean, calls_out=any(p.where is Where.SENT for p in effect)):
        try:
            yield _check(pattern, title, histories, plays)
        except StoryError as error:
            yield Check(key=pattern, title=title, state="unmeasured", detail=str(error))


def _trials(stage: Stage, clean: History, *, calls_out: bool) -> Iterator[tuple[str, str, list[History]]]:
    move, start = Move(stage.news), clean.cut(0)
    forgeries = [_FORGERIES, *[(Forgery.STALE,)] * stage.signs_time]
    yield classes.DUPLICATE, "The same events again", [clean.then(Redeliver())]
    yield classes.UNVERIFIED, "Events that never happened", [start.then(Forge(move.what, each)) for each in forgeries]
    if calls_out:
        together, failing = replace(move, delivery=Delivery.TOGETHER), replace(move, trouble=Trouble(WATCHED))
        yield classes.CONCURRENT, "Copies at the same moment", [start.then(together)]
        yield classes.LOST, "A provider fails in mid-delivery", [start.then(failing)]
    if stage.can_delay:
        debit = Move(replace(move.what, story=Story.PAY_BY_DEBIT))
        yield classes.UNPAID, "A checkout completes before it is paid", [start.then(debit)]
    if clean.journey.seller:
        yield classes.NOT_FULFILLED, "A second, real payment", [clean.then(Again(), move)]


def _check(pattern: str, title: str, histories: Sequence[History], plays: OutsidePlays) -> Check:
    """What may be deliberate stays open, since no bug is asked about and no older code is at hand."""
    rulings: list[Ruling] = [
        ruling
        for history in histories
        for ruling, _ in rulings_on(history, plays)
        if ruling.kind == pattern or (ruling.is_violated and history.trouble)
    ]
    worst = min(rulings, key=lambda each: (not each.is_violated, each.weight is not Weight.SURE), default=None)
    play = plays(worst.history if worst else histories[0])
    state: State = "unmeasured"
    if worst is None:
        detail = f"No law could rule on it: {next(iter(play.doubts), 'too little shows from outside')}."
    elif worst.state == "held" or (worst.is_violated and worst.weight is Weight.SURE):
        state, detail = "held" if worst.state == "held" else "violated", worst.detail
    else:
        detail = worst.detail + " That may be deliberate." * worst.is_violated
    return Check(key=pattern, title=title, state=state, detail=detail, steps=list(step_records(play, worst)))
