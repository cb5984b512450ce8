"""Routes that take a provider's session token, and what they do with a bad one."""

import base64
import json
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from app.proof.baselines import Baseline, Sample, Series, answer, keep
from app.proof.explore.perform import NotDriven, refusal, worked
from app.proof.explore.walk import Step, Walk
from app.proof.plan import Call, Journey
from app.proof.probes import Outcome, held, violated
from app.proof.tree import RunningTree
from app.twin.stories import Forgery, Identity

MOST_ROUTES = 12


class Sessions:
    def __init__(self, tree: RunningTree, provider: str) -> None:
        self._tree = tree
        self._identity = tree.story(provider, Identity)
        self._trial = Walk(tree, Journey("a signed-in user", tuple(tree.plan.tour)))
        self.guarded: list[Call] = []
        self._as_for_anyone: set[str] = set()
        try:
            self._trial.set_up()
        except NotDriven:
            self._trial = Walk(tree, self._trial.journey).set_up(())
        self._trial.steps.clear()
        if untried := [call.name for call in tree.plan.guarded[MOST_ROUTES:]]:
            tree.caveat(f"What a genuine token gets was not compared for {', '.join(untried)}.")
        for call in tree.plan.guarded:
            try:
                anonymous = self._send(call, "", f"{call.name} with no token")
            except NotDriven:
                continue
            if not worked(anonymous.response):
                self.guarded.append(call)
                self._as_for_anyone |= {effect.place for effect in anonymous.effects}
            key, title = f"{call.name}: no token", f"{call.name} refuses a request with no token"
            failure = None if call in self.guarded else f"it answers one with {refusal(anonymous.response)}"
            tree.baselines[key] = Baseline(title, "", Sample(failure=failure))
        keep(tree, "", self._genuine)

    def try_token(
        self, what: str, *, forgery: Forgery | None = None, claims: Mapping[str, Any] | None = None, kept_for: float = 0
    ) -> Outcome:
        """With `kept_for`, the token is used at once, and judged that many seconds later."""
        trial, tree = self._trial, self._tree
        trial.steps = []
        token = partial(self._identity.token, trial.subject.user_id or "", at=tree.app.now())
        # A genuine token goes first, for apps that remember a session or a key once they have seen it.
        self._send(self.guarded[0], token(claims=tree.plan.claims), f"{self.guarded[0].name} with a genuine token")
        bad = token(claims={**tree.plan.claims, **(claims or {})}, forgery=forgery)
        if kept_for:
            for call in self.guarded:
                self._send(call, bad, f"{call.name} while the token is valid")
            trial.let_pass(kept_for)
        steps = [self._send(call, bad, f"{call.name} with a token {what}", injected=True) for call in self.guarded]
        let_in = [
            step for step in steps if worked(step.response) or {e.place for e in step.effects} - self._as_for_anyone
        ]
        totals = {"routes that let it in": str(len(let_in)), "answer": str((let_in or steps)[0].response.status)}
        if let_in:
            return violated(trial, f"{let_in[0].title} was answered {refusal(let_in[0].response)}.", totals, let_in[0])
        return held(trial, f"A token {what} was treated as no token.", totals)

    def genuine_claim(self, name: str) -> Any:
        tree, user = self._tree, self._trial.subject.user_id or ""
        payload = self._identity.token(user, at=tree.app.now(), claims=tree.plan.claims).split(".")[1]
        return json.loads(base64.urlsafe_b64decode(f"{payload}==")).get(name)

    def _genuine(self) -> Series:
        series: Series = {}
        for call in self._tree.plan.guarded[:MOST_ROUTES]:
            key, title = f"{call.name}: genuine token", f"A genuine token opens {call.name}"
            trial = Walk(self._tree, self._trial.journey)
            try:
                earlier = [action for action in self._tree.plan.tour if action.id < call.id]
                step = trial.set_up(earlier).call(call)
                if not worked(step.response):
                    raise NotDriven(f"{call.name} answered {refusal(step.response)}")
                series[key] = title, Sample([step], [*step.effects, answer(trial, call, step)])
            except NotDriven as error:
                series[key] = title, Sample(failure=str(error))
        return series

    def _send(self, call: Call, token: str, title: str, *, injected: bool = False) -> Step:
        performer = self._trial.performer
        performer.subject.round += 1
        return self._trial.send(title, partial(performer.request, call, token), injected=injected)


def sessions(tree: RunningTree) -> Iterator[Sessions]:
    """The one set of guarded routes that both token classes share, if the app has any."""
    if provider := tree.plan.identity:
        found = tree.once("sessions", lambda: Sessions(tree, provider))
        if found.guarded:
            yield found
