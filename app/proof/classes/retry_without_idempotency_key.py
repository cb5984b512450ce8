"""When the provider did the work but its answer was lost, trying again does not do the work twice."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from app.proof.acts import Act, acts, is_weighty, outage_key
from app.proof.explore.perform import refusal, worked
from app.proof.explore.walk import Step
from app.proof.probes import FailureClass, Outcome, Probe, held, unmeasured, violated
from app.proof.tree import RunningTree
from app.proof.twins import Outcall
from app.twin.faults import Fault

# The providers' SDKs try three times with one key, so an app's own retry shows only after the third loss.
_LOSSES = {
    "the connection drops": ("lost_response", 1),
    "a gateway answers 502": ("commit_then_error", 1),
    "three answers in a row are lost": ("lost_response", 3),
}


def probes(tree: RunningTree) -> Iterator[Probe]:
    for act in acts(tree):
        for write in (write for write in act.writes if is_weighty(write) or tree.thorough):
            key, minor = f"{act.name}: {write.operation}", not is_weighty(write)
            for form, (kind, times) in list(_LOSSES.items())[0 if tree.thorough else 2 :]:
                title = f"{write.operation} succeeds, but {form} ({act.name})"
                yield Probe(
                    f"{key}: {form}",
                    title,
                    partial(_lose, act, write, Fault(kind, write.operation, times=times)),
                    minor,
                )
            is_for_an_order = 0 <= act.journey.again_from < len(act.journey.actions) - 1
            if is_for_an_order and not act.is_delivery and is_weighty(write):
                fault = Fault("lost_response", write.operation, times=None)
                title = f"{write.operation} succeeds unseen, and the user tries again ({act.name})"
                yield Probe(f"{key}: user", title, partial(_lose, act, write, fault, retry=True), True)


def _lose(act: Act, write: Outcall, fault: Fault, *, retry: bool = False) -> Outcome:
    staged = act.stage()
    trial = staged.trial
    with trial.tree.twins.faulty(write.dependency, fault):
        steps = [staged.perform(f"{act.name}, with the answer to {write.operation} lost")]
    if (retry or act.is_delivery) and not worked(steps[0].response):
        steps.append(staged.perform(f"{act.name} again"))
    made, expected = sum(_made(step, write) for step in steps), max(_made(act.clean, write), 1)
    # A mailing may stop at someone else's message, before it comes to this subject's.
    sent = Counter(str(c.params) for c in steps[0].calls if c.operation == write.operation and c.changed)
    made = made or max(sent.values(), default=0)
    totals = {write.noun: str(made)}
    if made > expected:
        detail = f"One {act.name} ended in {made} {write.noun}, where a clean one makes {expected}."
        outcome = violated(trial, detail, totals)
        # A message is sent at most once or at least once. Money has keys, and a retry of the app's own is a choice.
        by_redelivery = all(_made(step, write) <= expected for step in steps)
        if act.scene and act.clean.event and by_redelivery and "sent" in write.noun:
            outcome.price_of = outage_key(act.scene, act.clean.event.type, f"{write.dependency} {write.operation}")
        return outcome
    if not made:
        return unmeasured(trial, f"The app made no {write.operation} call that took effect.")
    again = [call for step in steps for call in step.calls if call.operation == write.operation][1:]
    if refused := next((call for call in again if call.response.status in (400, 402, 422)), None):
        return unmeasured(
            trial, f"The provider refused the retry for a reason of its own: {refusal(refused.response)}."
        )
    return held(trial, f"The lost answer did not lead to more {write.noun}.", totals)


def _made(step: Step, write: Outcall) -> int:
    place = f"{write.dependency} {write.operation}"
    return sum(effect.place == place for effect in step.effects)


CLASS = FailureClass(probes, stage=1)
