"""Connect: accounts and their onboarding, transfers, and the fees that destination charges leave the platform."""

from typing import Any

from app.providers.stripe import base, charges
from app.providers.stripe.base import ACCOUNTS, CHARGES, FEES, REVERSALS, TRANSFERS, Template, api, emit, find, refuse
from app.twin.objects import Json, Kind, clone
from app.twin.params import Params
from app.twin.timing import MINUTE
from app.twin.world import World

_NOTHING_DUE: Json = dict.fromkeys(("current_deadline", "disabled_reason")) | {
    name: []
    for name in ("alternatives", "currently_due", "errors", "eventually_due", "past_due", "pending_verification")
}
_DUE_AT_FIRST = ["business_profile.url", "external_account", "tos_acceptance.date", "tos_acceptance.ip"]

ACCOUNT = Template(
    "account",
    "acct",
    "business_type created email",
    business_profile=dict.fromkeys(("mcc", "name", "product_description", "support_email", "support_phone", "url")),
    capabilities={},
    charges_enabled=False,
    controller={"is_controller": True, "type": "application"},
    country="US",
    default_currency="usd",
    details_submitted=False,
    external_accounts=base.as_list("/v1/accounts/external_accounts", []),
    future_requirements=_NOTHING_DUE,
    metadata={},
    payouts_enabled=False,
    requirements=_NOTHING_DUE
    | dict.fromkeys(("currently_due", "eventually_due", "past_due"), _DUE_AT_FIRST)
    | {"disabled_reason": "requirements.past_due"},
    settings={
        "branding": {},
        "card_payments": {},
        "dashboard": {"display_name": None, "timezone": "Etc/UTC"},
        "payments": {"statement_descriptor": None},
    },
    tos_acceptance={"date": None},
    type="none",
)
TRANSFER = Template(
    "transfer",
    "tr",
    "amount balance_transaction created currency description destination destination_payment reversals"
    " source_transaction transfer_group",
    amount_reversed=0,
    livemode=False,
    metadata={},
    reversed=False,
    source_type="card",
)
REVERSAL = Template(
    "transfer_reversal",
    "trr",
    "amount balance_transaction created currency destination_payment_refund source_refund transfer",
    metadata={},
)
FEE = Template(
    "application_fee",
    "fee",
    "account amount balance_transaction charge created currency fee_source originating_transaction refunds",
    amount_refunded=0,
    application="ca_twinproof",
    livemode=False,
    refunded=False,
)
ONBOARDINGS = Kind("account_link")

LINK_LASTS = 5 * MINUTE


def complete(account: Json) -> Json:
    """Its owner has given all that onboarding asks for."""
    capabilities = dict.fromkeys(account["capabilities"] or ("card_payments", "transfers"), "active")
    account.update(dict.fromkeys(("charges_enabled", "details_submitted", "payouts_enabled"), True))
    account.update(capabilities=capabilities, requirements=clone(_NOTHING_DUE))
    return account


def named(w: World, account_id: str, param: str | None = None) -> Json:
    if account_id == w.settings["account_id"]:
        return retrieve_own(w, Params({}))
    if account_id.startswith("acct_") and base.assumed(w, ACCOUNTS, account_id):
        with w.quietly():
            w.add(ACCOUNTS, complete(ACCOUNT.new(w, id=account_id, type="express")))
    return find(w, ACCOUNTS, account_id, param)


def destination(w: World, p: Params) -> str:
    """Nobody opens the onboarding page in a proof, so there any account takes transfers."""
    account = named(w, p.needed("destination"), p.path("destination"))
    if account["id"] == w.settings["account_id"]:
        raise refuse("The destination cannot be your own account.", param=p.path("destination"))
    if not w.lenient and account["capabilities"].get("transfers") != "active":
        message = "Your destination account needs to have the transfers capability enabled."
        raise refuse(message, code="insufficient_capabilities_for_transfer", param=p.path("destination"))
    return account["id"]


def take_destination(w: World, holder: Json, p: Params) -> None:
    """The `transfer_data` of a payment intent or a subscription."""
    if given := p.child("transfer_data"):
        account_id = destination(w, given) if not holder["transfer_data"] else holder["transfer_data"]["destination"]
        if holder["object"] == "subscription":
            share = {"amount_percent": base.percent(given, "amount_percent")}
        else:
            share = {"amount": given.integer("amount")} if given.get("amount") else {}
        holder["transfer_data"] = share | {"destination": account_id}


def terms(subscription: Json | None, amount: int) -> Json:
    """What a subscription's payment of this amount passes on, as fields of its payment intent."""
    if not subscription or not subscription["transfer_data"]:
        return {}
    fee, share = subscription["application_fee_percent"], subscription["transfer_data"]["amount_percent"]
    passed = {"amount": round(amount * share / 100)} if share else {}
    return {
        "application_fee_amount": round(amount * fee / 100) if fee else None,
        "transfer_data": passed | {"destination": subscription["transfer_data"]["destination"]},
    }


def _transfer(w: World, **fields: Any) -> Json:
    transfer = w.add(TRANSFERS, TRANSFER.new(w, destination_payment=f"py_{w.token(24)}", **fields))
    transfer["reversals"] = base.as_list(f"/v1/transfers/{transfer['id']}/reversals", [])
    transfer["balance_transaction"] = charges.move_money(w, transfer, -transfer["amount"], "transfer", "transfer")["id"]
    emit(w, "transfer.created", transfer)
    return transfer


def _pass_on(w: World, charge: Json) -> None:
    if not (data := charge["transfer_data"]):
        return
    shared, captured = {"currency": charge["currency"]}, charge["amount_captured"]
    transfer = _transfer(
        w,
        amount=min(data.get("amount") or captured, captured),
        destination=data["destination"],
        source_transaction=charge["id"],
        transfer_group=charge["transfer_group"],
        **shared,
    )
    charge["transfer"] = transfer["id"]
    if amount := min(charge["application_fee_amount"] or 0, captured):
        fee = FEE.new(w, account=data["destination"], amount=amount, originating_transaction=charge["id"], **shared)
        fee.update(charge=transfer["destination_payment"], refunds=base.as_list("/v1/application_fees/refunds", []))
        fee["balance_transaction"] = charges.move_money(w, fee, amount, "application_fee", "platform_earning")["id"]
        charge["application_fee"] = fee["id"]
        emit(w, "application_fee.created", w.add(FEES, fee))


def _reverse(w: World, transfer: Json, amount: int | None, **fields: Any) -> Json:
    left = transfer["amount"] - transfer["amount_reversed"]
    if not 0 < (amount := amount or left) <= left:
        raise refuse(f"The transfer {transfer['id']} has only {left} left to reverse.", param="amount")
    reversal = REVERSAL.new(w, amount=amount, currency=transfer["currency"], transfer=transfer["id"], **fields)
    movement = charges.move_money(w, reversal, amount, "transfer_refund", "transfer_reversal")
    reversal["balance_transaction"] = movement["id"]
    with base.updating(w, transfer, "transfer.reversed"):
        transfer.update(amount_reversed=transfer["amount_reversed"] + amount, reversed=amount == left)
        transfer["reversals"]["data"].insert(0, w.add(REVERSALS, reversal))
    return reversal


def claw_back(w: World, charge: Json, refund: Json, p: Params) -> None:
    """Take back the refund's share of the transfer and give back its share of the fee, where the call asks."""

    def share(whole: int, returned: int) -> int:
        return min(whole - returned, -(-whole * refund["amount"] // charge["amount_captured"]))

    transfer, fee = w.get(TRANSFERS, charge.get("transfer")), w.get(FEES, charge["application_fee"])
    if transfer and p.flag("reverse_transfer") and (amount := share(transfer["amount"], transfer["amount_reversed"])):
        refund["transfer_reversal"] = _reverse(w, transfer, amount, source_refund=refund["id"])["id"]
    if fee and p.flag("refund_application_fee") and (amount := share(fee["amount"], fee["amount_refunded"])):
        charges.move_money(w, fee, -amount, "application_fee_refund", "platform_earning_refund")
        with base.updating(w, fee, "application_fee.refunded"):
            fee["amount_refunded"] += amount
            fee["refunded"] = fee["amount_refunded"] == fee["amount"]


def _describe(account: Json, p: Params) -> None:
    account.update(p.given("business_type", "email"), metadata=base.metadata(p, account["metadata"]))
    account["default_currency"] = p.text("default_currency", account["default_currency"])
    base.echo(account, p, "business_profile", "controller")
    asked = p.child("capabilities")
    for name in asked.values:
        if asked.child(name).flag("requested"):
            account["capabilities"].setdefault(name, "inactive")


@api("GET /v1/account", "accounts.retrieve_own")
def retrieve_own(w: World, p: Params) -> Json:
    own = ACCOUNT.new(w, id=w.settings["account_id"], controller={"type": "account"}, created=1_700_000_000)
    own["business_profile"]["name"] = own["settings"]["dashboard"]["display_name"] = "Twinproof sandbox"
    return complete(own) | {"email": "owner@example.com", "type": "standard"}


@api("POST /v1/accounts", "accounts.create")
def create(w: World, p: Params) -> Json:
    kind = p.text("type", "none" if "controller" in p else "standard", among=("custom", "express", "standard"))
    account = ACCOUNT.new(w, type=kind, country=p.text("country", "US"))
    _describe(account, p)
    return w.add(ACCOUNTS, account)


@api("DELETE /v1/accounts/{id}", "accounts.delete")
def delete(w: World, p: Params, account_id: str) -> Json:
    account = find(w, ACCOUNTS, account_id)
    w.remove(account)
    return base.deleted(account)


@api("POST /v1/account_links", "account_links.create")
def create_link(w: World, p: Params) -> Json:
    p.needed("type", among=("account_onboarding", "account_update"))
    link = {"id": w.token(24), "account": named(w, p.needed("account"), "account")["id"]}
    link |= {name: p.needed(name) for name in ("refresh_url", "return_url")} | {"expires_at": w.seconds + LINK_LASTS}
    url = w.page_url("connect.stripe.com", f"/setup/{w.add(ONBOARDINGS, link)['id']}")
    return {"object": "account_link", "created": w.seconds, "expires_at": link["expires_at"], "url": url}


@api("POST /v1/accounts/{id}/login_links", "accounts.create_login_link", noun="login links created")
def create_login_link(w: World, p: Params, account_id: str) -> Json:
    account = named(w, account_id)
    if account["type"] in ("standard", "custom") or not (account["details_submitted"] or w.lenient):
        raise refuse("A login link needs an account that has the Express Dashboard and has completed onboarding.")
    url = w.page_url("connect.stripe.com", f"/express/{account['id']}")
    return {"object": "login_link", "created": w.seconds, "url": url}


@api("POST /v1/transfers", "transfers.create")
def create_transfer(w: World, p: Params) -> Json:
    amount, currency = p.require("amount").integer("amount", least=1, most=base.MAX_AMOUNT), base.currency(p)
    account_id, source_id = destination(w, p), p.text("source_transaction")
    if source_id and amount > find(w, CHARGES, source_id, "source_transaction")["amount_captured"]:
        raise refuse("Transfers from a source transaction cannot exceed its amount.", param="amount")
    if not (source_id or w.lenient) and amount > w.state.get("balance", {}).get(currency, 0):
        raise refuse("You have insufficient available funds in your Stripe account.", code="balance_insufficient")
    fields = p.given("description", "source_transaction", "transfer_group") | {"metadata": base.metadata(p)}
    return _transfer(w, amount=amount, currency=currency, destination=account_id, **fields)


@api("POST /v1/transfers/{id}/reversals", "transfers.create_reversal", noun="transfers reversed")
def create_reversal(w: World, p: Params, transfer_id: str) -> Json:
    base.unsupported(p, "refund_application_fee")
    return _reverse(w, find(w, TRANSFERS, transfer_id), p.integer("amount", least=1), metadata=base.metadata(p))


charges.after_capture.append(_pass_on)
api("GET /v1/accounts/{id}", "accounts.retrieve")(lambda w, _, account_id: named(w, account_id))
base.updatable(ACCOUNTS, "accounts", "accounts", "account.updated", _describe)
base.listable(ACCOUNTS, "accounts", "accounts")
base.readable(TRANSFERS, "transfers", "transfers")
base.listable(TRANSFERS, "transfers", "transfers", "destination", "transfer_group")
base.readable(FEES, "application_fees", "application_fees")
base.listable(FEES, "application_fees", "application_fees", "charge")
