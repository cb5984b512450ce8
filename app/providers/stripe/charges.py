"""Charges, and the balance that every movement of money goes through."""

from collections.abc import Callable
from typing import Any

from app.providers.stripe import base, cards, customers
from app.providers.stripe.base import CHARGES, DISPUTES, MOVEMENTS, Template, api, emit, find, refuse
from app.twin.objects import Json, clone
from app.twin.params import Params
from app.twin.timing import DAY
from app.twin.world import World

CHARGE = Template(
    "charge",
    "ch",
    "amount application application_fee application_fee_amount balance_transaction billing_details created currency"
    " customer description failure_balance_transaction failure_code failure_message invoice on_behalf_of outcome"
    " payment_intent payment_method payment_method_details receipt_email receipt_number receipt_url review"
    " shipping source"
    " source_transfer statement_descriptor statement_descriptor_suffix status transfer_data transfer_group",
    amount_captured=0,
    amount_refunded=0,
    calculated_statement_descriptor="TWINPROOF",
    captured=False,
    disputed=False,
    fraud_details={},
    livemode=False,
    metadata={},
    paid=False,
    refunded=False,
)
MOVEMENT = Template(
    "balance_transaction",
    "txn",
    "amount available_on created currency description exchange_rate fee fee_details net reporting_category source type",
    balance_type="payments",
    status="available",
)
DISPUTE = Template(
    "dispute",
    "dp",
    "amount balance_transactions charge created currency evidence evidence_details payment_intent",
    enhanced_eligibility_types=[],
    is_charge_refundable=False,
    livemode=False,
    metadata={},
    reason="fraudulent",
    status="needs_response",
)
DISPUTE_FEE = 1500
_EVIDENCE = (
    "access_activity_log billing_address cancellation_policy cancellation_policy_disclosure cancellation_rebuttal"
    " customer_communication customer_email_address customer_name customer_purchase_ip customer_signature"
    " duplicate_charge_documentation duplicate_charge_explanation duplicate_charge_id product_description receipt"
    " refund_policy refund_policy_disclosure refund_refusal_explanation service_date service_documentation"
    " shipping_address shipping_carrier shipping_date shipping_documentation shipping_tracking_number"
    " uncategorized_file uncategorized_text"
)
_MINIMUMS = {"gbp": 30, "dkk": 250, "nok": 300, "sek": 300, "mxn": 1000, "hkd": 400, "pln": 200, "czk": 1500}
INHERITED = [
    "amount",
    "currency",
    "customer",
    "description",
    "invoice",
    "metadata",
    "receipt_email",
    "shipping",
    "statement_descriptor",
    "statement_descriptor_suffix",
    "transfer_group",
    "application_fee_amount",
    "on_behalf_of",
    "transfer_data",
]

after_capture: list[Callable[[World, Json], None]] = []


def minimum(currency: str) -> int:
    return _MINIMUMS.get(currency, 50)


def check_amount(amount: int, currency: str) -> int:
    if amount < minimum(currency):
        message = f"Amount must be at least {minimum(currency)} in the smallest unit of {currency}."
        raise base.misuse(message, code="amount_too_small", param="amount")
    if amount > base.MAX_AMOUNT:
        raise base.misuse("Amount must be no more than 999,999.99.", code="amount_too_large", param="amount")
    return amount


def move_money(w: World, source: Json, amount: int, kind: str, category: str, fee: int = 0) -> Json:
    currency = source["currency"]
    fee_detail = {"amount": fee, "application": None, "currency": currency, "description": "Stripe processing fees"}
    movement = MOVEMENT.new(
        w,
        amount=amount,
        available_on=w.seconds,
        currency=currency,
        description=source.get("description"),
        fee=fee,
        fee_details=[fee_detail | {"type": "stripe_fee"}] if fee else [],
        net=amount - fee,
        reporting_category=category,
        source=source["id"],
        type=kind,
    )
    balance = w.state.get("balance", {})
    w.state["balance"] = balance | {currency: balance.get(currency, 0) + amount - fee}
    return w.add(MOVEMENTS, movement)


def new_charge(w: World, method: Json, **fields: Any) -> Json:
    """A pending charge, for the caller to `fail` or `succeed`."""
    details = dict(method[method["type"]])
    if method["type"] == "card":
        for name in ("networks", "three_d_secure_usage", "generated_from", "display_brand"):
            del details[name]
        details |= {"installments": None, "mandate": None, "network": details["brand"], "three_d_secure": None}
    charge = CHARGE.new(
        w,
        billing_details=method["billing_details"],
        payment_method=method["id"],
        payment_method_details={method["type"]: details, "type": method["type"]},
        status="pending",
        **fields,
    )
    return w.add(CHARGES, clone(charge))


def fail(w: World, charge: Json, error: Json) -> None:
    outcome = _outcome("declined_by_network", "issuer_declined", "The bank declined the payment.")
    outcome["reason"] = error.get("decline_code")
    w.save(charge, status="failed", failure_code=error["code"], failure_message=error["message"], outcome=outcome)
    emit(w, "charge.failed", charge)


def succeed(w: World, charge: Json, *, capture: bool, later: bool = False) -> None:
    """With `later`, the charge lacks its balance transaction until the caller has it `book`ed."""
    outcome = _outcome("approved_by_network", "authorized", "Payment complete.")
    receipt = w.page_url("pay.stripe.com", f"/receipts/{charge['id']}")
    w.save(charge, status="succeeded", paid=True, outcome=outcome, receipt_url=receipt)
    if later:
        w.save(charge, captured=True, amount_captured=charge["amount"])
    elif capture:
        _take(w, charge, charge["amount"])
    emit(w, "charge.succeeded", charge)


def book(w: World, charge: Json) -> None:
    """The answer to the request that is being served still shows the charge without it."""
    with base.updating(w, charge, "charge.updated"):
        _take(w, charge, charge["amount"])
    if w.request.method:
        w.scratch["capturing"] = [*w.scratch.get("capturing", ()), charge["id"]]


def capture(w: World, charge: Json, amount: int) -> None:
    before = clone(charge)
    _take(w, charge, amount)
    emit(w, "charge.captured", charge, before)


def _take(w: World, charge: Json, amount: int) -> None:
    movement = move_money(w, charge, amount, "charge", "charge", fee=(amount * 29 + 500) // 1000 + 30)
    w.save(charge, captured=True, amount_captured=amount, balance_transaction=movement["id"])
    for listener in after_capture:
        listener(w, charge)


def _outcome(network_status: str, kind: str, message: str) -> Json:
    risk = {"risk_level": "normal", "risk_score": 32}
    return {"network_status": network_status, "reason": None, **risk, "seller_message": message, "type": kind}


def open_dispute(w: World, charge: Json) -> Json:
    amount = charge["amount_captured"] - charge["amount_refunded"]
    if charge["disputed"] or not charge["captured"] or amount <= 0:
        raise refuse(f"Charge {charge['id']} has nothing left to dispute.")
    details = {"due_by": w.seconds + 9 * DAY, "has_evidence": False, "past_due": False, "submission_count": 0}
    dispute = DISPUTE.new(
        w,
        amount=amount,
        charge=charge["id"],
        currency=charge["currency"],
        evidence=dict.fromkeys(_EVIDENCE.split()) | {"enhanced_evidence": {}},
        evidence_details=details | {"enhanced_eligibility": {}},
        payment_intent=charge["payment_intent"],
        _customer=charge["customer"],
    )
    if card := charge["payment_method_details"].get("card"):
        case = {"brand": card["brand"], "case_type": "chargeback", "network_reason_code": "10.4"}
        dispute["payment_method_details"] = {"card": case, "type": "card"}
    dispute["balance_transactions"] = [move_money(w, dispute, -amount, "adjustment", "dispute", DISPUTE_FEE)]
    w.add(DISPUTES, dispute)
    w.save(charge, disputed=True)
    emit(w, "charge.dispute.created", dispute)
    emit(w, "charge.dispute.funds_withdrawn", dispute)
    return dispute


@api("POST /v1/charges", "charges.create")
def create(w: World, p: Params) -> Json:
    base.unsupported(p, "transfer_data", "destination", "application_fee_amount")
    currency = base.currency(p.require("amount"))
    customer_id = customers.given(w, p)
    source = p.text("source") or (customer_id and customers.default_method(w.need(base.CUSTOMERS, customer_id)))
    if not source:
        if customer_id:
            raise cards.card_error(
                {
                    "code": "missing",
                    "message": "Cannot charge a customer that has no active card",
                    "type": "card_error",
                    "param": "card",
                },
                commits=False,
            )
        raise base.misuse("Must provide source or customer.", code="parameter_missing")
    method = cards.resolve(w, source, "source")
    fields = p.given("description", "receipt_email", "statement_descriptor", "transfer_group")
    amount = check_amount(p.integer("amount"), currency)
    charge = new_charge(
        w, method, amount=amount, currency=currency, customer=customer_id, metadata=base.metadata(p), **fields
    )
    outcome = cards.behaviour(w, method)
    if outcome not in (None, cards.DISPUTE, cards.DELAY):
        error = cards.decline("authentication_required" if outcome == cards.AUTHENTICATE else str(outcome))
        fail(w, charge, error)
        raise cards.card_error(error | {"charge": charge["id"]})
    succeed(w, charge, capture=p.flag("capture", True))
    if outcome == cards.DISPUTE and charge["captured"]:
        open_dispute(w, charge)
    return charge


@api("POST /v1/charges/{id}", "charges.update")
def update(w: World, p: Params, charge_id: str) -> Json:
    charge = find(w, CHARGES, charge_id)
    with base.updating(w, charge, "charge.updated"):
        charge.update(p.given("description", "receipt_email", "transfer_group"))
        charge["metadata"] = base.metadata(p, charge["metadata"])
        base.echo(charge, p, "shipping", "fraud_details")
    return charge


@api("POST /v1/charges/{id}/capture", "charges.capture")
def capture_charge(w: World, p: Params, charge_id: str) -> Json:
    charge = find(w, CHARGES, charge_id)
    if charge["payment_intent"]:
        raise refuse("This charge was created by a PaymentIntent. Capture the PaymentIntent instead.")
    if charge["captured"]:
        raise refuse(f"Charge {charge_id} has already been captured.", code="charge_already_captured")
    if charge["refunded"] or not charge["paid"]:
        raise refuse(f"Charge {charge_id} has failed or been refunded.", code="charge_already_refunded")
    capture(w, charge, p.integer("amount", charge["amount"], least=1, most=charge["amount"]))
    return charge


@api("GET /v1/charges", "charges.list")
def list_charges(w: World, p: Params) -> Json:
    where = {"customer": customers.given(w, p)} | p.given("payment_intent", "transfer_group")
    return base.listing(w, p, CHARGES, where)


@api("GET /v1/balance", "balance.retrieve")
def balance(w: World, p: Params) -> Json:
    amounts = w.state.get("balance") or {"usd": 0}
    available = [{"amount": n, "currency": code, "source_types": {"card": n}} for code, n in amounts.items()]
    pending = [{"amount": 0, "currency": code, "source_types": {"card": 0}} for code in amounts]
    return {"object": "balance", "available": available, "livemode": False, "pending": pending}


@api("GET /v1/balance_transactions", "balance_transactions.list")
def list_movements(w: World, p: Params) -> Json:
    base.unsupported(p, "payout")
    return base.listing(w, p, MOVEMENTS, p.given("source", "type", "currency"))


base.readable(CHARGES, "charges", "charges")
base.readable(MOVEMENTS, "balance_transactions", "balance_transactions")
