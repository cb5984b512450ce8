"""Turns what exploration found into journeys and scenes, each tried once on a fresh subject."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from app.proof import scenes
from app.proof.explore import vocabulary
from app.proof.explore.explore import Explorer, Found, are_about
from app.proof.explore.outside import outside_purchases
from app.proof.explore.perform import NotDriven
from app.proof.explore.walk import Walk
from app.proof.plan import Action, Call, Journey, Own, Plan, Play, Ref, Seed, leaves, needs
from app.proof.ports import Route
from app.proof.scenes import Scene
from app.proof.tree import RunningTree
from app.source.files import nouns
from app.twin.stories import Activity, Identity, Messages, Payments, StoryError

MOST_JOURNEYS = 8
MOST_READ_BACKS = 6
MOST_OUTSIDE_TRIES = 24


class Planner:
    def __init__(self, tree: RunningTree, named: dict[str, frozenset[str]]) -> None:
        """`named` holds, by provider, the event types that either tree names."""
        self._tree, self._named = tree, named
        self._plan = tree.plan
        self._plan.identity = tree.provider_with(Identity) or (
            "supabase" if tree.project.stack.runtime == "deno" else None
        )
        self.explorer = Explorer(tree)
        self._found: list[Found] = []
        self._refusing: set[str] = set()
        """Providers whose every event, about the app's own purchase too, was turned away."""
        self._acting: set[str] = set()
        """Pages that call a provider, and so are no read-backs."""

    def make(self, declared: list[Journey]) -> Plan:
        plan = self._plan
        self._found = self.explorer.explore()
        steps = (found.action for found in self._found)
        plan.tour = [step for step in steps if not (isinstance(step, Call) and self.explorer.is_late(step.route))]
        for action in plan.tour:
            self._note_row_readers(action)
        for journey in declared:
            self.explorer.actions |= {action.id: action for action in journey.actions}
            self._adopt(journey)
        targets = sorted((f for f in self._found if f.reaches_provider), key=lambda found: not found.purchase)
        for found in targets[:MOST_JOURNEYS]:
            if all(journey.name != found.action.name for journey in plan.journeys):
                self._reach(found)
        plan.notes += [f"{found.action.name} was not driven: too many flows." for found in targets[MOST_JOURNEYS:]]
        for provider in dict.fromkeys(hook.provider for hook in plan.hooks):
            self._cover(provider)
        return plan

    def _reach(self, target: Found) -> None:
        ways = list(self._journeys_to(target))
        if (longer := self._with_two_items(ways[-1], target)) and self._adopt(longer, target):
            return
        if not any(self._adopt(way, target, personal=target.personal) for way in ways) and target.personal:
            self._adopt(ways[0], target)

    def _with_two_items(self, way: Journey, target: Found) -> Journey | None:
        """Where the target makes a call for each item of a list, the step that adds an item is taken twice."""
        *earlier, last = way.actions
        if target.purchase or not earlier or not needs(earlier[-1]) or not isinstance(earlier[-1], Call):
            return None
        longer = Journey(way.name, (*earlier, earlier[-1], last), again_from=min(way.again_from, len(earlier) - 1))
        with suppress(NotDriven):
            if len(Walk(self._tree, longer).set_up().steps[-1].calls) > len(target.calls):
                return longer
        return None

    def _journeys_to(self, target: Found) -> Iterator[Journey]:
        """The shortest way there first: what the target refers to, and signing in."""
        earlier = [f for f in self._found[: self._found.index(target)] if not f.purchase or self._needed(f, target)]
        shortest = [f for f in earlier if self._needed(f, target) or _signs_in(f.action)]
        for way in [shortest, earlier] if shortest != earlier else [shortest]:
            actions = (*(found.action for found in way), target.action)
            orders = [number for number, found in enumerate(way) if _is_an_order(found)]
            yield Journey(target.action.name, actions, again_from=min(orders, default=len(way)))

    def _needed(self, found: Found, by: Found) -> bool:
        direct = needs(by.action)
        through = (other for other in self._found if other.action.id in direct)
        return found.action.id in direct or any(self._needed(found, other) for other in through)

    def _adopt(self, journey: Journey, expected: Found | None = None, *, personal: bool = False) -> bool:
        """With `personal`, its calls must be about its own subject: a batch job may find earlier ones."""
        walk = Walk(self._tree, journey)
        try:
            walk.set_up()
        except NotDriven as error:
            self._plan.obstacles[journey.name] = str(error)
            return False
        subject, calls = walk.subject, walk.steps[-1].calls if walk.steps else []
        if expected and (not calls or (personal and not are_about(subject, calls))):
            return False
        self._plan.obstacles.pop(journey.name, None)
        self._plan.journeys.append(journey)
        for call in (call for call in calls if call.source == "provider" and call.object_ids):
            if subject.purchase and subject.purchase.id == call.object_ids[0]:
                journey.seller = call.dependency
            if subject.message_id in call.object_ids:
                journey.messenger = call.dependency
        if journey.target is None and subject.purchase:
            journey.seller = self._tree.provider_with(Payments)
        self._add_reads(walk)
        if journey.seller:
            self._add_payment(walk, journey.seller)
        return True

    def _add_payment(self, walk: Walk, provider: str, *, only_if_effective: bool = False) -> bool:
        journey, tree = walk.journey, self._tree
        payment = scenes.payment_scene(journey, provider)
        try:
            effective = self._try_scene(walk, payment)
        except (StoryError, NotDriven) as error:
            self._plan.obstacles[payment.key] = str(error)
            return False
        recurring = scenes.purchase_of(walk).recurring
        if recurring and (effective or not only_if_effective):
            self._find_another_plan(walk)
        later = [
            s for s in scenes.after_payment(payment, recurring=recurring) if self._rehearse(walk, s, payment.types)
        ]
        if only_if_effective and not effective and not any(self._has_effect(s) for s in later if s.heard):
            return False
        url = tree.story(provider, Payments).return_url(scenes.purchase_of(walk))
        journey.follows_return_url = bool(url) and any(_serves(route, walk, url or "") for route in tree.routes)
        self._add_reads(walk)
        self._plan.scenes += [payment, *later]
        self._add_late_routes(walk, payment)
        return True

    def _find_another_plan(self, walk: Walk) -> None:
        journey, own = walk.journey, scenes.purchase_of(walk).price
        others = [price for price in self._tree.variables.prices if price != own]
        if not others or own not in self._tree.variables.prices:
            return
        journey.other_price = others[0]
        with suppress(NotDriven, StoryError):
            bought = scenes.purchase_of(Walk(self._tree, journey, variant=1).set_up())
            if bought.recurring and bought.price in others:
                journey.other_price, journey.sells_other_price = bought.price, True
        walk.new_events(journey.seller or "", skip=True)

    def _try_scene(self, walk: Walk, scene: Scene) -> bool:
        """Play a scene, and settle which of its events the app is subscribed to."""
        events = walk.happen(scene)
        scene.emits = frozenset(event.type for event in events)
        if not any(hook.provider == scene.provider for hook in self._plan.hooks):
            scene.types = frozenset()
            return False
        named = self._named.get(scene.provider, frozenset())
        steps = walk.deliver_all(scene.provider, [event for event in events if event.type in named])
        scene.types = named or None
        if not any(step.effects for step in steps):
            steps = walk.deliver_all(scene.provider, [event for event in events if event.type not in named])
            heard = {step.event.type for step in steps if step.event and step.effects}
            scene.types = named | heard if named and not heard else self._with_siblings(scene, heard) | named or None
        self._plan.effective |= any(step.effects for step in steps)
        answers = {step.response.status for step in walk.steps if step.event}
        if answers and answers <= {400, 401, 403} and scene.journey.target:
            self._refusing.add(scene.provider)
        return any(step.effects for step in steps)

    def _with_siblings(self, scene: Scene, heard: set[str]) -> frozenset[str]:
        """An app that acts on a type it doesn't name is taken to hear that object's other events too."""
        families = tuple(f"{kind.rpartition('.')[0]}." for kind in heard if "." in kind)
        every = self._tree.twins.twin(scene.provider).provider.fingerprint.event_types
        return frozenset(heard) | {kind for kind in every if kind.startswith(families)}

    def _rehearse(self, walk: Walk, scene: Scene, types: frozenset[str] | None) -> bool:
        try:
            scene.emits = frozenset(event.type for event in walk.pretend(scene))
        except StoryError:
            return False
        scene.types = types
        return bool(scene.emits) and any(hook.provider == scene.provider for hook in self._plan.hooks)

    def _has_effect(self, scene: Scene) -> bool:
        with suppress(NotDriven, StoryError):
            walk = Walk(self._tree, scene.journey).begin(scene)
            self._plan.effective |= (
                found := any(s.effects for s in walk.deliver_all(scene.provider, walk.happen(scene)))
            )
            return found
        return False

    def _add_reads(self, walk: Walk) -> None:
        journey = walk.journey
        known = {call.name for call in journey.reads}
        routes = [r for r in self.explorer.routes if r.method == "GET" and r.name not in known]
        for route in sorted(routes, key=lambda route: "{" not in route.path):
            if len(journey.reads) >= MOST_READ_BACKS or route.path in self._acting or self.explorer.is_late(route):
                continue
            if (journey.target and journey.target.route is route) or self._fulfils_on_sight(walk, route):
                continue
            attempt, found = self.explorer.attempt(walk, route)
            values = list(leaves([attempt.call.path, attempt.call.query]))
            personal = any(isinstance(v, Ref) or v in (Own("email"), Own("purchase"), Own("user")) for v in values)
            if any(call.source != "database" and "jwks" not in call.operation.lower() for call in found.calls):
                self._acting.add(route.path)
            elif (attempt.worked and _may_change(route)) or (personal and attempt.response.status in (402, 403)):
                self._note_row_readers(attempt.call)
                journey.reads.append(attempt.call)
        walk.forget_observation()

    def _fulfils_on_sight(self, walk: Walk, route: Route) -> bool:
        """Whether it is the return URL and changes something, so that reading it would spoil what is observed."""

        def return_url(of: Walk) -> str | None:
            seller, purchase = of.journey.seller, of.subject.purchase
            return self._tree.story(seller, Payments).return_url(purchase) if seller and purchase else None

        if not _serves(route, walk, return_url(walk) or "/no return URL"):
            return False
        with suppress(NotDriven):
            other = Walk(self._tree, replace(walk.journey, reads=[])).set_up()
            visit = other.send("Return", lambda: other.performer.visit(return_url(other) or "/"))
            if any(effect.delta != 1 or effect.whose == "mine" for effect in visit.effects):
                self._acting.add(route.path)
            walk.new_events(walk.journey.seller or "", skip=True)
        return route.path in self._acting

    def _add_late_routes(self, walk: Walk, payment: Scene) -> None:
        """Routes that work once the purchase is paid: confirming it, refunding it, cancelling it."""
        journey, purchase = walk.journey, scenes.purchase_of(walk)
        stuck = [r for r in self.explorer.routes if self.explorer.is_late(r) or r.name in self._plan.obstacles]
        stuck += [r for r in self.explorer.routes if r.path in self._acting and r.method == "GET"]
        for route in sorted(stuck, key=lambda route: bool(nouns(route.purpose) & vocabulary.UNDOING)):
            if any(known.name == route.name for known in self._plan.journeys):
                continue
            attempt, found = self.explorer.attempt(walk, route)
            if not attempt.worked:
                continue
            self._plan.obstacles.pop(attempt.call.name, None)
            self._note_row_readers(attempt.call)
            looks_it_up = any(purchase.id in call.request.path and call.kind == "read" for call in found.calls)
            named = nouns(route.purpose) & vocabulary.RETURNING and (
                needs(attempt.call) or _names_purchase(attempt.call)
            )
            done = " ".join(call.operation for call in found.calls if call.source == "provider" and call.changed)
            undoes = nouns(f"{route.purpose} {done}") & (vocabulary.UNDOING | {"adjustment"})
            if not undoes and (looks_it_up or named):
                if not (journey.follows_return_url and route.method == "GET"):
                    journey.returns.append(attempt.call)
            elif found.reaches_provider and len(self._plan.journeys) < MOST_JOURNEYS:
                actions = (*journey.actions, Play(next(self.explorer.ids), payment), attempt.call)
                again = len(actions) - 1 if Own("part") in leaves(attempt.call.templates) else -1
                self._plan.journeys.append(Journey(attempt.call.name, actions, reads=journey.reads, again_from=again))
            else:
                journey.uses.append(attempt.call)

    def _cover(self, provider: str) -> None:
        """Scenes for a provider whose webhooks the app takes, starting outside the app where it has no route."""
        twin, plan = self._tree.twins.twin(provider), self._plan
        if twin.story(Payments) and not self._pays_off(provider) and provider not in self._refusing:
            tries = islice(
                outside_purchases(self.explorer, provider, self._subject_actions(), self._named), MOST_OUTSIDE_TRIES
            )
            for walk in tries:
                self._note_row_readers(walk.journey.actions[-1])
                if self._add_payment(walk, provider, only_if_effective=True):
                    plan.journeys.append(walk.journey)
                    break
        others: list[Scene] = []
        if twin.story(Messages):
            sending = [journey for journey in plan.journeys if journey.messenger == provider]
            journey = min(sending, key=lambda j: len(j.actions), default=None) or self._bystander(
                self._subject_actions()
            )
            code = "\n".join(hook.source for hook in plan.hooks if hook.provider == provider)
            others += scenes.message_scenes(self._tree, journey, provider, code)
        if twin.story(Identity):
            others += scenes.identity_scenes(self._bystander([]), provider)
        if activity := twin.story(Activity):
            said = nouns("\n".join(hook.source for hook in plan.hooks if hook.provider == provider))
            for kind in [kind for kind in activity.kinds if nouns(kind) <= said] or activity.kinds[:1]:
                others += scenes.activity_scenes(self._bystander([], f"the author of one {kind}"), provider, kind)
        for scene in others:
            with suppress(NotDriven, StoryError):
                self._try_scene(Walk(self._tree, scene.journey).begin(scene), scene)
                plan.scenes.append(scene)

    def _pays_off(self, provider: str) -> bool:
        payments = [scene for scene in self._plan.scenes if scene.pays and scene.provider == provider]
        return self._plan.effective and any(scene.heard for scene in payments)

    def _subject_actions(self) -> list[Call | Seed]:
        """What makes a customer without buying anything, with seeded rows where no route does."""
        made = [found for found in self._found if not found.purchase and found.action.name[:3] != "GET"]
        bought = {found.action.id for found in self._found if found.purchase}
        actions = [found.action for found in made if not needs(found.action) & bought]
        with suppress(NotDriven):
            walk = Walk(self._tree, Journey("seeding", tuple(actions)))
            self._plan.row_readers |= {action.id for action in actions}
            walk.set_up()
            actions += [found.action for found in self.explorer.seed(walk, made)]
        return actions

    def _bystander(self, actions: list[Call | Seed], name: str = "a new user") -> Journey:
        journey = Journey("a customer" if actions else name, tuple(actions), again_from=-1)
        with suppress(NotDriven):
            self._add_reads(Walk(self._tree, journey).set_up())
        return journey

    def _note_row_readers(self, action: Action) -> None:
        refs = (leaf for leaf in leaves(action.templates) if isinstance(leaf, Ref))
        self._plan.row_readers |= {ref.action for ref in refs if ref.path[0] == "row"}


def _signs_in(action: Call | Seed) -> bool:
    return isinstance(action, Call) and (
        vocabulary.is_sign_in(action.route.purpose) or vocabulary.is_sign_up(action.route.purpose)
    )


def _is_an_order(found: Found) -> bool:
    """Whether a second purchase needs another of what this action makes."""
    name = (
        found.action.table
        if isinstance(found.action, Seed)
        else found.action.route.purpose.rstrip("/").rpartition("/")[2]
    )
    if nouns(name) & vocabulary.ACCOUNTS or _signs_in(found.action):
        return False
    answer = found.answer if isinstance(found.answer, dict) else {}
    status = nouns(str(answer.get("status", answer.get("state", ""))))
    return bool(
        nouns(name) & (vocabulary.ORDERS | {"item"}) or status & vocabulary.UNPAID or answer.get("paid") is False
    )


def _names_purchase(call: Call) -> bool:
    return Own("purchase") in leaves(call.templates)


def _may_change(route: Route) -> bool:
    return not nouns(route.path) & {"health", "healthz", "ping", "ready", "readyz", "version", "config", "metric"}


def _serves(route: Route, walk: Walk, url: str) -> bool:
    pattern = re.sub(r"\\\{.*?\\\}", "[^/]+", re.escape(route.path.rstrip("/")))
    return route.method == "GET" and bool(re.fullmatch(pattern, walk.performer.visit(url).path.rstrip("/")))
