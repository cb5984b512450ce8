"""The same promises, kept for a Python app and for a Node app."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.twin.wire import Response
from tests.workers.support import APPS, Recorder, answer, post, prepared, table

DAY = 86400


@pytest.fixture(scope="module")
def labs(cache):
    with prepared(APPS / "python_lab", cache) as python, prepared(APPS / "node_lab", cache) as node:
        worlds = {"python": Recorder(), "node": Recorder()}
        yield {
            name: (project.boot(worlds[name]), worlds[name]) for name, project in (("python", python), ("node", node))
        }


@pytest.fixture(params=["python", "node"])
def lab(request, labs):
    app, world = labs[request.param]
    world.__init__()
    return app, world


def done(app):
    return next(value for name, value in app.snapshot().memory.items() if name.endswith(".done"))


def test_routes_have_their_prefixes_and_the_code_that_guards_them(lab):
    route = next(route for route in lab[0].routes() if "orders" in route.path)

    assert (route.method, route.path) == ("POST", "/api/shop/orders/{order_id}")
    assert "orders.json" in route.source and "shopkeeper" in route.source and "back-off" not in route.source
    assert route.file in ("main.py", "server.js")


def test_a_fastapi_route_has_its_body_schema(labs):
    route = next(route for route in labs["python"][0].routes() if route.path == "/owners")

    assert (route.body_type, route.body_schema["required"]) == ("json", ["name"])


def test_state_is_found_wherever_the_app_keeps_it(lab):
    app, _ = lab
    before = app.snapshot()

    answer(app, "/api/shop/orders/o1", {"name": "Zoë"})
    after = app.snapshot()

    changed = {name: value for name, value in after.memory.items() if before.memory.get(name) != value}
    assert changed in (
        {
            "store.Registry.orders": {"o1": {"name": "Zoë"}},
            "store.seen": ["o1"],
            "app.state.names": ["Zoë"],
            "store.make_counter.count": 1,
        },
        {
            "lib/store.orders": {"#byId": {"o1": {"name": "Zoë"}}},
            "lib/store.hidden": ["o1"],
            "app.names": ["Zoë"],
            "lib/store.makeCounter.count": 1,
        },
    )
    assert (before.files, after.files, after.gaps) == ({}, {"orders.json": {"o1": "Zoë"}}, ())
    assert app.snapshot() == after


@pytest.mark.parametrize("how", ["task", "timer", "thread", "busy", "poller", "interval"])
def test_settling_finishes_work_that_outlives_the_answer(lab, how):
    app, world = lab
    world.script = [Response(200, delay=0.2)]

    answer(app, f"/later/{how}")

    assert app.settle()
    assert done(app)[-1] == how


def test_a_poller_ticks_every_time_and_barely_moves_the_clock(lab):
    app, _ = lab
    start, count = app.now(), len(done(app))

    for tick in range(1, 6):
        answer(app, "/later/poller")
        assert app.settle()
        assert len(done(app)) == count + tick

    assert app.now() - start < 100


def test_only_moving_the_clock_reaches_an_expiry(lab):
    app, _ = lab
    answer(app, "/later/expiry")
    assert app.settle() and "expiry" not in done(app)

    app.advance_clock(3 * DAY)

    assert "expiry" in done(app)
    earliest, readings, latest = app.now(), answer(app, "/now"), app.now()
    assert all(earliest - 1 <= reading <= latest + 1 for reading in readings)
    assert answer(app, "/call") == "cus_1"


def test_a_back_off_within_a_request_is_skipped_but_a_slow_call_is_not_timed_out(lab):
    app, world = lab
    world.script = [
        Response(429, {"retry-after": "100"}),
        Response(429, {"retry-after": "100"}),
        Response(201, delay=0.3),
    ]
    start = app.now()

    assert answer(app, "/back-off") == 201
    assert app.now() - start >= 200
    assert app.settle()


def test_outbound_calls_arrive_whole_and_a_dropped_one_is_retried_by_the_sdk(lab):
    app, world = lab
    world.script = [Response(200), Response(200, drop=True)]

    assert answer(app, "/call") == "cus_1"

    assert [(call.base_url, call.target, call.body) for call in world.requests] == [
        ("http://plain.example.com", "/a?b=c", b""),
        *[("https://api.stripe.com", "/v1/customers", b"name=Zo%C3%AB")] * 2,
    ]
    assert app.settle() and world.unreached == []


@pytest.mark.parametrize("port", [587, 465])
def test_mail_is_taken_over_tls_with_a_login(lab, port):
    app, world = lab

    assert answer(app, f"/mail/{port}") == 250
    world.accepts_mail = False
    assert answer(app, f"/mail/{port}") == 451

    mail = world.mails[0]
    assert (mail.sender, mail.recipients, mail.subject) == ("shop@example.com", ("zoe@example.com",), "Reçu")
    assert mail.text.strip() == "Merci\n.\nà bientôt"


def test_a_connection_that_nothing_answers_is_reported(lab):
    app, world = lab

    answer(app, "/mongo")

    assert app.settle() and world.unreached == ["cluster.example.com:27017"]


def test_requests_can_be_sent_at_once(lab):
    app, world = lab

    with ThreadPoolExecutor(8) as pool:
        bodies = [response.body for response in pool.map(lambda _: post(app, "/back-off"), range(16))]

    assert list(map(json.loads, bodies)) == [200] * 16 and len(world.requests) == 16


def test_sqlite_is_read_seeded_and_broken_on_disk_and_in_memory(labs):
    app, _ = labs["python"]
    pets = table(app, "pets")
    assert [(c.name, c.required, c.references, c.choices) for c in pets.columns] == [
        ("id", False, None, ()),
        ("owner", False, ("owners", "id"), ()),
        ("kind", False, None, ("cat", "dog")),
    ]

    assert app.insert(pets, {"owner": 1}) == {"id": 1, "owner": 1, "kind": "cat"}
    assert "CHECK" in app.insert(pets, {"kind": "eel"})
    assert app.insert(table(app, "visits"), {"name": "seeded"}) == table(app, "visits").rows[-1] == {"name": "seeded"}

    assert app.fail_writes(True)
    assert answer(app, "/owners", {"name": "Ada"}) == "down"
    app.fail_writes(False)
    assert [answer(app, "/owners", {"name": "Ada"}) for _ in range(2)] == ["added", "duplicate"]
    assert table(app, "owners").rows == [{"id": 1, "name": "Ada"}]


def test_a_restart_keeps_files_and_the_clock_and_forgets_memory(lab):
    app, _ = lab
    answer(app, "/api/shop/orders/o2", {"name": "Bo"})
    app.advance_clock(DAY)
    before = app.now()

    app.restart()

    snapshot = app.snapshot()
    assert snapshot.files == {"orders.json": {"o2": "Bo"}}
    assert "Bo" not in json.dumps(snapshot.memory) and done(app) == []
    assert answer(app, "/now")[0] >= before - 1
