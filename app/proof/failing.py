"""Judges what an app says when a provider has refused its work."""

from app.proof.acts import Act, Staged
from app.proof.claims import DONE, PAID, SENT, admits_failure, kept_claims
from app.proof.explore.perform import worked
from app.proof.explore.walk import Step
from app.proof.observe.model import Effect, describe, figures, state
from app.proof.probes import Outcome, suspect, violated
from app.proof.twins import Outcall


def false_success(act: Act, staged: Staged, step: Step, refused: Outcall) -> Outcome | None:
    """A violation if the app reports or stores success, a suspicion if it says nothing, else None."""
    trial, clean, effects = staged.trial, act.steady(), staged.effects(step)
    is_message = "sent" in refused.noun
    claimed = kept_claims(clean, effects, SENT if is_message else PAID | DONE - {"ok", "success", "created"})
    admitted = not worked(step.response) or admits_failure(clean, effects)
    if admitted and not is_message:
        # The record that a request starts with may be "active" whatever the provider says next.
        claimed = [
            e for e in claimed if e.kind == "changed" or kept_claims(clean, [e], frozenset({"paid", "refunded"}))
        ]
    totals = tally(step, claimed)
    if claimed:
        return violated(trial, f"{refused.operation} was refused, and yet: {describe(claimed)}.", totals, step)
    if admitted:
        return None
    detail = f"{refused.operation} was refused, and the app answered {step.response.status} with no sign of it."
    # A request that does nothing else has reported success. One that does may treat the call as optional.
    if not act.is_delivery and not _stores_anything(clean):
        return violated(trial, detail, totals, step)
    return suspect(trial, detail, totals)


def tally(step: Step, claimed: list[Effect]) -> dict[str, str]:
    return {"answer": str(step.response.status), "claims of success": str(len(claimed))} | figures(state(claimed))


def _stores_anything(effects: list[Effect]) -> bool:
    return any(effect.source != "read-back" for effect in state(effects))
