"""Calls every Stripe operation once, in an order that works."""

from app.twin.stories import Payments
from app.twin.timing import DAY
from tests.providers.harness import SAM

CARD = {"number": "4242424242424242", "exp_month": 12, "exp_year": 2040}
NOTE = {"metadata": {"note": "x"}}

CARDS_ONLY = {"automatic_payment_methods": {"enabled": True, "allow_redirects": "never"}}


def stripe(c):
    old = c.twin.api_version < "2025"
    customer = c("POST /v1/customers", email=SAM.email, address={"country": "US"})["id"]
    card = c("POST /v1/payment_methods", type="card", card=CARD)["id"]
    c(f"POST /v1/payment_methods/{card}/attach", customer=customer)
    c(f"POST /v1/payment_methods/{card}", **NOTE)
    c(f"POST /v1/customers/{customer}", invoice_settings={"default_payment_method": card})
    c(f"GET /v1/customers/{customer}/payment_methods")
    product = c("POST /v1/products", name="Pro")["id"]
    c(f"POST /v1/products/{product}", description="All of it")
    monthly = {"product": product, "currency": "usd", "recurring": {"interval": "month"}}
    price, other = (c("POST /v1/prices", unit_amount=amount, **monthly)["id"] for amount in (1000, 3000))
    c(f"POST /v1/prices/{price}", lookup_key="pro")
    coupon = c("POST /v1/coupons", percent_off=25, duration="forever")["id"]
    c(f"POST /v1/coupons/{coupon}", name="Quarter")
    code = c(
        "POST /v1/promotion_codes", {"coupon": coupon} if old else {"promotion": {"type": "coupon", "coupon": coupon}}
    )
    c(f"POST /v1/promotion_codes/{code['id']}", **NOTE)
    endpoint = c("POST /v1/webhook_endpoints", url="https://example.com/hook", enabled_events=["invoice.paid"])["id"]
    c(f"POST /v1/webhook_endpoints/{endpoint}", description="Billing")
    _payments(c, customer)
    _invoices(c, customer)
    _subscriptions(c, customer, price, other, coupon, old)
    _checkout(c, customer, price)
    c.twin.advance(40 * DAY)
    _reads(c)
    c(f"POST /v1/payment_methods/{card}/detach")
    c.twin.advance(60 * DAY)
    unused = c("POST /v1/products", name="Unused")["id"]
    for path in (f"coupons/{coupon}", f"webhook_endpoints/{endpoint}", f"products/{unused}", f"customers/{customer}"):
        c(f"DELETE /v1/{path}")


def _payments(c, customer):
    def intent(**more):
        return c("POST /v1/payment_intents", amount=2000, currency="usd", customer=customer, **CARDS_ONLY | more)

    held = intent(capture_method="manual")["id"]
    c(f"POST /v1/payment_intents/{held}", amount=2500)
    c(f"POST /v1/payment_intents/{held}/confirm", payment_method="pm_card_chargeDeclined", expect=402)
    c(f"POST /v1/payment_intents/{held}/confirm", payment_method="pm_card_visa")
    c(f"POST /v1/payment_intents/{held}/capture", amount_to_capture=2400, expand=["latest_charge.refunds"])
    refund = c("POST /v1/refunds", payment_intent=held, amount=400)["id"]
    c(f"POST /v1/refunds/{refund}", **NOTE)
    waiting = intent(payment_method="pm_card_authenticationRequired", confirm=True, return_url="https://example.com")
    c(f"POST /v1/payment_intents/{waiting['id']}/cancel", cancellation_reason="abandoned")
    intent(payment_method="pm_usBankAccount", confirm=True)
    for _ in range(2):
        intent(payment_method="pm_card_createDispute", confirm=True)
    won, lost = c("GET /v1/disputes")["data"]
    c(f"POST /v1/disputes/{won['id']}", evidence={"uncategorized_text": "winning_evidence"})
    c(f"POST /v1/disputes/{lost['id']}/close")
    token = c("POST /v1/tokens", card=CARD)["id"]
    c(f"GET /v1/tokens/{token}")
    charge = c("POST /v1/charges", amount=700, currency="usd", source=token, capture=False)["id"]
    c(f"POST /v1/charges/{charge}", description="A mug")
    c(f"POST /v1/charges/{charge}/capture")
    setup, spare = (c("POST /v1/setup_intents", customer=customer, **CARDS_ONLY)["id"] for _ in range(2))
    c(f"POST /v1/setup_intents/{setup}", **NOTE)
    c(f"POST /v1/setup_intents/{setup}/confirm", payment_method="pm_card_chargeDeclined", expect=402)
    c(f"POST /v1/setup_intents/{setup}/confirm", payment_method="pm_card_amex")
    c(f"POST /v1/setup_intents/{spare}/confirm", payment_method="pm_card_authenticationRequired")
    c(f"POST /v1/setup_intents/{spare}/cancel")


def _invoices(c, customer):
    def invoice(**more):
        made = c("POST /v1/invoices", customer=customer, **more)["id"]
        c("POST /v1/invoiceitems", customer=customer, invoice=made, amount=900, currency="usd", description="Work")
        return made

    paid, mailed = invoice(), invoice(collection_method="send_invoice", days_until_due=7)
    c(f"POST /v1/invoices/{paid}", footer="Thanks")
    c(f"POST /v1/invoices/{paid}/finalize")
    checked = c("POST /v1/payment_methods/pm_card_authenticationRequired/attach", customer=customer)["id"]
    c(f"POST /v1/invoices/{paid}/pay", payment_method=checked, expect=402)
    c(f"POST /v1/invoices/{paid}/pay")
    c(f"GET /v1/invoices/{paid}/lines")
    for verb in ("send", "mark_uncollectible", "void"):
        c(f"POST /v1/invoices/{mailed}/{verb}")
    c(f"DELETE /v1/invoices/{invoice()}")
    c(f"DELETE /v1/invoiceitems/{c('POST /v1/invoiceitems', customer=customer, amount=100, currency='usd')['id']}")


def _subscriptions(c, customer, price, other, coupon, old):
    discount = {"coupon": coupon} if old else {"discounts": [{"coupon": coupon}]}
    made = c("POST /v1/subscriptions", customer=customer, items=[{"price": price}], **discount)
    subscription, first = made["id"], made["items"]["data"][0]["id"]
    c(
        f"POST /v1/subscriptions/{subscription}",
        items=[{"id": first, "quantity": 3}],
        proration_behavior="always_invoice",
    )
    item = c("POST /v1/subscription_items", subscription=subscription, price=other)["id"]
    c(f"POST /v1/subscription_items/{item}", quantity=2)
    c(f"GET /v1/subscription_items/{item}")
    c("GET /v1/subscription_items", subscription=subscription)
    c(f"DELETE /v1/subscription_items/{item}")
    c("GET /v1/invoices/upcoming" if old else "POST /v1/invoices/create_preview", subscription=subscription)
    if not old:
        c("GET /v1/invoice_payments", invoice=made["latest_invoice"])
        c(f"POST /v1/subscriptions/{subscription}/pause")
        c(f"POST /v1/subscriptions/{subscription}/resume", billing_cycle_anchor={"type": "now"})
    cardless = c("POST /v1/customers")["id"]
    pausing = {"trial_period_days": 1, "trial_settings": {"end_behavior": {"missing_payment_method": "pause"}}}
    trial = c("POST /v1/subscriptions", customer=cardless, items=[{"price": price}], **pausing)["id"]
    c("POST /v1/subscriptions", customer=cardless, items=[{"price": other}], payment_behavior="default_incomplete")
    c.twin.advance(2 * DAY)
    c(f"POST /v1/subscriptions/{trial}/resume")
    c(f"DELETE /v1/subscriptions/{trial}")


def _checkout(c, customer, price):
    def session(mode, **more):
        return c("POST /v1/checkout/sessions", mode=mode, success_url="https://example.com/ok", **more)["id"]

    payments = c.twin.story(Payments)
    mug = [{"quantity": 1, "price_data": {"currency": "usd", "unit_amount": 800, "product_data": {"name": "Mug"}}}]
    plan = [{"price": price, "quantity": 2}]
    for made in (session("subscription", line_items=plan + mug), session("setup", currency="usd", customer=customer)):
        payments.pay(payments.purchase(made), SAM)
    for paid in (True, False):
        purchase = payments.purchase(session("payment", line_items=mug, invoice_creation={"enabled": True}))
        payments.pay(purchase, SAM, "delayed")
        payments.settle(purchase, paid=paid)
    unpaid = session("payment", line_items=mug)
    c(f"GET /v1/checkout/sessions/{unpaid}/line_items")
    c(f"POST /v1/checkout/sessions/{unpaid}", **NOTE)
    c(f"POST /v1/checkout/sessions/{unpaid}/expire")
    c("POST /v1/billing_portal/sessions", customer=customer, return_url="https://example.com")


def _reads(c):
    c("GET /v1/balance")
    searchable = ["charges", "customers", "invoices", "payment_intents", "prices", "products", "subscriptions"]
    others = "payment_methods setup_intents refunds disputes coupons promotion_codes invoiceitems checkout/sessions"
    for name in (*searchable, *others.split(), "events", "webhook_endpoints", "balance_transactions"):
        c(f"GET /v1/{name}/{c(f'GET /v1/{name}', limit=3)['data'][0]['id']}")
    for name in searchable:
        c(f"GET /v1/{name}/search", query="-metadata['note']:'y'", limit=2)
