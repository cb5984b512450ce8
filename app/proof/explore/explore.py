"""Walks an app's routes with one subject, to learn which requests work and which reach a provider."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count

from app.proof.explore import facts, vocabulary
from app.proof.explore.credentials import guards
from app.proof.explore.facts import Fact
from app.proof.explore.guess import Guesser
from app.proof.explore.perform import NotDriven, refusal, worked
from app.proof.explore.search import Attempt, Search
from app.proof.explore.seeding import seeds_for
from app.proof.explore.walk import Walk
from app.proof.observe.observe import content
from app.proof.plan import Action, Call, Journey, Ref, Seed, leaves
from app.proof.ports import Route
from app.proof.subject import Subject
from app.proof.tree import RunningTree
from app.proof.twins import Outcall
from app.source.files import nouns
from app.twin.stories import Identity, Payments

MOST_ROUTES = 60
_ATTEMPTS = 40
_FEW_ATTEMPTS = 12
_CALLS_OUT = re.compile(r"\.(create|send|confirm|capture|list|retrieve)\w*\(|fetch\(|requests\.|httpx|axios|smtp", re.I)


@dataclass(frozen=True)
class Found:
    """An action that worked."""

    action: Call | Seed
    calls: list[Outcall]
    answer: object
    purchase: bool = False
    personal: bool = False
    """Its calls were about the subject."""

    @property
    def reaches_provider(self) -> bool:
        """Fetching signing keys, or reading its own database, doesn't count."""
        return any(call.source != "database" and call.kind != "read" for call in self.calls)


class Explorer:
    def __init__(self, tree: RunningTree) -> None:
        self.tree = tree
        self.actions: dict[int, Action] = {}
        self.ids = count(1)
        self._sells = tree.provider_with(Payments) is not None
        self.given: list[Fact] = facts.given(tree.app.snapshot())
        hooks = {part for hook in tree.plan.hooks for part in (hook.source, hook.path)}
        usable = [r for r in tree.routes if not hooks & {tree.code_of(r), r.path} or r.method != "POST"]
        self.routes = sorted((r for r in usable if not vocabulary.is_never(r.purpose)), key=self._priority)
        if len(self.routes) > MOST_ROUTES:
            tree.plan.notes.append(f"Only {MOST_ROUTES} of the app's {len(self.routes)} routes were tried.")
            del self.routes[MOST_ROUTES:]

    def explore(self) -> list[Found]:
        walk = Walk(self.tree, Journey("exploration", ()))
        walk.sign_up()
        self._choose_claims(walk)
        self._read_catalogue(walk)
        waiting = [route for route in self.routes if route.method not in ("GET", "DELETE") and not self.is_late(route)]
        found = list(self._drive(walk, waiting))
        if any(self._calls_out(route) for route in waiting) or not found:
            found += self.seed(walk, found)
            found += self._drive(walk, waiting)
        pages = [route for route in self.routes if route.method == "GET" and not self.is_late(route)]
        read = list(self._drive(walk, pages, rounds=1))
        if self.tree.plan.identity:
            calls = [each.action for each in (*read, *found) if isinstance(each.action, Call)]
            self.tree.plan.guarded = [call for call in calls if self._is_guarded(walk, call)]
        if not self._sells:
            # With no payment to wait for, a cancellation only has to come last.
            read += self._drive(walk, [r for r in self.routes if r.method != "GET" and self.is_late(r)], rounds=1)
        return found + [page for page in read if page.reaches_provider]

    def is_late(self, route: Route) -> bool:
        """Whether a route makes sense only after a payment, or undoes what others do."""
        last = nouns(re.sub(r"\{.*?\}", "", route.purpose).rstrip("/").rpartition("/")[2])
        late = vocabulary.UNDOING | (vocabulary.RETURNING if self._sells else frozenset())
        return bool(last & late) and not last & {"email", "code", "otp", "phone"}

    def _is_guarded(self, walk: Walk, call: Call) -> bool:
        response = self.tree.send(walk.performer.request(call, token=""))
        self.tree.settle()
        return not worked(response) and response.status not in (404, 409, 422)

    def seed(self, walk: Walk, found: list[Found]) -> list[Found]:
        """Put a row of the subject's in each table of customers or orders that no route has filled."""
        filled = {ref.path[1] for ref in walk.subject.known if ref.path[0] == "row"}
        filled |= {earlier.action.table for earlier in found if isinstance(earlier.action, Seed)}
        seeded = []
        for seed in seeds_for(self, walk, skip=filled):
            try:
                walk.performer.seed(seed)
            except NotDriven as error:
                self.tree.plan.obstacles[seed.name] = str(error)
            else:
                self.actions[seed.id] = seed
                seeded.append(Found(seed, [], None))
        return seeded

    def guesser(self, walk: Walk, code: str) -> Guesser:
        def is_replayed(fact: Fact) -> bool:
            """What a page showed is not known to the next subject, unless their journey opens that page."""
            action = self.actions[fact.template.action] if isinstance(fact.template, Ref) else None
            return not (isinstance(action, Call) and action.route.method == "GET") or action in walk.journey.actions

        known = [*filter(is_replayed, facts.learned(walk.subject, self.actions)), *self.given]
        return Guesser(known, code, self.tree.variables.prices, signed_in=walk.subject.user_id is not None)

    def attempt(self, walk: Walk, route: Route) -> tuple[Attempt, Found]:
        tree, code = self.tree, self.tree.code_of(route)
        guesser = self.guesser(walk, code)
        guarded_by = partial(guards, tree.survey.source.code, tree.variables.env, guesser)
        search = Search(next(self.ids), route, code, guesser, walk.performer, guarded_by)
        mark, purchase = len(tree.twins.calls), walk.subject.purchase
        reading = route.method == "GET"
        patient = not reading and route.name not in tree.plan.obstacles
        attempt = search.run(_ATTEMPTS if patient else _FEW_ATTEMPTS, rows=not reading)
        self.actions[attempt.call.id] = attempt.call
        walk.forget_observation()
        bought = walk.subject.purchase is not None and (not purchase or purchase.id != walk.subject.purchase.id)
        calls = tree.twins.calls[mark:]
        return attempt, Found(attempt.call, calls, content(attempt.response), bought, are_about(walk.subject, calls))

    def _drive(self, walk: Walk, waiting: list[Route], rounds: int = 3) -> Iterator[Found]:
        """Removes from `waiting` what works. A route is tried again once others have made what it may need."""
        plan = self.tree.plan
        tried_with: dict[int, int] = {}
        successes = 0
        for round_number in range(rounds):
            for route in [route for route in waiting if tried_with.get(id(route)) != successes]:
                attempt, found = self.attempt(walk, route)
                tried_with[id(route)] = successes
                name = attempt.call.name
                if lacking := next((call for call in found.calls if not call.modelled), None):
                    plan.obstacles[name] = (
                        f"after a call of {lacking.dependency} {lacking.operation}, which is not modelled"
                    )
                    waiting.remove(route)
                    continue
                if not attempt.worked:
                    if route.method != "GET" or self._calls_out(route):
                        plan.obstacles[name], plan.attempts[name] = refusal(attempt.response), attempt.call
                    continue
                plan.obstacles.pop(name, None)
                too_early = self._calls_out(route) and not found.calls and round_number == 0 and route.method != "GET"
                if too_early and self._sends(route) and route is not waiting[-1] and not _makes_account(route):
                    tried_with[id(route)] = -1
                    continue
                waiting.remove(route)
                successes += 1
                yield found

    def _read_catalogue(self, walk: Walk) -> None:
        for route in self.routes:
            if (
                route.method == "GET"
                and "{" not in route.path
                and not self.is_late(route)
                and not self._calls_out(route)
            ):
                response = self.tree.send(walk.performer.visit(route.path))
                if response.ok and "json" in response.headers.get("content-type", ""):
                    self.given += facts.listed(route.path, content(response))

    def _choose_claims(self, walk: Walk) -> None:
        """Find the audience or authorised party that the app wants in a genuine token."""
        tree = self.tree
        if not (tree.plan.identity and tree.twins.twin(tree.plan.identity).story(Identity)):
            return
        pages = [route.path for route in self.routes if route.method == "GET" and "{" not in route.path][:8]
        texts = [*tree.variables.env.values(), *tree.survey.source.literals]
        origins = [tree.app.origin, *(text for text in texts if re.fullmatch(r"https?://[\w.:-]+", text))][:5]
        audiences = re.findall(r"""(?i)aud(?:ience)?\w*["']?\s*[:=,]\s*["']([^"']+)""", tree.survey.source.code)
        variants: list[dict[str, object]] = [{"azp": origin} for origin in origins]
        variants += [{"azp": None}, *({"aud": audience, "azp": None} for audience in audiences[:2])]

        def accepted(claims: dict[str, object]) -> int:
            tree.plan.claims = claims
            return sum(tree.send(walk.performer.visit(path)).status not in (401, 403) for path in pages)

        tree.plan.claims = variants[0] if accepted(variants[0]) == len(pages) else max(variants, key=accepted)

    def _calls_out(self, route: Route) -> bool:
        code = self.tree.code_of(route)
        return bool(_CALLS_OUT.search(code)) and any(
            name in code.lower() for name in (*self.tree.survey.providers, "smtp")
        )

    def _sends(self, route: Route) -> bool:
        """Whether it may work through a list that another route has yet to fill."""
        return bool(re.search(r"\bfor\b|\.(map|forEach)\(", self.tree.code_of(route))) and "{" not in route.path

    def _priority(self, route: Route) -> tuple[int, int, int]:
        rank = 0 if vocabulary.is_sign_up(route.purpose) else 2 if vocabulary.is_sign_in(route.purpose) else 3
        if rank == 3 and _makes_account(route) and "{" not in route.path:
            rank = 1
        return rank, route.path.count("{"), not self._calls_out(route)


def are_about(subject: Subject, calls: list[Outcall]) -> bool:
    """Whether a message among them is to the subject or, where there is none, any of them holds an id of theirs."""
    calls = [call for call in calls if call.source != "database"]
    if addressed := [owner for call in calls if (owner := subject.whose(call.recipients))]:
        return "mine" in addressed
    made = {made for call in calls if call.changed for made in call.object_ids[:1]}
    named = {str(leaf) for call in calls for leaf in (*leaves(call.params), *call.request.path.split("/"))}
    return bool(named & subject.ids - made)


def _makes_account(route: Route) -> bool:
    return route.method == "POST" and bool(nouns(route.purpose.rstrip("/").rpartition("/")[2]) & vocabulary.ACCOUNTS)
