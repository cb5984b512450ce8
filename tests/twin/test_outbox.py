import json

import pytest

from app.errors import BadInput
from app.twin.faults import Fault
from app.twin.stories import Messages, Order, Payments
from app.twin.timing import DAY
from tests.providers.harness import HOOK, SAM, START, Caller, twin_of, types


def listening(name):
    twin = twin_of(name, now=lambda: START, lenient=True)
    twin.outbox.add_endpoint(HOOK)
    return twin


def drain(twin, status=200):
    sent = []
    while attempts := twin.outbox.claim():
        for attempt in attempts:
            twin.outbox.record(attempt.delivery_id, status)
        sent += attempts
    return sent


def test_retries_follow_the_providers_schedule_with_the_same_id_and_body():
    twin = listening("resend")
    twin.story(Messages).send(SAM)
    sent, gaps = drain(twin, 500), []
    while (due := twin.next_due()) is not None:
        gaps.append(round(due - START))
        twin.advance(due - START + 0.001)
        sent += drain(twin, 500)

    assert gaps == [5, 300, 1800, 7200, 18000, 36000, 36000]
    assert len({(attempt.request.headers["svix-id"], attempt.request.body) for attempt in sent}) == 1
    [failed] = twin.outbox.deliveries()
    assert (failed["status"], len(failed["attempts"])) == ("failed", 8)
    twin.outbox.resend(failed["id"])
    assert [attempt.event_id for attempt in drain(twin)] == [failed["event_id"]]


@pytest.mark.parametrize(
    ("name", "route", "values", "status", "attempts"),
    [
        ("paddle", "POST /customers", {"email": SAM.email}, 204, 61),
        ("stripe", "POST /v1/customers", {}, 302, 9),
        ("stripe", "POST /v1/customers", {}, 204, 1),
        ("github", "POST /user/repos", {"name": "shop"}, 500, 1),
    ],
)
def test_moving_the_clock_on_brings_every_retry(name, route, values, status, attempts):
    twin = listening(name)
    Caller(twin)(route, values)
    twin.advance(4 * DAY)

    assert len(drain(twin, status)) == attempts


@pytest.mark.parametrize(("fragment", "status", "attempts"), [("", 500, 1), ("", None, 2), ("#rc=3&rp=5xx", 500, 4)])
def test_twilio_retries_as_the_urls_fragment_says(fragment, status, attempts):
    twin = twin_of("twilio", now=lambda: START, lenient=True)
    twin.outbox.add_endpoint(HOOK + fragment)
    twin.story(Messages).receive(SAM, "Hi")
    twin.advance(60)

    assert [attempt.url for attempt in drain(twin, status)] == [HOOK] * attempts


def test_a_claim_that_is_never_recorded_comes_due_again():
    twin = listening("resend")
    twin.story(Messages).send(SAM)
    [lost] = twin.outbox.claim()

    assert twin.outbox.claim() == []
    twin.advance(61)
    assert [attempt.delivery_id for attempt in drain(twin)] == [lost.delivery_id]


@pytest.mark.parametrize(
    ("kind", "at_once", "later"),
    [
        ("webhook_repeated", [0, 0, 1, 1, 2, 2, 3, 3, 4, 4], []),
        ("webhook_reordered", [1, 0, 3, 2], [4]),
        ("webhook_delayed", [], [0, 1, 2, 3, 4]),
        ("webhook_dropped", [], []),
        ("webhook_unacknowledged", [0, 1, 2, 3, 4], [0, 1, 2, 3, 4]),
    ],
)
def test_webhook_faults(kind, at_once, later):
    twin = listening("stripe")
    twin.api_version = "2023-10-16"  # Five events: later versions add a charge.updated.
    twin.arm(Fault(kind, times=None, seconds=30))
    twin.story(Payments).pay(twin.story(Payments).start(Order(SAM)), SAM)
    emitted = types(twin)

    assert [emitted.index(attempt.event_type) for attempt in drain(twin)] == at_once
    twin.advance(DAY / 2)
    assert [emitted.index(attempt.event_type) for attempt in drain(twin)] == later


def test_an_endpoint_made_through_the_api_has_its_own_types_and_version():
    twin = twin_of("stripe", now=lambda: START)
    Caller(twin)("POST /v1/webhook_endpoints", url=HOOK, enabled_events=["invoice.paid"], api_version="2024-06-20")
    twin.story(Payments).pay(twin.story(Payments).start(Order(SAM, "subscription")), SAM)

    [sent] = drain(twin)
    assert json.loads(sent.request.body)["data"]["object"]["subscription"].startswith("sub_")


@pytest.mark.parametrize("url", ["ftp://example.com", "example.com", "http://", "http://a:b", "http://a/\r\nx: y"])
def test_an_endpoint_must_be_an_http_url(url):
    with pytest.raises(BadInput):
        twin_of("stripe").outbox.add_endpoint(url)
