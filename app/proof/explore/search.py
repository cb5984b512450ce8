"""Finds a request that a route accepts, by reading its refusals."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from app.proof.explore.credentials import is_the_apps_own
from app.proof.explore.forms import Form
from app.proof.explore.guess import Guesser, wanted
from app.proof.explore.perform import NotDriven, Performer, worked
from app.proof.plan import OMIT, Call, Given, Own
from app.proof.ports import Route
from app.proof.twins import decoded
from app.source.files import nouns, words
from app.source.inputs import inputs
from app.twin.wire import Response

_NAMED_IN_ERROR = (
    r"""["'`]?(\w+)["'`]?\s+(?:is|are)\s+(?:required|missing)""",
    r"""[mM]issing(?: required)?(?: (?:fields?|parameters?))?:?\s+["'`]?(\w+(?:, \w+)*)""",
    r"""["'`]?\b(\w+)["'`]? must (?:be|have|contain)\b""",
    r"""required property ["'](\w+)""",
    r"""(\w+(?:, \w+)*),? and \w+ are required""",
    r""""(?:loc|path)":\s*\[(?:"body",\s*)?"(\w+)"\]""",
    r""""(\w+)":\s*\[\s*"[^"]*(?:[rR]equired|[mM]issing)""",
)
_ASKED_FOR = {
    r"integer|whole number|positive|a number|numeric": Own("quantity"),
    r"\ba date|yyyy": Own("date"),
    r"iso.?8601|timestamp|date.?time": Own("time"),
    r"e-?mail": Own("email"),
    r"e\.164|phone": Own("phone"),
    r"\burl\b|https?:": Own("url"),
}
_NOT_FIELDS = {"field", "fields", "body", "required", "parameter", "parameters", "header", "authentication", "value"}

Place = tuple[str, str]


@dataclass(frozen=True)
class Attempt:
    call: Call
    response: Response
    redisplayed: bool = False
    """The answer is the form again, which is how a server-rendered app refuses."""

    @property
    def worked(self) -> bool:
        return worked(self.response, self.call) and not self.redisplayed


class Search:
    def __init__(
        self,
        call_id: int,
        route: Route,
        code: str,
        guesser: Guesser,
        performer: Performer,
        guards: Callable[[], Iterable[dict[str, list[Any]]]],
    ) -> None:
        """`guards` gives the headers to try when the route answers 401 or 403."""
        self._guesser, self._performer, self._guards = guesser, performer, guards
        self._options: dict[Place, list[Any]] = {}
        self._spare: dict[Place, list[Any]] = {}
        """Optional fields that are not sent."""
        read = inputs(route.source, code)
        for name in re.findall(r"\{(.*?)\}", route.path):
            context = route.path.partition(f"{{{name}}}")[0].rstrip("/").rpartition("/")[2]
            self._options["path", name] = guesser.options(name, {}, context=context, optional=False)
        self._declare("query", route.query_schema, read.query, route.path)
        has_body = route.method != "GET"
        if has_body:
            self._declare("body", route.body_schema, read.body, route.path)
        for name in read.headers:
            if is_the_apps_own(name):
                self._options["headers", name] = guesser.header_options(name)
        encoding = route.body_type or ("form" if read.form else "json")
        self._base = Call(call_id, route, body={} if has_body else None, encoding=encoding)

    def run(self, budget: int, *, rows: bool = False) -> Attempt:
        """The first attempt that works, or else the one that got furthest."""
        base, picks = self._base, dict.fromkeys(self._options, 0)
        self._performer.met_a_gap = False
        best = self._try(base, picks, rows)
        seen = {_gist(best.response)}
        changes = self._changes(base, picks, best.response)
        for _ in range(budget):
            if best.worked or self._performer.met_a_gap or (change := next(changes, None)) is None:
                break
            attempt = self._try(*change, rows)
            varied = {place for place, pick in change[1].items() if picks.get(place, pick) != pick}
            caused = varied & self._blamed(attempt.response) - self._blamed(best.response)
            if attempt.worked or (_gist(attempt.response) not in seen and not caused and _nearer(attempt, best)):
                best, (base, picks) = attempt, change
                changes = self._changes(base, picks, best.response)
            seen.add(_gist(attempt.response))
        return best

    def _declare(self, where: str, schema: Mapping[str, Any] | None, read: Mapping[str, Any], path: str) -> None:
        if schema and schema.get("properties"):
            read = {name: member for name, member in schema["properties"].items() if wanted(name, schema)}
            for name in sorted(schema["properties"].keys() - read.keys()):
                options = self._guesser.options(name, schema["properties"][name], context=path, optional=False)
                self._spare[where, name] = [OMIT, *options]
        for name, member in read.items():
            optional = name not in (schema or {}).get("required", ())
            options = self._guesser.options(name, member, context=path, optional=optional)
            if where == "query" and optional and isinstance(options[0], Given) and not options[0].shared:
                options.sort(key=lambda option: option != OMIT)  # A filter would hide what the page is for.
            self._options[where, name] = options

    def _try(self, base: Call, picks: dict[Place, int], rows: bool) -> Attempt:
        parts: dict[str, Any] = {"path": {}, "query": {}, "headers": {}, "body": None if base.body is None else {}}
        for (where, name), pick in picks.items():
            options = self._options[where, name]
            parts[where][name] = options[min(pick, len(options) - 1)]
        call = replace(base, **parts, options=self._spare | {place: self._options[place] for place in picks})
        try:
            response = self._performer.call(call, rows=rows)
        except NotDriven as error:
            return Attempt(call, Response(0, body=str(error).encode()))
        posted = call.body is not None and response.status == 200 and not self._performer.left_a_mark
        return Attempt(call, response, posted and bool(Form(response).fields))

    def _changes(
        self, base: Call, picks: dict[Place, int], answer: Response
    ) -> Iterator[tuple[Call, dict[Place, int]]]:
        text = answer.body[:4000].decode(errors="replace")
        if shown := {
            ("body", name): s
            for name, s in Form(answer).fields.items()
            if base.body is not None and not base.route.action
        }:
            fresh = {
                place: self._guesser.options(place[1], schema, optional=False)
                for place, schema in shown.items()
                if place not in self._options or "enum" in schema
            }
            self._options |= fresh
            yield replace(base, hidden_fields=True, encoding="form"), picks | dict.fromkeys(fresh, 0)
        if answer.status in (401, 403) and not base.operator:
            yield replace(base, operator=True), picks
            for headers in self._guards():
                if new := {("headers", name): v for name, v in headers.items() if ("headers", name) not in picks}:
                    self._options |= new
                    yield base, picks | dict.fromkeys(new, 0)
        if "csrf" in text.lower() and base.body is not None and not base.hidden_fields:
            yield replace(base, hidden_fields=True, encoding="form"), picks
        if added := self._learn(text, "query" if base.body is None else "body"):
            yield base, picks | dict.fromkeys(added, 0)
        blamed = self._blamed(answer) & set(picks)
        for place in sorted(blamed):
            self._offer(place, text)
            self._take_hint(place, picks[place], text)
        other_encoding = replace(base, encoding="form" if base.encoding == "json" else "json")
        for group in (blamed, set(picks) - blamed):
            for pick in range(max((len(self._options[place]) for place in group), default=0)):
                for place in (place for place in picks if place in group):
                    if pick != picks[place] and pick < len(self._options[place]):
                        yield base, picks | {place: pick}
            if group is blamed and base.body is not None and not base.route.body_type:
                yield other_encoding, picks

    def _learn(self, text: str, where: str) -> list[Place]:
        groups = (group for pattern in _NAMED_IN_ERROR for group in re.findall(pattern, text))
        names = [name for group in groups for name in group.split(", ") if name.lower() not in _NOT_FIELDS]
        known = {name.lower() for _, name in self._options}
        added = [(where, name) for name in dict.fromkeys(names) if name.lower() not in known]
        self._options |= {place: self._guesser.options(place[1], {}) for place in added}
        for place in added:
            self._take_hint(place, -1, text)
        return added

    def _offer(self, place: Place, text: str) -> None:
        """Try next what the refusal itself lists: `plan must be one of: basic, pro`."""
        listing = re.search(r"""(?:one of|must be|expected|allowed|choose(?: from)?|valid \w+):?\s+([^."{}]+)""", text)
        for word in re.findall(r"[\w-]+", listing[1] if listing else "")[:6]:
            option = int(word) if word.isdigit() else Given(word)
            if option not in self._options[place] and word not in ("a", "an", "or", "and", "one", "of", "between"):
                self._options[place].append(option)

    def _take_hint(self, place: Place, pick: int, text: str) -> None:
        """Try next the kind of value that the refusal describes: `pickup must be a date`."""
        said = re.search(
            rf"""\b{re.escape(place[1])}\b["'`]?\W+(?:must|should|has to|is not)\b([^"{{}}]{{0,80}})""", text
        )
        options = self._options[place]
        for words_for_it, option in _ASKED_FOR.items() if said else ():
            if said and re.search(words_for_it, said[1], re.I) and option not in options[: pick + 2]:
                options.insert(pick + 1, option)

    def _blamed(self, answer: Response) -> set[Place]:
        body = decoded(answer.body, "")
        if isinstance(body, dict) and isinstance(body.get("detail"), list):
            # A validator that echoes the input names every field.
            body = [(entry.get("loc"), entry.get("msg")) for entry in body["detail"] if isinstance(entry, dict)]
        said = nouns(str(body)[:1000])
        named = {place for place in self._options if (nouns(place[1]) - {"id"} or {"id"}) <= said}
        return named | {place for place in self._options if place[0] == "path" and answer.status == 404}


def _gist(response: Response) -> tuple[int, str]:
    return response.status, " ".join(word for word in words(response.body[:300].decode(errors="replace")))


def _nearer(attempt: Attempt, best: Attempt) -> bool:
    status, before = attempt.response.status, best.response.status
    if status in (0, 401, 415) or (status >= 500 and 0 < before < 500):
        return False
    return not (attempt.call.encoding != best.call.encoding and before not in (415, 500))
