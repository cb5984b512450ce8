"""Sums up one class's probes on both trees."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from app.proof.probes import CUT_SHORT, Outcome, Probe
from app.proof.report import Control, State

Outcomes = dict[str, Outcome]


@dataclass
class Measured:
    pattern: str
    old: Sequence[Probe]
    new: Sequence[Probe]
    topics: set[str] = field(default_factory=set)
    """The forms that the bug text asks about."""
    controls: list[Control] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.probes = {probe.key: probe for probe in (*self.old, *self.new)}
        old, new = ({p.key: p.outcome for p in probes if p.outcome} for probes in (self.old, self.new))
        self.before: Outcomes = {key: self._settled(key, outcome, new.get(key)) for key, outcome in old.items()}
        self.after: Outcomes = {key: self._settled(key, outcome, old.get(key)) for key, outcome in new.items()}
        self.deciding = self._deciding()

    def _settled(self, key: str, outcome: Outcome, other: Outcome | None) -> Outcome:
        """A suspicion stands when the other tree shows that the app can do better, or the user complains of it."""
        confirmed = (other is not None and other.state == "held") or self.probes[key].topic in self.topics
        if not (outcome.suspect and confirmed):
            return outcome
        for step in [step for step in outcome.steps if step.injected][-1:]:
            step.offending = True
        return replace(outcome, state="violated")

    def _deciding(self) -> set[str]:
        """Keys of the probes that the class's state rests on."""
        asked = {key for key, probe in self.probes.items() if probe.topic in self.topics}
        if asked & set(self.before):
            return asked | {key for key, probe in self.probes.items() if not probe.topic and not probe.minor}
        major = {key for key, probe in self.probes.items() if not probe.minor}
        return major if major & set(self.violations(self.before)) else set(self.probes)

    @staticmethod
    def violations(outcomes: Outcomes) -> list[str]:
        return [key for key, outcome in outcomes.items() if outcome.state == "violated"]

    def faults(self, outcomes: Outcomes) -> list[str]:
        return [key for key in self.violations(outcomes) if key in self.deciding]

    @property
    def state_before(self) -> State:
        return self._state(self.before)

    @property
    def state_after(self) -> State:
        if not self.faults(self.after) and (self.unconfirmed or CUT_SHORT in self.after):
            return "unmeasured"
        return self._state(self.after)

    @property
    def unconfirmed(self) -> list[str]:
        """Faults of the old tree that were not seen to hold on the new one."""
        return [key for key in self.faults(self.before) if key not in self.after or self.after[key].state != "held"]

    @property
    def worsened(self) -> list[str]:
        return [key for key in self.violations(self.after) if key in self.before and self.before[key].state == "held"]

    def regressions(self, target: "Measured | None") -> list[str]:
        """What worsened, less what held only because the old tree lost the work that `target` is about."""
        cured = set(target.violations(target.before)) if target and target.flipped else set()
        return [key for key in self.worsened if self.after[key].price_of not in cured]

    @property
    def gone_dark(self) -> list[str]:
        """What held before, and could not be measured after."""
        held = [key for key, outcome in self.before.items() if outcome.state == "held"]
        dark = [key for key in held if key in self.after and self.after[key].state == "unmeasured"]
        return dark + [CUT_SHORT] * (CUT_SHORT in self.after and CUT_SHORT not in self.before)

    @property
    def flipped(self) -> bool:
        return (self.state_before, self.state_after) == ("violated", "held")

    @property
    def shown(self) -> str | None:
        """The probe that best tells this class's story."""
        both = [key for key in self.faults(self.after) if key in self.before]
        measured = [key for key, outcome in self.before.items() if outcome.state == "held"]
        return next(
            iter(both or self.faults(self.before) or self.violations(self.after) or measured or self.before), None
        )

    def _state(self, outcomes: Outcomes) -> State:
        if self.faults(outcomes):
            return "violated"
        return "held" if any(o.state == "held" for key, o in outcomes.items() if key in self.deciding) else "unmeasured"
