"""Judges a deployed app's webhook handling by what can be seen from outside it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, Protocol

from app.proof.report import Check, State, StepRecord
from app.twin.stories import Event, Person, Purchase, StoryError

Signature = Literal["genuine", "unsigned", "wrong_key", "tampered", "stale"]
DUPLICATE, SIGNATURE = "webhook_duplicate_side_effect", "webhook_signature_unverified"
_FORGERIES: dict[Signature, str] = {
    "unsigned": "with no signature",
    "wrong_key": "signed with another secret",
    "tampered": "under another event's signature",
    "stale": "signed an hour ago",
}


@dataclass
class Subject:
    person: Person
    step: StepRecord
    purchase: Purchase | None = None
    message_id: str | None = None
    values: dict[str, str] = field(default_factory=dict)
    """What fills the read-back paths."""


class Stage(Protocol):
    """The app and its sandboxes."""

    signs_time: bool
    can_delay: bool
    starts_in_app: bool

    def subject(self, person: Person | None = None) -> Subject:
        """Raises StoryError."""

    def happen(self, subject: Subject, how: Literal["really", "never", "unpaid", "settled"] = "really") -> list[Event]:
        """The events of the subject paying, signing up or the like. With `never`, the twin forgets it again."""

    def deliver(
        self, title: str, subject: Subject, events: Sequence[Event], signature: Signature = "genuine", copies: int = 1
    ) -> StepRecord:
        """Send, wait for quiet, and say what changed. Raises StoryError."""

    def providers(self, fault: Literal["delay", "server_error"]) -> AbstractContextManager[None]: ...


def judge(stage: Stage) -> Iterator[Check]:
    try:
        subject = stage.subject()
        events = stage.happen(subject)
        clean = stage.deliver("Deliver the events", subject, events)
    except StoryError as error:
        yield _check("clean_run", "A genuine delivery", "unmeasured", str(error), [])
        return
    if not clean.effects:
        answers = ", ".join(f"{status or 'nothing'}" for status in dict.fromkeys(call.status for call in clean.calls))
        detail = f"Genuine events had no effect that can be seen. The app answered {answers}."
        yield _check("clean_run", "A genuine delivery", "unmeasured", detail, [subject.step, clean])
        return
    trials = _Trials(stage, subject, events, clean)
    plan: list[tuple[str, str, Callable[[], tuple[State, str, list[StepRecord]]]]] = [
        (DUPLICATE, "The same events again", trials.repeated),
        (SIGNATURE, "Events that never happened", trials.forged),
    ]
    if _calls(clean):
        plan.append(("webhook_concurrent_delivery", "Copies at the same moment", trials.concurrent))
        plan.append(("webhook_lost_on_failure", "A provider fails in mid-delivery", trials.interrupted))
    if stage.can_delay and subject.purchase and "checkout" in subject.purchase.kind:
        plan.append(("unpaid_checkout_fulfilled", "A checkout completes before it is paid", trials.unpaid))
    for key, title, trial in plan:
        try:
            yield _check(key, title, *trial())
        except StoryError as error:
            yield _check(key, title, "unmeasured", str(error), [])


def _check(key: str, title: str, state: State, detail: str, steps: list[StepRecord]) -> Check:
    return Check(key=key, title=title, state=state, detail=detail, steps=steps)


def _effects(*steps: StepRecord) -> Counter[str]:
    return Counter(effect.text for step in steps for effect in step.effects)


def _calls(*steps: StepRecord) -> Counter[str]:
    """The effects that can be counted. A read-back shows only that something changed."""
    return Counter(effect.text for step in steps for effect in step.effects if effect.source == "provider")


def _listed(effects: Counter[str]) -> str:
    return "; ".join(text if count == 1 else f"{text} ({count} times)" for text, count in effects.most_common(5))


def _answered(step: StepRecord) -> bool:
    return all(call.status for call in step.calls)


@dataclass
class _Trials:
    stage: Stage
    first: Subject
    events: list[Event]
    clean: StepRecord

    def _inject(
        self, title: str, subject: Subject, events: Sequence[Event], how: Signature = "genuine", copies: int = 1
    ) -> StepRecord:
        return self.stage.deliver(title, subject, events, how, copies).model_copy(update={"injected": True})

    def repeated(self) -> tuple[State, str, list[StepRecord]]:
        again = self._inject("Deliver them again, signed afresh", self.first, self.events)
        steps = [self.first.step, self.clean, again]
        if not again.effects:
            second = self.stage.subject(self.first.person if self.first.purchase else None)
            control = self.stage.deliver("Deliver a second, real occurrence", second, self.stage.happen(second))
            again = self._inject("Deliver the first events once more", self.first, self.events)
            steps += [second.step, control, again]
            if not again.effects and not control.effects and self.stage.starts_in_app:
                control.offending = True
                return "violated", "A second, real occurrence was swallowed as if it were a repeat.", steps
            if not again.effects and (missing := _calls(self.clean) - _calls(control) or not control.effects):
                lacks = _listed(missing) if isinstance(missing, Counter) else "any effect"
                return "unmeasured", f"A repeat did nothing, but a second, real occurrence lacked: {lacks}.", steps
        if again.effects:
            again.offending = True
            return "violated", f"A repeated delivery did its work again: {_listed(_effects(again))}.", steps
        if not all(map(_answered, steps)):
            return "unmeasured", "A delivery got no answer.", steps
        return "held", "A repeat added nothing, and a second, real occurrence kept its effects.", steps

    def forged(self) -> tuple[State, str, list[StepRecord]]:
        subject = self.stage.subject()
        steps = [subject.step]
        for signature, words in _FORGERIES.items():
            if signature == "stale" and not self.stage.signs_time:
                continue
            step = self._inject(f"Deliver them {words}", subject, self.stage.happen(subject, "never"), signature)
            steps.append(step)
            if step.effects:
                step.offending = True
                return "violated", f"Events {words} were acted on: {_listed(_effects(step))}.", steps
        steps.append(self.stage.deliver("Deliver the genuine events", subject, self.stage.happen(subject)))
        if not steps[-1].effects or _calls(self.clean) - _calls(steps[-1]) or not all(map(_answered, steps)):
            return "unmeasured", "Forgeries did nothing, but genuine events after them did not do their work.", steps
        return "held", "Forgeries did nothing, and the genuine events kept their effects.", steps

    def concurrent(self) -> tuple[State, str, list[StepRecord]]:
        subject = self.stage.subject()
        events = self.stage.happen(subject)
        with self.stage.providers("delay"):
            step = self._inject("Deliver three copies of each at once", subject, events, copies=3)
        if extra := _calls(step) - _calls(self.clean):
            step.offending = True
            return "violated", f"The copies did more than one delivery does: {_listed(extra)}.", [subject.step, step]
        if _calls(step) != _calls(self.clean):
            return "unmeasured", "The copies did less than one delivery does.", [subject.step, step]
        return "held", "The copies did what one delivery does.", [subject.step, step]

    def interrupted(self) -> tuple[State, str, list[StepRecord]]:
        subject = self.stage.subject()
        events = self.stage.happen(subject)
        with self.stage.providers("server_error"):
            failing = self._inject("Deliver while the providers answer 500", subject, events)
        refused = [event for event, call in zip(events, failing.calls, strict=True) if not 200 <= call.status < 300]
        retry = self.stage.deliver("Redeliver what was not acknowledged", subject, refused)
        steps, missing = [subject.step, failing, retry], _calls(self.clean) - _calls(failing, retry)
        if not missing:
            return "held", "The work was done once the providers were back.", steps
        if not refused:
            return "unmeasured", f"Acknowledged, and not done yet; a queue may retry later: {_listed(missing)}.", steps
        retry.offending = True
        return "violated", f"The redelivery skipped work that had failed: {_listed(missing)}.", steps

    def unpaid(self) -> tuple[State, str, list[StepRecord]]:
        subject = self.stage.subject()
        early = self._inject("Complete the checkout with a bank debit", subject, self.stage.happen(subject, "unpaid"))
        paid = self.stage.deliver("The money arrives", subject, self.stage.happen(subject, "settled"))
        steps, usual = [subject.step, early, paid], _effects(self.clean)
        if usual <= _effects(early) and not paid.effects:
            early.offending = True
            return "violated", f"An unpaid checkout was treated as paid: {_listed(_effects(early))}.", steps
        if not early.effects and usual <= _effects(paid):
            return "held", "Nothing happened until the money arrived.", steps
        return "unmeasured", "From outside, what the app did can't be told from fulfilling the order.", steps
