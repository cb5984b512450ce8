"""A history: one customer's journey and a list of steps. It can be played on either tree, told in words, and cut."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from app.proof.plan import Action, Call, Happening, Journey, Occur, Own, Story

DATABASE = "the database"
AT_ANOTHER_PRICE = (Story.PAY_WITH_COUPON, Story.PAY_WITH_TAX)
PAYMENTS = (Story.PAY, Story.PAY_BARE, *AT_ANOTHER_PRICE, Story.DEBIT_CLEARS, Story.START_TRIAL)
PAYS_AGAIN = "a second payment"
ORDERS_BESIDE = "an order beside one that is open or live"
ORDERS_ANEW = "an order after a cancellation"
"""These are among a ruling's triggers, beside stories, event types and routes."""
WITH_CENTS = (19.99, 1.15)
"""Sums that, times a hundred, fall just short of a whole number."""
A_WRONG_CODE = Own("wrong code")
LOST_ANSWERS = ("lost_response", "commit_then_error")


@dataclass(frozen=True)
class Trouble:
    """Something fails while the app works on a step."""

    dependency: str
    """A provider, a host, `smtp` or DATABASE."""
    kind: str = "unavailable"
    operation: str = "*"
    nth: int = 1
    times: int | None = None
    """None lasts for the whole step."""
    seconds: float = 0
    rounds: int = 1
    """How many of the provider's attempts at a delivery it outlasts."""

    @property
    def sets_in_midway(self) -> bool:
        """The database goes down after a write has worked, and so can't be used to undo that write."""
        return self.dependency == DATABASE and self.times is None and self.nth > 1


class Delivery(StrEnum):
    ONCE = "once"
    HELD = "held"
    """Until a Release."""
    LAST_HELD = "last held"
    """Only the last of its events is."""
    REVERSED = "reversed"
    TOGETHER = "together"
    """Several copies of each event at once."""
    BESIDE = "beside"
    """At the same moment as another customer's."""
    WATCHED = "watched"
    """Once, with a look at the app after each event."""
    RESPELLED = "respelled"
    TWO_SECRETS = "two secrets"
    TWO_SECRETS_OWN_FIRST = "two secrets, own first"
    AS_TOLD = "as told"
    """At the address that the app gave with its message, whether or not a route is there."""
    PROXY_ENDS_TLS = "proxy ends TLS"
    PROXY_REWRITES_HOST = "proxy rewrites host"


class Forgery(StrEnum):
    UNSIGNED = "with no signature"
    WRONG_KEY = "signed with the wrong key"
    EMPTY_KEY = "signed with an empty key"
    BLANK = "with an empty signature"
    BORROWED = "with another body's signature"
    TWO_WRONG_KEYS = "with two wrong signatures"
    BARE = "with none of the provider's headers"
    MALFORMED = "with a malformed signature"
    MALFORMED_BARE = "with a malformed signature and no other header"
    STALE = "signed two days ago"


Manner = Literal["plain", "twice at once", "as a form", "stranger", "anonymous"]


class Edit(NamedTuple):
    where: str
    name: str
    template: Any

    def __hash__(self) -> int:
        """A template may be a list."""
        return hash((self.where, self.name))


@dataclass(frozen=True)
class Act:
    """The customer makes a request, or the driver stands in for what has no route."""

    action: Action
    edits: tuple[Edit, ...] = ()
    manner: Manner = "plain"
    card: str | None = None
    """How a charge that the app makes itself ends."""
    trouble: Trouble | None = None


@dataclass(frozen=True)
class Move:
    """Something happens at a provider, and its events are delivered."""

    what: Happening
    purchase: int = -1
    delivery: Delivery = Delivery.ONCE
    trouble: Trouble | None = None
    tied: bool = False
    """It happens within the same second as the tied moves beside it."""


@dataclass(frozen=True)
class Forge:
    """Someone else sends the events of a story."""

    what: Happening
    forms: tuple[Forgery, ...]
    happened: bool = False
    """The story is true, which tells an app that checks signatures from one that asks the provider."""
    is_idle: bool = False
    """The genuine events did nothing that was seen, so only the answer counts."""


@dataclass(frozen=True)
class Token:
    """A session token that is not the usual one."""

    words: str
    forgery: str | None = None
    claims: tuple[tuple[str, Any], ...] = ()
    offsets: tuple[tuple[str, int], ...] = ()
    """Time claims, in seconds from now."""
    kept_for: float = 0
    """It is used at once, and again that many seconds later."""
    genuine: bool = False
    topic: str = ""
    only_in: Literal["cookie", "authorization"] | None = None
    """The one header that carries it. Otherwise both do."""


USUAL_TOKEN = Token("as usual", genuine=True)


@dataclass(frozen=True)
class Present:
    """Each guarded route is called with a token."""

    token: Token
    trouble: Trouble | None = None


@dataclass(frozen=True)
class Again:
    """What follows is another order of the same customer."""

    different: bool = False


@dataclass(frozen=True)
class Return:
    """The browser comes back from the provider's page."""


@dataclass(frozen=True)
class Release:
    """The events that were held come now."""

    together: bool = False
    last_first: bool = False
    as_she_returns: bool = False


@dataclass(frozen=True)
class Redeliver:
    """The events of the latest move come again, or with `every`, those of all moves."""

    every: bool = False
    by_hand: bool = False
    """They are replayed from the provider's dashboard."""
    overtaken: bool = False
    """Only those of the move before the latest."""


@dataclass(frozen=True)
class Retry:
    """The customer makes the last request again, if it was refused."""


@dataclass(frozen=True)
class Wait:
    seconds: float


@dataclass(frozen=True)
class Restart:
    pass


@dataclass(frozen=True)
class Crowd:
    """So many other customers take the steps that this one has taken."""

    count: int


@dataclass(frozen=True)
class Many:
    """A request that puts someone on a list is made for so many more addresses. With no `field`, it adds things."""

    call: Call
    field: str
    count: int


@dataclass(frozen=True)
class Mistype:
    """A request that puts someone on a list is made for an address or a number that the provider will refuse."""

    call: Call


@dataclass(frozen=True)
class Fill:
    """The provider gains objects that a list call of the app's returns."""

    dependency: str
    operation: str
    count: int
    varied: bool = False


@dataclass(frozen=True)
class Deploy:
    """The steps so far ran on the old tree. Without `real`, it only marks the same moment on one tree."""

    real: bool = True


class Domain(str):
    """Her address is there."""


_OfTheCustomer = Act | Present | Again | Return | Retry | Many | Mistype
_OfAProvider = Move | Forge | Release | Redeliver | Fill
Step = _OfTheCustomer | _OfAProvider | Wait | Restart | Crowd | Deploy
Trait = Literal["plain", "accents", "capitals", "plus", "known"] | Domain
_UNTIDY = (Forge, Present, Release, Redeliver, Retry, Wait, Restart, Crowd, Deploy)


@dataclass(frozen=True)
class History:
    journey: Journey
    steps: tuple[Step, ...]
    quantity: int = 2
    variant: int = 0
    """1 buys another product or plan."""
    trait: Trait = "plain"
    """How the customer spells their name and address, or that the provider has them as a customer already."""

    def then(self, *steps: Step) -> "History":
        return replace(self, steps=(*self.steps, *steps))

    def cut(self, length: int) -> "History":
        return replace(self, steps=self.steps[:length])

    def with_step(self, position: int, step: Step) -> "History":
        position %= len(self.steps)
        return replace(self, steps=(*self.steps[:position], step, *self.steps[position + 1 :]))

    @property
    def is_plain(self) -> bool:
        """Whether the usual customer buys the usual thing."""
        return (self.quantity, self.variant, self.trait) == (2, 0, "plain")

    @property
    def last(self) -> Step | None:
        return self.steps[-1] if self.steps else None

    @property
    def moves(self) -> list[tuple[int, Move]]:
        return [(position, step) for position, step in enumerate(self.steps) if isinstance(step, Move)]

    @property
    def stories(self) -> list[Story]:
        return [move.what.story for _, move in self.moves]

    @property
    def cards(self) -> set[str]:
        """How the charges end that the app makes itself, where that is not the usual way."""
        return {step.card for step in self.steps if isinstance(step, Act) and step.card}

    @property
    def rarity(self) -> Story | None:
        """What happens in it that a right app need not be ready for."""
        return next((story for story in self.stories if story in (Story.LOSE_CUSTOMER, Story.RETIRE_PRICE)), None)

    @property
    def has_a_mistyped_address(self) -> bool:
        return any(isinstance(step, Mistype) for step in self.steps)

    @property
    def clean(self) -> "History":
        """The same happenings, with each event delivered once and in order, and nothing failing."""
        return replace(self, steps=tuple(_tidied(self.steps)))

    @property
    def is_calm(self) -> bool:
        return self.clean == self

    @property
    def ends_late(self) -> bool:
        """With events that newer ones may have overtaken."""
        return isinstance(self.last, Release) or self.last == Redeliver(overtaken=True)

    @property
    def is_racy(self) -> bool:
        return any(map(_overlaps, self.steps))

    @property
    def trouble(self) -> Trouble | None:
        return next(filter(None, (getattr(step, "trouble", None) for step in self.steps)), None)

    @property
    def family(self) -> "History":
        """Without the count of a failing write, which means another statement on each tree."""
        if not (self.trouble and self.trouble.dependency == DATABASE) or self.trouble.sets_in_midway:
            return self
        steps: Any = self.steps
        erased = (replace(s, trouble=Trouble(DATABASE)) if getattr(s, "trouble", None) else s for s in steps)
        return replace(self, steps=tuple(erased))

    def starts_with(self, other: "History") -> bool:
        return self.cut(len(other.steps)) == other


def opening(journey: Journey, *, quantity: int = 2, variant: int = 0) -> History:
    """As far as the journey goes, before any money is paid for it."""
    steps = [Move(Happening(journey.identity, Story.SIGN_UP))] if journey.identity else []
    return History(journey, (*steps, *_steps_of(journey, 0)), quantity, variant)


def paid(journey: Journey, *, quantity: int = 2, variant: int = 0) -> History:
    return opening(journey, quantity=quantity, variant=variant).then(*payment(journey))


def payment(journey: Journey, story: Story = Story.PAY, detail: str | int | None = None) -> tuple[Step, ...]:
    if not journey.seller:
        return ()
    comes_back = journey.follows_return_url or journey.returns
    return (Move(Happening(journey.seller, story, detail)), *([Return()] if comes_back else []))


def at_the_seller(journey: Journey, story: Story, detail: int | str | None = None) -> Move:
    return Move(Happening(journey.seller or "", story, detail))


def another_order(journey: Journey, *, different: bool = False) -> tuple[Step, ...]:
    return (Again(different), *_steps_of(journey, journey.again_from))


def further_requests(history: History) -> list[Act]:
    """Those that are no part of its journey."""
    usual = opening(history.journey).steps
    acts = (step for step in history.steps if isinstance(step, Act))
    return [step for step in acts if replace(step, edits=(), card=None) not in usual]


def _steps_of(journey: Journey, start: int) -> Iterator[Step]:
    for action in journey.actions[start:]:
        if isinstance(action, Occur):
            yield Move(action.happening)
            if action.happening.story is Story.PAY and (journey.follows_return_url or journey.returns):
                yield Return()
        else:
            yield Act(action)


def _tidied(steps: tuple[Step, ...]) -> Iterator[Step]:
    previous: Step | None = None
    for step in steps:
        if isinstance(step, Move):
            step = replace(step, delivery=Delivery.ONCE, trouble=None, tied=False)
        elif isinstance(step, Act):
            step = replace(step, trouble=None, manner="plain" if step.manner == "twice at once" else step.manner)
        elif isinstance(step, _UNTIDY) or (isinstance(step, Return) and previous == step):
            continue
        yield (previous := step)


def _overlaps(step: Step) -> bool:
    return (
        (isinstance(step, Move) and step.delivery in (Delivery.TOGETHER, Delivery.BESIDE))
        or (isinstance(step, Release) and step.together)
        or (isinstance(step, Act) and step.manner == "twice at once")
    )
