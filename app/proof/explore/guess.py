"""Likely values for a field, best first, from its name, its schema and what the app has shown."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from app.proof.explore import vocabulary
from app.proof.explore.facts import IDENTIFIERS, Fact
from app.proof.plan import OMIT, Given, Own, Ref, Text
from app.proof.variables import OPERATOR_SECRET
from app.source.files import literals, nouns, singular, words
from app.source.inputs import element_fields, element_names

SELLS = re.compile(r"(?i)(session|payment_?intent|subscription|transaction|charge)s?\s*\.\s*create|buy\.stripe\.com")
_REFUNDS = re.compile(r"(?i)(refund|adjustment)s?\s*\.\s*create")
_MOST = 12
_SLUG = re.compile(r"[A-Za-z][\w-]{1,39}")
_KEY = re.compile(r"[a-z]+(_[a-z]+)+")
_BINDING = re.compile(
    r"""\b(\w++)(?:["'\])]|\.\w+\(\))*(?: *:[^\n=]{1,80})? *(?:(={2,3}|!==?)|=|(?:not )?\bin\b)"""
    r"""\s*(?:new (?:Map|Set)\(|Object\.freeze\()?([\[({"'])"""
)
_HEADER = re.compile(r"[A-Z][a-z]*(-[A-Z][a-z]+)+")
_AN_ADDRESS = re.compile(r"""@[\[\\/.]|["']@["']""")
"""As code that checks an address has it."""
_SKIPPED = {"coupon", "promo", "promotion", "discount", "referral", "referrer", "walk", "cursor", "offset", "page"}
_SKIPPED |= {"honeypot", "limit", "sort", "before", "after", "voucher", "invite", "invitation"}
_KEY_HOLDERS = {"api", "admin", "staff", "access", "internal", "auth", "service", "cron"}
_TELLING = vocabulary.QUANTITIES | {"email", "phone", "method", "amount"}
_DEEPEST = 4
_CHOSEN = {"plan", "product", "pack", "package", "tier", "item", "course"}
_BY_WORD: tuple[tuple[set[str], tuple[Any, ...]], ...] = (
    ({"email"}, (Own("email"),)),
    ({"phone", "mobile", "msisdn", "tel", "whatsapp"}, (Own("phone"),)),
    ({"password", "passphrase", "passwd"}, (Own("password"),)),
    ({"idempotency", "nonce"}, (Own("nonce"),)),
    ({"username", "login", "handle", "subdomain", "nickname"}, (Own("slug"), Own("email"))),
    ({"to", "recipient", "contact"}, (Own("email"), Own("phone"))),
    ({"url", "uri", "link", "origin", "redirect"}, (Own("url"),)),
    ({"currency"}, ("usd", "USD", "eur", "gbp")),
    ({"country"}, ("US",)),
    ({"zip", "postal", "postcode"}, ("94107",)),
    ({"amount", "cent", "total", "price", "pence", "rate", "fee", "cost"}, (Own("amount"), 20, 500, 50)),
    (set(vocabulary.QUANTITIES) - {"slot", "size"}, (Own("quantity"), 1)),
    ({"end", "until", "checkout", "out"}, (Own("later date"), Own("later time"))),
    ({"date", "day", "checkin", "in", "on"}, (Own("date"), Own("time"))),
    ({"at", "time", "when", "start", "slot", "due", "datetime"}, (Own("time"), Own("date"), "10:00")),
    ({"name", "title", "company", "label"}, (Own("name"),)),
    ({"subject"}, (Text(("About: ", Own("text"))),)),
    ({"text", "message", "body", "description", "note", "content", "html", "address"}, (Own("text"),)),
    ({"accept", "agree", "term", "consent", "is"}, (True,)),
)
_BY_FORMAT = {"email": "email", "date": "date", "date-time": "time", "uri": "url", "password": "password"}


class Guesser:
    def __init__(
        self,
        facts: list[Fact],
        code: str,
        prices: list[str],
        *,
        signed_in: bool,
        in_a_team: bool = False,
        has_bought: bool = True,
        has_paid: bool = False,
        own_rows: Callable[[], Mapping[str, Mapping[str, Any]]] = dict,
    ) -> None:
        """`own_rows` has the subject's row in each table, which a trigger or a webhook may have made."""
        self._facts, self._own_rows = facts, own_rows
        self._code = code
        self._prices = prices
        self._signed_in, self._in_a_team, self._has_bought = signed_in, in_a_team, has_bought
        self._has_paid = has_paid
        self._depth = 0

    def options(self, name: str, schema: Mapping[str, Any], *, context: str = "", optional: bool = True) -> list[Any]:
        """`context` is what a bare `id` is the id of."""
        schema = _plain(schema)
        self._depth += 1
        found = list(self._structured(name, schema)) if self._depth <= _DEEPEST else []
        self._depth -= 1
        found = found or _first_distinct(self._scalars(name, schema, context))
        if Own("quantity") in found and _REFUNDS.search(self._code) and not self.sells:
            # After a refund of all that she bought, the provider itself refuses a second.
            found.insert(found.index(Own("quantity")), Own("one of them"))
        if optional:
            unwanted = nouns(name) & _SKIPPED or (schema.get("optional") and not nouns(name) & _TELLING)
            found.insert(0 if unwanted else min(len(found), 4), OMIT)
        return _first_distinct(found)

    def path_options(self, name: str, collection: str) -> list[Any]:
        """Whatever a parameter is called, it may be the number or id of a member of the collection before it."""
        options = self.options(name, {}, context=collection, optional=False)
        if not collection or self.matches(name, collection):
            return options
        told = (f for f in self._facts if isinstance(f.template, Ref) and f.context & nouns(collection))
        keys = [fact.template for fact in told if fact.leaf <= IDENTIFIERS | {"no", "num"}]
        return _first_distinct([*keys[:2], *self._issued({"id"}, collection), *options])

    def header_options(self, header: str) -> list[Any]:
        name = header.removeprefix("x-")
        is_a_key = nouns(name) & {"key", "password", "pin", "auth"} and "idempotency" not in name
        keys = [*self.matches(name)[:1], *self.matches("key", "user account")[:1], OPERATOR_SECRET] if is_a_key else []
        options = [option for option in self.options(name, {}) if option != Own("purchase")]
        return options if OPERATOR_SECRET in options[:2] else keys + options

    def matches(self, name: str, context: str = "") -> list[Any]:
        """Values that the app itself calls by this name."""
        wanted = nouns(name)
        topic = (wanted - IDENTIFIERS) or nouns(context)
        ranked = []
        for order, fact in enumerate(self._facts):
            was_told = isinstance(fact.template, Ref) and not _is_unseen(fact) and "id" not in wanted
            named = fact.leaf == wanted and bool(wanted - IDENTIFIERS or wanted & {"sku", "slug"} or was_told)
            # `planName` is the `name` of one of the `plans`.
            named |= fact.leaf in ({"name"}, {"token"}) and fact.leaf < wanted <= fact.context | fact.leaf
            of_topic = (
                topic & (fact.context | fact.leaf) and fact.leaf & IDENTIFIERS and fact.leaf <= IDENTIFIERS | topic
            )
            if named or of_topic:
                fit = 2 * named + bool(fact.leaf & wanted & IDENTIFIERS) + (fact.leaf == {"id"})
                fit += len(topic) > 1 and topic <= fact.context
                ranked.append(((isinstance(fact.template, Given), -fit, _is_unseen(fact), order), fact.template))
        return [template for _, template in sorted(ranked, key=lambda entry: entry[0])]

    def key_of(self, table: str, key: str) -> Ref | None:
        """Of the subject's latest row there."""
        for fact in self._facts:
            if isinstance(ref := fact.template, Ref):
                seeded = ref.path == ("body", key) and fact.table == table
                if seeded or ref.path == ("row", table, key):
                    return ref
        return None

    def _structured(self, name: str, schema: Mapping[str, Any]) -> Iterator[Any]:
        kind = schema.get("type")
        if schema.get("properties"):
            yield from self._records({k: v for k, v in schema["properties"].items() if wanted(k, schema)}, name)
        elif kind == "object" or (not kind and name in ("metadata", "options")):
            yield {}
        elif kind == "array" or (not kind and self._is_list(name)):
            item = _plain(schema.get("items") or {})
            fields = [] if item else [field for field in element_fields(name, self._code) if field != name]
            if not item and not fields and nouns(name) & {"item", "cart", "line"}:
                fields = ["id", "quantity"]
            one = self._records({field: {} for field in fields}, "product") if fields else None
            members: list[Any] = one or self.options(singular(name), item, optional=False)
            if not one and item.get("type", "string") == "string" and "enum" not in item:
                members = [*members[:3], Own("email"), Own("phone"), *members[3:]]
            # The code may look an element up under the name that its loop gives it.
            aliases = [] if item else filter(str.isidentifier, element_names(name, self._code))
            named = [each for alias in aliases for each in self._named_literals(set(), alias)]
            # With one of two, what is given back or taken off is a part.
            yield from [named[:2]] * (len(named) > 1)
            members[:0] = named
            if one:
                # What is read from an element may be a misreading, and the list one of plain values.
                members.insert(min(len(members), 4), self.options(singular(name), {}, optional=False)[0])
            for member in members:
                # A fix that serves only the first person on a list can't be seen with a list of one.
                if (second := _someone_else(member)) != member:
                    yield [member, second]
                elif isinstance(member, Own) and member.what in ("slug", "name", "text"):
                    yield [member, Own("name" if member.what == "text" else "text")]
                yield [member]

    def _is_list(self, name: str) -> bool:
        if self._depth > 1:
            return False
        if nouns(name) & {"item", "cart", "line", "recipient"} and singular(name) != name:
            return True
        return bool(element_fields(name, self._code) or re.search(rf"isArray\([^)]*\b{name}\)", self._code))

    def _records(self, fields: Mapping[str, Any], context: str) -> list[dict[str, Any]]:
        options = {name: self.options(name, schema, context=context, optional=False) for name, schema in fields.items()}
        first = {name: choices[0] for name, choices in options.items()}
        return [first, *(first | {name: other} for name, choices in options.items() for other in choices[1:6])]

    def _scalars(self, name: str, schema: Mapping[str, Any], context: str) -> Iterator[Any]:
        if choices := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
            # A free plan would never reach the provider.
            choices = sorted(choices, key=lambda choice: (choice in ("free", None), choice != schema.get("default")))
            yield from (Given(choice, choices[(n + 1) % len(choices)]) for n, choice in enumerate(choices))
            return
        spelled = nouns(name)
        kind = schema.get("type") or (None if spelled & IDENTIFIERS else self._checked_type(name))
        if kind == "boolean":
            yield from (schema.get("default", True), False, True)
            return
        if schema.get("format") == "Date":
            # The second is how a Server Action is given one.
            yield from (Own("time"), Text(("$D", Own("time"))))
        if schema.get("format") == "binary" or "contentMediaType" in schema:
            yield Own("file")
        if (format_name := _BY_FORMAT.get(schema.get("format", ""))) is not None:
            yield Own(format_name)
        if prefix := re.fullmatch(r"\^([\w-]+)(?:(?:\.|\\w|\[[^\]]*a-z[^\]]*\])[+*]\$?)?", schema.get("pattern", "")):
            yield Text((prefix[1], Own("slug")))
        yield from self._told(spelled)
        is_the_apps_price = "price" in spelled and schema.get("format") == "uuid"
        yield from () if kind in ("integer", "number") or is_the_apps_price else self._provider_values(spelled)
        identifies = bool(spelled & IDENTIFIERS) and not spelled & {"phone", "mobile", "zip", "postal"}
        telling = {"name"} if words(name)[-1:] == ["name"] else spelled
        by_word = next((options for marks, options in _BY_WORD if telling & marks and not identifies), ())
        if not by_word and re.search(rf"\bto\s*[=:][^,\n]*\b{re.escape(name)}\b", self._lines_with(name)):
            # A message goes to it, whatever language it is named in.
            by_word = (Own("email"), Own("phone")) if "subject" in self._code else (Own("phone"), Own("email"))
        if Own("amount") in by_word and "refund" in nouns(context):
            yield from [3] if kind == "number" else []  # One that may have a fraction is not in minor units.
            yield Own("part")  # After a refund of the whole, the provider itself refuses a second.
        if kind == "integer" and re.search(rf"\w\[{re.escape(name)}\]", self._code):
            yield 0  # A position in a list.
        if kind in ("integer", "number") and not identifies:
            yield from _numbers(schema, by_word)
        if by_word and by_word[0] in (Own("email"), Own("phone"), Own("password")):
            yield from by_word
            # Whom she invites can't be herself.
            yield from [Own("other email")] * (Own("email") in by_word and bool(nouns(context) & vocabulary.GUESTS))
            yield from self.matches(name)
            return
        known = self.matches(name, context)
        if spelled in ({"plan"}, {"tier"}):
            # Buying the one that she has already would show nothing.
            hers = [fact.value for fact in self._facts if isinstance(fact.template, Ref) and fact.leaf == spelled]
            yield from (each for each in self._named_literals(spelled, name) if hers and each.value not in hers)
        if (words(name)[-1:] == ["name"] and spelled & _CHOSEN) or not by_word:
            yield from sorted((m for m in known if isinstance(m, Given) or not by_word), key=_is_free)
        yield from by_word or ([Own("quantity")] if not kind and _counts(schema) else [])
        if "default" in schema and schema["default"] is not None:
            yield schema["default"]
        yield from known
        if identifies or spelled & vocabulary.TOKENS:
            yield from self._issued(spelled, context)
        yield from [Own("team")] if self._in_a_team and ("id" in spelled or nouns(context) == spelled) else []
        yield from schema.get("examples", ())
        yield from self._named_literals(spelled - IDENTIFIERS or nouns(context), name)
        ids = [f.template for f in self._facts if isinstance(f.template, Ref) and "id" in f.leaf]
        if identifies:
            yield from ids
            yield from (Own("number"), Own("uuid")) if kind == "integer" or "format" in schema else ()
        # A new order has a new id, but may be for the same thing.
        yield Own("reference" if identifies and nouns(f"{name} {context}") & vocabulary.ORDERS else "slug")
        yield from [Own("email")] * bool(_AN_ADDRESS.search(self._code))
        yield from ids[:2]
        yield from (Own("quantity"), 1, 10) if not kind else ()
        yield from (f.template for f in self._facts if isinstance(f.template, Given) and f.leaf <= IDENTIFIERS)
        yield from (text for text in literals(self._code) if _SLUG.fullmatch(text) and not _HEADER.fullmatch(text))

    @property
    def sells(self) -> bool:
        return bool(SELLS.search(self._code))

    def is_written(self, word: str) -> bool:
        """Whether the handler's code has it as a string."""
        return bool(re.search(rf"""["'`]{re.escape(word)}["'`]""", self._code))

    def _issued(self, spelled: set[str], context: str) -> Iterator[Own]:
        """An id, a code or a key in a row of hers, which no answer has told her."""
        answered = [fact for fact in self._facts if isinstance(fact.template, Ref)]
        for table, row in self._own_rows().items():
            # A small number may be another table's id too.
            told = [f.value for f in answered if isinstance(f.value, str) or nouns(table) & (f.context | f.leaf)]
            is_its_topic = nouns(table) <= spelled | nouns(context)
            for column, value in row.items():
                fits = nouns(column) - nouns(table) == spelled - nouns(table) and (column != "id" or is_its_topic)
                # Before a payment, a row that no answer names may be left from one of the driver's own attempts.
                fits &= self._has_paid or (column == "id" and nouns(table) <= spelled)
                if fits and value is not None and value not in told:
                    yield Own(f"column {column} of {table}")

    def _lines_with(self, name: str) -> str:
        return "\n".join(line for line in self._code.split("\n") if name in line)

    def _told(self, spelled: set[str]) -> list[Ref | Given]:
        """A token or code from a message to the subject."""
        return [f.template for f in self._facts if f.was_sent and f.leaf <= spelled <= f.leaf | vocabulary.VERIFYING][
            :1
        ]

    def _checked_type(self, name: str) -> str | None:
        """`integer` if the code converts or checks an untyped field as a number."""
        field = rf"""[\w.?]*(?:\[|get\()?["']?\b{re.escape(name)}\b"""
        checks = rf"\b(?:isInteger|isFinite|Number|parseInt|int)\(\s*{field}|isinstance\({field}\W*, ?\(?int\b"
        return "integer" if re.search(checks, self._lines_with(name)) else None

    def _provider_values(self, spelled: set[str]) -> Iterator[Any]:
        if {"payment", "method"} <= spelled or spelled in ({"pm"}, {"card"}, {"pm", "id"}):
            yield Own("card")
        elif spelled in ({"source"}, {"stripe", "token"}, {"card", "token"}, {"payment", "token"}):
            yield from (Own("card token"), Own("card"))
        elif {"client", "secret"} <= spelled and self._has_bought:
            yield Text((Own("purchase"), "_secret_0"))
        elif spelled & {"session", "intent", "transaction"} and spelled & {"id", "payment", "checkout"}:
            yield from [Own("purchase")] * self._has_bought
        elif spelled & {"stripe", "paddle"} and "customer" in spelled:
            yield from (*self.matches("customer id")[:1], Own("customer"))
        elif "price" in spelled and ("id" in spelled or len(spelled) == 1):
            yield from (Given(price, self._prices[n - 1]) for n, price in enumerate(self._prices[:6]))
            yield from [Own("price")] if "id" in spelled else []
        elif self._signed_in and spelled & {"user", "clerk", "owner", "auth"} and "id" in spelled:
            yield from (*self.matches(" ".join(spelled))[:1], Own("user"))
        elif spelled & {"secret", "token", "apikey"} or ("key" in spelled and spelled & _KEY_HOLDERS):
            yield from (*self.matches(" ".join(spelled - {"x"}))[:1], OPERATOR_SECRET)

    def _named_literals(self, topic: set[str], name: str) -> Iterator[Given]:
        """What the field is compared with, and the keys or strings of a constant that it is named like or sought in."""
        found: list[str | int] = []
        field = rf"(?:[\w.?]*\.)?\b{re.escape(name)}\b"
        sought = rf"{field}[\"'\])]*\s+(?:not\s+)?in\s+(\w+)|(\w+)(?:\[|\.(?:includes|has|get)\(){field}"
        holders = {a or b for a, b in re.findall(sought, self._lines_with(name))}
        bound = [each for about, each in _bindings(self._code) if about & topic or each[1] in holders]
        for named in sorted(bound, key=lambda each: each[1] not in holders):
            rest = self._code[named.start(3) : named.start(3) + 1500]
            body = _balanced(rest) if named[3] in "[({" else rest.partition("\n")[0]
            starts = r"[{,]" if body.count("{") == 1 else r"^\{|\n|\},"
            keys = re.findall(rf"""(?:{starts})\s*["']?([\w-]+)["']?\s*:""", body) if named[3] == "{" else []
            ids = re.findall(r"""\b(?:id|slug|sku|key|code)["']?\s*[:=]\s*["']([^"']+)""", body)
            found += ids or keys or _numbers_among(body) or [text for text in literals(body) if _SLUG.fullmatch(text)]
        member = r"""(?:\w\.|\w\[["']|\}\) => )(\w+)(?:["']\])?"""
        for key in re.findall(rf"{member} ===? (?:Number\(|int\()?{field}", self._lines_with(name)):
            # It picks the record of a list that has this value there.
            values = re.findall(rf"""\b{key}["']?: *(?:(\d+)\b|["']([\w-]+)["'])""", self._code)
            found += [int(number) if number else text for number, text in values]
        listed = rf"""(\[[^\][]*\])(?: as const\))?\.includes\({field}|switch \({field}\) *\{{((?s:.){{0,1500}})"""
        for inline, cases in re.findall(listed, self._code):
            found += literals(inline) or re.findall(r"""\bcase ["']([\w-]+)["']""", _balanced(f"{{{cases}"))
        if re.search(rf"`\$\{{{field}\}}_\$", self._code):
            # It is the first part of a key.
            heads = Counter(text.partition("_")[0] for text in literals(self._code) if _KEY.fullmatch(text))
            found += [head for head, _ in heads.most_common(3)]
        found = sorted(dict.fromkeys(found), key=lambda text: str(text).lower() == "free")[:6]
        return (Given(text, found[(number + 1) % len(found)]) for number, text in enumerate(found))


@lru_cache(maxsize=8192)
def may_sell(code: str) -> bool:
    """Many routes lead to the same definitions."""
    return bool(SELLS.search(code))


def _first_distinct(options: Iterable[Any]) -> list[Any]:
    found: list[Any] = []
    for option in options:
        found += [option] * (option not in found)
        if len(found) == _MOST:
            break
    return found


@lru_cache(maxsize=64)
def _bindings(code: str) -> list[tuple[set[str], re.Match[str]]]:
    """Each name that is set to a literal or compared with one, with its nouns."""
    return [(nouns(each[1]), each) for each in _BINDING.finditer(code)]


def wanted(name: str, schema: Mapping[str, Any]) -> bool:
    """Whether to send a declared field: required ones, and optional ones that change what is bought or by whom."""
    telling = nouns(name) & (_TELLING | {"id"}) or _counts(schema["properties"][name])
    return name in schema.get("required", ()) or bool(telling and not nouns(name) & _SKIPPED)


def _counts(schema: Any) -> bool:
    """A number that is one unless the client says otherwise."""
    return isinstance(schema, Mapping) and type(schema.get("default")) is int and schema["default"] == 1


def _someone_else(member: Any) -> Any:
    if isinstance(member, dict):
        return {name: _someone_else(value) for name, value in member.items()}
    return Own("other email") if member == Own("email") else member


def _plain(schema: Mapping[str, Any]) -> Mapping[str, Any]:
    for combiner in ("anyOf", "oneOf", "allOf"):
        if branches := [branch for branch in schema.get(combiner, ()) if branch.get("type") != "null"]:
            return _plain({key: value for key, value in schema.items() if key != combiner} | branches[0])
    kind = schema.get("type")
    return {**schema, "type": kind[0]} if isinstance(kind, list) else schema


def _numbers(schema: Mapping[str, Any], by_word: tuple[Any, ...]) -> Iterator[Any]:
    low = schema.get("minimum", schema.get("exclusiveMinimum", 0) + 1)
    high = schema.get("maximum", schema.get("exclusiveMaximum", 10**9) - 1)
    for own, value in ((Own("quantity"), 2), (Own("amount"), 2000)):
        if own in by_word and low <= value <= high:
            yield own
    if not by_word and schema.get("default") in (None, 1) and low <= 2 and high >= 8:
        yield Own("quantity")  # Screens, desks, kegs: whatever it counts may be what is bought.
    usual = schema["default"] if isinstance(schema.get("default"), int | float) else 0
    yield from (int(value) for value in (usual or 2, low, 100, high) if low <= value <= high)


def _numbers_among(body: str) -> list[int]:
    """The members of a list of whole numbers, or the first of each of its pairs."""
    members = re.findall(r"\[(\d+),", body[1:]) or (re.findall(r"\d+", body) if re.fullmatch(r"[\W\d]+", body) else [])
    return list(map(int, members))


def _is_unseen(fact: Fact) -> bool:
    """Whether a real client would not have been told the value."""
    return isinstance(fact.template, Ref) and fact.template.path[0] in ("row", "provider")


def _is_free(template: Any) -> bool:
    return isinstance(template, Given) and str(template.value).lower() == "free"


def _balanced(text: str) -> str:
    depth = 0
    for position, character in enumerate(text):
        depth += (character in "[({") - (character in "])}")
        if depth == 0:
            return text[: position + 1]
    return text
