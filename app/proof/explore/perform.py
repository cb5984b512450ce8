"""Carries out a plan's actions for one subject."""

import base64
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from app.proof.explore import links, staff, vocabulary
from app.proof.explore.bearer import keep_token
from app.proof.explore.encoding import as_read, encode_body, encode_query
from app.proof.explore.forms import Form
from app.proof.plan import NO_BODY, OMIT, Buy, Call, Given, Own, Ref, Seed, Text
from app.proof.ports import Table
from app.proof.standins import oauth
from app.proof.subject import Subject
from app.proof.twins import Outcall, decoded
from app.proof.variables import OPERATOR_SECRET
from app.source.files import nouns
from app.twin.pixel import PIXEL
from app.twin.stories import Catalogue, Identity, Messages, Order, Payments, StoryError
from app.twin.wire import Request, Response

if TYPE_CHECKING:
    from app.proof.tree import RunningTree

NO_SESSION = "No session came of"
_CSRF = "0123456789abcdefghijklmnopqrstuv"
_USUAL_AMOUNT = 2000
_PAYMENT_LINK = "buy.stripe.com"
_REFUSALS = ("error", "serverError", "validationErrors")


class NotDriven(Exception):
    """An action that a walk depends on did not work."""


def worked(response: Response, call: Call | None = None) -> bool:
    if response.status in (301, 308):
        return False  # The request itself has to be made elsewhere.
    if 300 <= response.status < 400:
        location = response.headers.get("location", "").partition("#")[0]
        # Being sent to the sign-in page is a refusal, except as the answer to signing up.
        signed_up = call is not None and vocabulary.is_sign_up(call.route.purpose) and call.route.path not in location
        return "error" not in location and (signed_up or not re.search(r"log-?in|sign-?(in|up)", location))
    body = decoded(response.body, "")
    if not isinstance(body, dict):
        return response.ok
    refused = any(map(body.get, _REFUSALS)) or False in (body.get("ok"), body.get("success"))
    return response.ok and not refused and body.get("status") != "error"


def destination(response: Response) -> str:
    """Where an answer sends the browser, by a redirect or by a URL for a script to open."""
    body = decoded(response.body, "") if b"url" in response.body[:4000].lower() else None
    urls = [str(value) for name, value in body.items() if "url" in name.lower()] if isinstance(body, dict) else []
    return response.headers.get("location") or next(iter(urls), "")


def refusal(response: Response) -> str:
    if not response.status:
        return f"nothing, since {response.body.decode(errors='replace')}" if response.body else "no answer"
    if response.headers.get("twinproof-refused-by") == "verify_jwt":
        return "401 from Supabase's gateway, since the function lacks `verify_jwt = false` in supabase/config.toml"
    page = re.sub(r"(?is)<(title|style|script)\b.*?</\1>|<[^>]*>", " ", response.body[:8000].decode(errors="replace"))
    return f"{response.status} {' '.join(page.split())[:160]}".strip()


class Performer:
    def __init__(self, tree: "RunningTree", subject: Subject) -> None:
        self._tree = tree
        self.subject = subject
        self.left_a_mark = False
        """The last call reached the outside world, or added a row."""
        self.met_a_gap = False
        """A call has needed something that a twin lacks."""

    def request(self, call: Call, token: str | None = None) -> Request:
        values = self.fill(call.path)
        path = re.sub(r"\{(.*?)\}", lambda found: quote(str(values.get(found[1], "")), safe="@+"), call.route.path)
        described: dict[str, str] = {}
        body = b""
        if call.body is not None and NO_BODY not in call.body.values():
            fields = self._hidden_fields(path) if call.hidden_fields else {}
            described, body = encode_body(fields | self.fill(call.body), call)
        # Only now, since fetching a form's page or a CSRF token sets cookies.
        headers = (
            self.session(token) | described | {name: str(value) for name, value in self.fill(call.headers).items()}
        )
        if call.hidden_fields:
            headers["accept"] = "text/html, */*"
        if call.operator:
            headers["authorization"] = f"Bearer {OPERATOR_SECRET}"
        query = encode_query(self.fill(call.query), call)
        return Request(call.route.method, path, query, headers, body, self._tree.app.origin)

    def session(self, token: str | None = None) -> dict[str, str]:
        """The headers of the subject's browser. `token` stands in for their session token; empty is none."""
        tree, subject = self._tree, self.subject
        cookies = {"csrftoken": _CSRF} | subject.cookies
        bearer = subject.bearer
        if tree.plan.identity and subject.user_id:
            identity = tree.story(tree.plan.identity, Identity)
            if token is None:
                token = self._genuine_token(identity, subject.user_id)
            bearer = token
            cookies |= {identity.cookie: identity.cookie_value(token)} if identity.cookie and token else {}
        headers = {"accept": "application/json, */*", "x-csrftoken": cookies["csrftoken"]}
        for name in (name for name in subject.cookies if re.fullmatch(r"(?i)[cx]srf[-_]token", name)):
            headers[f"x-{name[:4].lower()}-token"] = unquote(cookies[name])
        headers |= {"origin": tree.plan.origin or tree.app.origin} if tree.plan.origin != "" else {}
        headers["cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
        headers["x-forwarded-for"] = subject.address
        return headers | {name: scheme + bearer for name, scheme in tree.plan.token_headers.items() if bearer}

    def call(
        self,
        call: Call,
        request: Request | None = None,
        *,
        rows: bool = False,
        before: Sequence[Table] | None = None,
        is_a_guess: bool = False,
    ) -> Response:
        """Send a call, and remember what came of it. `before` spares reading the tables where the caller has."""
        tree = self._tree
        rows = rows or call.id in tree.plan.row_readers
        before = tree.app.tables() if rows and before is None else before
        mark = len(tree.twins.calls)
        response = as_read(tree.send(request or self.request(call)))
        self.keep_cookies(response)
        is_idle = call.route.method == "GET" or (is_a_guess and 400 <= response.status < 500)
        if not is_idle or len(tree.twins.calls) > mark:
            tree.settle()
        response = self._go_on(call, response, mark)
        if worked(response, call):
            self._remember(call.id, links.told(self.subject, tree.twins.calls[mark:]))
            self._remember(call.id, self._codes_of_providers(tree.twins.calls[mark:]))
            self._remember(call.id, iter(answered := list(_answered(response))))
            if not call.session:
                reads_one = tree.once("reads a bearer", lambda: "authorization" in tree.survey.source.code.lower())
                keep_token(self.subject, call, answered, tree.twins.calls[mark:], may_guess=reads_one)
        self._note_objects(call.id, tree.twins.calls[mark:])
        self.left_a_mark = len(tree.twins.calls) > mark
        self.met_a_gap |= any(not sent.modelled for sent in tree.twins.calls[mark:])
        if before is not None and worked(response, call):
            had = {table.name: table.rows for table in before}
            for table in tree.app.tables():
                if len(table.rows) > len(had.get(table.name, ())):
                    self.left_a_mark = True
                    added = (row for row in reversed(table.rows) if row not in had.get(table.name, ()))
                    row = next(added, table.rows[-1])  # A table with no key may gain the very same row again.
                    self._remember(call.id, ((("row", table.name, name), row[name]) for name in table.key))
        return response

    def _go_on(self, call: Call, response: Response, mark: int) -> Response:
        """The browser's part after an answer: agreeing at Google, opening an emailed link or a Payment Link."""
        tree, subject, target = self._tree, self.subject, destination(response)
        if urlsplit(target).hostname == _PAYMENT_LINK and "stripe" in tree.survey.providers:
            asked = dict(parse_qsl(urlsplit(target).query))
            kind: Any = "subscription" if "subscription" in " ".join(tree.survey.events("stripe")) else "checkout"
            reference = {"reference": asked["client_reference_id"]} if "client_reference_id" in asked else {}
            self.buy(Buy(call.id, "stripe", kind, reference))
        elif back := self.consent(target):
            response = self._open(back)
        if not call.session:
            return response
        if link := links.emailed_link(subject, tree.twins.calls[mark:]):
            response = self._open(link)
        session = self._read(call.session)
        user = body.get("user") if isinstance(body := decoded(session.body, ""), dict) else None
        if not isinstance(user, dict):
            return Response(401, body=f"{NO_SESSION} {refusal(response)} {destination(response)}".encode())
        if user.get("id"):
            subject.user_id = str(user["id"])
        return session

    def consent(self, url: str) -> str | None:
        if "client_id=" not in url:
            return None
        callbacks = [r.path for r in self._tree.routes if r.method == "GET" and re.search(r"callback[^{]*$", r.path)]
        return oauth.consent(url, self.subject.person, callbacks)

    def _open(self, url: str) -> Response:
        response = self._read(url)
        self._tree.settle()
        return response

    def _read(self, url: str) -> Response:
        """A page that starts no work."""
        response = self._tree.send(self.visit(url))
        self.keep_cookies(response)
        return response

    def visit(self, url: str) -> Request:
        parts = urlsplit(url)
        return Request("GET", parts.path or "/", parts.query, self.session(), base_url=self._tree.app.origin)

    def _codes_of_providers(self, calls: Iterable[Outcall]) -> Iterator[tuple[tuple[str | int, ...], str]]:
        for call in (each for each in calls if each.source == "provider" and each.changed and each.object_ids):
            messages = self._tree.twins.twin(call.dependency).story(Messages)
            if messages and (code := messages.code_of(call.object_ids[0])):
                yield from links.as_a_code(code)

    def seed(self, seed: Seed) -> None:
        def table_now() -> Table | None:
            return next((table for table in self._tree.app.tables() if table.name == seed.table), None)

        if seed.promotes:
            hers = self.subject.rows_in(self._tree.app.tables()).get(seed.table)
            if not (hers and (table := table_now()) and self._tree.app.update(table, hers, self.fill(seed.templates))):
                raise NotDriven(f"she could not be made staff in {seed.table}")
            return
        table = self._tree.once(("table", seed.table), table_now) or table_now()
        stored = self._tree.app.insert(table, self.fill(seed.templates)) if table else "the table is gone"
        common = {name: self.fill(value) for name, value in seed.templates.items() if isinstance(value, Given)}
        if table and common and isinstance(stored, str) and re.search(r"(?i)unique|duplicate", stored):
            # A plan or a price is one row for all customers.
            stored = next((row for row in (table_now() or table).rows if common.items() <= row.items()), stored)
        if isinstance(stored, str):
            raise NotDriven(f"a row could not be put in {seed.table}: {stored}")
        self._remember(seed.id, ((("body", name), value) for name, value in stored.items()))
        if nouns(seed.table) & vocabulary.ACCOUNTS:
            self._join(seed.table, stored)

    def _join(self, parent: str, made: Mapping[str, Any]) -> None:
        """Her own rows may be waiting to name such a row, as a profile names its organization."""
        app = self._tree.app
        for table in self._tree.once(("names", parent), lambda: [t for t in app.tables() if _links(t, parent)]):
            rows = next(each.rows for each in app.tables() if each.name == table.name)
            for row in filter(self.subject.is_named_in, rows):
                if unset := {name: made[key] for name, key in _links(table, parent).items() if row[name] is None}:
                    app.update(table, row, unset)

    def buy(self, buy: Buy) -> None:
        subject, values = self.subject, self.fill(buy.templates)
        order = Order(
            subject.person,
            buy.kind,
            metadata={key: str(value) for key, value in values.get("metadata", {}).items()},
            reference=str(values["reference"]) if "reference" in values else None,
            customer=values.get("customer"),
            price=values.get("price"),
            quantity=self.fill(Own("quantity")),
            # A named price is made for whoever buys it first, and that differs from tree to tree.
            amount=_USUAL_AMOUNT if values.get("price") else self.fill(Own("amount")),
            announce="price.created" in self._tree.survey.events(buy.provider),
        )
        subject.purchase = self._tree.story(buy.provider, Payments).start(order)
        subject.ids.add(subject.purchase.id)

    def fill(self, template: Any) -> Any:
        match template:
            case dict():
                return {name: self.fill(member) for name, member in template.items() if member != OMIT}
            case list():
                return [self.fill(member) for member in template]
            case Text(parts):
                return "".join(str(self.fill(part)) for part in parts)
            case Given(value, other):
                return self._tree.own_key(other if self.subject.variant and other is not None else value)
            case Ref():
                if template not in self.subject.known:
                    raise NotDriven(f"an earlier answer no longer holds {template.path[-1]!r}")
                return self.subject.known[template]
            case Own(what):
                return self._own(what)
        return template

    def keep_cookies(self, response: Response) -> None:
        for line in response.headers.get("set-cookie", "").splitlines():
            name, _, value = line.partition(";")[0].strip().partition("=")
            self.subject.cookies.pop(name, None)
            if value.strip('"'):
                self.subject.cookies[name] = value

    def _genuine_token(self, identity: Identity, user_id: str) -> str:
        try:
            return identity.token(user_id, at=self._tree.app.now(), claims=self._tree.plan.claims)
        except StoryError:
            return ""  # The user has been deleted.

    def _own(self, what: str) -> Any:
        subject, tree = self.subject, self._tree
        # Each subject books a slot of their own, so that none finds it taken.
        day = subject.day(tree.app.now()) + timedelta(days=2 * what.startswith("later"))
        plain = {
            "email": subject.person.email,
            "other email": f"guest.{subject.tag}@example.com",
            "phone": subject.person.phone,
            "name": subject.person.name,
            "slug": subject.tag + "x" * subject.variant,
            "reference": f"{subject.tag}x{subject.round}",
            "text": f"A café note from {subject.person.name}",
            # Django refuses one that is much like her user name. Other apps may refuse a long one.
            "password": f"Pw1!{subject.tag}Aa" + "7#5%3&" * (tree.project.stack.framework == "django"),
            "quantity": subject.quantity + subject.variant,
            "amount": _USUAL_AMOUNT + 500 * subject.variant,
            "part": 300 + 100 * subject.variant,
            "one of them": 1,
            "wrong code": "135790",
            "number": 100000 + 10 * subject.number + subject.round,
            "uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{subject.tag}{subject.round}")),
            "object id": f"{subject.tag.encode().hex()}{subject.round:04x}",
            "url": f"{tree.app.origin}/",
            "user": subject.user_id,
            "team": subject.team_id,
            "date": day.date().isoformat(),
            "time": day.isoformat().replace("+00:00", "Z"),
        }
        if what.removeprefix("later ") in plain:
            return plain[what.removeprefix("later ")]
        if what == "nonce":
            subject.nonces += 1
            return str(
                uuid.UUID(bytes=uuid.uuid5(uuid.NAMESPACE_URL, f"{subject.tag}{subject.nonces}").bytes, version=4)
            )
        if what == "password hash":
            return staff.hashed(str(plain["password"]), tree.survey.source.code)
        if what == "basic credentials":
            return "Basic " + base64.b64encode(f"{plain['email']}:{plain['password']}".encode()).decode()
        if what == "file":
            return PIXEL
        if looked_up := re.fullmatch(r"(field|column) (\S+) of (.+)", what):
            return self._look_up(*looked_up.groups())
        seller = tree.provider_with(Payments)
        if seller is None or (what in ("purchase", "all that she paid") and subject.purchase is None):
            raise NotDriven(f"there is no {what} to send")
        if what == "customer":
            return f"ctm_{subject.tag:0>26}" if seller == "paddle" else f"cus_{subject.tag}0000"
        if what == "price":
            return tree.price(tree.story(seller, Catalogue))
        if subject.purchase and what == "purchase":
            return subject.purchase.id
        payments = tree.story(seller, Payments)
        if subject.purchase and what == "all that she paid":
            return payments.standing(subject.purchase).charged
        if what == "card token":
            return payments.payment_method(token=True)
        if what == "other card":
            subject.other_card = subject.other_card or payments.payment_method()
            return subject.other_card
        subject.card = subject.card or payments.payment_method()
        return subject.card

    def _look_up(self, kind: str, name: str, place: str) -> Any:
        """A field of a page, or a column of the subject's own row in a table."""
        if kind == "field":
            found = decoded(self._read(place).body, "")
        else:
            found = self.subject.rows_in(self._tree.app.tables()).get(place)
        if not isinstance(found, dict) or name not in found:
            raise NotDriven(f"{place} has no {name} for this customer")
        return found[name]

    def _hidden_fields(self, path: str) -> dict[str, str]:
        return Form(self._read(path)).hidden

    def _remember(self, action: int, values: Iterator[tuple[tuple[str | int, ...], Any]]) -> None:
        for path, value in values:
            self.subject.known.pop(Ref(action, path), None)
            self.subject.known[Ref(action, path)] = value
            if isinstance(value, str) and len(value) >= 6 and "id" in nouns(str(path[-1])):
                self.subject.ids.add(value)

    def _note_objects(self, action: int, calls: list[Outcall]) -> None:
        for call in calls:
            if call.source != "provider" or call.kind != "write" or not call.object_ids:
                continue
            made, twin = call.object_ids[0], self._tree.twins.twin(call.dependency)
            self._remember(action, iter([(("provider", call.operation.rpartition(".")[0], "id"), made)]))
            payments, messages = twin.story(Payments), twin.story(Messages)
            if payments and (purchase := payments.purchase(made)) and not self.is_for_another(call):
                self.subject.purchase = purchase
            sent = ((each, messages.recipient(each)) for each in call.object_ids) if messages else ()
            if hers := next((each for each, to in sent if self.subject.whose(to or "") == "mine"), None):
                self.subject.message_id = hers

    def is_for_another(self, call: Outcall) -> bool:
        """A billing run charges every customer that there is."""
        named = call.params.get("customer") or call.params.get("customer_id") if isinstance(call.params, dict) else None
        if not isinstance(named, str) or named in self.subject.ids:
            return False
        made = (each for each in reversed(self._tree.twins.calls) if each.changed and named in each.object_ids[:1])
        return any(self.subject.whose(str(each.params)) == "other" for each in made)


def _links(table: Table, parent: str) -> dict[str, str]:
    """Of a table of people, each optional column that refers to `parent`, with the column there."""
    columns = table.columns if table.name != parent and nouns(table.name) & vocabulary.ACCOUNTS else ()
    return {c.name: c.references[1] for c in columns if c.references and c.references[0] == parent and not c.required}


def _answered(response: Response) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    pending: list[tuple[tuple[str | int, ...], Any]] = [(("body",), decoded(response.body, ""))]
    for path, value in pending:
        if isinstance(value, dict) and len(path) < 5:
            pending.extend(((*path, name), member) for name, member in value.items())
        elif isinstance(value, list):
            pending.extend(((*path, 0), member) for member in value[:1])
        elif len(path) > 1:
            yield path, value
    location = urlsplit(response.headers.get("location", ""))
    if location.hostname in (None, "localhost", "127.0.0.1"):
        segments = location.path.split("/")
        for number, segment in enumerate(segments[2:], 2):
            if re.search(r"\d", segment):
                yield ("location", segments[number - 1], "id"), segment
        yield from ((("location", name), value) for name, value in parse_qsl(location.query))
