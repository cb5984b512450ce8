"""Calls every Stripe operation once, in an order that works."""

from app.twin.params import Params
from app.twin.stories import Payments
from app.twin.timing import DAY
from app.twin.wire import Request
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
    _rates_and_links(c, customer, price)
    _connect(c)
    _credits(c, customer)
    _schedules(c, customer, price, other)
    _portal(c, customer)
    if not old:
        _usage_and_features(c, customer, product)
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


def _rates_and_links(c, customer, price):
    vat = c("POST /v1/tax_rates", display_name="VAT", inclusive=False, percentage=20)["id"]
    cost = {"amount": 450, "currency": "usd"}
    post = c("POST /v1/shipping_rates", display_name="Post", type="fixed_amount", fixed_amount=cost)["id"]
    plan = c("POST /v1/plans", amount=500, currency="usd", interval="year", product={"name": "Old"})["id"]
    mug = c("POST /v1/prices", unit_amount=800, currency="usd", product_data={"name": "Mug"})["id"]
    c("POST /v1/subscriptions", customer=customer, items=[{"plan": plan}], default_tax_rates=[vat])
    link = c(
        "POST /v1/payment_links",
        line_items=[{"price": mug, "quantity": 2}],
        shipping_options=[{"shipping_rate": post}],
        shipping_address_collection={"allowed_countries": ["DE"]},
        invoice_creation={"enabled": True},
    )["id"]
    payments = c.twin.story(Payments)
    payments.pay(payments.purchase(link), SAM)
    c(f"GET /v1/payment_links/{link}/line_items", expand=["data.taxes"])
    for path in (f"tax_rates/{vat}", f"shipping_rates/{post}", f"plans/{plan}", f"payment_links/{link}"):
        c(f"POST /v1/{path}", **NOTE)


def _connect(c):
    c("GET /v1/account")
    seller = c("POST /v1/accounts", type="express", capabilities={"transfers": {"requested": True}})["id"]
    urls = dict.fromkeys(("refresh_url", "return_url"), "https://example.com")
    link = c("POST /v1/account_links", account=seller, type="account_onboarding", **urls)["url"]
    onboard(c.twin, link)
    c(f"POST /v1/accounts/{seller}", **NOTE)
    c(f"POST /v1/accounts/{seller}/login_links")
    split = {"transfer_data": {"destination": seller}, "application_fee_amount": 200, "payment_method": "pm_card_visa"}
    paid = c("POST /v1/payment_intents", amount=2000, currency="usd", confirm=True, **CARDS_ONLY, **split)["id"]
    c("POST /v1/refunds", payment_intent=paid, amount=1000, reverse_transfer=True, refund_application_fee=True)
    transfer = c("POST /v1/transfers", amount=300, currency="usd", destination=seller)["id"]
    c(f"POST /v1/transfers/{transfer}/reversals", amount=100)
    c(f"DELETE /v1/accounts/{c('POST /v1/accounts', type='standard')['id']}")


def onboard(twin, url):
    """As the page does, without an entry in the ledger that no spec describes."""
    with twin.world as w:
        path = url.removeprefix("https://connect.stripe.com")
        operation, values = twin.provider.api.find("POST", path)
        with w.serving(Request("POST", path)):
            operation.handler(w, Params({"outcome": "complete"}), *values)


def _credits(c, customer):
    entries = f"/v1/customers/{customer}/balance_transactions"
    c(f"GET {entries}/{c(f'POST {entries}', amount=-100, currency='usd')['id']}")
    c(f"GET {entries}")
    invoice = c("POST /v1/invoices", customer=customer)["id"]
    c("POST /v1/invoiceitems", customer=customer, invoice=invoice, amount=3000, currency="usd")
    line = c(f"POST /v1/invoices/{invoice}/finalize")["lines"]["data"][0]["id"]
    lines = [{"type": "invoice_line_item", "invoice_line_item": line, "amount": 500}]
    note = c("POST /v1/credit_notes", invoice=invoice, lines=lines)["id"]
    c(f"POST /v1/credit_notes/{note}", memo="Sorry")
    c(f"POST /v1/credit_notes/{note}/void")
    c(f"POST /v1/invoices/{invoice}/pay")
    c("POST /v1/credit_notes", invoice=invoice, amount=900, refund_amount=600, credit_amount=300)


def _schedules(c, customer, price, other):
    phases = [{"items": [{"price": one}]} for one in (other, price)]

    def schedule(**more):
        return c("POST /v1/subscription_schedules", customer=customer, start_date="now", phases=phases, **more)["id"]

    c(f"POST /v1/subscription_schedules/{schedule(end_behavior='cancel')}", **NOTE)
    c(f"POST /v1/subscription_schedules/{schedule()}/release")
    c(f"POST /v1/subscription_schedules/{schedule()}/cancel")


def _portal(c, customer):
    features = {"subscription_cancel": {"enabled": True, "mode": "immediately"}}
    settings = c("POST /v1/billing_portal/configurations", features=features, business_profile={"headline": "Hi"})["id"]
    c(f"POST /v1/billing_portal/configurations/{settings}", **NOTE)
    c("POST /v1/ephemeral_keys", customer=customer, headers={"stripe-version": c.twin.api_version})


def _usage_and_features(c, customer, product):
    c("POST /v1/customer_sessions", customer=customer, components={"pricing_table": {"enabled": True}})
    feature = c("POST /v1/entitlements/features", name="Export", lookup_key="export")["id"]
    c(f"POST /v1/entitlements/features/{feature}", name="Exports")
    attached = c(f"POST /v1/products/{product}/features", entitlement_feature=feature)["id"]
    meter = c(
        "POST /v1/billing/meters", display_name="Calls", event_name="calls", default_aggregation={"formula": "sum"}
    )
    every = {"interval": "month", "usage_type": "metered", "meter": meter["id"]}
    price = c("POST /v1/prices", product=product, currency="usd", unit_amount=5, recurring=every)["id"]
    c("POST /v1/subscriptions", customer=customer, items=[{"price": price}])
    c("POST /v1/billing/meter_events", event_name="calls", payload={"stripe_customer_id": customer, "value": 40})
    c(f"GET /v1/billing/meters/{meter['id']}/event_summaries", customer=customer, start_time=0, end_time=6 * 10**9)
    c("GET /v1/entitlements/active_entitlements", customer=customer, expand=["data.feature"])
    c(f"GET /v1/products/{product}/features")
    c(f"DELETE /v1/products/{product}/features/{attached}")
    for name in ("billing/meters", "entitlements/features"):
        c(f"GET /v1/{name}/{c(f'GET /v1/{name}')['data'][0]['id']}")


def _reads(c):
    c("GET /v1/balance")
    searchable = ["charges", "customers", "invoices", "payment_intents", "prices", "products", "subscriptions"]
    others = "payment_methods setup_intents refunds disputes coupons promotion_codes invoiceitems checkout/sessions"
    others += " tax_rates shipping_rates plans payment_links accounts transfers application_fees credit_notes"
    others += " subscription_schedules billing_portal/configurations"
    for name in (*searchable, *others.split(), "events", "webhook_endpoints", "balance_transactions"):
        c(f"GET /v1/{name}/{c(f'GET /v1/{name}', limit=3)['data'][0]['id']}")
    for name in searchable:
        c(f"GET /v1/{name}/search", query="-metadata['note']:'y'", limit=2)
