"""Money that goes back: refunds and disputes."""

from app.providers.stripe import base, charges, connect
from app.providers.stripe.base import CHARGES, DISPUTES, INTENTS, REFUNDS, Template, api, emit, find, refuse
from app.twin.objects import Json, clone
from app.twin.params import Params
from app.twin.world import World

REFUND = Template(
    "refund",
    "re",
    "amount balance_transaction charge created currency customer customer_account payment_intent payment_method reason"
    " receipt_number source_transfer_reversal transfer_reversal",
    metadata={},
    status="succeeded",
)
_TEST_VERDICTS = {"winning_evidence": "won", "losing_evidence": "lost"}


def refund(w: World, charge: Json, amount: int | None = None, **fields: object) -> Json:
    left = (charge["amount_captured"] if charge["captured"] else charge["amount"]) - charge["amount_refunded"]
    if charge["status"] != "succeeded":
        raise refuse(
            f"Charge {charge['id']} has not succeeded, so it cannot be refunded.", code="charge_not_refundable"
        )
    if charge["refunded"]:
        raise refuse(f"Charge {charge['id']} has already been refunded.", code="charge_already_refunded")
    if charge["disputed"] and w.first(DISPUTES, charge=charge["id"], status="won") is None:
        raise refuse(f"Charge {charge['id']} has been charged back; cannot issue a refund.", code="charge_disputed")
    amount = amount or left
    if amount > left:
        raise refuse(f"Refund amount ({amount}) is greater than unrefunded amount on charge ({left})", param="amount")
    if not charge["captured"] and amount != left:
        raise refuse("You cannot partially refund an uncaptured charge.", param="amount")
    shared = {name: charge[name] for name in ("currency", "customer", "payment_intent", "payment_method")}
    made = w.add(REFUNDS, REFUND.new(w, amount=amount, charge=charge["id"], **shared, **fields))
    if charge["captured"]:
        made["balance_transaction"] = charges.move_money(w, made, -amount, "refund", "refund")["id"]
    before = clone(charge)
    w.save(charge, amount_refunded=charge["amount_refunded"] + amount, refunded=amount == left)
    emit(w, "refund.created", made)
    emit(w, "charge.refunded", charge, before)
    return made


@api("POST /v1/refunds", "refunds.create")
def create(w: World, p: Params) -> Json:
    if p.text("payment_intent"):
        intent = find(w, INTENTS, p.text("payment_intent"), "payment_intent")
        charge = w.get(CHARGES, intent["latest_charge"])
        if charge is None or charge["status"] != "succeeded":
            raise refuse(f"This PaymentIntent ({intent['id']}) does not have a successful charge to refund.")
    elif p.text("charge"):
        charge = find(w, CHARGES, p.text("charge"), "charge")
    else:
        raise base.misuse("One of the following params should be provided for this request: payment_intent or charge.")
    if charge["payment_intent"] and charge["paid"] and not charge["captured"]:
        raise refuse("This uncaptured Charge was created by a PaymentIntent. Cancel the PaymentIntent instead.")
    reason = p.text("reason", among=("duplicate", "fraudulent", "requested_by_customer"))
    made = refund(w, charge, p.integer("amount", least=1), reason=reason, metadata=base.metadata(p))
    connect.claw_back(w, charge, w.save(made), p)
    return made


@api("POST /v1/refunds/{id}", "refunds.update")
def update(w: World, p: Params, refund_id: str) -> Json:
    made = find(w, REFUNDS, refund_id)
    with base.updating(w, made, "refund.updated"), base.updating(w, made, "charge.refund.updated"):
        made["metadata"] = base.metadata(p, made["metadata"])
    return made


@api("POST /v1/disputes/{id}", "disputes.update")
def update_dispute(w: World, p: Params, dispute_id: str) -> Json:
    dispute = find(w, DISPUTES, dispute_id)
    evidence = p.child("evidence")
    if evidence and dispute["status"] != "needs_response":
        raise refuse("This dispute is already closed or under review.")
    with base.updating(w, dispute, "charge.dispute.updated"):
        dispute["metadata"] = base.metadata(p, dispute["metadata"])
        dispute["evidence"] |= evidence.given(*dispute["evidence"].keys() - {"enhanced_evidence"})
        dispute["evidence_details"]["has_evidence"] |= bool(evidence)
        if dispute["status"] == "needs_response" and p.flag("submit", bool(evidence)):
            dispute["status"] = "under_review"
            dispute["evidence_details"]["submission_count"] += 1
    verdict = _TEST_VERDICTS.get(dispute["evidence"]["uncategorized_text"])
    if verdict and dispute["status"] == "under_review":
        close(w, dispute, verdict)
    return dispute


@api("POST /v1/disputes/{id}/close", "disputes.close")
def close_dispute(w: World, p: Params, dispute_id: str) -> Json:
    dispute = find(w, DISPUTES, dispute_id)
    if dispute["status"] in ("won", "lost"):
        raise refuse("This dispute is already closed.")
    return close(w, dispute, "lost")


def close(w: World, dispute: Json, verdict: str) -> Json:
    w.save(dispute, status=verdict, is_charge_refundable=verdict == "won")
    if verdict == "won":
        movement = charges.move_money(w, dispute, dispute["amount"], "adjustment", "dispute_reversal")
        dispute["balance_transactions"].append(movement)
        emit(w, "charge.dispute.funds_reinstated", dispute)
    emit(w, "charge.dispute.closed", dispute)
    return dispute


base.readable(REFUNDS, "refunds", "refunds")
base.readable(DISPUTES, "disputes", "disputes")

base.listable(REFUNDS, "refunds", "refunds", "charge", "payment_intent")
base.listable(DISPUTES, "disputes", "disputes", "charge", "payment_intent")
