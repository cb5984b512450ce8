"""Stories: ways to make a provider's world produce an event honestly.

Histories are made of these, so each law works for every provider that has the story.
`Twin.story(Payments)` returns the provider's implementation, or None. A story changes the twin's
state and emits events as the provider would, in its order; read them with `Twin.events(since)`.
It writes nothing to the ledger, and raises `StoryError` when the world is in no state for it.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from annotated_types import Interval

from app.twin.wire import Request

Count = Annotated[int, Interval(ge=1, le=999_999)]
Percent = Annotated[int, Interval(ge=0, le=100)]


class StoryError(Exception):
    """The story can't happen: the session is already paid, the purchase has no subscription."""


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    """The same on every redelivery, whether the provider puts it in the body or in a header."""
    type: str
    object_id: str
    payload: Any
    """The webhook's body before encoding, frozen when the event happened."""


@dataclass(frozen=True, slots=True)
class Person:
    name: str
    email: str
    phone: str


class Webhooks(ABC):
    signature_headers: tuple[str, ...]
    """The headers that hold the signature itself, in lower case."""
    signs_time: bool
    ordered: bool
    """Whether the times in an object's events put them in order."""
    replays_anew = False
    """Whether a replay differs from a retry."""

    @abstractmethod
    def request(self, event: Event, url: str, *, at: float, secrets: Sequence[str] = ()) -> Request:
        """One delivery to `url`, with the provider's own formatting and headers and no others.

        It is signed for the Unix time `at` with each of `secrets` (several, as during a rotation,
        where the provider can), or with the twin's own secret.
        """

    def replayed(self, event: Event) -> Event:
        """As it comes when the account's owner has it sent again."""
        return event

    @abstractmethod
    def other_secret(self) -> str:
        """A well-formed signing secret that is not the twin's."""

    @abstractmethod
    def neutral(self) -> list[Event]:
        """Fresh events of a few types that concern no customer and that apps seldom handle."""

    @abstractmethod
    def same_second(self) -> AbstractContextManager[None]:
        """All that happens inside gets one timestamp. It does nothing where events are `ordered`."""

    @abstractmethod
    def spellings(self, event: Event) -> list[Event]:
        """The event again, each time with free text or a number that parsing and re-serialising would spell anew.

        The id and the meaning stay. Their payloads are only for `request`.
        """


@dataclass(frozen=True, slots=True)
class Purchase:
    """Something a buyer pays for: a checkout session, payment intent, subscription, transaction."""

    id: str
    kind: str
    recurring: bool
    paid: bool
    quantity: int = 1
    price: str | None = None


@dataclass(frozen=True, slots=True)
class Order:
    """A purchase that starts outside the app, as from a payment link or a browser overlay."""

    buyer: Person
    kind: Literal["checkout", "payment", "subscription"] = "checkout"
    metadata: Mapping[str, str] = field(default_factory=dict)
    """Copied to every object of the purchase that can hold it."""
    reference: str | None = None
    customer: str | None = None
    """Created under this id if the twin doesn't hold it. Without one, the buyer's email finds or makes one."""
    price: str | None = None
    quantity: Count = 1
    amount: Annotated[int, Interval(ge=0, le=99_999_999)] = 2000
    announce: bool = False
    """A price that has to be made emits its events, for an app that mirrors the catalogue."""
    trial_days: Annotated[int, Interval(ge=0, le=730)] = 0
    extra_item: bool = False
    """A second line, of one unit, on another price."""


Card = Literal["good", "declined", "needs_action", "expired", "processing"]

Status = Literal[
    "open",
    "processing",
    "failed",
    "abandoned",
    "paid",
    "trialing",
    "active",
    "past_due",
    "paused",
    "ending",
    "ended",
    "refunded",
    "disputed",
]


@dataclass(frozen=True, slots=True)
class Standing:
    """Where a purchase stands at the provider, whether a story or the app's own calls brought it there."""

    status: Status
    """`ending` is cancelled for the period's end. `refunded` is in whole. `ended` outranks it and `disputed`."""
    charged: int
    """Minor units collected so far, with renewals and prorations."""
    due: int
    """What the first payment asks for."""
    refunded: int
    currency: str
    """In lower case."""
    price: str | None
    quantity: int
    """Summed over the items: a subscription's recurring ones."""
    payments: int
    """Orders and periods that were settled, also by a coupon or a credit. Not trials or prorations."""
    customer: str | None
    subscription: str | None
    email: str | None = None
    """Its customer's address."""
    card: str | None = None
    """The payment method that its next invoice is charged to, or that it saved and did not charge."""
    on_terms: bool = False
    """It runs from its start, and its invoices are paid later."""
    is_paused: bool = False
    """Whatever has become of its payments."""
    has_notice: bool = False
    """It is to end with its period, whatever its status until then."""


class Payments(ABC):
    can_delay: bool
    """Whether a checkout can complete before its money arrives, as with a bank debit."""
    delayed_methods: int = 0
    """The most delayed methods that one currency has."""

    @abstractmethod
    def purchase(self, object_id: str) -> Purchase | None:
        """The purchase that an object is, or None for any other object."""

    @abstractmethod
    def start(self, order: Order) -> Purchase:
        """A buyer opens a checkout that the app didn't make."""

    @abstractmethod
    def standing(self, purchase: Purchase) -> Standing:
        """Where the purchase stands, and what was collected for it."""

    @abstractmethod
    def pay(
        self,
        purchase: Purchase,
        buyer: Person,
        card: Card | Literal["delayed"] = "good",
        *,
        method: Annotated[int, Interval(ge=0)] = 0,
        bare: bool = False,
        coupon: Percent = 0,
        tax: Percent = 0,
    ) -> None:
        """The buyer tries to pay on the provider's page, by a method that it offers. A failed try raises nothing.

        `method` chooses among the delayed ones. A `bare` buyer gives the least that the page allows.
        `coupon` is the percent that a promotion code takes off, where the page takes one.
        `tax` is the percent that is added where the buyer lives, if the provider was asked to work it out.
        """

    @abstractmethod
    def abandon(self, purchase: Purchase) -> None:
        """The buyer never pays, and the provider closes the checkout."""

    @abstractmethod
    def settle(self, purchase: Purchase, *, paid: bool) -> None:
        """The money of a delayed payment arrives, or doesn't."""

    @abstractmethod
    def return_url(self, purchase: Purchase) -> str | None:
        """Where the browser goes after paying, with the provider's placeholders filled."""

    @abstractmethod
    def refund(self, purchase: Purchase, *, part: bool = False) -> None:
        """Of the latest payment, all that is left. With `part`, a quarter of that."""

    @abstractmethod
    def dispute(self, purchase: Purchase) -> None:
        """The buyer's bank takes the latest payment back."""

    @abstractmethod
    def win_dispute(self, purchase: Purchase) -> None:
        """The latest payment's dispute ends in the seller's favour, and the money comes back."""

    @abstractmethod
    def reject_refund(self, purchase: Purchase) -> None:
        """A refund of the latest payment is asked for, where that takes the provider's approval, and is turned down."""

    @abstractmethod
    def lose_customer(self, purchase: Purchase, *, without_a_trace: bool = False) -> None:
        """Its buyer is deleted as a customer, where the provider allows that, so that the id is known no more.

        `without_a_trace` is as after a move to another account, or from test mode to live.
        """

    @abstractmethod
    def payment_method(self, *, token: bool = False) -> str:
        """A good card, as a browser would hand it to the app."""

    @abstractmethod
    def treat_cards_as(self, card: Card) -> None:
        """Every charge from now on ends this way, whichever card it uses. `good` ends that."""


class Subscriptions(ABC):
    """What happens to a paid, recurring purchase. Each step is later than the last."""

    @abstractmethod
    def change_quantity(self, purchase: Purchase, quantity: Count, *, bills_now: bool = False) -> None:
        """Its first item gets this quantity. The difference is billed with the next period, or now."""

    @abstractmethod
    def change_price(self, purchase: Purchase, price: str) -> None:
        """Its first item moves to this price."""

    @abstractmethod
    def renew(self, purchase: Purchase, *, paid: bool = True) -> None:
        """This subscription alone starts its next period. The twin's clock does not jump."""

    @abstractmethod
    def recover(self, purchase: Purchase) -> None:
        """What a failed renewal left owing is paid."""

    @abstractmethod
    def give_up(self, purchase: Purchase) -> None:
        """The provider stops retrying a failed renewal, and keeps the subscription as unpaid."""

    @abstractmethod
    def cancel(self, purchase: Purchase) -> None:
        """It ends at once."""

    @abstractmethod
    def give_notice(self, purchase: Purchase) -> None:
        """The customer cancels it in the provider's portal for the end of its period, so that `renew` ends it."""

    @abstractmethod
    def withdraw_notice(self, purchase: Purchase) -> None:
        """It is to go on after all."""

    @abstractmethod
    def start_with_trial(self, purchase: Purchase) -> None:
        """Before it is paid, its price or its link gives it a trial, unless only the app could have asked for one."""

    @abstractmethod
    def end_trial(self, purchase: Purchase, *, paid: bool = True) -> None:
        """Its trial is over, and its first period is billed."""

    @abstractmethod
    def pause(self, purchase: Purchase) -> None:
        """It is paused at once."""

    def pause_collection(self, purchase: Purchase) -> None:
        """Its invoices are voided until it resumes, and its status stays as it is."""
        raise StoryError("The provider has no such pause.")

    @abstractmethod
    def resume(self, purchase: Purchase) -> None:
        """A new period starts, and is paid."""

    @abstractmethod
    def add_item(self, purchase: Purchase, price: str | None = None) -> None:
        """It gains one unit of this price, or of a new one."""

    @abstractmethod
    def remove_item(self, purchase: Purchase) -> None:
        """It loses the item that it gained last."""

    @abstractmethod
    def touch(self, purchase: Purchase) -> None:
        """It is reported as updated, and stands as it did."""


class Catalogue(ABC):
    @abstractmethod
    def add_price(self, *, recurring: bool, price_id: str | None = None, lookup_key: str | None = None) -> str:
        """Hold a price and its product, under the id that an app's source names if there is one."""

    @abstractmethod
    def add_product(self, product_id: str | None = None) -> str:
        """Hold a product, under this id if one is given."""


Outcome = Literal[
    "delivered",
    "bounced",
    "soft_bounced",
    "complained",
    "failed",
    "delayed",
    "deferred",
    "content_rejected",
    "unsubscribed",
]
OTHER_SOFT_BOUNCES: tuple[Outcome, ...] = ("deferred", "content_rejected")
"""Temporary, like `soft_bounced`, which is a full mailbox, but for another reason."""


class Messages(ABC):
    channel: Literal["email", "sms"]
    outcomes: tuple[Outcome, ...]
    soft_bounces: tuple[Outcome, ...] = ()
    """Those of OTHER_SOFT_BOUNCES that it tells apart."""
    coded_outcomes: Mapping[str, str] = {}
    """Rarer ones of `outcomes`, each with the error code that an app which cares for it names."""
    receives: bool
    files_field: str = ""
    """A word that an app which takes files with a message has to name. Empty if the twin receives none."""
    bad_address: str = "pat@example.com."
    """One that looks right to a simple check, and that the provider refuses."""

    @abstractmethod
    def recipient(self, object_id: str) -> str | None:
        """Whom a message went to, or None for any other object."""

    @abstractmethod
    def send(self, to: Person, like: str | None = None) -> str:
        """A message sent from outside the app. It may have the sender of the message `like`. Returns its id."""

    @abstractmethod
    def report(self, message_id: str, outcome: Outcome) -> None:
        """The provider learns how a message fared."""

    @abstractmethod
    def receive(self, sender: Person, text: str) -> None:
        """The person writes to the app's number or inbox."""

    def code_of(self, object_id: str) -> str | None:
        """The code that the provider itself made up and sent, if that object is such a verification."""
        return None

    def receive_files(self, sender: Person, text: str, types: Sequence[str]) -> list[str]:
        """The same, with a file of each media type. Returns their ids."""
        raise StoryError("The twin receives no files.")


Forgery = Literal["alg_none", "wrong_key", "unknown_key", "edited_payload", "algorithm_confusion"]


class Identity(ABC):
    cookie: str | None
    """The cookie in which browsers send the session token."""
    shapes: tuple[str, ...] = ("plain",)
    """What a user may look like: `plain`, `no_name`, `no_last_name`, `no_email` (a phone only), `several_emails`."""
    optional_claims: tuple[str, ...] = ()
    """Claims that a genuine token may lack."""

    def cookie_value(self, token: str) -> str:
        return token

    def address_of(self, user_id: str) -> str | None:
        """Their primary address, if it is verified, else empty. None where the twin can't tell."""
        return None

    def give_role(self, user_id: str, role: str) -> None:
        """In the metadata that only the app's owner can write. No event tells of it."""
        raise StoryError("Its users have no such metadata.")

    @abstractmethod
    def sign_up(self, person: Person, shape: str = "plain") -> str:
        """The person signs up. Returns their id. Of several emails theirs is the primary one, and not the first."""

    @abstractmethod
    def rotate_key(self) -> None:
        """Tokens are signed with a new key from now on. The JWKS lists it beside the last one.

        An app that was configured with the key itself, as `jwt_key` or `jwt_secret`, is not expected to follow.
        """

    @abstractmethod
    def update(self, user_id: str, person: Person) -> None:
        """The user takes this person's name and address."""

    @abstractmethod
    def delete(self, user_id: str) -> None:
        """The user deletes their account."""

    @abstractmethod
    def token(
        self, user_id: str, *, at: float, claims: Mapping[str, Any] | None = None, forgery: Forgery | None = None
    ) -> str:
        """A session token issued at the Unix time `at`. `claims` override; None removes a claim."""


class Teams(ABC):
    """The organizations that an identity provider's users belong to."""

    @abstractmethod
    def found(self, user_id: str, *, admin: bool = True) -> str:
        """A new one has the user as its admin or as a plain member. Their later sessions are in it. Returns its id."""

    @abstractmethod
    def rename(self, team_id: str) -> None:
        """It gets another name."""

    @abstractmethod
    def demote(self, team_id: str, user_id: str) -> None:
        """The user is a plain member from now on."""

    @abstractmethod
    def leave(self, team_id: str, user_id: str) -> None:
        """The user is no longer a member."""

    @abstractmethod
    def close(self, team_id: str) -> None:
        """It is deleted."""


class Activity(ABC):
    """For providers whose events are neither money nor messages, such as a repository's."""

    kinds: tuple[str, ...]
    """What can be opened, as a noun. The first is the usual one."""

    @abstractmethod
    def begin(self, person: Person, kind: str | None = None) -> str:
        """The person opens something. Returns its id."""

    @abstractmethod
    def proceed(self, object_id: str) -> None:
        """It is commented on or edited."""

    @abstractmethod
    def end(self, object_id: str) -> None:
        """It is closed or merged."""


class Listings(ABC):
    largest_page: int

    @abstractmethod
    def fill(self, request: Request, count: int, *, varied: bool = False) -> list[str]:
        """Add `count` alike objects that this list call, with its filters, returns. Returns their ids.

        `varied` ones differ in amount and currency where the filters allow, and lie among others that they exclude.
        """
