"""Walks an app's routes with one subject, to learn which requests work and which reach a provider."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import count, islice

from app.proof.explore import facts, sign_in, staff, vocabulary
from app.proof.explore.credentials import token_headers
from app.proof.explore.facts import Fact
from app.proof.explore.guess import SELLS, Guesser, may_sell
from app.proof.explore.hooks import address
from app.proof.explore.perform import NotDriven, destination, worked
from app.proof.explore.routes import Changed, Focus, calls_out, every_route, takes
from app.proof.explore.search import MOST_NO_ANSWERS, Attempt, Search
from app.proof.explore.seeding import Seeder
from app.proof.explore.tables import TableUses
from app.proof.explore.walk import Walk
from app.proof.observe.look import content
from app.proof.plan import INVENTED, Action, Call, Given, Journey, Ref, Seed, leaves
from app.proof.ports import Route
from app.proof.subject import Subject
from app.proof.tree import RunningTree
from app.proof.twins import Outcall
from app.proof.variables import ORIGIN
from app.source.files import nouns
from app.twin.stories import Identity, Payments
from app.twin.wire import Response

MOST_ROUTES = 60
_LARGE_APP = 16
"""With more routes than this, only those that bear on a diff are tried, and each with less patience."""
_MOST_RELATED = 8
_ATTEMPTS = 40
_FEW_ATTEMPTS = 12
_SUPABASE_AUTH = re.compile(r"\.auth\s*\.(getUser|getSession|getClaims|signIn)")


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
        return self.purchase or any(call.source != "database" and call.kind != "read" for call in self.calls)


class Explorer:
    def __init__(self, tree: RunningTree, focus: Changed) -> None:
        self.tree = tree
        self.actions: dict[int, Action] = {}
        self.ids = count(1)
        self._sells = tree.provider_with(Payments) is not None
        self._session: frozenset[int] = frozenset()
        """The actions that signed the subject in, where their names don't say so."""
        self._furnishings: dict[str, frozenset[int]] = {}
        """By route, the rows that were seeded for it."""
        self._no_answers: Counter[str] = Counter()
        snapshot = tree.app.snapshot()
        self.given: list[Fact] = facts.given(snapshot)
        self.uses = TableUses(snapshot.tables)
        keyed = ((table, name, row) for table in snapshot.tables for name in table.key for row in table.rows)
        tree.plan.first_rows = {row[n]: (t.name, n, row) for t, n, row in keyed if isinstance(row.get(n), str)}
        code = tree.survey.source.code
        if tree.plan.identity == "supabase" and sign_in.uses_a_library(code) and not _SUPABASE_AUTH.search(code):
            tree.plan.identity = None
        if not tree.plan.identity:
            tree.plan.token_headers = token_headers(code)
        hooks = {part for hook in tree.plan.hooks for part in (hook.source, hook.path)}
        every = every_route(tree)
        self.focus = Focus(tree, every, focus, self.uses)
        taken = {(hook.provider, hook.path) for hook in tree.plan.hooks}
        hooks |= {r.path for r in every for provider, path in taken if address(r, provider) == path}
        usable = [r for r in every if not hooks & {tree.code_of(r), r.path} or r.method != "POST"]
        self.routes = sorted((r for r in usable if not vocabulary.is_never(r.purpose)), key=self._priority)
        self.is_large = len(self.routes) > _LARGE_APP
        self._narrow()

    def _narrow(self) -> None:
        every, near = self.routes, self.focus.near
        chosen = [route for route in every if route in near]
        self.tree.plan.near = frozenset(route.name for route in near)
        if near and self.is_large:
            self.tree.plan.far = frozenset(route.name for route in every if route not in near)
            chosen += [r for r in every if self._priority(r)[0] < 3 and (r.method == "POST" or _verifies(r))]
            chosen += filter(self._may_sell, every) if self._sells and self.focus.has_a_webhook else ()
            for methods in (("POST",), ("GET",)):
                others = [route for route in every if route.method in methods and route not in chosen]
                chosen += islice(self.focus.related(others), _MOST_RELATED)
        else:
            chosen += [route for route in every if route not in chosen]
        self.routes = [route for route in every if route in chosen[:MOST_ROUTES]]
        if len(self.routes) < len(every):
            why = ": those that bear on the changed files" if near else ""
            self.tree.plan.notes.append(f"Only {len(self.routes)} of the app's {len(every)} routes were tried{why}.")

    def _may_sell(self, route: Route) -> bool:
        reached = self.tree.survey.definitions.far_reach(route.source, route.file)
        return any(may_sell(code) for code in (route.source, *(text for _, text in reached)))

    def explore(self) -> list[Found]:
        plan, walk = self.tree.plan, Walk(self.tree, Journey("exploration", ()))
        if plan.identity == "clerk" and self._is_for_staff():
            plan.role = staff.role_in_metadata(self.tree.survey.source.code)
        walk.sign_up()
        self._choose_claims(walk)
        if plan.role:
            plan.claims |= staff.claims_of(plan.role)
            plan.notes.append(f"Every customer had the role {plan.role} at Clerk, so none was a plain member.")
        waiting = [
            r for r in self.routes if (r.method not in ("GET", "DELETE") and not self.is_late(r)) or _verifies(r)
        ]
        found = list(self._sign_in(walk, waiting))
        found += self._let_her_in(walk, waiting, found)
        self._read_catalogue(walk)
        found += self._drive(walk, waiting, picky=True)
        if any(self._matters(route) for route in waiting) or not found:
            found += self.seed(walk, found)
            found += self._drive(walk, waiting)
        furnished = False
        stuck = (route for route in waiting if self._matters(route))
        for route in sorted(stuck, key=lambda route: ("{" in route.path, not SELLS.search(self.tree.code_of(route)))):
            seeds = self._furnish(walk, route, found)
            furnished |= bool(seeds)
            found += seeds
            if furnished and self._furnishings[route.name]:
                found += self._drive(walk, [route], rounds=1)
        pages = [r for r in self.routes if r.method == "GET" and not self.is_late(r) and not _verifies(r)]
        read = list(self._drive(walk, pages, rounds=1))
        if self.tree.plan.identity:
            calls = [each.action for each in (*read, *found) if isinstance(each.action, Call)]
            self.tree.plan.guarded = [call for call in calls if self._is_guarded(walk, call)]
        if not self._sells:
            # With no payment to wait for, a cancellation only has to come last.
            read += self._drive(walk, [r for r in self.routes if r.method != "GET" and self.is_late(r)], rounds=1)
        return found + [page for page in read if page.reaches_provider]

    def _sign_in(self, walk: Walk, waiting: list[Route], *, has_an_account: bool = False) -> Iterator[Found]:
        """Through a library, after any sign-up of the app's own, or else through a link that leads to Google."""
        tree, registered = self.tree, []
        if sign_in.uses_a_library(tree.survey.source.code):
            signing_up = [route for route in waiting if self._priority(route)[0] < 2 and not _makes_account(route)]
            registered = list(self._drive(walk, signing_up, rounds=1))
            waiting[:] = [route for route in waiting if all(route.name != each.action.name for each in registered)]
            yield from registered
            self._session |= {each.action.id for each in registered}
            ways: Iterable[Call] = sign_in.ways_in(tree, self.ids, registered=bool(registered) or has_an_account)
        elif tree.plan.identity or any(vocabulary.is_sign_up(route.purpose) for route in waiting):
            return
        else:
            ways = (Call(next(self.ids), route) for route in tree.routes if self._leads_to_consent(walk, route))
        refused = {}
        for way in ways:
            call = replace(way, after=self._session)
            try:
                response = walk.performer.call(call, rows=True)
            except NotDriven as error:
                response = Response(404, body=str(error).encode())
            if worked(response, call):
                self.actions[call.id] = call
                self._session |= {call.id}
                yield Found(call, [], content(response))
                return
            refused[call.name] = Attempt(call, response, raised=next(iter(tree.app.raised()), None)).obstacle
        tree.plan.obstacles |= dict(islice(refused.items(), 1))

    def _let_her_in(self, walk: Walk, waiting: list[Route], earlier: list[Found]) -> list[Found]:
        """With an account where nobody can sign up, and as staff where the diff is in what only staff may do."""
        tree, code, found = self.tree, self.tree.survey.source.code, list[Found]()
        ways_up = [route for route in waiting if self._priority(route)[0] < 2 and "admin" not in nouns(route.path)]
        is_shut_out, is_wanted = self._is_shut_out(waiting, ways_up, earlier), self._needs_staff()
        if is_shut_out:
            found += self._sown(walk, self._seeder(walk, earlier, self.routes).account(self._code_of(self.routes)))
        elif is_wanted:
            found += self._drive(walk, untaken := list(ways_up), rounds=2)
            waiting[:] = [route for route in waiting if route not in ways_up or route in untaken]
        else:
            return []
        hers = walk.subject.rows_in(tree.app.tables())
        for table in (each for each in staff.accounts_among(tree.app.tables()) if each.name in hers):
            lacking = staff.privileges(table, code) if is_wanted else {}
            lacking |= staff.password(table, hers[table.name]) if is_shut_out else {}
            if lacking:
                found += self._sown(walk, iter([Seed(next(self.ids), table.name, lacking, promotes=True)]))
        self._session |= {each.action.id for each in found}
        if any(isinstance(each.action, Seed) for each in found) and sign_in.uses_a_library(code):
            # A session may hold the role that she had when it was made.
            tree.plan.obstacles = {name: why for name, why in tree.plan.obstacles.items() if "/auth/" not in name}
            found += self._sign_in(walk, [], has_an_account=is_shut_out or len(earlier) > 1)
        return found

    def _is_shut_out(self, waiting: list[Route], ways_up: list[Route], earlier: list[Found]) -> bool:
        """Whether the app asks for a password that nothing has let her choose."""
        if sign_in.uses_a_library(code := self.tree.survey.source.code):
            return "/providers/credentials" in code and not any(getattr(e.action, "session", "") for e in earlier)
        has_a_way_in = any(self._priority(route)[0] == 2 for route in waiting)
        return has_a_way_in and not (self.tree.plan.identity or any(route.method == "POST" for route in ways_up))

    def _is_for_staff(self) -> bool:
        """Whether most routes that lead to the diff are, and no webhook leads there."""
        near = [route for route in self.focus.near if route in self.routes and self._priority(route)[0] in (1, 3)]
        for_staff = [route for route in near if staff.is_for_staff(route, self.tree.code_of(route))]
        return 2 * len(for_staff) > len(near) and not self.focus.has_a_webhook

    def _needs_staff(self) -> bool:
        accounts = staff.accounts_among(self.tree.app.tables()) if self._is_for_staff() else ()
        return any(staff.privileges(each, self.tree.survey.source.code) for each in accounts)

    def _leads_to_consent(self, walk: Walk, route: Route) -> bool:
        if route.method != "GET" or "{" in route.path or not nouns(route.path) & {"auth", "oauth", "login", "signin"}:
            return False
        return bool(walk.performer.consent(destination(self.tree.send(walk.performer.visit(route.path)))))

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
        routes = self.focus.near + self.routes if self.focus.near else every_route(self.tree)
        return self._sown(walk, self._seeder(walk, found, routes).customers(self._code_of(routes)))

    def _furnish(self, walk: Walk, route: Route, found: list[Found]) -> list[Found]:
        """Rows for a refusing route to find. If it sells, also for the webhook that follows: who gets the money."""
        code, filled = self.tree.code_of(route), self.uses.filled(self.tree.code_of(route))
        hooks = "\n".join(hook.source for hook in self.tree.plan.hooks)
        paid_for = {name for name in self.uses.filled(hooks) if not nouns(name) & vocabulary.ACCOUNTS}
        seeds = self._sown(walk, self._seeder(walk, found, [route]).looked_up(code, self.uses, before=paid_for))
        if SELLS.search(code):
            seeds += self._sown(
                walk, self._seeder(walk, found + seeds, [route]).looked_up(hooks, self.uses, before=filled)
            )
        named = self.uses.named(code + hooks)
        rows = (each.action for each in (*found, *seeds) if isinstance(each.action, Seed))
        self._furnishings[route.name] = frozenset(seed.id for seed in rows if seed.table in named)
        if seeds:
            self.tree.plan.obstacles.pop(route.name, None)
        return seeds

    def _seeder(self, walk: Walk, found: list[Found], routes: list[Route]) -> Seeder:
        filled = {ref.path[1] for ref in walk.subject.known if ref.path[0] == "row"}
        filled |= {earlier.action.table for earlier in found if isinstance(earlier.action, Seed)}
        code, tables = self._code_of(routes), self.tree.app.tables()
        return Seeder(tables, walk.subject, filled, lambda: self.guesser(walk, code), self.ids)

    def _sown(self, walk: Walk, seeds: Iterator[Seed]) -> list[Found]:
        sown = []
        for seed in seeds:
            try:
                walk.performer.seed(seed)
            except NotDriven as error:
                self.tree.plan.obstacles[seed.name] = str(error)
            else:
                self.actions[seed.id] = seed
                sown.append(Found(seed, [], None))
        return sown

    def _code_of(self, routes: list[Route]) -> str:
        return "\n".join(dict.fromkeys(map(self.tree.code_of, routes)))

    def guesser(self, walk: Walk, code: str) -> Guesser:
        def is_replayed(fact: Fact) -> bool:
            """What a page showed is not known to the next subject, unless their journey opens that page."""
            action = self.actions[fact.template.action] if isinstance(fact.template, Ref) else None
            return not (isinstance(action, Call) and action.route.method == "GET") or action in walk.journey.actions

        known = [*filter(is_replayed, facts.learned(walk.subject, self.actions)), *self.given]
        signed_in, in_a_team = walk.subject.user_id is not None, walk.subject.team_id is not None
        prices, has_bought = self.tree.variables.prices, walk.subject.purchase is not None
        own_rows = cache(lambda: walk.subject.rows_in(self.tree.app.tables()))
        return Guesser(
            known,
            code,
            prices,
            signed_in=signed_in,
            in_a_team=in_a_team,
            has_bought=has_bought,
            has_paid=walk.journey.seller is not None,
            own_rows=own_rows,
        )

    def attempt(self, walk: Walk, route: Route) -> tuple[Attempt, Found]:
        tree, code = self.tree, self.tree.code_of(route)
        base = Call(next(self.ids), route, after=self._session | self._furnishings.get(route.name, frozenset()))
        if self._no_answers[route.name] > MOST_NO_ANSWERS:
            return Attempt(base, Response(0)), Found(base, [], None)
        taken = tree.once(("takes", route.name), lambda: takes(tree, route))
        search = Search(base, taken, self.guesser(walk, code), tree, walk.performer)
        mark, purchase = len(tree.twins.calls), walk.subject.purchase
        reading = route.method == "GET"
        patient = not reading and route.name not in tree.plan.obstacles
        is_brief = self.is_large or (bool(route.action) and not self._matters(route))
        patience = (4 + 4 * patient) * (1 + (patient and self._matters(route))) if is_brief else 2 * _ATTEMPTS
        no_answers = tree.no_answers
        attempt = search.run(_ATTEMPTS if patient else _FEW_ATTEMPTS, patience, rows=not reading)
        self._no_answers[route.name] += 0 if attempt.worked else tree.no_answers - no_answers
        self.actions[attempt.call.id] = attempt.call
        bought = walk.subject.purchase is not None and (not purchase or purchase.id != walk.subject.purchase.id)
        calls = tree.twins.calls[mark:]
        return attempt, Found(attempt.call, calls, content(attempt.response), bought, are_about(walk.subject, calls))

    def _drive(self, walk: Walk, waiting: list[Route], rounds: int = 3, *, picky: bool = False) -> Iterator[Found]:
        """Removes from `waiting` what works. A route is tried again once others have made what it may need.

        With `picky`, the sale of a thing that isn't there waits until rows have been seeded.
        """
        plan = self.tree.plan
        tried_with: dict[int, int] = {}
        successes = 0
        for round_number in range(rounds):
            for route in [route for route in waiting if tried_with.get(id(route)) != successes]:
                had_a_token = bool(walk.subject.bearer)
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
                    if route.method != "GET" or self._matters(route):
                        plan.obstacles[name], plan.attempts[name] = attempt.obstacle, attempt.call
                    continue
                plan.obstacles.pop(name, None)
                if picky and found.purchase and self._matters(route) and self._names_no_row(attempt.call):
                    walk.subject.forget(attempt.call.id)
                    continue
                too_early = (
                    calls_out(self.tree, route) and not found.calls and round_number == 0 and route.method != "GET"
                )
                too_early &= not any(other.path.startswith(route.path.rstrip("/") + "/{") for other in waiting)
                # Another route may yet make her an order of her own.
                is_anothers = any(isinstance(leaf, Given) and leaf.shared for leaf in leaves(attempt.call.templates))
                if (
                    ((too_early and self._sends(route)) or (is_anothers and found.purchase and round_number == 0))
                    and route is not waiting[-1]
                    and self._priority(route)[0] == 3
                    and not _makes_account(route)
                ):
                    tried_with[id(route)] = -1
                    walk.subject.forget(attempt.call.id)
                    continue
                waiting.remove(route)
                gave_a_token = bool(walk.subject.bearer) and not (had_a_token or found.reaches_provider)
                if _verifies(route) or _takes_a_password(route) or gave_a_token:
                    self._session |= {attempt.call.id}
                successes += 1
                yield found

    def _names_no_row(self, call: Call) -> bool:
        """Whether it was given a made-up id for a row of one of the app's tables."""
        tables = [nouns(table.name) | {"id"} for table in self.tree.app.tables()]
        fields = {**(call.body or {}), **call.path}
        return any(
            nouns(name) in tables and (value in INVENTED or type(value) is int) for name, value in fields.items()
        )

    def _read_catalogue(self, walk: Walk) -> None:
        for route in self.routes:
            if (
                route.method == "GET"
                and "{" not in route.path
                and not self.is_late(route)
                and not calls_out(self.tree, route)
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
        # A diff may start to check the party against a list that the app already has.
        lists = (text for name, text in tree.variables.env.items() if nouns(name) & {"origin", "party"})
        listed = [] if any(tree.app.origin in text or "${ORIGIN}" in text for text in texts) else lists
        origins = [origin for text in listed for origin in ORIGIN.findall(text)[:1]]
        origins = [*origins, tree.app.origin, *filter(ORIGIN.fullmatch, texts)][:5]
        audiences = re.findall(r"""(?i)aud(?:ience)?\w*["']?\s*[:=,]\s*["']([^"']+)""", tree.survey.source.code)
        variants: list[dict[str, object]] = [{"azp": origin} for origin in origins]
        variants += [{"azp": None}, *({"aud": audience, "azp": None} for audience in audiences[:2])]

        def accepted(claims: dict[str, object]) -> int:
            tree.plan.claims = claims
            return sum(tree.send(walk.performer.visit(path)).status not in (401, 403) for path in pages)

        tree.plan.claims = variants[0] if accepted(variants[0]) == len(pages) else max(variants, key=accepted)

    def had_nothing_to_do(self, found: Found) -> bool:
        """Whether a request that can call out, for each of a list, worked without doing so."""
        route = found.action.route if isinstance(found.action, Call) else None
        return bool(route and not found.calls and calls_out(self.tree, route) and self._sends(route))

    def _matters(self, route: Route) -> bool:
        return route in self.focus.near or calls_out(self.tree, route) or self.focus.fills_its_session(route)

    def _sends(self, route: Route) -> bool:
        """Whether it may work through a list that another route has yet to fill."""
        return bool(re.search(r"\bfor\b|\.(map|forEach)\(", self.tree.code_of(route)))

    def _priority(self, route: Route) -> tuple[int, int, int]:
        rank = 0 if vocabulary.is_sign_up(route.purpose) else 2 if vocabulary.is_sign_in(route.purpose) else 3
        if rank == 3 and (_makes_account(route) or _takes_a_password(route)) and "{" not in route.path:
            rank = 1
        elif _verifies(route):
            return 1, 9, False
        return rank, route.path.count("{"), not calls_out(self.tree, route)


def are_about(subject: Subject, calls: list[Outcall]) -> bool:
    """Whether a message among them is to the subject or, where there is none, any of them holds an id of theirs."""
    calls = [call for call in calls if call.source != "database"]
    if addressed := [owner for call in calls if (owner := subject.whose(call.recipients))]:
        return "mine" in addressed
    made = {made for call in calls if call.changed for made in call.object_ids[:1]}
    named = {str(leaf) for call in calls for leaf in (*leaves(call.params), *call.request.path.split("/"))}
    return bool(named & subject.ids - made)


def _verifies(route: Route) -> bool:
    return vocabulary.is_verification(route.purpose) and route.method in ("GET", "POST")


def _takes_a_password(route: Route) -> bool:
    """Whether it signs up, under a name that doesn't say so."""
    named = vocabulary.is_sign_up(route.purpose) or vocabulary.is_sign_in(route.purpose)
    return route.method == "POST" and not named and {"email", "password", "hash"} <= nouns(route.source)


def _makes_account(route: Route) -> bool:
    return route.method == "POST" and bool(nouns(route.purpose.rstrip("/").rpartition("/")[2]) & vocabulary.ACCOUNTS)
