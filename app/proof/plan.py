"""How to use an app. A plan is learned on one tree and replayed, with fresh subjects, on both."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from app.proof.ports import Route
from app.source.files import words

MOST_GUARDED_ROUTES = 12


@dataclass(frozen=True)
class Own:
    """A value of the subject's own: `email`, `quantity`, `card`."""

    what: str


@dataclass(frozen=True)
class Ref:
    """A value that an earlier action of the same subject produced."""

    action: int
    path: tuple[str | int, ...]


@dataclass(frozen=True)
class Given:
    """A value that the app had from the start, such as a product's id."""

    value: Any
    other: Any = None
    """Another of its kind, for a purchase that differs."""
    shared: bool = False
    """It names a customer or an order, so trials that use it can't share a boot."""


@dataclass(frozen=True)
class Text:
    """Templates joined into one string."""

    parts: tuple[Any, ...]


OMIT = Own("omit")
INVENTED = (Own("reference"), Own("slug"), Own("quantity"), Own("number"), Own("uuid"), Own("object id"))
NO_BODY = Own("no body")
"""As the value of the body's field with no name: the request has no body at all."""

Encoding = Literal["json", "form", "multipart", "action", "trpc", "superjson"]


@dataclass(frozen=True, eq=False)
class Call:
    id: int
    route: Route
    path: dict[str, Any] = field(default_factory=dict)
    query: dict[str, Any] = field(default_factory=dict)
    body: dict[str, Any] | None = None
    headers: dict[str, Any] = field(default_factory=dict)
    encoding: Encoding = "json"
    parameters: tuple[str, ...] = ()
    """A Server Action's, in order. The one with no name is an object of the body's other fields."""
    session: str = ""
    """It signs in through a library. This is the page that then shows the user."""
    after: frozenset[int] = frozenset()
    """Actions that must come first although it takes no value from them."""
    operator: bool = False
    """It is sent with the app's own secret as the bearer token."""
    hidden_fields: bool = False
    """The form's page is fetched first, for its CSRF token."""
    options: dict[tuple[str, str], list[Any]] = field(default_factory=dict)
    """By `path`, `query`, `body` or `headers` and a name, the values worth trying there. Also for fields left out."""

    @property
    def name(self) -> str:
        return self.route.name

    @property
    def templates(self) -> Any:
        return [self.path, self.query, self.body, self.headers]

    @property
    def sums(self) -> list[str]:
        """The fields of its body that may take a sum of money."""
        fields = ((name, options) for (where, name), options in self.options.items() if where == "body")
        return [name for name, options in fields if Own("amount") in options or Own("part") in options]

    @property
    def has_a_choice(self) -> bool:
        """Whether someone who buys the other product sends another value."""
        return any(isinstance(leaf, Given) and leaf.other is not None for leaf in leaves(self.templates))


@dataclass(frozen=True, eq=False)
class Seed:
    """A row that no route makes."""

    id: int
    table: str
    templates: dict[str, Any]
    promotes: bool = False
    """Its values go into the row that she has there already."""

    @property
    def name(self) -> str:
        return f"the rights of staff in {self.table}" if self.promotes else f"a row in {self.table}"


@dataclass(frozen=True, eq=False)
class Buy:
    """A purchase that starts outside the app."""

    id: int
    provider: str
    kind: Literal["checkout", "payment", "subscription"]
    templates: dict[str, Any]
    """`metadata`, `reference`, `customer` and `price`."""

    @property
    def name(self) -> str:
        return f"a {self.kind} started at {self.provider}"


class Story(StrEnum):
    """What can happen at a provider. twinproof.yaml names a story by its value."""

    PAY = "payment"
    PAY_BARE = "payment with few details"
    PAY_WITH_COUPON = "payment with a coupon"
    PAY_WITH_TAX = "payment with tax"
    DECLINE = "declined payment"
    PAY_BY_DEBIT = "bank debit"
    DEBIT_CLEARS = "cleared debit"
    DEBIT_FAILS = "failed debit"
    ABANDON = "abandoned checkout"
    START_TRIAL = "trial"
    END_TRIAL = "end of trial"
    RENEW = "renewal"
    FAIL_RENEWAL = "failed renewal"
    GIVE_UP = "unpaid subscription"
    RECOVER = "late payment"
    PAUSE = "pause"
    RESUME = "resumption"
    CHANGE_QUANTITY = "quantity change"
    PRORATE = "proration"
    CHANGE_PLAN = "plan change"
    RETIRE_PRICE = "retired price"
    ADD_ITEM = "added item"
    REMOVE_ITEM = "removed item"
    TOUCH = "idle update"
    CANCEL = "cancellation"
    GIVE_NOTICE = "notice"
    WITHDRAW_NOTICE = "withdrawn notice"
    REFUND = "refund"
    REFUND_PART = "partial refund"
    DISPUTE = "dispute"
    WIN_DISPUTE = "won dispute"
    REJECT_REFUND = "rejected refund"
    LOSE_CUSTOMER = "lost customer"
    STRANGER_PAYS = "stranger's payment"
    REPORT = "message report"
    REPLY = "reply"
    SIGN_UP = "sign-up"
    EDIT_PROFILE = "profile change"
    DELETE_USER = "deletion"
    DEMOTE = "role change"
    RENAME_TEAM = "renamed organization"
    FOUND_TEAM = "second organization"
    LEAVE_TEAM = "removed member"
    CLOSE_TEAM = "deleted organization"
    ROTATE_KEY = "key rotation"
    OPEN = "opening"
    COMMENT = "comment"
    CLOSE = "closing"
    NEUTRAL = "event that concerns nobody"
    CATCH_UP = "events of the app's own calls"


@dataclass(frozen=True)
class Happening:
    provider: str
    story: Story
    detail: str | int | None = None
    """Which card, quantity, outcome, text or shape."""


@dataclass(frozen=True, eq=False)
class Occur:
    """A story as part of the set-up: paying before asking for a refund."""

    id: int
    happening: Happening
    templates: None = None

    @property
    def name(self) -> str:
        return f"a {self.happening.story}"


Action = Call | Seed | Buy | Occur


@dataclass(eq=False)
class Journey:
    """Actions that take a new subject to the point where a provider is involved."""

    name: str
    actions: tuple[Action, ...]
    seller: str | None = None
    """The provider that holds the purchase which the last action makes."""
    messenger: str | None = None
    """The provider through which it sends the subject a message."""
    again_from: int = 0
    """The first action that a second purchase by the same customer repeats."""
    reads: list[Call] = field(default_factory=list)
    returns: list[Call] = field(default_factory=list)
    """What the browser calls after paying, besides the provider's return URL."""
    follows_return_url: bool = False
    price: str | None = None
    other_price: str | None = None
    """Another plan that the subscription can move to."""
    sells_other_price: bool = False
    """A purchase that differs buys that plan."""
    uses: list[Call] = field(default_factory=list)
    """Other requests that work at its end, once any purchase is paid: spending a credit, closing the account."""
    sequels: list[tuple[Call, Call]] = field(default_factory=list)
    """One of them with a request about what it makes: a booking, and its cancellation."""
    gates: list[Call] = field(default_factory=list)
    """Those of them that only a payment opens."""
    links: list[Call] = field(default_factory=list)
    """Pages that act when they are opened, as one that ends her mail does."""
    mailings: list[Call] = field(default_factory=list)
    """Requests that write to customers whom they don't name."""
    shared_pages: set[str] = field(default_factory=set)
    """Read-backs that show what other customers did too."""
    identity: str | None = None
    """The provider at which its customer signs up first."""
    recurring: bool = False
    saves_a_card: bool = False
    """Its purchase costs nothing, and leaves a card with the provider."""
    charges: bool = False
    """The app's own call takes the money."""
    news: list[Happening] = field(default_factory=list)
    """What can happen to its customer, other than to a purchase."""
    has_untimed_news: bool = False
    """Its events don't say when they happened."""
    listings: list[tuple[str, str]] = field(default_factory=list)
    """The provider and operation of each list that its last request reads through."""
    batches: bool = False
    """Its last request gives the provider a list of messages, or of recipients."""
    sweeps: bool = False
    """Its last request does more for each customer that there is."""
    lists: bool = False
    """One of them is of the whole account, so that what other customers left at the provider shows."""

    @property
    def target(self) -> Call | None:
        return self.actions[-1] if self.actions and isinstance(self.actions[-1], Call) else None

    @property
    def shares_state(self) -> bool:
        return any(isinstance(leaf, Given) and leaf.shared for a in self.actions for leaf in leaves(a.templates))

    @property
    def is_made_up(self) -> bool:
        """Whether the driver, and not the app, made some of its data."""
        return any(isinstance(each, Buy) or (isinstance(each, Seed) and not each.promotes) for each in self.actions)

    @property
    def has_made_up_data(self) -> bool:
        """Whether it is made up, or its last request names something by an id that the app never gave out."""
        if self.is_made_up:
            return True
        fields = (self.target.body or {}) | self.target.path if self.target else {}
        return any(words(name)[-1:] == ["id"] and value in INVENTED for name, value in fields.items())

    @property
    def has_quantity(self) -> bool:
        buys = any(isinstance(action, Buy) for action in self.actions)
        return buys or any(leaf == Own("quantity") for action in self.actions for leaf in leaves(action.templates))


@dataclass(frozen=True)
class Hook:
    provider: str
    path: str
    source: str
    types: frozenset[str]
    added: bool = False
    """Only the new tree has it."""


@dataclass(frozen=True)
class Subscribed:
    """Which webhooks the trees take. A diff that leaves this alone is driven by the old tree's plan."""

    hooks: list[tuple[str, str, frozenset[str]]]
    """Provider, path and event types."""
    named: dict[str, frozenset[str]]
    """By provider, the event types that either tree names."""


@dataclass
class Plan:
    hooks: list[Hook] = field(default_factory=list)
    journeys: list[Journey] = field(default_factory=list)
    subscribed: Subscribed | None = None
    """While this stays the same, the plan and all that was played by it stand. None if they hold for one diff."""
    heard: dict[str, frozenset[str] | None] = field(default_factory=dict)
    """By provider, the event types that the app is subscribed to. None is all of them."""
    emits: dict[tuple[str, Story], frozenset[str]] = field(default_factory=dict)
    """By journey and story, the types of event that come of it."""
    tour: list[Call | Seed] = field(default_factory=list)
    """Every action that worked, in an order that works."""
    identity: str | None = None
    """The provider whose session tokens the app takes."""
    origin: str | None = None
    """What her browser sends as that header, where the app's own is refused. Empty sends none."""
    token_headers: dict[str, str] = field(default_factory=lambda: {"authorization": "Bearer "})
    """Each header in which the app takes a session's token, with what comes before the token."""
    claims: dict[str, Any] = field(default_factory=dict)
    role: str | None = None
    """What that provider's metadata makes each customer, where the diff is in what only staff may do."""
    guarded: list[Call] = field(default_factory=list)
    """Calls that work with a session token and are refused without one."""
    first_rows: dict[str, tuple[str, str, Mapping[str, Any]]] = field(default_factory=dict)
    """By its key, each row that the app had from the start, after its table and that key's column."""
    row_readers: set[int] = field(default_factory=set)
    """Actions whose new rows hold an id that a later one needs."""
    obstacles: dict[str, str] = field(default_factory=dict)
    """Why each route that could not be driven refused."""
    attempts: dict[str, Call] = field(default_factory=dict)
    """The nearest miss at each of them."""
    effective: set[str] = field(default_factory=set)
    """The providers of which a webhook was seen to have an effect."""
    near: frozenset[str] = frozenset()
    """The routes whose code leads to something that the diff changes."""
    far: frozenset[str] = frozenset()
    """In a large app, the routes whose code leads to nothing that the diff changes."""
    notes: list[str] = field(default_factory=list)

    @property
    def tried_with_tokens(self) -> list[Call]:
        return self.guarded[:MOST_GUARDED_ROUTES]

    def hears(self, provider: str, event_type: str) -> bool:
        heard = self.heard.get(provider, frozenset())
        return any(hook.provider == provider for hook in self.hooks) and (heard is None or event_type in heard)


def leaves(template: Any) -> Iterator[Any]:
    if isinstance(template, dict):
        template = list(template.values())
    if isinstance(template, list | Text):
        for member in template.parts if isinstance(template, Text) else template:
            yield from leaves(member)
    else:
        yield template


def with_leaves(template: Any, others: Mapping[Own, Any]) -> Any:
    if isinstance(template, dict):
        return {name: with_leaves(member, others) for name, member in template.items()}
    if isinstance(template, list):
        return [with_leaves(member, others) for member in template]
    return others.get(template, template) if isinstance(template, Own) else template


def needs(action: Action) -> set[int]:
    referred_to = {leaf.action for leaf in leaves(action.templates) if isinstance(leaf, Ref)}
    return referred_to | action.after if isinstance(action, Call) else referred_to
