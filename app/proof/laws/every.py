"""All the laws at once, with a note of the plays that each ruling rests on."""

from collections.abc import Iterator
from dataclasses import replace

from app.proof.history.play import Play, Plays
from app.proof.history.steps import History
from app.proof.laws.amounts import amounts_are_the_orders
from app.proof.laws.delivery import delivery_does_not_matter
from app.proof.laws.deploy import deploy_keeps_customers_whole
from app.proof.laws.failure import failures_are_told
from app.proof.laws.genuine import only_the_genuine_works
from app.proof.laws.messages import (
    a_bad_address_stops_no_other,
    a_long_message_is_whole,
    a_wrong_code_does_nothing,
    her_message_is_taken_whole,
    no_status_is_texted,
)
from app.proof.laws.money import money_and_goods_match
from app.proof.laws.orders import a_basket_is_its_lines, the_quote_is_the_price
from app.proof.laws.period import the_paid_period_is_known
from app.proof.laws.refunds import refunds_are_as_stated
from app.proof.laws.ruling import Law, Ruling, Weight
from app.proof.laws.standing import same_standing
from app.proof.laws.switches import a_switch_gives_the_other_plan
from app.proof.laws.updates import (
    a_new_address_is_the_one_she_signs_in_with,
    a_new_address_reaches_the_seller,
    a_new_card_is_the_one_billed,
    an_idle_update_undoes_nothing,
    her_address_is_the_primary_one,
    updates_keep_the_rest,
)

LAWS: tuple[Law, ...] = (
    delivery_does_not_matter,
    only_the_genuine_works,
    her_message_is_taken_whole,
    no_status_is_texted,
    a_long_message_is_whole,
    a_wrong_code_does_nothing,
    same_standing,
    a_switch_gives_the_other_plan,
    the_paid_period_is_known,
    updates_keep_the_rest,
    her_address_is_the_primary_one,
    a_new_address_reaches_the_seller,
    a_new_address_is_the_one_she_signs_in_with,
    a_new_card_is_the_one_billed,
    money_and_goods_match,
    amounts_are_the_orders,
    the_quote_is_the_price,
    a_basket_is_its_lines,
    refunds_are_as_stated,
    an_idle_update_undoes_nothing,
    failures_are_told,
    deploy_keeps_customers_whole,
)


def rulings_on(history: History, plays: Plays) -> Iterator[tuple[Ruling, list[History]]]:
    # To the other laws, the provider's refusal of that address would look like the app's own fault.
    for law in (a_bad_address_stops_no_other,) if history.has_a_mistyped_address else LAWS:
        yield from _apply(law, history, plays)


def _apply(law: Law, history: History, plays: Plays) -> list[tuple[Ruling, list[History]]]:
    read: dict[History, None] = {}

    def noting(wanted: History) -> Play:
        read[wanted] = None
        return plays(wanted)

    rulings = list(law(history, noting))
    if rarity := history.rarity:
        plain = (ruling for ruling in rulings if ruling.weight in (Weight.SURE, Weight.QUESTION))
        rulings = [replace(ruling, weight=Weight.IF_ASKED, topic=str(rarity)) for ruling in plain]
    return [(ruling, list(read)) for ruling in rulings]
