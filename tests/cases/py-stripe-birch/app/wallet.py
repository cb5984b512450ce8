import os

import db
import stripe

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]

LOW_WATER = 200


def balance(account_id):
    return db.one("select coalesce(sum(cents), 0) from ledger where account = ?", account_id)[0]


def post(ref, account_id, cents, note):
    db.run("insert or ignore into ledger values (?, ?, ?, ?)", ref, account_id, cents, note)


def reload_if_low(account):
    """Bill the saved card. The wallet is credited when Stripe says the invoice is paid."""
    if balance(account["id"]) >= LOW_WATER:
        return "not_needed"
    if not db.run("insert or ignore into reloads values (?, null)", account["id"]):
        return "pending"
    try:
        invoice = stripe.Invoice.create(customer=account["customer"], auto_advance=False, metadata={"kind": "reload"})
        db.run("update reloads set invoice = ? where account = ?", invoice.id, account["id"])
        stripe.InvoiceItem.create(
            customer=account["customer"],
            invoice=invoice.id,
            amount=account["reload_cents"],
            currency="usd",
            description="Render wallet reload",
        )
        stripe.Invoice.finalize_invoice(invoice.id)
        stripe.Invoice.pay(invoice.id)
    except stripe.StripeError as err:
        db.run("delete from reloads where account = ?", account["id"])
        if not isinstance(err, stripe.CardError):
            raise
        stripe.Invoice.void_invoice(invoice.id)
        return "declined"
    return "charged"
