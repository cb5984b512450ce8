"""Turns what exploration found into journeys, each tried on a fresh subject."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from app.proof.explore import vocabulary
from app.proof.explore.customers import customer_actions, those_that_count, without_idle_rows
from app.proof.explore.explore import Explorer, Found, are_about
from app.proof.explore.news import news_of
from app.proof.explore.outside import outside_purchases
from app.proof.explore.pages import Pages, note_row_readers, serves
from app.proof.explore.perform import NotDriven
from app.proof.explore.routes import Changed
from app.proof.explore.stories import OF_A_PAYMENT, OF_A_SUBSCRIPTION
from app.proof.explore.walk import Walk, signs_in
from app.proof.observe.places import Where
from app.proof.plan import Call, Given, Happening, Journey, Occur, Own, Plan, Ref, Seed, Story, leaves, needs
from app.proof.ports import Route
from app.proof.subject import Subject
from app.proof.tree import RunningTree
from app.proof.twins import Outcall
from app.source.files import nouns
from app.twin.stories import Event, Identity, Listings, Messages, Payments, StoryError, Webhooks

MOST_JOURNEYS = 8
MOST_OUTSIDE_TRIES = 24
MOST_USES = 10
_ENOUGH_GUESSES = 6
_A_LONG_WAY = 10
_ADDRESSES = (Own("email"), Own("phone"))
TOUR = "the app's other requests"


class Planner:
    def __init__(self, tree: RunningTree, named: dict[str, frozenset[str]], focus: Changed) -> None:
        """`named` holds, by provider, the event types that either tree names."""
        self._tree, self._named = tree, named
        self._plan = tree.plan
        self._plan.heard = {provider: types or None for provider, types in named.items()}
        self._plan.identity = tree.provider_with(Identity) or (
            "supabase" if tree.project.stack.runtime == "deno" else None
        )
        self.explorer = Explorer(tree, focus)
        self._pages = Pages(self.explorer)
        self._found: list[Found] = []
        self._refusing: set[str] = set()
        """Providers whose events were turned away or crashed the handler, about the app's own purchase too."""
        self._paying_off: set[str] = set()

    def make(self, declared: list[Journey]) -> Plan:
        plan = self._plan
        self._found = self.explorer.explore()
        steps = (found.action for found in self._found)
        plan.tour = [step for step in steps if not (isinstance(step, Call) and self.explorer.is_late(step.route))]
        for action in plan.tour:
            note_row_readers(plan, action)
        for journey in declared:
            self.explorer.actions |= {action.id: action for action in journey.actions}
            self._adopt(journey)
        near = {route.name for route in self.explorer.focus.near}
        reaching = (found for found in self._found if found.reaches_provider)
        targets = sorted(reaching, key=lambda found: (not found.purchase, found.action.name not in near))
        for found in targets[:MOST_JOURNEYS]:
            if all(journey.name != found.action.name for journey in plan.journeys):
                self._reach(found)
        plan.notes += [f"{found.action.name} was not driven: too many flows." for found in targets[MOST_JOURNEYS:]]
        for found in self._found:
            if len(plan.journeys) < MOST_JOURNEYS and self.explorer.had_nothing_to_do(found):
                self._reach_untouched(found)
        for provider in dict.fromkeys(hook.provider for hook in plan.hooks):
            self._cover(provider)
        self._add_the_tour()
        shared = {page for journey in plan.journeys for page in journey.shared_pages}
        for journey in plan.journeys:
            journey.identity = plan.identity
            journey.shared_pages |= shared & {call.name for call in journey.reads}
        return plan

    def _reach(self, target: Found) -> None:
        ways = list(self._journeys_to(target))
        if (longer := self._with_two_items(ways[-1], target)) and self._adopt(longer, target):
            return
        if not any(self._adopt(way, target, personal=target.personal) for way in ways) and target.personal:
            self._adopt(ways[0], target)
        if target.action.name in self._plan.obstacles and not target.purchase:
            self._reach_after_a_purchase(target.action)
        if sold := next((each for each in self._plan.journeys if each.target is target.action and each.seller), None):
            self._reach_the_other_kind(sold, target)

    def _reach_after_a_purchase(self, action: Call | Seed) -> None:
        """It worked on the tour, where a checkout had made her a customer at the provider."""
        journey = next((each for each in self._plan.journeys if each.seller), None)
        if not (journey and isinstance(action, Call)):
            return
        with suppress(NotDriven, StoryError):
            attempt, found = self.explorer.attempt(walk := self._paid(journey), action.route)
            if attempt.worked:
                del self._plan.obstacles[action.name]
                self._place(walk, attempt.call, found)

    def _reach_the_other_kind(self, journey: Journey, target: Found) -> None:
        """One request may sell both packs and subscriptions, which have different lives."""
        if not (call := journey.target) or not call.has_a_choice or len(self._plan.journeys) >= MOST_JOURNEYS:
            return
        with suppress(NotDriven, IndexError):
            bought = Walk(self._tree, journey, variant=1).set_up().purchases[-1][1]
            if bought.recurring != journey.recurring:
                name = f"{journey.name} ({'a subscription' if bought.recurring else 'a single purchase'})"
                actions = (*journey.actions[:-1], _with_the_other_choice(call))
                self._adopt(Journey(name, actions, again_from=journey.again_from), target)

    def _reach_untouched(self, idle: Found) -> None:
        """With a customer whom no other request has muted, archived or marked as done."""
        earlier = (found.action for found in self._found[: self._found.index(idle)] if not found.purchase)
        makers = tuple(action for action in earlier if not (isinstance(action, Call) and action.path))
        if len(makers) == self._found.index(idle) or not isinstance(idle.action, Call):
            return
        with suppress(NotDriven):
            walk = Walk(self._tree, Journey(idle.action.name, makers)).set_up()
            attempt, found = self.explorer.attempt(walk, idle.action.route)
            if attempt.worked and found.reaches_provider:
                note_row_readers(self._plan, attempt.call)
                self._adopt(Journey(attempt.call.name, (*makers, attempt.call), again_from=len(makers)), found)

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
        shortest = [f for f in earlier if self._needed(f, target) or signs_in(f.action)]
        if len(earlier) > _A_LONG_WAY:
            kept = those_that_count(self.explorer, [f.action for f in earlier], {f.action.id for f in shortest})
            earlier = [found for found in earlier if found.action in kept]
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
            self._plan.obstacles[journey.name] = str(error).removeprefix(f"{journey.name} answered ")
            return False
        subject, calls = walk.subject, walk.steps[-1].calls if walk.steps else []
        if (
            expected
            and not (expected.purchase and walk.purchases)
            and (not calls or (personal and not are_about(subject, calls)))
        ):
            return False
        self._plan.obstacles.pop(journey.name, None)
        self._plan.journeys.append(journey)
        journey.sweeps = expected is not None and _count(calls) > _count(expected.calls) > 0
        self._note_calls(journey, subject, calls)
        if walk.purchases and not any(isinstance(action, Occur) for action in journey.actions):
            journey.seller = walk.purchases[-1][0]
        self._pages.add(walk)
        if journey.seller:
            self._add_payment(walk, journey.seller)
        self._pages.find_shared(walk)
        return True

    def _note_calls(self, journey: Journey, subject: Subject, calls: list[Outcall]) -> None:
        """`calls` are those of its last request."""
        for call in (call for call in calls if call.source == "provider"):
            if subject.message_id in call.object_ids:
                journey.messenger = call.dependency
            journey.batches |= call.is_message and (isinstance(call.params, list) or call.recipients.startswith("[["))
            if _reads_a_list(call) and self._tree.has_story(call.dependency, Listings):
                journey.listings = list(dict.fromkeys([*journey.listings, (call.dependency, call.operation)]))
                journey.lists |= not are_about(subject, [call])

    def _add_payment(self, walk: Walk, provider: str, *, only_if_effective: bool = False) -> bool:
        journey, payments = walk.journey, self._tree.story(provider, Payments)
        purchase = walk.purchases[-1][1]
        journey.recurring = purchase.recurring
        journey.charges = (payments.purchase(purchase.id) or purchase).paid
        unpaid = walk.look().pages if any(self._pages.is_costly(call) for call in journey.reads) else {}
        try:
            effective = self._try(walk, Happening(provider, Story.PAY))
        except (StoryError, NotDriven) as error:
            self._plan.obstacles[f"{journey.name}: payment"] = str(error)
            return False
        standing = payments.standing(purchase)
        journey.saves_a_card = bool(standing.card and not (standing.subscription or standing.due))
        if journey.recurring and (effective or not only_if_effective):
            self._find_another_plan(walk)
        later = [Happening(provider, story) for story in (*OF_A_SUBSCRIPTION * journey.recurring, *OF_A_PAYMENT)]
        heard = [what for what in later if self._rehearse(walk, what)]
        if only_if_effective and not effective and not any(self._has_effect(journey, what) for what in heard[:4]):
            return False
        self._paying_off |= {provider} if effective or only_if_effective else set()
        url = payments.return_url(purchase)
        journey.follows_return_url = bool(url) and any(serves(route, walk, url or "") for route in self._tree.routes)
        self._pages.add(walk)
        journey.follows_return_url &= not self._pages.only_shows(walk, url or "")
        self._pages.keep_the_telling(walk, unpaid)
        self._find_the_order(walk)
        self._add_uses(walk)
        return True

    def _find_the_order(self, walk: Walk) -> None:
        """Where the same thing can't be paid for twice, a second purchase starts with the request that makes it."""
        journey, target = walk.journey, walk.journey.target
        if journey.recurring or not target or journey.again_from != len(journey.actions) - 1:
            return
        makers = [n for n, action in enumerate(journey.actions) if action.id in needs(target) and not signs_in(action)]
        with suppress(NotDriven, StoryError):
            if makers and (repeat := self._paid(journey, beside=True).act(target)) and not repeat.worked:
                journey.again_from = makers[-1]
        walk.skip_events()

    def _find_another_plan(self, walk: Walk) -> None:
        journey, own = walk.journey, walk.purchases[-1][1].price
        prices = self._tree.variables.prices_at(walk.purchases[-1][0])
        others = [price for price in prices if price != own]
        if not others or own not in prices:
            return
        journey.price, journey.other_price = own, others[0]
        with suppress(NotDriven, IndexError):
            bought = Walk(self._tree, journey, variant=1).set_up_beside().purchases[-1][1]
            if bought.recurring and bought.price in others:
                journey.other_price, journey.sells_other_price = bought.price, True
        walk.skip_events()

    def _try(self, walk: Walk, what: Happening) -> bool:
        """Let a story happen, and settle which of its events the app is subscribed to. Whether they had an effect."""
        plan, provider = self._plan, what.provider
        events = walk.happen(what, every=True)
        plan.emits[walk.journey.name, what.story] = frozenset(event.type for event in events)
        if not any(hook.provider == provider for hook in plan.hooks):
            return False
        named, mark = self._named.get(provider, frozenset()), len(walk.steps)
        effective = self._acts_on(walk, provider, [event for event in events if event.type in named])
        if not effective:
            # Pages are slow, and an app that names some types seldom acts on others.
            others = (event for event in events if event.type not in named)
            unnamed = {e.type for e in others if self._acts_on(walk, provider, [e], shared_only=bool(named))}
            if effective := bool(unnamed):
                plan.heard[provider] = (plan.heard[provider] or named) | self._with_siblings(provider, unnamed)
        plan.effective |= {provider} if effective else set()
        answers = {step.response.status for step in walk.steps[mark:] if step.event}
        if answers and (answers <= {400, 401, 403} or (500 in answers and not effective)) and walk.journey.target:
            self._refusing.add(provider)
        return effective

    def _acts_on(self, walk: Walk, provider: str, events: list[Event], *, shared_only: bool = False) -> bool:
        if not events:
            return False
        look = walk.look(shared_only=shared_only)
        for event in events:
            walk.deliver_as_deployed(provider, event)
        return bool(walk.changes_since(look, shared_only=shared_only))

    def _with_siblings(self, provider: str, heard: set[str]) -> frozenset[str]:
        """An app that acts on a type it doesn't name is taken to hear that object's other events too."""
        families = tuple(f"{kind.rpartition('.')[0]}." for kind in heard if "." in kind)
        every = self._tree.twins.twin(provider).provider.fingerprint.event_types
        return frozenset(heard) | {kind for kind in every if kind.startswith(families)}

    def _rehearse(self, walk: Walk, what: Happening) -> bool:
        """Whether the app hears of it."""
        try:
            emits = frozenset(event.type for event in walk.pretend(what, every=True))
        except StoryError:
            return False
        self._plan.emits[walk.journey.name, what.story] = emits
        return any(self._plan.hears(what.provider, kind) for kind in emits)

    def _has_effect(self, journey: Journey, what: Happening) -> bool:
        with suppress(NotDriven, StoryError):
            walk = self._paid(journey)
            found = self._acts_on(walk, what.provider, walk.happen(what))
            self._plan.effective |= {what.provider} if found else set()
            return found
        return False

    def _paid(self, journey: Journey, *, beside: bool = False) -> Walk:
        walk = Walk(self._tree, journey)
        walk = walk.set_up_beside() if beside else walk.set_up()
        if journey.seller:
            walk.pass_through(Happening(journey.seller, Story.PAY))
        return walk

    def _add_uses(self, walk: Walk) -> None:
        """What else works at a journey's end: confirming the purchase, spending it, refunding it, cancelling it."""
        journey, explorer = walk.journey, self.explorer
        taken = {action.name for action in (*journey.actions, *journey.uses, *journey.returns)}
        taken |= {
            each.name for each in self._plan.journeys if each.seller or any(type(a) is Occur for a in each.actions)
        }
        routes = [r for r in explorer.routes if r.name not in taken and self._may_be_a_use(r, journey)]
        pending = sorted(routes[:MOST_USES], key=vocabulary.undoes)
        worked = self._in_a_journey()
        is_altered = False
        for position, route in enumerate(pending):
            attempt, found = explorer.attempt(walk, route)
            if is_altered and not attempt.worked and any(sent.response.status >= 400 for sent in found.calls):
                # The provider may refuse it for what an earlier one has done there.
                with suppress(NotDriven, StoryError):
                    walk, is_altered = self._paid(journey), False
                    attempt, found = explorer.attempt(walk, route)
            is_altered |= bool(journey.seller and _count(found.calls))
            if not attempt.worked:
                # Another of them may make what it is about.
                later = [r for r in pending[position + 1 :] if r.method == "POST" and not vocabulary.undoes(r)]
                is_first = pending.count(route) == 1 and attempt.response.status == 404 and "{" in route.path
                if later and is_first and route.method != "GET":
                    pending.insert(pending.index(later[-1], position + 1) + 1, route)
                # The provider took its call, or it has no fields, so no wrong guess of the driver's made it fail.
                is_unguessed = bool(found.calls and needs(attempt.call)) and not attempt.call.body
                if journey.seller and attempt.response.status >= 500 and (_count(found.calls) or is_unguessed):
                    journey.uses.append(attempt.call)
                elif route.name in self._plan.near and route.name not in worked:
                    self._plan.obstacles.setdefault(route.name, attempt.obstacle)
                continue
            self._plan.obstacles.pop(attempt.call.name, None)
            note_row_readers(self._plan, attempt.call)
            self._place(walk, attempt.call, found)
            if vocabulary.undoes(route):
                with suppress(NotDriven, StoryError):
                    walk = self._paid(journey)
        self._find_gates(journey)

    def _in_a_journey(self) -> set[str]:
        return {action.name for each in self._plan.journeys for action in (*each.actions, *each.uses, *each.returns)}

    def _may_be_a_use(self, route: Route, journey: Journey) -> bool:
        stuck = self.explorer.is_late(route) or route.name in self._plan.obstacles or route.method == "DELETE"
        if route.method == "GET":
            return bool(journey.seller) and (stuck or route.path in self._pages.acting)
        toured = next((found for found in self._found if found.action.name == route.name), None)
        if not journey.seller:
            return stuck and not (toured and toured.reaches_provider)
        return stuck or bool(toured and not toured.reaches_provider and not signs_in(toured.action))

    def _place(self, walk: Walk, call: Call, found: Found) -> None:
        journey, route = walk.journey, call.route
        if not (journey.seller and walk.purchases):
            journey.uses.append(call)
            return
        purchase = walk.purchases[0][1]
        looks_it_up = any(purchase.id in sent.request.path and sent.kind == "read" for sent in found.calls)
        names_it = needs(call) or Own("purchase") in leaves(call.templates)
        writes = " ".join(sent.operation for sent in found.calls if sent.source == "provider" and sent.changed)
        undoes = vocabulary.undoes(route) or nouns(writes) & (vocabulary.UNDOING | {"adjustment"})
        if not (undoes or call.operator) and (
            looks_it_up or (names_it and nouns(route.purpose) & vocabulary.RETURNING)
        ):
            if not (journey.follows_return_url and route.method == "GET"):
                journey.returns.append(call)
            return
        if found.reaches_provider and not undoes:
            call = self._to_another_plan(walk, call)
        is_a_part = any(value in (Own("part"), Own("one of them")) for value in leaves(call.templates))
        first = [use for use in journey.uses if use.id in needs(call)]
        if (route.method != "GET" or found.reaches_provider) and not first:
            journey.uses.append(call)
        if first:
            # Later requests are to take their ids from the use that made the thing.
            walk.subject.forget(call.id)
            journey.sequels += [(first[0], call)] if len(first) == 1 else []
        # Taking back what was billed for ought to reach the provider, whether or not it does.
        takes_back = undoes and any(use.name == each.name for use in first for each in self._plan.journeys)
        if (found.reaches_provider or takes_back) and len(self._plan.journeys) < MOST_JOURNEYS:
            pays = Occur(next(self.explorer.ids), Happening(journey.seller, Story.PAY))
            actions = (*journey.actions, pays, *first, call)
            again = len(journey.actions) + 1 if first or is_a_part else -1
            later = Journey(call.name, actions, again_from=again, reads=journey.reads, returns=journey.returns)
            later.shared_pages, later.follows_return_url = journey.shared_pages, journey.follows_return_url
            self._note_calls(later, walk.subject, [each for each in found.calls if each.kind == "list"])
            self._plan.journeys.append(later)

    def _to_another_plan(self, walk: Walk, call: Call) -> Call:
        """A switch to the plan that she has already would show nothing."""
        bought = [leaf.value for leaf in leaves(walk.journey.actions[-1].templates) if type(leaf) is Given]
        named = ((name, value) for name, value in (call.body or {}).items() if type(value) is Given)
        same = {name: value for name, value in named if value.other is not None and value.value in bought}
        if not (same and walk.journey.recurring):
            return call
        other = replace(call, body=(call.body or {}) | {name: Given(v.other, v.value) for name, v in same.items()})
        with suppress(NotDriven):
            walk.perform([other])
            return other
        return call

    def _find_gates(self, journey: Journey) -> None:
        doors = [call for call in journey.uses if not vocabulary.undoes(call.route)]
        later = {each.name for each in self._plan.journeys}
        with suppress(NotDriven):
            unpaid = (
                Walk(self._tree, journey).set_up_beside() if doors and journey.seller and not journey.charges else None
            )
            for call in (call for call in doors if unpaid and call.name not in later):
                with suppress(NotDriven):
                    exchange = unpaid.act(call) if unpaid else None
                    # A request that fails because the provider refused the app's call is no gate of the app's.
                    if exchange and not exchange.worked and not any(sent.malformed for sent in exchange.calls):
                        journey.gates.append(call)

    def _cover(self, provider: str) -> None:
        """Journeys for a provider whose webhooks the app takes, starting outside the app where it has no route."""
        twin, plan = self._tree.twins.twin(provider), self._plan
        if twin.story(Payments) and provider not in self._paying_off | self._refusing:
            tries = outside_purchases(
                self.explorer, provider, customer_actions(self.explorer, self._found), self._named
            )
            for walk in self._likeliest_first(islice(tries, MOST_OUTSIDE_TRIES), provider):
                note_row_readers(plan, walk.journey.actions[-1])
                if self._add_payment(walk, provider, only_if_effective=True):
                    plan.journeys.append(walk.journey)
                    self._pages.find_shared(walk)
                    break
        if not (news := list(news_of(self._tree, provider))):
            return
        sending = [journey for journey in plan.journeys if journey.messenger == provider]
        journey = min(sending, key=lambda each: (_is_a_mailing(each), len(each.actions)), default=None)
        journey = journey or self._bystander(
            customer_actions(self.explorer, self._found) if twin.story(Messages) else [], provider
        )
        with suppress(NotDriven):
            self._pages.find_shared(Walk(self._tree, journey).set_up(), _one_of_each_story(news))
        journey.has_untimed_news = not self._tree.story(provider, Webhooks).signs_time
        journey.mailings = [each.target for each in sending if each.target and _is_a_mailing(each)]
        for what in news:
            with suppress(NotDriven, StoryError):
                walk = Walk(self._tree, journey)
                if what.story is not Story.SIGN_UP:
                    walk.set_up()
                if what.story in (Story.COMMENT, Story.CLOSE):
                    walk.pass_through(Happening(provider, Story.OPEN, what.detail))
                walk.new_events(provider)
                self._try(walk, what)
                journey.news.append(what)

    def _likeliest_first(self, walks: Iterator[Walk], provider: str) -> Iterator[Walk]:
        """A wrong guess at how a purchase names its customer may add a row too, but changes none of theirs."""
        tried: list[tuple[bool, Journey]] = []
        for walk in walks:
            with suppress(NotDriven, StoryError):
                self._pages.add(walk)
                look = walk.look()
                walk.pass_through(Happening(provider, Story.PAY))
                changes = walk.changes_since(look)
                added = {place for place in changes if place.is_count}
                if any(p.where is Where.VIEW or (p.where is Where.STORE and p.record not in added) for p in changes):
                    yield Walk(self._tree, walk.journey).set_up()
                tried.append((not changes, walk.journey))
            if sum(not idle for idle, _ in tried) >= _ENOUGH_GUESSES:
                break
        for _, journey in sorted(tried, key=lambda each: each[0])[:_ENOUGH_GUESSES]:
            with suppress(NotDriven, StoryError):
                yield Walk(self._tree, journey).set_up()

    def _bystander(self, actions: list[Call | Seed], provider: str) -> Journey:
        journey = Journey(f"a customer known to {provider}", tuple(actions), again_from=len(actions) - 1)
        self._plan.journeys.append(journey)
        with suppress(NotDriven):
            self._pages.add(Walk(self._tree, journey).set_up())
        return journey

    def _add_the_tour(self) -> None:
        """The requests that no journey has, with those that they need."""
        plan = self._plan
        taken = self._in_a_journey()
        stuck = [r for r in self.explorer.routes if r.name not in taken and self._may_be_a_use(r, Journey("", ()))]
        if not (plan.guarded or stuck or any(action.name not in taken for action in plan.tour) or not plan.journeys):
            return
        left_out = {f.action.id for f in self._found if f.reaches_provider and f.action.name in taken}
        left_out -= {needed for action in (*plan.tour, *plan.guarded) for needed in needs(action)}
        actions = [a for a in plan.tour if (a.id not in left_out or signs_in(a)) and not _is_a_deletion(a)]
        journey = Journey(TOUR, tuple(without_idle_rows(self.explorer, actions)), again_from=-1)
        with suppress(NotDriven):
            walk = Walk(self._tree, journey).set_up()
            plan.journeys.append(journey)
            self._pages.add(walk)
            self._pages.find_shared(walk)
            self._add_uses(walk)
            is_unheard = all(hook.provider != plan.identity for hook in plan.hooks)
            if plan.identity and is_unheard and self._tree.uses_teams(plan.identity):
                # Her token tells of it.
                journey.news.append(Happening(plan.identity, Story.DEMOTE))


def _with_the_other_choice(call: Call) -> Call:
    def other(where: str, name: str, value: Any) -> Any:
        if type(value) is not Given or value.other is None:
            return value
        options = (each for each in call.options.get((where, name), ()) if type(each) is Given)
        return next((each for each in options if each.value == value.other), Given(value.other, value.value))

    def part(where: str) -> Any:
        fields = getattr(call, where)
        return fields and {name: other(where, name, value) for name, value in fields.items()}

    return replace(call, path=part("path"), query=part("query"), body=part("body"))


def _one_of_each_story(news: Iterable[Happening]) -> list[Happening]:
    """Of those that need nothing before them, and leave the customer there."""
    first: dict[Story, Happening] = {}
    for what in news:
        first.setdefault(what.story, what)
    return [what for story, what in first.items() if story in (Story.REPORT, Story.REPLY, Story.OPEN)]


def _count(calls: Iterable[Outcall]) -> int:
    return sum(call.changed and call.source != "database" for call in calls)


def _reads_a_list(call: Outcall) -> bool:
    """Looking one object up by its address or key is not that."""
    params = call.params if isinstance(call.params, dict) else {}
    wants_one = any(str(params.get(name)) == "1" for name in ("limit", "per_page", "PageSize"))
    return (
        call.kind == "list" and not wants_one and not {"email", "email_address", "lookup_keys", "search"} & set(params)
    )


def _is_a_deletion(action: Call | Seed) -> bool:
    return isinstance(action, Call) and action.route.method == "DELETE"


def _is_a_mailing(journey: Journey) -> bool:
    values = list(leaves(journey.actions[-1].templates))
    if journey.sweeps or not any(isinstance(value, Ref) or value in _ADDRESSES for value in values):
        return True
    # It is to a group that she has joined, and names neither her nor her place in it.
    *earlier, last = journey.actions
    joins = [each for each in earlier if any(value in _ADDRESSES for value in leaves(each.templates))][-1:]
    is_to_a_group = any(isinstance(each, Call) and each.path and needs(each) == needs(last) for each in joins)
    return is_to_a_group and not any(value in _ADDRESSES for value in values)


def _is_an_order(found: Found) -> bool:
    """Whether a second purchase needs another of what this action makes."""
    action = found.action
    name = action.table if isinstance(action, Seed) else action.route.purpose.rstrip("/").rpartition("/")[2]
    if nouns(name) & vocabulary.ACCOUNTS or signs_in(action):
        return False
    answer = found.answer if isinstance(found.answer, dict) else {}
    status = nouns(str(answer.get("status", answer.get("state", ""))))
    return bool(
        nouns(name) & (vocabulary.ORDERS | {"item"}) or status & vocabulary.UNPAID or answer.get("paid") is False
    )
