"""Work that the provider refused with 401 is not reported or stored as done."""

from collections.abc import Iterator
from functools import partial

from app.proof.acts import Act, acts
from app.proof.failing import false_success, tally
from app.proof.probes import FailureClass, Outcome, Probe, held
from app.proof.tree import RunningTree
from app.twin.faults import Fault


def probes(tree: RunningTree) -> Iterator[Probe]:
    for act in acts(tree):
        calls = act.writes or [call for call in act.clean.calls if call.source == "provider" and call.kind == "list"]
        for provider in dict.fromkeys(call.dependency for call in calls):
            yield Probe(
                f"{act.name}: {provider}", f"{provider} refuses the key ({act.name})", partial(_refuse, act, provider)
            )
            if tree.thorough and not act.journey.shares_state:
                title = f"{provider} still refuses the key for the next customer ({act.name})"
                yield Probe(f"{act.name}: {provider}, again", title, partial(_refuse, act, provider, again=True))


def _refuse(act: Act, provider: str, *, again: bool = False) -> Outcome | None:
    earlier = act.stage() if again else None
    staged = act.stage()
    with staged.trial.tree.twins.faulty(provider, Fault("auth_failure", times=None)):
        if earlier:
            earlier.perform(act.name)
            staged.trial.forget_observation()
        step = staged.perform(f"{act.name}, while {provider} answers 401")
    refused = [call for call in step.calls if call.fault]
    if not refused:
        return None
    told = held(staged.trial, "The refusal was not passed off as success.", tally(step, []))
    return false_success(act, staged, step, refused[-1]) or told


CLASS = FailureClass(probes, stage=1)
