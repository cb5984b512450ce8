"""What events do to an app's records: in the wrong order, or by adding."""

import re
from collections.abc import Iterator

from app.repair.rules.delivery import markers
from app.repair.rules.suspicion import LIKELY, PLACE, SURE, App, Match, brief, rule
from app.repair.syntax import effects
from app.repair.syntax.node import NOTHING

EVENT_TIME = r"occurred_?at|\bcreated\b|event\W+created_at|\w[.\[]\W?updated_at"
_REFETCH = r"subscriptions?\.(retrieve|get|list)$"
_FEATURES = r"(features|entitlements|perks|permissions|add_?ons)\W*$"
_SPREADS = ("spread_element", "list_splat", "dictionary_splat")
_NOW = r"Date\.now|new Date\(\)|time\.time\(|\.(utc)?now\("


@rule("webhook_out_of_order")
def last_arrival_wins(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        orderings = [test for test in hook.all("binary") if test.operator in ("<", ">", "<=", ">=")]
        compared = any(app.program.flows(test, EVENT_TIME) for test in orderings)
        careful = compared or hook.calls(_REFETCH) or hook.says(r"_at\s*<=?|__lte?\b|\blte?\b")
        # A stored procedure that is given the event's time can compare it.
        careful = careful or any(call.says(EVENT_TIME) for call in hook.calls(r"\.rpc$"))
        changing = hook.says(r"subscription|MessageStatus|user\.updated")
        stores = [each for each in hook.writes if each not in markers(hook) and not effects.is_send(app.program, each)]
        named = [each for each in stores if each.says("status|plan|seats|quantity|active|tier|email")]
        copies = named or sorted(stores, key=lambda each: not app.program.flows(each, EVENT_TIME + "|updated_at"))
        from_event = [
            w for w in copies if any(app.program.flows(p, r"\Wstatus\b|Status\b") for p in (w.right, *w.args))
        ]
        for write in (from_event or copies)[:2]:
            summary = f"{brief(write)} stores whichever event came last, and providers promise no order."
            yield Match(write, LIKELY if changing and from_event and not careful else PLACE, summary, hook=hook)


@rule("webhook_out_of_order")
def ordered_by_arrival(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for test in hook.all("binary"):
            if test.operator in ("<", ">", "<=", ">=") and test.up("if") and not test.function.says("hmac"):
                for side in (test.left, test.right):
                    if app.program.value(side).says(_NOW) and test.says(r"_at\b|[a-z]At\b|last"):
                        summary = "Events are ordered by when they arrive, not by when they happened."
                        yield Match(app.program.value(side), LIKELY, summary, hook=hook)


@rule("entitlement_drift")
def quantity_added(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        weight = SURE if hook.says(r"subscription.?updated|subscription\.[\"']") else PLACE
        for total in [each for each in hook.all("binary") if each.operator == "+" and each.says("quantity")]:
            if not total.function.parent.parent.is_call("reduce$") and not any(total in each for each in hook.writes):
                yield Match(total, weight, f"{brief(total)} adds the event's quantity, which is the whole new total.")
        for write in hook.writes:
            grows = effects.accumulates(app.program, write) and not write.is_call(
                r"\.(create|insert|push|append|add|send|extend)$"
            )
            sql = effects.sql_of(app.program, write)
            ratchets = write.says(r"\b(max|greatest)\(") or sql.says(r"\b(max|greatest)\(")
            about = any(app.program.flows(part, "quantity") for part in (write.right, *write.args))
            grows = (grows or write.is_call(r"\.extend$")) and not app.program.flows(write, r"quantity\w*\s+-\s")
            if about and ((grows and (not sql or sql.says(r"\+"))) or ratchets):
                summary = f"{brief(write)} builds on the old value, but the event's quantity is the whole new total."
                yield Match(write, weight, summary, hook=hook)
            elif about:
                yield Match(write, PLACE, "The quantity is stored here.", hook=hook)


@rule("entitlement_drift")
def only_ever_raised(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for test in hook.all("binary"):
            sides = [side for side in (test.left, test.right) if app.program.value(side).says("quantity")]
            constant = any(side.kind in ("number", "integer") for side in (test.left, test.right))
            if test.operator in ("<", ">", "<=", ">=") and test in test.up("if").condition and sides and not constant:
                yield Match(test, LIKELY, f"Because of {brief(test)}, a lower quantity is never stored.")


@rule("entitlement_drift")
def quantity_from_metadata(app: App) -> Iterator[Match]:
    for hook in (each for each in app.hooks if each.says(r"subscription\.?(updated|\W)")):
        counts = "|".join([r"\w*(seats|quantity|licen[sc]es|count|qty)", *_copies_of_the_quantity(app)])
        for read in hook.all("member", "subscript", "call"):
            found = re.fullmatch(r"(.*)\.(?:metadata|custom_?data)\.(\w+)", read.dotted, re.I)
            if not found or re.search("session|checkout", found[1], re.I):
                continue
            summary = f"{brief(read)} is what was asked for at checkout, and does not follow later changes."
            if re.fullmatch(counts, found[2], re.I) and not hook.says(r"items.*quantity|quantity.*\bin .*items"):
                yield Match(read, SURE, summary, hook=hook)


def _copies_of_the_quantity(app: App) -> Iterator[str]:
    """The keys of the metadata under which a checkout also keeps its quantity."""
    fields = [each for each in app.program.all("pair", "name") if each.kind == "pair" or each.parent.kind == "object"]
    for quantity in (each for each in fields if each.key == "quantity"):
        given = (quantity.right or quantity).text
        same = rf"^(str\(|String\(|`\$\{{|f.\{{)?{re.escape(given)}(\)|\}}.|\.toString\(\))?$"
        for field in fields if not given.isdigit() else []:
            holder = (field.parent.parent.key or field.parent.bound.key) if field.function is quantity.function else ""
            if re.fullmatch(r"metadata|custom_?data", holder, re.I) and (field.right or field).says(same):
                yield re.escape(field.key)


@rule("entitlement_drift")
def only_ever_granted(app: App) -> Iterator[Match]:
    for hook in (each for each in app.hooks if each.says("subscription")):
        for write in (each for each in hook.writes if each.kind != "call"):
            test = write.up("if")
            alone = test.body.kind != "block" or len(test.body.children) == 1
            lone_grant = write.right.says("^true$") and test.raw == "if_statement" and alone
            lone_grant = lone_grant and not test.field("alternative") and test.parent.raw != "else_clause"
            kept = write.right.operator in ("or", "||") and write.right.left.text == write.left.text
            if write.operator in ("||=", "|=") or kept:
                test, wanted = NOTHING, write.right.right if kept else write.right
            else:
                wanted = test.condition if lone_grant else NOTHING
            start = (test or write).statement
            reset = any(
                each.child(0).left.text == write.left.text for each in start.parent.children if each.end <= start.start
            )
            if wanted and not reset and app.program.flows(wanted, r"price|lookup_key|product"):
                summary = f"{brief(write.left)} is granted with a plan, and stays after a move to a lesser one."
                yield Match(write, LIKELY, summary, test=test, wanted=wanted)


@rule("entitlement_drift")
def quantity_set_once(app: App) -> Iterator[Match]:
    for hook in (each for each in app.hooks if each.says("subscription")):
        for write in hook.writes:
            held, test = re.escape(write.left.text), write.up("if")
            if write.is_call(r"\.setdefault$") and write.discarded and write.arg(1).kind not in ("object", "list"):
                value, test = write.arg(1), NOTHING
            elif write.kind == "assign" and write.right.bare.says(rf"^{held} (\|\||\?\?|or) "):
                value, test = write.right.bare.right, NOTHING
            else:
                unset = write.kind == "assign" and test.condition.says(rf"^(!|not ){held}$|^{held} (is None|==+ null)$")
                value = write.right if unset and not test.field("alternative") else NOTHING
            if app.program.value(value).says("quantity"):
                summary = f"{brief(write)} keeps the first quantity, and no later one."
                yield Match(write, LIKELY, summary, value=value, test=test)


@rule("entitlement_drift")
def items_counted(app: App) -> Iterator[Match]:
    for hook in (each for each in app.hooks if each.says("subscription") and not each.says("quantity")):
        for count in hook.all("member", "call"):
            items = count.receiver if count.key == "length" else count.arg(0) if count.is_call("^len$") else NOTHING
            if re.search(r"\.items(\.data)?$", app.program.value(items).dotted) and not count.up(
                "if", "ternary"
            ).condition.says(re.escape(count.text)):
                yield Match(count, LIKELY, f"{brief(count)} counts the prices, not how many were bought.", items=items)


@rule("entitlement_drift")
def features_merged(app: App) -> Iterator[Match]:
    for hook in (each for each in app.hooks if each.says("subscription")):
        for write in (each for each in hook.writes if (each.left or each.receiver).says(_FEATURES)):
            spreads = [each.child(0) for each in write.right.all(*_SPREADS) if not each.child(0).all(*_SPREADS)]
            if write.is_call(r"\.(update|extend)$") and write.discarded and len(write.args) == 1:
                old, new = write.receiver, write.arg(0)
            elif len(spreads) == 2 and spreads[0].text == write.left.text:
                old, new = spreads
            else:
                continue
            if app.program.flows(new, r"price|lookup_key|product") and not write.function.calls(r"\.clear$"):
                summary = f"{brief(old)} gains the new plan's features and keeps the old plan's."
                yield Match(write, LIKELY, summary, old=old)


@rule("entitlement_drift")
def quantity_never_updated(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for write in hook.writes:
            sql = effects.sql_of(app.program, write)
            column = re.search(r"(?is)into\s+\w+\s*\([^)]*?\b(\w*(?:seats|quantity|licen[sc]es|qty)\w*)", sql.value)
            kept = sql.value.lower().partition("do update")[2]
            if column and kept and column[1].lower() not in kept:
                yield Match(
                    sql, SURE, f"`{column[1]}` is stored with the first event and never again.", column=column[1]
                )
