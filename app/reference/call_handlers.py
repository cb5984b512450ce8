"""Handlers that call the provider, as they are shown to an agent. Each returns an HTTP status."""

from typing import Any

from app.reference.stage import App


def stripe_status(app: App, payment_id: str) -> str:
    if payment_id.startswith("cs_"):  # A session's own status is "complete" before a bank debit has cleared.
        return app.send(app.request("GET", f"/v1/checkout/sessions/{payment_id}")).json["payment_status"]
    return app.send(app.request("GET", f"/v1/payment_intents/{payment_id}")).json["status"]


def paddle_status(app: App, payment_id: str) -> str:
    return app.send(app.request("GET", f"/transactions/{payment_id}")).json["data"]["status"]


STATUS = {"stripe": stripe_status, "paddle": paddle_status}


def refuses_only_known_failures(app: App, payment_id: str) -> int:
    if STATUS[app.provider](app, payment_id) in ("canceled", "failed"):
        return 402
    app.do_work(payment_id)
    return 200


def trusts_the_checkout(app: App, payment_id: str) -> int:
    # Called by the success page, and by the webhooks about a checkout.
    with app.db:
        if app.db.execute("INSERT INTO handled VALUES (?) ON CONFLICT DO NOTHING", [payment_id]).rowcount:
            app.do_work(payment_id)
    return 200


def fulfils_only_what_is_paid(app: App, payment_id: str) -> int:
    # Call this from the success page and from every webhook about the payment, late successes included.
    if STATUS[app.provider](app, payment_id) not in ("succeeded", "paid", "no_payment_required", "completed"):
        return 402
    with app.db:
        if app.db.execute("INSERT INTO handled VALUES (?) ON CONFLICT DO NOTHING", [payment_id]).rowcount:
            app.do_work(payment_id)
    return 200


def retries_blindly(app: App, order_id: str) -> int:
    for _ in range(3):
        try:
            if app.create(order_id).ok:
                return 200
        except ConnectionError:
            continue
    return 502


def retries_with_one_key(app: App, order_id: str) -> int:
    headers = {"idempotency-key": f"create-{order_id}"}  # One key for each purchase, the same on every attempt.
    for _ in range(3):
        try:
            if app.create(order_id, headers).ok:
                return 200
        except ConnectionError:
            continue
    return 502


def looks_before_it_retries(app: App, order_id: str) -> int:
    for attempt in range(3):
        try:
            # This provider has no idempotency keys, so ask whether the lost attempt took effect.
            if (attempt and app.find(order_id)) or app.create(order_id).ok:
                return 200
        except ConnectionError:
            continue
    return 502


def ignores_the_answer(app: App, order_id: str) -> int:
    app.create(order_id)
    app.do_work(order_id)
    return 200


def waits_out_the_limit(app: App, order_id: str) -> int:
    for attempt in range(5):
        answer = app.create(order_id)
        if answer.status != 429:
            break
        app.sleep(float(answer.headers.get("retry-after", 2**attempt)))
    if not answer.ok:
        return 503  # Nothing is recorded as done.
    app.do_work(order_id)
    return 200


def checks_the_answer(app: App, order_id: str) -> int:
    if not app.create(order_id).ok:  # Some SDKs return an `error` instead of raising it.
        return 502
    app.do_work(order_id)
    return 200


def reads_one_page(app: App, name: str) -> int:
    items, _ = app.list_page({})
    for _item in items:
        app.do_work(name)
    return 200


def reads_every_page(app: App, name: str) -> int:
    cursor: dict[str, Any] | None = {}
    while cursor is not None:
        items, cursor = app.list_page(cursor)
        for _item in items:
            app.do_work(name)
    return 200
