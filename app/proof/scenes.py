"""Scenes: things that happen at a provider after a journey, and reach the app as webhooks."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from app.proof.plan import Journey
from app.twin.stories import Activity, Event, Identity, Messages, Outcome, Payments, Purchase, StoryError, Subscriptions

if TYPE_CHECKING:
    from app.proof.explore.walk import Walk
    from app.proof.tree import RunningTree

_KEYWORD = re.compile(r"""["']([A-Z]{1,8})["']|\b([A-Z]{1,8})\s*:""")
_NOT_KEYWORDS = {"POST", "GET", "PUT", "PATCH", "DELETE", "UTC", "HELP", "INFO", "STOP", "STOPALL", "END", "QUIT"}
_OUTCOME_TITLES: dict[Outcome, str] = {
    "delivered": "The message is delivered",
    "bounced": "The message bounces",
    "complained": "The recipient reports spam",
    "failed": "The message fails",
}

Story = Callable[["Walk"], None]


@dataclass(eq=False)
class Scene:
    journey: Journey
    provider: str
    name: str
    title: str
    story: Story
    after: "Scene | None" = None
    repeats: bool = False
    """It can happen to the same subject again, as a renewal does."""
    emits: frozenset[str] = field(default_factory=frozenset)
    types: frozenset[str] | None = None
    """The event types that the app is subscribed to. None is all of them."""

    @property
    def key(self) -> str:
        return f"{self.journey.name}: {self.name}"

    @property
    def pays(self) -> bool:
        return self.name == "payment"

    @property
    def signs_up(self) -> bool:
        return self.name == "sign-up"

    @property
    def heard(self) -> bool:
        return self.types is None or bool(self.types & self.emits)

    def wants(self, event: Event) -> bool:
        return self.types is None or event.type in self.types


def purchase_of(trial: "Walk") -> Purchase:
    if trial.subject.purchase is None:
        raise StoryError("the app made no purchase at the provider")
    return trial.subject.purchase


def payment_scene(journey: Journey, provider: str) -> Scene:
    def pay(trial: "Walk") -> None:
        payments = trial.tree.story(provider, Payments)
        current = payments.purchase(purchase_of(trial).id)
        if current and not current.paid:
            payments.pay(current, trial.subject.person)

    return Scene(journey, provider, "payment", "The buyer pays", pay)


def after_payment(payment: Scene, *, recurring: bool) -> Iterator[Scene]:
    def scene(name: str, title: str, story: Story, *, repeats: bool = False) -> Scene:
        return Scene(payment.journey, payment.provider, name, title, story, payment, repeats)

    def plan(trial: "Walk") -> Subscriptions:
        return trial.tree.story(payment.provider, Subscriptions)

    def money(trial: "Walk") -> Payments:
        return trial.tree.story(payment.provider, Payments)

    def change(trial: "Walk") -> None:
        trial.subject.quantity += 2
        plan(trial).change_quantity(purchase_of(trial), trial.subject.quantity)

    def move(trial: "Walk") -> None:
        """To the other plan, and the next time back."""
        trial.subject.plan_changes += 1
        price = payment.journey.other_price if trial.subject.plan_changes % 2 else purchase_of(trial).price
        plan(trial).change_price(purchase_of(trial), price or "")

    if recurring:
        yield scene("quantity change", "The quantity changes", change, repeats=True)
        if payment.journey.other_price:
            yield scene("plan change", "The plan changes", move, repeats=True)
        yield scene("renewal", "The subscription renews", lambda t: plan(t).renew(purchase_of(t)), repeats=True)
        yield scene("failed renewal", "A renewal fails", lambda t: plan(t).renew(purchase_of(t), paid=False))
        yield scene("cancellation", "The subscription is cancelled", lambda t: plan(t).cancel(purchase_of(t)))
    yield scene("refund", "The payment is refunded", lambda t: money(t).refund(purchase_of(t)))
    yield scene("dispute", "The payment is disputed", lambda t: money(t).dispute(purchase_of(t)))


def message_scenes(tree: "RunningTree", journey: Journey, provider: str, code: str) -> Iterator[Scene]:
    def report(outcome: Outcome) -> Story:
        def story(trial: "Walk") -> None:
            messages, subject = trial.tree.story(provider, Messages), trial.subject
            if subject.message_id is None or messages.recipient(subject.message_id) is None:
                subject.message_id = messages.send(subject.person)
            messages.report(subject.message_id, outcome)

        return story

    def reply(text: str) -> Story:
        def story(trial: "Walk") -> None:
            trial.new_events(provider)
            trial.tree.story(provider, Messages).receive(trial.subject.person, text)

        return story

    messages = tree.story(provider, Messages)
    for outcome in messages.outcomes:
        if outcome in _OUTCOME_TITLES and (messages.channel == "email" or re.search(r"(?i)status\b", code)):
            yield Scene(journey, provider, outcome, _OUTCOME_TITLES[outcome], report(outcome))
    if messages.receives and re.search(r"\bBody\b|received|inbound", code):
        keywords = [a or b for a, b in _KEYWORD.findall(code) if (a or b) not in _NOT_KEYWORDS]
        for text in [*list(dict.fromkeys(keywords))[:2], "Hello"]:
            yield Scene(journey, provider, f"reply {text}", f'They write "{text}"', reply(text), repeats=True)
        if messages.channel == "sms":
            yield Scene(journey, provider, "opt-out", 'They write "STOP"', reply("STOP"))
            yield Scene(journey, provider, "opt-out, as typed", 'They write "Stop"', reply("Stop"))


def identity_scenes(journey: Journey, provider: str) -> Iterator[Scene]:
    def users(trial: "Walk") -> Identity:
        return trial.tree.story(provider, Identity)

    def sign_up(trial: "Walk") -> None:
        trial.subject.user_id = users(trial).sign_up(trial.subject.person)
        trial.subject.ids.add(trial.subject.user_id)

    def update(trial: "Walk") -> None:
        person, trial.subject.round = trial.subject.person, trial.subject.round + 1
        word = ("Alex", "Sam", "Kim")[trial.subject.round % 3]
        changed = replace(person, name=person.name.replace("Robin", word), email=f"{word.lower()}.{person.email}")
        users(trial).update(trial.subject.user_id or "", changed)

    first = Scene(journey, provider, "sign-up", "The user signs up", sign_up)
    nothing = Scene(journey, provider, "signed up", "", lambda trial: None)
    yield first
    yield Scene(journey, provider, "profile change", "The user edits their profile", update, nothing, repeats=True)
    yield Scene(
        journey,
        provider,
        "deletion",
        "The user is deleted",
        lambda t: users(t).delete(t.subject.user_id or ""),
        nothing,
    )


def activity_scenes(journey: Journey, provider: str, kind: str) -> Iterator[Scene]:
    def activity(trial: "Walk") -> Activity:
        return trial.tree.story(provider, Activity)

    def begin(trial: "Walk") -> None:
        trial.subject.activity_id = activity(trial).begin(trial.subject.person, kind)

    def proceed(trial: "Walk") -> None:
        activity(trial).proceed(trial.subject.activity_id or "")

    def end(trial: "Walk") -> None:
        activity(trial).end(trial.subject.activity_id or "")

    yield (opening := Scene(journey, provider, "opening", f"The {kind} is opened", begin))
    yield Scene(journey, provider, "comment", f"The {kind} is commented on", proceed, opening, repeats=True)
    yield Scene(journey, provider, "closing", f"The {kind} is closed", end, opening)
