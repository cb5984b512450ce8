"""Lets each story happen to one subject at a twin."""

from dataclasses import replace
from typing import Any

from app.proof.plan import Happening, Journey, Story
from app.proof.subject import Subject
from app.proof.tree import RunningTree
from app.twin.stories import (
    Activity,
    Catalogue,
    Identity,
    Messages,
    Order,
    Payments,
    Person,
    Purchase,
    StoryError,
    Subscriptions,
    Teams,
)

COUPON_PERCENT = TAX_PERCENT = 20
NO_ADMIN, SEVERAL_EMAILS = "no_admin_role", "several_emails"
WITH_FILES = {"Here are three pictures": ("image/png",) * 3, "Here is a video": ("video/mp4",)}
"""Texts, each with the types of the files that come with it."""
OF_A_PAYMENT = (Story.REFUND, Story.REFUND_PART, Story.DISPUTE, Story.REJECT_REFUND)
OF_A_SUBSCRIPTION = (
    Story.CANCEL,
    Story.RENEW,
    Story.FAIL_RENEWAL,
    Story.CHANGE_QUANTITY,
    Story.CHANGE_PLAN,
    Story.PAUSE,
    Story.GIVE_NOTICE,
    Story.TOUCH,
    Story.ADD_ITEM,
)
_LATER_NAMES = ("Alex", "Sam", "Kim")


def tell(tree: RunningTree, journey: Journey, subject: Subject, what: Happening, purchase: Purchase | None) -> None:
    """Raises StoryError where the provider's world is in no state for it."""
    detail: Any = what.detail
    match what.story:
        case Story.CATCH_UP | Story.NEUTRAL:
            pass
        case Story.REPORT:
            messages = tree.story(what.provider, Messages)
            if subject.message_id is None or messages.recipient(subject.message_id) is None:
                subject.message_id = messages.send(subject.person, subject.reported_id)
            subject.reported_id, subject.message_id = subject.message_id, None
            messages.report(subject.reported_id, detail)
        case Story.REPLY if detail in WITH_FILES:
            messages = tree.story(what.provider, Messages)
            subject.files = messages.receive_files(subject.person, detail, WITH_FILES[detail])
        case Story.REPLY:
            tree.story(what.provider, Messages).receive(subject.person, detail)
        case Story.SIGN_UP:
            shape = "plain" if detail in (None, NO_ADMIN) else detail
            subject.user_id = tree.story(what.provider, Identity).sign_up(subject.person, shape)
            subject.ids.add(subject.user_id)
            if tree.plan.role:
                tree.story(what.provider, Identity).give_role(subject.user_id, tree.plan.role)
            if tree.uses_teams(what.provider):
                subject.team_id = tree.story(what.provider, Teams).found(subject.user_id, admin=detail != NO_ADMIN)
                subject.ids.add(subject.team_id)
        case Story.DEMOTE:
            tree.story(what.provider, Teams).demote(subject.team_id or "", subject.user_id or "")
        case Story.RENAME_TEAM:
            tree.story(what.provider, Teams).rename(subject.team_id or "")
        case Story.FOUND_TEAM:
            subject.ids.add(tree.story(what.provider, Teams).found(subject.user_id or ""))
        case Story.LEAVE_TEAM:
            tree.story(what.provider, Teams).leave(subject.team_id or "", subject.user_id or "")
        case Story.CLOSE_TEAM:
            tree.story(what.provider, Teams).close(subject.team_id or "")
        case Story.EDIT_PROFILE:
            name, person = _LATER_NAMES[detail or 0], subject.person
            renamed = f"{name} {person.name.rpartition(' ')[2]}"
            edited = replace(person, name=renamed, email=f"{name.lower()}.{person.email}")
            tree.story(what.provider, Identity).update(subject.user_id or "", edited)
        case Story.DELETE_USER:
            tree.story(what.provider, Identity).delete(subject.user_id or "")
        case Story.ROTATE_KEY:
            tree.story(what.provider, Identity).rotate_key()
        case Story.OPEN:
            subject.activity_id = tree.story(what.provider, Activity).begin(subject.person, detail)
        case Story.COMMENT:
            tree.story(what.provider, Activity).proceed(subject.activity_id or "")
        case Story.CLOSE:
            tree.story(what.provider, Activity).end(subject.activity_id or "")
        case Story.STRANGER_PAYS:
            payments = tree.story(what.provider, Payments)
            stranger = Person("Pat Stranger", f"stranger{subject.number}@example.com", "+12025550100")
            payments.pay(payments.start(Order(stranger, "subscription" if journey.recurring else "checkout")), stranger)
        case _ if purchase is None:
            raise StoryError("the app made no purchase at the provider")
        case _:
            _to_a_purchase(tree, journey, subject, what, purchase)


def _to_a_purchase(tree: RunningTree, journey: Journey, subject: Subject, what: Happening, purchase: Purchase) -> None:
    payments, person = tree.story(what.provider, Payments), subject.person
    detail: Any = what.detail
    match what.story:
        case Story.PAY:
            if (current := payments.purchase(purchase.id)) and not current.paid:
                payments.pay(current, person)
        case Story.PAY_BARE:
            payments.pay(purchase, person, bare=True)
        case Story.PAY_WITH_COUPON:
            payments.pay(purchase, person, coupon=detail or COUPON_PERCENT)
        case Story.PAY_WITH_TAX:
            payments.pay(purchase, person, tax=TAX_PERCENT)
        case Story.DECLINE:
            payments.pay(purchase, person, detail or "declined")
        case Story.PAY_BY_DEBIT:
            payments.pay(purchase, person, "delayed", method=detail or 0)
        case Story.DEBIT_CLEARS | Story.DEBIT_FAILS:
            payments.settle(purchase, paid=what.story is Story.DEBIT_CLEARS)
        case Story.ABANDON:
            payments.abandon(purchase)
        case Story.REFUND | Story.REFUND_PART:
            payments.refund(purchase, part=what.story is Story.REFUND_PART)
        case Story.DISPUTE:
            payments.dispute(purchase)
        case Story.WIN_DISPUTE:
            payments.win_dispute(purchase)
        case Story.REJECT_REFUND:
            payments.reject_refund(purchase)
        case Story.LOSE_CUSTOMER:
            payments.lose_customer(purchase, without_a_trace=bool(what.detail))
        case Story.RETIRE_PRICE:
            unnamed = tree.story(what.provider, Catalogue).add_price(recurring=True)
            tree.story(what.provider, Subscriptions).change_price(purchase, unnamed)
        case Story.START_TRIAL:
            tree.story(what.provider, Subscriptions).start_with_trial(purchase)
            payments.pay(purchase, person)
        case _:
            _to_a_subscription(tree.story(what.provider, Subscriptions), journey, subject, what, purchase)


def _to_a_subscription(
    plans: Subscriptions, journey: Journey, subject: Subject, what: Happening, purchase: Purchase
) -> None:
    match what.story:
        case Story.CHANGE_QUANTITY:
            plans.change_quantity(purchase, int(what.detail or purchase.quantity + 2))
        case Story.PRORATE:
            plans.change_quantity(purchase, purchase.quantity + 1, bills_now=True)
        case Story.CHANGE_PLAN:
            subject.plan_changes += 1
            other = journey.price if purchase.price == journey.other_price else journey.other_price
            if not (price := other if subject.plan_changes % 2 else purchase.price):
                raise StoryError("the app names no other plan")
            plans.change_price(purchase, price)
        case Story.ADD_ITEM:
            plans.add_item(purchase, str(what.detail) if what.detail else None)
        case Story.PAUSE if what.detail:
            plans.pause_collection(purchase)
        case Story.FAIL_RENEWAL:
            plans.renew(purchase, paid=False)
        case story:
            {
                Story.END_TRIAL: plans.end_trial,
                Story.RENEW: plans.renew,
                Story.GIVE_UP: plans.give_up,
                Story.RECOVER: plans.recover,
                Story.PAUSE: plans.pause,
                Story.RESUME: plans.resume,
                Story.REMOVE_ITEM: plans.remove_item,
                Story.TOUCH: plans.touch,
                Story.CANCEL: plans.cancel,
                Story.GIVE_NOTICE: plans.give_notice,
                Story.WITHDRAW_NOTICE: plans.withdraw_notice,
            }[story](purchase)
