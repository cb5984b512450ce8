"""After a 429 the work completes, or nothing is claimed and nothing is left half done."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from app.proof.acts import Act, Staged, acts, is_weighty
from app.proof.claims import admits_failure
from app.proof.explore.perform import refusal, worked
from app.proof.explore.walk import Step
from app.proof.failing import false_success, tally
from app.proof.observe.compare import gap
from app.proof.observe.model import describe, state
from app.proof.observe.observe import Observation
from app.proof.probes import FailureClass, Outcome, Probe, held, suspect, violated
from app.proof.tree import RunningTree
from app.proof.twins import Outcall
from app.twin.faults import Fault

RETRY_AFTER = 2
LONG_LIMIT = 20


def probes(tree: RunningTree) -> Iterator[Probe]:
    for act in acts(tree):
        calls = [
            call for call in act.clean.calls if call.source == "provider" and (call.changed or call.kind == "list")
        ]
        for call in {call.operation: call for call in calls}.values():
            # In a run of like calls, the second is the one that leaves the work half done.
            occurrence = min(2, sum(other.operation == call.operation for other in calls))
            # A provider that doesn't say how long to wait is not held to be slower than a plain back-off.
            seconds = RETRY_AFTER if tree.twins.twin(call.dependency).provider.sends_retry_after else 1
            fault = Fault("rate_limited", call.operation, occurrence, seconds=seconds)
            title = f"{call.operation} is answered 429 for {seconds} s ({act.name})"
            yield Probe(f"{act.name}: {call.operation}", title, partial(_limit, act, call, fault))
            if tree.thorough and not act.is_delivery:
                title = f"{call.operation} is answered 429 for {LONG_LIMIT} s ({act.name})"
                run = partial(_long_limit, act, call, replace(fault, seconds=LONG_LIMIT))
                yield Probe(f"{act.name}: {call.operation}, for long", title, run)


def _limit(act: Act, call: Outcall, fault: Fault) -> Outcome | None:
    act.steady()
    staged = act.stage()
    trial = staged.trial
    mark = trial.mark()
    with trial.tree.twins.faulty(call.dependency, fault):
        step = staged.perform(f"{act.name}, while {call.operation} is rate-limited")
    if not any(sent.fault for sent in step.calls):
        return None
    totals = {"refused calls never made good": str(len(_abandoned(step)))}
    if (twice := _repeated(step)) and not _repeated(act.clean):
        return violated(trial, f"After the 429 the app repeated {len(twice)} of the {twice[0].noun}.", totals, step)
    if not _abandoned(step) and worked(step.response):
        return held(trial, "The app waited, and the work completed.", totals | tally(step, []))
    if outcome := false_success(act, staged, step, call):
        if outcome.suspect and fault.occurrence > 1:
            outcome = violated(trial, f"Some of the {call.noun} were skipped. {outcome.detail}", outcome.figures, step)
        outcome.figures = totals | outcome.figures
        return outcome
    totals |= tally(step, [])
    if not worked(step.response) and (problem := _after_a_retry(act, staged, step, mark)):
        return violated(trial, f"The 429 left the work half done: {problem}.", totals, step)
    if step.response.status in (0, 500) and not act.is_delivery:
        return suspect(trial, f"The 429 ended as {refusal(step.response)}, with nothing claimed.", totals)
    return held(trial, "Nothing was claimed, and nothing was left half done.", totals)


def _long_limit(act: Act, call: Outcall, fault: Fault) -> Outcome | None:
    """An app may give up on a limit this long, and leave part of the work, if it says so."""
    local = [effect for effect in act.steady() if effect.source != "provider"]
    staged = act.stage()
    with staged.trial.tree.twins.faulty(call.dependency, fault):
        step = staged.perform(f"{act.name}, while {call.operation} is rate-limited for {LONG_LIMIT} s")
    if not any(sent.fault for sent in step.calls):
        return None
    effects, lost = staged.effects(step), _abandoned(step)
    totals = {"refused calls never made good": str(len(lost))}
    as_if_done = worked(step.response) and not gap(local, effects).missing and not admits_failure(local, effects)
    if lost and as_if_done:
        detail = f"The app gave up on {len(lost)} of the {call.noun}, and answered as if all were done."
        if fault.occurrence > 1:
            return violated(staged.trial, detail, totals, step)
        return false_success(act, staged, step, call)
    return held(staged.trial, "The work completed, or the app said that it had not.", totals)


def _abandoned(step: Step) -> list[Outcall]:
    answered = [(call.operation, call.params) for call in step.calls if call.response.ok]
    refused = {str((call.operation, call.params)): call for call in step.calls if call.fault}
    return [call for call in refused.values() if (call.operation, call.params) not in answered]


def _repeated(step: Step) -> list[Outcall]:
    done = [call for call in step.calls if call.changed and is_weighty(call)]
    said = [(call.request.path, call.params) for call in done]
    return [call for number, call in enumerate(done) if said[number] in said[:number]]


def _after_a_retry(act: Act, staged: Staged, first: Step, mark: Observation) -> str | None:
    """What is wrong once the limit has passed and the same request has been made again."""
    staged.trial.let_pass(RETRY_AFTER + 1)
    second = staged.perform(f"{act.name} again, once the limit has passed")
    done = [call for step in (first, second) for call in step.calls if call.changed and is_weighty(call)]
    earlier = Counter(_gist(call) for call in first.calls if call.changed and is_weighty(call))
    if twice := [call for call in done[earlier.total() :] if _gist(call) in earlier]:
        return f"trying again repeats {len(twice)} of the {twice[0].noun}"
    if not worked(second.response):
        left = [effect for effect in state(first.effects) if effect.whose == "mine" or effect.source != "memory"]
        by_the_app = all(call.response.ok for call in second.calls)
        return f"trying again is answered {refusal(second.response)}" if left and by_the_app else None
    amounts = [e for e in act.steady() if e.delta and (e.whose == "mine" or e.delta < 0)]
    wrong = gap(amounts, staged.trial.since(mark)).missing
    return f"after trying again, this is not so: {describe(wrong)}" if wrong else None


def _gist(call: Outcall) -> str:
    params = call.params if isinstance(call.params, dict) else {}
    return str([call.operation, *(params.get(name) for name in ("to", "To", "amount", "customer", "title"))])


# A back-off with jitter may outlast the limit on one try and not on the next.
CLASS = FailureClass(probes, stage=1, racy=True)
