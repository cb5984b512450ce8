"""Finds the read routes that make up a customer's view."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from app.proof.explore import vocabulary
from app.proof.explore.explore import Explorer
from app.proof.explore.perform import NotDriven
from app.proof.explore.walk import Walk
from app.proof.observe.facts import facts_between
from app.proof.observe.look import Look, state_of
from app.proof.observe.places import Facts, Where
from app.proof.plan import Action, Call, Happening, Own, Plan, Ref, Story, leaves
from app.proof.ports import Route, Snapshot
from app.source.edits import USE_CLIENT
from app.source.files import nouns
from app.twin.stories import Payments, StoryError

MOST_READ_BACKS = 6
MOST_COSTLY = 2
_ASKS_FOR_DATA = re.compile(r"\b(await|async|loader|getServerSideProps|req|request)\b")


class Pages:
    def __init__(self, explorer: Explorer) -> None:
        self._explorer, self._tree = explorer, explorer.tree
        self.acting: set[str] = set()
        """Pages that change something, and so are no read-backs."""
        self._links: dict[str, Call] = {}

    def add(self, walk: Walk) -> None:
        journey, explorer = walk.journey, self._explorer
        known = {call.name for call in journey.reads}
        routes = [r for r in explorer.routes if r.method == "GET" and r.name not in known and _may_change(r)]
        routes = [route for route in routes if not self._is_the_same_for_all(route)]
        adding: list[Call] = []
        for route in sorted(routes, key=lambda route: "{" not in route.path):
            if link := self._links.get(route.name):
                journey.links += [link] * (link not in journey.links)
            if len(journey.reads) >= MOST_READ_BACKS or route.path in self.acting or explorer.is_late(route):
                continue
            if (journey.target and journey.target.route is route) or self._fulfils_on_sight(walk, route):
                continue
            before = self._tree.app.snapshot()
            attempt, found = explorer.attempt(walk, route)
            after = self._tree.app.snapshot()
            # A link from a message may act on sight, as one that ends a subscription does.
            has_acted = bool(nouns(route.path) & vocabulary.TOKENS) and state_of(before) != state_of(after)
            has_acted |= bool(attempt.call.path) and not found.calls and _flips_a_flag(before, after, walk)
            values = list(leaves([attempt.call.path, attempt.call.query]))
            personal = any(isinstance(v, Ref) or v in (Own("email"), Own("purchase"), Own("user")) for v in values)
            personal |= bool(walk.subject.cookies or walk.subject.bearer or walk.subject.user_id)
            if has_acted or any(call.source != "database" and call.kind != "read" for call in found.calls):
                self.acting.add(route.path)
                if has_acted and attempt.worked:
                    note_row_readers(self._tree.plan, attempt.call)
                    journey.links.append(self._links.setdefault(route.name, attempt.call))
            elif attempt.worked or (personal and attempt.response.status in (402, 403)):
                note_row_readers(self._tree.plan, attempt.call)
                journey.reads.append(attempt.call)
                self._tree.plan.obstacles.pop(route.name, None)
                adding += [attempt.call] if _rows_in(after) > _rows_in(before) else []
        if adding and any(place.where is Where.VIEW and place.is_count for place in self._two_looks(walk)):
            self.acting |= {call.route.path for call in adding}
            journey.reads[:] = [call for call in journey.reads if call not in adding]
            walk.forget_pages()

    @staticmethod
    def _two_looks(walk: Walk) -> Facts:
        """A page may add a record at each look, which another page then shows."""
        return walk.changes_since(walk.look())

    def is_costly(self, call: Call) -> bool:
        """A rendered page costs as much as all else in a history, and so do a large app's pages together."""
        return (self._explorer.is_large or call.route.is_rendered) and call.route not in self._explorer.focus.near

    def keep_the_telling(self, walk: Walk, unpaid: Mapping[tuple[str, str], object]) -> None:
        """Of the costly pages, a payment's flow keeps those that show it.

        The rest are read where no provider is involved, and what they would show is in the store.
        """
        journey = walk.journey
        if len(costly := list(filter(self.is_costly, journey.reads))) > MOST_COSTLY:
            changed = {key[0] for key, page in walk.look().pages.items() if page != unpaid.get(key)}
            costly.sort(key=lambda call: call.name not in changed)
            idle = [call for call in costly[MOST_COSTLY:] if call.name not in changed or call.route.is_rendered]
            if self._tree.plan.effective:
                idle += [call for call in costly if call.name not in changed and call.route.is_rendered]
            journey.reads[:] = [call for call in journey.reads if call not in idle]
            walk.forget_pages()

    def only_shows(self, walk: Walk, url: str) -> bool:
        """Whether the page that she returns to is a costly one that does nothing about her payment."""
        routes = [route for route in self._tree.routes if serves(route, walk, url)]
        is_idle = all(route.is_rendered and route not in self._explorer.focus.near for route in routes)
        return bool(self._explorer.focus.near) and is_idle and not any(self._fulfils_on_sight(walk, r) for r in routes)

    def find_shared(self, walk: Walk, news: Sequence[Happening] = ()) -> None:
        """Pages that show another customer, or change for this one when another takes the same journey."""
        journey = walk.journey
        if not journey.reads or journey.shares_state:
            return
        before = walk.look().pages
        with suppress(NotDriven, StoryError):
            other = Walk(self._tree, journey).set_up_beside()
            for what in [Happening(journey.seller, Story.PAY), *news] if journey.seller else news:
                other.pass_through(what)
        walk.skip_events()
        for key, page in walk.look().pages.items():
            if page != before.get(key) or walk.subject.sees_another_in(str(page)):
                journey.shared_pages.add(key[0])

    def _is_the_same_for_all(self, route: Route) -> bool:
        """A React page for which the server fetches nothing."""
        fetches = _ASKS_FOR_DATA.search(self._tree.code_of(route)) and not USE_CLIENT.match(route.source)
        return route.is_rendered and not fetches

    def _fulfils_on_sight(self, walk: Walk, route: Route) -> bool:
        """Whether it is the return URL and changes something, so that reading it would spoil what is observed."""

        def return_url(of: Walk) -> str | None:
            return (
                self._tree.story(of.purchases[-1][0], Payments).return_url(of.purchases[-1][1])
                if of.purchases
                else None
            )

        if not ((url := return_url(walk)) and serves(route, walk, url)):
            return False
        with suppress(NotDriven, StoryError):
            other = Walk(self._tree, replace(walk.journey, reads=[])).set_up_beside()
            other.happen(Happening(walk.purchases[-1][0], Story.PAY))
            look = other.look()
            other.exchange("Return", other.performer.visit(return_url(other) or "/"))
            if any(place.where in (Where.STORE, Where.SENT) for place in other.changes_since(look)):
                self.acting.add(route.path)
        walk.skip_events()
        return route.path in self.acting


def note_row_readers(plan: Plan, action: Action) -> None:
    refs = (leaf for leaf in leaves(action.templates) if isinstance(leaf, Ref))
    plan.row_readers |= {ref.action for ref in refs if ref.path[0] == "row"}


def serves(route: Route, walk: Walk, url: str) -> bool:
    pattern = re.sub(r"\\\{.*?\\\}", "[^/]+", re.escape(route.path.rstrip("/")))
    return route.method == "GET" and bool(re.fullmatch(pattern, walk.performer.visit(url).path.rstrip("/")))


def _flips_a_flag(before: Snapshot, after: Snapshot, walk: Walk) -> bool:
    looks = (Look(state_of(snapshot), {}, 0) for snapshot in (before, after))
    changed = facts_between(next(looks), next(looks), (), walk.normaliser(), ()).values
    return any(type(v) is bool and place.record not in changed for place, values in changed.items() for v in values)


def _rows_in(snapshot: Snapshot) -> int:
    return sum(len(table.rows) for table in snapshot.tables)


def _may_change(route: Route) -> bool:
    return not nouns(route.path) & {"health", "healthz", "ping", "ready", "readyz", "version", "config", "metric"}
