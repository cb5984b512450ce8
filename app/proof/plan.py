"""How to use an app. A plan is learned on one tree and replayed, with fresh subjects, on both."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from app.proof.ports import Route

if TYPE_CHECKING:
    from app.proof.scenes import Scene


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


@dataclass(frozen=True, eq=False)
class Seed:
    """A row that no route makes."""

    id: int
    table: str
    templates: dict[str, Any]

    @property
    def name(self) -> str:
        return f"a row in {self.table}"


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


@dataclass(frozen=True, eq=False)
class Play:
    """A scene as part of the set-up: paying before asking for a refund."""

    id: int
    scene: "Scene"
    templates: None = None

    @property
    def name(self) -> str:
        return self.scene.title


Action = Call | Seed | Buy | Play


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
    other_price: str | None = None
    """Another plan that the subscription can move to."""
    sells_other_price: bool = False
    """A purchase that differs buys that plan."""
    uses: list[Call] = field(default_factory=list)
    """Requests that work only once the purchase is paid, such as spending a credit."""

    @property
    def target(self) -> Call | None:
        return self.actions[-1] if self.actions and isinstance(self.actions[-1], Call) else None

    @property
    def shares_state(self) -> bool:
        return any(isinstance(leaf, Given) and leaf.shared for a in self.actions for leaf in leaves(a.templates))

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
    scenes: list["Scene"] = field(default_factory=list)
    tour: list[Call | Seed] = field(default_factory=list)
    """Every action that worked, in an order that works."""
    identity: str | None = None
    """The provider whose session tokens the app takes."""
    scheme: str = "Bearer"
    """What comes before a token in the Authorization header."""
    claims: dict[str, Any] = field(default_factory=dict)
    guarded: list[Call] = field(default_factory=list)
    """Calls that work with a session token and are refused without one."""
    row_readers: set[int] = field(default_factory=set)
    """Actions whose new rows hold an id that a later one needs."""
    obstacles: dict[str, str] = field(default_factory=dict)
    """Why each route that could not be driven refused."""
    attempts: dict[str, Call] = field(default_factory=dict)
    """The nearest miss at each of them."""
    effective: bool = False
    """Whether any webhook was seen to have an effect."""
    notes: list[str] = field(default_factory=list)


def leaves(template: Any) -> Iterator[Any]:
    if isinstance(template, dict):
        template = list(template.values())
    if isinstance(template, list | Text):
        for member in template.parts if isinstance(template, Text) else template:
            yield from leaves(member)
    else:
        yield template


def needs(action: Action) -> set[int]:
    referred_to = {leaf.action for leaf in leaves(action.templates) if isinstance(leaf, Ref)}
    return referred_to | action.after if isinstance(action, Call) else referred_to
