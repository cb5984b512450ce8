"""Webhook handlers as they are shown to an agent. Each returns an HTTP status; an exception becomes a 500."""

import json
from dataclasses import replace

from app.reference.events import FORMATS
from app.reference.stage import App
from app.twin.wire import Request

PUBLIC_ORIGIN = "https://shop.example.com"


def works_on_every_delivery(app: App, request: Request) -> int:
    if not app.is_signed(request):
        return 400
    app.do_work(app.read(request).subject)
    return 200


def checks_then_records(app: App, request: Request) -> int:
    if not app.is_signed(request):
        return 400
    event = app.read(request)
    if app.db.execute("SELECT 1 FROM handled WHERE id = ?", [event.id]).fetchone():
        return 200
    app.do_work(event.subject)  # A second copy passes the check while this waits.
    app.db.execute("INSERT INTO handled VALUES (?) ON CONFLICT DO NOTHING", [event.id])
    return 200


def records_before_the_work(app: App, request: Request) -> int:
    if not app.is_signed(request):
        return 400
    event = app.read(request)
    with app.db:
        is_new = app.db.execute("INSERT INTO handled VALUES (?) ON CONFLICT DO NOTHING", [event.id]).rowcount
    try:
        if is_new:
            app.do_work(event.subject)
    except OSError:
        pass  # The provider is told that all went well, and the event stays marked as handled.
    return 200


def claims_with_the_work(app: App, request: Request) -> int:
    if not app.is_signed(request):
        return 400
    event = app.read(request)
    # One transaction: the unique key admits one copy, and a failure undoes the claim and answers 500.
    with app.db:
        if app.db.execute("INSERT INTO handled VALUES (?) ON CONFLICT DO NOTHING", [event.id]).rowcount:
            app.do_work(event.subject)
    return 200


def keeps_the_last_to_arrive(app: App, request: Request) -> int:
    if not app.is_signed(request):
        return 400
    event = app.read(request)
    app.db.execute("REPLACE INTO accounts (id, status) VALUES (?, ?)", [event.subject, event.type])
    return 200


def keeps_the_latest_to_happen(app: App, request: Request) -> int:
    if not app.is_signed(request):
        return 400
    # Times in whole seconds, as Stripe's are, can tie. Then fetch the object, and store what it says now.
    event = app.read(request)
    app.db.execute(
        """INSERT INTO accounts (id, status, as_of) VALUES (?, ?, ?)
           ON CONFLICT (id) DO UPDATE SET status = excluded.status, as_of = excluded.as_of
           WHERE excluded.as_of >= accounts.as_of""",
        [event.subject, event.type, event.sequence],
    )
    return 200


def trusts_the_body(app: App, request: Request) -> int:
    app.do_work(app.read(request).subject)
    return 200


def verifies_the_raw_request(app: App, request: Request) -> int:
    # The bytes as they came, before any body parser. A missing header fails too.
    if not app.is_signed(request):
        return 400
    app.do_work(app.read(request).subject)
    return 200


def verifies_a_parsed_body(app: App, request: Request) -> int:
    parsed = json.loads(request.body)
    if not app.is_signed(replace(request, body=json.dumps(parsed).encode())):
        return 400
    app.do_work(app.read(request).subject)
    return 200


def verifies_the_inner_url(app: App, request: Request) -> int:
    # Behind a proxy, this request's URL is not the one that was signed.
    if not app.is_signed(request):
        return 400
    app.do_work(app.read(request).subject)
    return 200


def verifies_the_public_url(app: App, request: Request) -> int:
    if not app.is_signed(replace(request, base_url=PUBLIC_ORIGIN)):
        return 400
    app.do_work(app.read(request).subject)
    return 200


def handles_only_good_news(app: App, request: Request) -> int:
    if not app.is_signed(request):
        return 400
    event, types = app.read(request), FORMATS[app.provider]
    if event.type == types.begins:
        app.db.execute("INSERT INTO accounts (id, status) VALUES (?, 'active') ON CONFLICT DO NOTHING", [event.subject])
    return 200


def handles_bad_news_too(app: App, request: Request) -> int:
    if not app.is_signed(request):
        return 400
    event, types = app.read(request), FORMATS[app.provider]
    if event.type == types.begins:
        app.db.execute("INSERT INTO accounts (id, status) VALUES (?, 'active') ON CONFLICT DO NOTHING", [event.subject])
    elif event.type == types.ends:  # A cancellation, bounce or deletion changes what the rest of the app reads.
        app.db.execute("REPLACE INTO accounts (id, status) VALUES (?, 'ended')", [event.subject])
    return 200


def adds_the_quantity(app: App, request: Request) -> int:
    if not app.is_signed(request):
        return 400
    event = app.read(request)
    app.db.execute(
        "INSERT INTO accounts (id, seats) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET seats = seats + excluded.seats",
        [event.subject, event.quantity],
    )
    return 200


def sets_the_quantity(app: App, request: Request) -> int:
    if not app.is_signed(request):
        return 400
    event = app.read(request)  # Its quantity is the whole of what is paid for, not a change.
    app.db.execute(
        """INSERT INTO accounts (id, seats, as_of) VALUES (?, ?, ?)
           ON CONFLICT (id) DO UPDATE SET seats = excluded.seats, as_of = excluded.as_of
           WHERE excluded.as_of >= accounts.as_of""",
        [event.subject, event.quantity, event.sequence],
    )
    return 200
