"""Carries out a plan's actions for one subject."""

import re
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from http.cookies import CookieError, SimpleCookie
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import orjson

from app.proof.explore import vocabulary
from app.proof.explore.forms import Form
from app.proof.plan import OMIT, Buy, Call, Given, Own, Ref, Seed, Text
from app.proof.subject import Subject
from app.proof.twins import Outcall, decoded
from app.proof.variables import OPERATOR_SECRET
from app.source.files import nouns
from app.twin.stories import Catalogue, Identity, Messages, Order, Payments, StoryError
from app.twin.wire import Request, Response

if TYPE_CHECKING:
    from app.proof.tree import RunningTree

_CSRF = "0123456789abcdefghijklmnopqrstuv"
_BOUNDARY = "twinproof-boundary"


class NotDriven(Exception):
    """An action that a walk depends on did not work."""


def worked(response: Response, call: Call | None = None) -> bool:
    if 300 <= response.status < 400:
        location = response.headers.get("location", "").partition("#")[0]
        # Being sent to the sign-in page is a refusal, except as the answer to signing up.
        signed_up = call is not None and vocabulary.is_sign_up(call.route.purpose) and call.route.path not in location
        return "error" not in location and (signed_up or not re.search(r"log-?in|sign-?(in|up)", location))
    body = decoded(response.body, "")
    refused = isinstance(body, dict) and (body.get("error") or False in (body.get("ok"), body.get("success")))
    return response.ok and not refused


def refusal(response: Response) -> str:
    if not response.status:
        return "no answer"
    text = " ".join(re.sub(r"<[^>]*>", " ", response.body[:2000].decode(errors="replace")).split())
    return f"{response.status} {text[:160]}".strip()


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
        headers = self.session(token) | {name: str(value) for name, value in self.fill(call.headers).items()}
        if call.operator:
            headers["authorization"] = f"Bearer {OPERATOR_SECRET}"
        body = b""
        if call.body is not None:
            fields = self._hidden_fields(path) if call.hidden_fields else {}
            if call.hidden_fields:
                headers |= {name: value for name, value in self.session(token).items() if name != "authorization"}
            headers["content-type"], body = _encode(fields | {**call.route.fixed_fields} | self.fill(call.body), call)
        return Request(call.route.method, path, urlencode(self.fill(call.query)), headers, body, self._tree.app.origin)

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
        headers = {"accept": "application/json, */*", "origin": tree.app.origin, "x-csrftoken": cookies["csrftoken"]}
        headers["cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
        return headers | ({"authorization": f"Bearer {bearer}"} if bearer else {})

    def call(self, call: Call, request: Request | None = None, *, rows: bool = False) -> Response:
        """Send a call, and remember what came of it."""
        tree = self._tree
        rows = rows or call.id in tree.plan.row_readers
        before = tree.app.snapshot() if rows else None
        mark = len(tree.twins.calls)
        response = tree.send(request or self.request(call))
        self.keep_cookies(response)
        if call.route.method != "GET" or len(tree.twins.calls) > mark:
            tree.settle()
        if worked(response, call):
            self._remember(call.id, _answered(response))
            self._keep_token(call, response)
        self._note_objects(call.id, tree.twins.calls[mark:])
        self.left_a_mark = len(tree.twins.calls) > mark
        self.met_a_gap |= any(not sent.modelled for sent in tree.twins.calls[mark:])
        if before is not None and worked(response, call):
            had = {table.name: table.rows for table in before.tables}
            for table in tree.app.snapshot().tables:
                if len(table.rows) > len(had.get(table.name, ())):
                    self.left_a_mark = True
                    row = next(row for row in reversed(table.rows) if row not in had.get(table.name, ()))
                    self._remember(call.id, ((("row", table.name, name), row[name]) for name in table.key))
        return response

    def visit(self, url: str) -> Request:
        parts = urlsplit(url)
        return Request("GET", parts.path or "/", parts.query, self.session(), base_url=self._tree.app.origin)

    def seed(self, seed: Seed) -> None:
        table = next((table for table in self._tree.app.snapshot().tables if table.name == seed.table), None)
        stored = self._tree.app.insert(table, self.fill(seed.templates)) if table else "the table is gone"
        if isinstance(stored, str):
            raise NotDriven(f"a row could not be put in {seed.table}: {stored}")
        self._remember(seed.id, ((("body", name), value) for name, value in stored.items()))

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
            amount=self.fill(Own("amount")),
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
                return other if self.subject.variant and other is not None else value
            case Ref():
                if template not in self.subject.known:
                    raise NotDriven(f"an earlier answer no longer holds {template.path[-1]!r}")
                return self.subject.known[template]
            case Own(what):
                return self._own(what)
        return template

    def keep_cookies(self, response: Response) -> None:
        for line in response.headers.get("set-cookie", "").splitlines():
            try:
                jar = SimpleCookie(line.partition(";")[0])
            except CookieError:
                continue
            self.subject.cookies.update((name, morsel.coded_value) for name, morsel in jar.items())

    def _genuine_token(self, identity: Identity, user_id: str) -> str:
        try:
            return identity.token(user_id, at=self._tree.app.now(), claims=self._tree.plan.claims)
        except StoryError:
            return ""  # The user has been deleted.

    def _own(self, what: str) -> Any:
        subject, tree = self.subject, self._tree
        # Each subject books a slot of their own, so that none finds it taken.
        day = datetime.fromtimestamp(tree.app.now(), UTC).replace(hour=10, minute=0, second=0, microsecond=0)
        day += timedelta(days=7 + 3 * subject.number + 400 * subject.round + 2 * what.startswith("later"))
        plain = {
            "email": subject.person.email,
            "other email": f"guest.{subject.tag}@example.com",
            "phone": subject.person.phone,
            "name": subject.person.name,
            "slug": subject.tag + "x" * subject.variant,
            "reference": f"{subject.tag}x{subject.round}",
            "text": f"A café note from {subject.person.name}",
            "password": f"Pw1!{subject.tag}Aa",
            "quantity": subject.quantity + subject.variant,
            "amount": 2000 + 500 * subject.variant,
            "part": 300 + 100 * subject.variant,
            "number": 100000 + 10 * subject.number + subject.round,
            "uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{subject.tag}{subject.round}")),
            "url": f"{tree.app.origin}/",
            "user": subject.user_id,
            "date": day.date().isoformat(),
            "time": day.isoformat().replace("+00:00", "Z"),
        }
        if what.removeprefix("later ") in plain:
            return plain[what.removeprefix("later ")]
        if what == "nonce":
            return str(uuid.UUID(int=tree.rng.getrandbits(128), version=4))
        seller = tree.provider_with(Payments)
        if seller is None or (what == "purchase" and subject.purchase is None):
            raise NotDriven(f"there is no {what} to send")
        if what == "customer":
            return f"ctm_{subject.tag:0>26}" if seller == "paddle" else f"cus_{subject.tag}0000"
        if what == "price":
            return tree.price(tree.story(seller, Catalogue))
        if subject.purchase and what == "purchase":
            return subject.purchase.id
        return tree.story(seller, Payments).payment_method(token=what == "card token")

    def _hidden_fields(self, path: str) -> dict[str, str]:
        page = self._tree.send(self.visit(path))
        self.keep_cookies(page)
        return Form(page).hidden

    def _remember(self, action: int, values: Iterator[tuple[tuple[str | int, ...], Any]]) -> None:
        for path, value in values:
            self.subject.known.pop(Ref(action, path), None)
            self.subject.known[Ref(action, path)] = value
            if isinstance(value, str) and len(value) >= 6 and "id" in nouns(str(path[-1])):
                self.subject.ids.add(value)

    def _keep_token(self, call: Call, response: Response) -> None:
        for path, value in _answered(response):
            name = nouns(str(path[-1]))
            is_token = name & vocabulary.TOKENS and not name & {"refresh", "type", "csrf", "client", "verification"}
            if isinstance(value, str) and (is_token or name == {"api", "key"} or name == {"access"}):
                path_name = call.route.purpose
                if vocabulary.is_sign_in(path_name) or not (self.subject.bearer or self.subject.user_id):
                    self.subject.bearer = value
                return

    def _note_objects(self, action: int, calls: list[Outcall]) -> None:
        for call in calls:
            if call.source != "provider" or call.kind != "write" or not call.object_ids:
                continue
            made, twin = call.object_ids[0], self._tree.twins.twin(call.dependency)
            self._remember(action, iter([(("provider", call.operation.rpartition(".")[0], "id"), made)]))
            payments, messages = twin.story(Payments), twin.story(Messages)
            if payments and (purchase := payments.purchase(made)):
                self.subject.purchase = purchase
            if messages and self.subject.whose(messages.recipient(made) or "") == "mine":
                self.subject.message_id = made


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


def _encode(fields: dict[str, Any], call: Call) -> tuple[str, bytes]:
    if call.encoding == "json":
        return "application/json", orjson.dumps(fields)
    if call.encoding == "form":
        return "application/x-www-form-urlencoded", urlencode(fields, doseq=True).encode()
    parts = [
        f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n'
        for name, value in fields.items()
    ]
    return f"multipart/form-data; boundary={_BOUNDARY}", f"{''.join(parts)}--{_BOUNDARY}--\r\n".encode()
