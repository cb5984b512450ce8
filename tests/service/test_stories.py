"""Stories, played in a sandbox."""

from pathlib import Path

import pytest

from tests.service.harness import ok


@pytest.fixture
def client(local):
    return local.client()


@pytest.fixture
def play(client):
    here = f"/api/sandboxes/{ok(client.post('/api/sandboxes', json={'spec': 'paddle'}))['id']}/stories"
    assert "subscriptions.renew" in [story["name"] for story in ok(client.get(here))]
    return lambda story, **arguments: client.post(f"{here}/{story}", json=arguments)


def test_a_renewal_fails_and_its_events_are_named(play):
    purchase = ok(play("payments.start", order={"kind": "subscription"}))["result"]["id"]
    ok(play("payments.pay", purchase=purchase))

    failed = ok(play("subscriptions.renew", purchase=purchase, paid=False))

    assert "subscription.past_due" in [event["type"] for event in failed["events"]]
    assert ok(play("payments.standing", purchase=purchase))["result"]["status"] == "past_due"


@pytest.mark.parametrize(
    ("story", "arguments", "says"),
    [
        ("payments.steal", {}, "has no story"),
        ("payments.pay", {"purchase": "txn_none"}, "is not a purchase"),
        ("payments.start", {"order": {"quantity": 0}}, "order.quantity"),
        ("payments.start", {"order": 7}, "can't take this order"),
        ("payments.treat_cards_as", {}, "needs 'card'"),
        ("payments.treat_cards_as", {"card": "gold"}, "can't take this card"),
    ],
)
def test_a_story_that_cannot_be_played_says_why(play, story, arguments, says):
    refused = play(story, **arguments)
    assert refused.status_code == 400 and says in refused.text


def test_the_manual_gives_the_catalogues_counts(client):
    manual = (Path(__file__).parents[2] / "docs" / "providers.md").read_text(encoding="utf-8")
    for spec in ok(client.get("/api/specs")):
        assert f"](#{spec['slug']}) | {spec['endpoints_count']} | " in manual
