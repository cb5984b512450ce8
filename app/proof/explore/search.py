"""Finds a request that a route accepts, by reading its refusals."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from app.proof.explore.credentials import guards, is_the_apps_own, settings_like
from app.proof.explore.forms import Form
from app.proof.explore.guess import Guesser, wanted
from app.proof.explore.perform import NotDriven, Performer, refusal, worked
from app.proof.explore.routes import Takes
from app.proof.plan import NO_BODY, OMIT, Call, Given, Own
from app.proof.ports import WATCHED_JSON, Raised, Table
from app.proof.tree import RunningTree
from app.proof.twins import decoded
from app.source.files import nouns, words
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
_LISTING = re.compile(
    r"(?:one of(?: the following(?: \w+)?)?|must be(?! one of)|expected|allowed|choose(?: from)?|valid \w+)"
    r""":?\s+([^."{}]+)"""
)
_NOT_FIELDS = {"field", "fields", "body", "required", "parameter", "parameters", "header", "authentication", "value"}
_ABOUT_AN_ORIGIN = re.compile(r"(?i)by CORS|\borigin (header|(is )?not allowed)|(invalid|forbidden|disallowed) origin")

_MOST_ORIGINS = 3
MOST_FIELDS = 30
MOST_NO_ANSWERS = 2
"""To the guesses at one route. Each costs a wait, or a start of the app."""
_A_LIMITS_WINDOW = 61
_A_DAY = 86400

Place = tuple[str, str]


@dataclass(frozen=True)
class Attempt:
    call: Call
    response: Response
    redisplayed: bool = False
    """The answer is the form again, which is how a server-rendered app refuses."""
    raised: Raised | None = None
    called_out: bool = False

    @property
    def said(self) -> str:
        """The refusal, with what the app kept to its log."""
        return self.response.body[:4000].decode(errors="replace") + (f"\n{self.raised.message}" if self.raised else "")

    @property
    def obstacle(self) -> str:
        error = self.raised
        place = f" at {error.file}:{error.line}" if error and error.file else ""
        return refusal(self.response) + (
            f" ({error.kind}: {' '.join(error.message.split())[:200]}{place})" if error else ""
        )

    @property
    def worked(self) -> bool:
        return worked(self.response, self.call) and not self.redisplayed


class Search:
    def __init__(
        self,
        base: Call,
        takes: Takes,
        guesser: Guesser,
        tree: RunningTree,
        performer: Performer,
    ) -> None:
        """`base` has the route, and no values yet."""
        self._guesser, self._tree, self._performer = guesser, tree, performer
        self._options: dict[Place, list[Any]] = {}
        self._spare: dict[Place, list[Any]] = {}
        """Optional fields that are not sent."""
        self._has_looked = False
        route, read = base.route, takes.read
        for name in re.findall(r"\{(.*?)\}", route.path):
            context = route.path.partition(f"{{{name}}}")[0].rstrip("/").rpartition("/")[2]
            self._options["path", name] = guesser.path_options(name, context)
        self._declare("query", takes.query, read.query, route.purpose)
        has_body = route.method != "GET"
        if has_body:
            self._declare("body", takes.body, read.body, route.purpose)
        if takes.called_bare:
            self._spare["body", ""] = [OMIT, NO_BODY]
        for name in read.headers:
            if is_the_apps_own(name):
                self._options["headers", name] = guesser.header_options(name)
        self._base = replace(base, body={} if has_body else None, encoding=takes.encoding, parameters=takes.parameters)

    def run(self, budget: int, patience: int, *, rows: bool = False) -> Attempt:
        """The first attempt that works, or else the one that got furthest.

        `patience` is how many in a row may bring no new refusal.
        """
        base, picks = self._base, dict.fromkeys(self._options, 0)
        self._performer.met_a_gap = False
        self._tree.app.raised()
        no_answers = self._tree.no_answers
        before = self._tree.app.tables() if rows else None
        best = self._try(base, picks, before)
        seen = {_gist(best)}
        changes = self._changes(base, picks, best)
        in_vain = 0
        for _ in range(budget):
            # Other values seldom help with a refusal of the person.
            if in_vain >= (patience // 2 if best.response.status in (401, 403) else patience):
                break
            is_hopeless = self._performer.met_a_gap or self._tree.no_answers - no_answers >= MOST_NO_ANSWERS
            if best.worked or is_hopeless or (change := next(changes, None)) is None:
                break
            attempt = self._try(*change, before)
            varied = {place for place, pick in change[1].items() if picks.get(place, pick) != pick}
            caused = varied & self._blamed(attempt) - self._blamed(best)
            # One refusal may stand for several missing fields, which come to light one after another.
            grew = _gist(attempt) == _gist(best) and any(
                where == "body" for where, _ in change[1].keys() - picks.keys()
            )
            left_out = {place for place in varied if getattr(attempt.call, place[0])[place[1]] == OMIT}
            caused |= left_out & self._blamed(attempt)
            if attempt.response.status == 429:
                break
            # A header that nobody need send may be refused before anything else is looked at.
            is_nearer = _nearer(attempt, best) or any(where == "headers" for where, _ in left_out & self._blamed(best))
            if attempt.worked or grew or (_gist(attempt) not in seen and not caused and is_nearer):
                best, (base, picks) = attempt, change
                changes = self._changes(base, picks, best)
            in_vain = in_vain + 1 if _gist(attempt) in seen else 0
            seen.add(_gist(attempt))
        return best

    def _declare(self, where: str, schema: Mapping[str, Any] | None, read: Mapping[str, Any], path: str) -> None:
        if schema and schema.get("properties"):
            sells = where == "body" and self._guesser.sells
            # A choice that has a default, such as monthly or yearly, is part of what a checkout sells.
            chosen = {
                name for name, member in schema["properties"].items() if sells and len(member.get("enum", ())) > 1
            }
            read = {name: each for name, each in schema["properties"].items() if wanted(name, schema) or name in chosen}
            for name in sorted(schema["properties"].keys() - read.keys()):
                options = self._guesser.options(name, schema["properties"][name], context=path, optional=False)
                self._spare[where, name] = [OMIT, *options]
        for name, member in read.items():
            optional = name not in (schema or {}).get("required", ())
            options = self._guesser.options(name, member, context=path, optional=optional)
            if where == "query" and optional and isinstance(options[0], Given) and not options[0].shared:
                options.sort(key=lambda option: option != OMIT)  # A filter would hide what the page is for.
            self._options[where, name] = options

    def _try(self, base: Call, picks: dict[Place, int], before: Sequence[Table] | None) -> Attempt:
        parts: dict[str, Any] = {"path": {}, "query": {}, "headers": {}, "body": None if base.body is None else {}}
        for (where, name), pick in picks.items():
            options = self._options[where, name]
            parts[where][name] = options[min(pick, len(options) - 1)]
        call = replace(base, **parts, options=self._spare | {place: self._options[place] for place in picks})
        attempt, plan = self._send(call, before), self._tree.plan
        if plan.origin is None and not attempt.worked and _ABOUT_AN_ORIGIN.search(attempt.said):
            # The app admits only its own front end's origin, or none.
            for plan.origin in ("", *self._tree.variables.origins[:_MOST_ORIGINS], self._tree.app.origin):
                if not _ABOUT_AN_ORIGIN.search((attempt := self._send(call, before)).said):
                    break
        return attempt

    def _send(self, call: Call, before: Sequence[Table] | None) -> Attempt:
        mark = len(self._tree.twins.calls)
        try:
            response = self._performer.call(call, before=before, is_a_guess=True)
            if response.status == 429 and len(self._tree.twins.calls) == mark:
                # Her guesses have used up the app's own rate limit, which may count by address.
                self._performer.subject.moves += 1
                self._tree.app.advance_clock(self._wait_for(response))
                response = self._performer.call(call, before=before, is_a_guess=True)
        except NotDriven as error:
            return Attempt(call, Response(0, body=str(error).encode()))
        posted = call.body is not None and response.status == 200 and not self._performer.left_a_mark
        raised = None if worked(response, call) else next(iter(self._tree.app.raised()), None)
        called_out = any(each.source == "provider" and each.kind == "write" for each in self._tree.twins.calls[mark:])
        return Attempt(call, response, posted and bool(Form(response).fields), raised, called_out)

    def _wait_for(self, limited: Response) -> float:
        """A long wait would end a session of the app's own. A provider's token is always fresh."""
        told = limited.headers.get("retry-after", "")
        return min(int(told) + 1, _A_DAY) if told.isdecimal() and self._tree.plan.identity else _A_LIMITS_WINDOW

    def _form_of(self, attempt: Attempt) -> Form:
        """As the refusal shows it again, or else as the page at the same address has it."""
        route, shown = attempt.call.route, Form(attempt.response)
        has_a_page = any((each.method, each.path) == ("GET", route.path) for each in self._tree.routes)
        if shown.fields or attempt.call.hidden_fields or not has_a_page or "{" in route.path:
            return shown
        return self._tree.once(("form", route.path), lambda: Form(self._tree.send(self._performer.visit(route.path))))

    def _changes(
        self, base: Call, picks: dict[Place, int], attempt: Attempt
    ) -> Iterator[tuple[Call, dict[Place, int]]]:
        answer, text = attempt.response, attempt.said
        fields = self._form_of(attempt).fields if base.body is not None and not base.route.action else {}
        if shown := {("body", name): schema for name, schema in fields.items()}:
            fresh = {
                place: self._guesser.options(place[1], schema, optional=False)
                for place, schema in shown.items()
                if place not in self._options or "enum" in schema
            }
            self._options |= fresh
            yield replace(base, hidden_fields=True, encoding="form"), picks | dict.fromkeys(fresh, 0)
        if answer.status in (401, 403) and not base.operator:
            yield replace(base, operator=True), picks
            for headers in guards(self._tree.survey.source.code, self._tree.variables.env, self._guesser):
                if new := {("headers", name): v for name, v in headers.items() if ("headers", name) not in picks}:
                    self._options |= new
                    yield base, picks | dict.fromkeys(new, 0)
            yield from ((base, picks | {place: pick}) for place, pick in self._settings_for(picks, base))
        if "csrf" in text.lower() and base.body is not None and not base.hidden_fields:
            yield replace(base, hidden_fields=True, encoding="form"), picks
        if added := self._learn(text, "query" if base.body is None else "body"):
            yield base, picks | dict.fromkeys(added, 0)
        if added := [] if self._blamed(attempt) & set(picks) and self._has_looked else self._missed(attempt):
            yield base, picks | dict.fromkeys(added, 0)
        if added := [place for place in self._spare if place[1] and re.search(rf"\b{re.escape(place[1])}\b", text)]:
            self._options |= {place: [*self._spare.pop(place)[1:], OMIT] for place in added}
            yield base, picks | dict.fromkeys(added, 0)
        blamed = self._blamed(attempt) & set(picks)
        for place in (each for each in sorted(blamed) if each[0] == "headers" and OMIT in self._options[each]):
            if picks[place] != (left_out := self._options[place].index(OMIT)):
                yield base, picks | {place: left_out}
        for place in sorted(blamed):
            self._offer(place, picks[place], text)
            self._take_hint(place, picks[place], text)
        other_encoding = replace(base, encoding="form" if base.encoding == "json" else "json")
        for group in (blamed, set(picks) - blamed):
            for pick in range(max((len(self._options[place]) for place in group), default=0)):
                for place in (place for place in picks if place in group):
                    if pick != picks[place] and pick < len(self._options[place]):
                        yield base, picks | {place: pick}
            if (
                group is blamed
                and base.body is not None
                and not base.route.body_type
                and base.encoding in ("json", "form")
            ):
                yield other_encoding, picks

    def _settings_for(self, picks: dict[Place, int], base: Call) -> Iterator[tuple[Place, int]]:
        """A password or a PIN may be compared with a variable that is named like its field."""
        code, env = self._tree.code_of(base.route), self._tree.variables.env
        read = {name: value for name, value in env.items() if name in code}
        for place in picks:
            for value in settings_like(place[1], read):
                if value not in self._options[place]:
                    self._options[place].append(value)
                    yield place, len(self._options[place]) - 1

    def _learn(self, text: str, where: str) -> list[Place]:
        groups = (group for pattern in _NAMED_IN_ERROR for group in re.findall(pattern, text))
        names = [name for group in groups for name in group.split(", ") if name.lower() not in _NOT_FIELDS]
        known = {name.lower() for _, name in self._options}
        added = [
            (where, name)
            for name in dict.fromkeys(names)
            if name.lower() not in known and (where, name) not in self._spare
        ]
        self._options |= {place: self._guesser.options(place[1], {}) for place in added}
        for place in added:
            self._take_hint(place, -1, text)
        return added

    def _missed(self, attempt: Attempt) -> list[Place]:
        """Send it again, and learn what the running handler looks for in its body."""
        call = attempt.call
        if (
            call.body is None
            or call.encoding != "json"
            or (call.route.body_schema or {}).get("properties")
            or attempt.response.status in (0, 401)
        ):
            return []
        if self._performer.left_a_mark and attempt.response.status < 400:
            return []
        self._has_looked = True
        request = self._performer.request(call)
        self._tree.send(replace(request, body=WATCHED_JSON + request.body[1:]))
        self._tree.settle()
        self._tree.app.raised()
        places = [("body", name) for name in self._tree.app.missed_fields()[:MOST_FIELDS]]
        added = [place for place in places if place not in self._options and place not in self._spare]
        self._options |= {place: self._guesser.options(place[1], {}, context=call.route.purpose) for place in added}
        return added

    def _offer(self, place: Place, pick: int, text: str) -> None:
        """Try next what the refusal itself lists: `plan must be one of: basic, pro`, `week looks like 2026-W14`."""
        example = re.search(r"""(?:\blike|e\.g\.,?|such as|for example,?) \\?["'`]?(\+?\w(?:[\w:./-]*\w)?)""", text)
        if example and Given(example[1]) not in self._options[place]:
            self._options[place].append(Given(example[1]))
        listing = re.search(rf"\b{re.escape(place[1])} \(([^()]+)\)", text) or _LISTING.search(text)
        listing = listing or re.search(r": ((?:[\w-]+, )+[\w-]+)", text)
        quoted = [word for word in re.findall(r"""['`]([\w-]+)['`]""", text) if word != place[1]]
        said = re.findall(r"[\w-]+(?::[\w-]+)*", listing[1]) if listing else quoted
        is_a_list = said[1:3] in (["list", "of"], ["array", "of"])
        said = said[3 * is_a_list :]
        listed = [word for word in said[:6] if word not in ("a", "an", "or", "and", "one", "of", "between")]
        for number, word in enumerate(listed):
            option: Any = int(word) if word.isdigit() else Given(word, listed[(number + 1) % len(listed)])
            option = [option] if is_a_list else option
            options = self._options[place]
            if option not in options:
                options.insert(pick + 1 + number if self._guesser.is_written(word) else len(options), option)

    def _take_hint(self, place: Place, pick: int, text: str) -> None:
        """Try next the kind of value that the refusal describes: `pickup must be a date`, `30 or 60 minutes`."""
        said = re.search(
            rf"""\b{re.escape(place[1])}\b["'`]?\W+(?:must|should|has to|is not)\b([^"{{}}]{{0,80}})""", text
        )
        options = self._options[place]
        for words_for_it, option in _ASKED_FOR.items() if said else ():
            if said and re.search(words_for_it, said[1], re.I) and option not in options[: pick + 2]:
                options.insert(pick + 1, option)
        if counted := re.search(rf"((?:\d+(?:, | or |, or ))+\d+) {re.escape(place[1])}\b", text):
            options[pick + 1 : pick + 1] = [n for n in map(int, re.findall(r"\d+", counted[1])) if n not in options]

    def _blamed(self, attempt: Attempt) -> set[Place]:
        answer = attempt.response
        body = decoded(answer.body, "")
        if isinstance(body, dict) and isinstance(body.get("detail"), list):
            # A validator that echoes the input names every field.
            body = [(entry.get("loc"), entry.get("msg")) for entry in body["detail"] if isinstance(entry, dict)]
        said = nouns(str(body)[:1000] + (attempt.raised.message if attempt.raised else ""))
        named = {place for place in self._options if (nouns(place[1]) - {"id"} or {"id"}) <= said}
        return named | {place for place in self._options if place[0] == "path" and answer.status == 404}


def _gist(attempt: Attempt) -> tuple[object, ...]:
    """Where the app raised says more than words that may echo the request."""
    response, raised = attempt.response, attempt.raised
    if raised and raised.file and response.status >= 500:
        return response.status, raised.file, raised.line, re.sub(r"""(["'`]).*\1""", "", raised.message)
    return response.status, *words(response.body[:300].decode(errors="replace"))


def _nearer(attempt: Attempt, best: Attempt) -> bool:
    status, before = attempt.response.status, best.response.status
    if status and attempt.called_out and not best.called_out:
        return True
    if status in (0, 401, 415) or (status >= 500 and 0 < before < 500):
        return False
    if attempt.call.encoding == best.call.encoding:
        return True
    return before in (415, 500) and not re.search(r"JSON|req\.body", attempt.said)
