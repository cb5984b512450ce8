import db
from config import PACK, PLANS


def grant(user_id, minutes, ref):
    """`ref` makes this safe to repeat."""
    db.run("INSERT OR IGNORE INTO minutes VALUES (?, ?, ?)", ref, user_id, minutes)


def owner(obj):
    return db.one("SELECT * FROM users WHERE customer = ?", obj["customer"])


def checkout_completed(checkout):
    user = owner(checkout)
    if not user or checkout["payment_status"] == "unpaid":
        return
    item = checkout["metadata"]["item"]
    if checkout["mode"] == "subscription":
        db.run("UPDATE users SET plan = ?, subscription = ? WHERE id = ?", item, checkout["subscription"], user["id"])
        grant(user["id"], PLANS[item]["minutes"], checkout["id"])
    else:
        grant(user["id"], PACK["minutes"], checkout["id"])


def invoice_paid(invoice):
    user = owner(invoice)
    details = (invoice.get("parent") or {}).get("subscription_details")
    if not user or not details:
        return
    if invoice["billing_reason"] in ("subscription_create", "subscription_cycle"):
        grant(user["id"], PLANS[details["metadata"]["item"]]["minutes"], invoice["id"])


def subscription_deleted(sub):
    db.run("UPDATE users SET plan = NULL, subscription = NULL WHERE subscription = ?", sub["id"])


HANDLERS = {
    "checkout.session.completed": checkout_completed,
    "checkout.session.async_payment_succeeded": checkout_completed,
    "invoice.paid": invoice_paid,
    "customer.subscription.deleted": subscription_deleted,
}
