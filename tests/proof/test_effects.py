import random
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.proof.observe.changes import Rows
from app.proof.observe.compare import blur, gap
from app.proof.observe.model import business, figures
from app.proof.observe.normalise import Normaliser
from app.proof.observe.observe import Observation, effects_between
from app.proof.subject import Subject
from app.twin.stories import Event

NOW = time.time()
EVENT = Event("evt_1Q8f3kLm2Nq7", "payment_intent.succeeded", "pi_3Q8f3kLm2Nq7", {})
SUBJECT = Subject.new(random.Random(1), 1)
SUBJECT.events[EVENT.id] = EVENT
STRANGER = Subject.new(random.Random(2), 2)


def at(days):
    return datetime.fromtimestamp(NOW + days * 86400, UTC).isoformat()


def effects(old, new, name="state", source="memory", noise=()):
    before, after = (Observation({(source, name): value}, {}, 0, NOW) for value in (old, new))
    return business(effects_between(before, after, [], Normaliser(SUBJECT, NOW, ()), noise))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([], [EVENT.id]),
        ([], ["0c1f9a52-7f0e-4b0b-9d0f-3f0d4f8a1b11"]),
        ({}, {EVENT.id: True}),
        ({}, {EVENT.id: NOW}),
        (Rows(), Rows({"1": {"id": 1, "event": EVENT.id, "type": EVENT.type, "at": at(0), "status": "processed"}})),
        ({"updated_at": at(-1)}, {"updated_at": at(0)}),
        ({"expires": at(30)}, {"expires": at(30.00001)}),
        ({"attempts": 1}, {"attempts": 2}),
        (Rows({"1": {"id": 1, "user_id": 4, "plan": "pro"}}), Rows({"2": {"id": 2, "user_id": 4, "plan": "pro"}})),
        ({STRANGER.person.email: 1}, {STRANGER.person.email: 5}),
    ],
)
def test_bookkeeping_is_no_effect(old, new):
    assert effects(old, new) == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"credits": 100}, {"credits": 200}, {"state.credits": "+100"}),
        (
            [{"name": "Lee"}, {"member_id": 7, "name": f"Sam {SUBJECT.tag}"}],
            [{"member_id": 7, "name": f"Kim {SUBJECT.tag}"}, {"name": "Lee"}],
            {"state.name": "Kim ‹me›"},
        ),
        ({"plots": []}, {"plots": [1]}, {"added in state.plots": "1"}),
        ({"balance": "1.50"}, {"balance": "3.00"}, {"state.balance": "+1.5"}),
        ({}, {SUBJECT.person.email: 100}, {"state": "+100"}),
        ({"status": "pending"}, {"status": "paid"}, {"state.status": "paid"}),
        ({"paid_at": None}, {"paid_at": at(0)}, {"state.paid_at": "‹now›"}),
        ({"until": at(30)}, {"until": at(60)}, {"state.until": "‹time +60 days›"}),
        ([], [{"event_id": EVENT.id, "user_id": 4, "cents": 900}], {"added in state": "1"}),
        ([], [{"code": "9f3a1c77e2", "order_id": 4}] * 2, {"added in state": "2"}),
        ([SUBJECT.person.email], [], {"removed in state": "1"}),
    ],
)
def test_business_effects_are_counted(old, new, expected):
    assert figures(effects(old, new)) == expected


def test_a_log_file_alone_proves_nothing():
    assert effects([], ["credited 100"], "logs/app.log", "file") == []
    assert effects([], ["credited 100"], "ledger.csv", "file") != []


def test_what_any_delivery_changes_is_masked():
    assert (
        effects({"hits": 1, "credits": 0}, {"hits": 2, "credits": 5}, noise={"state.hits"})[0].place == "state.credits"
    )


def test_noise_is_masked_word_by_word_and_the_amount_still_counts():
    first, second, same, cheaper = (
        effects([], [{"text": f"Receipt no. {number} for {cents} cents"}])
        for number, cents in ((17, 900), (18, 900), (40, 900), (41, 9))
    )
    assert gap(first, same)
    assert not gap(blur(first, second), same)
    assert gap(blur(first, second), cheaper).missing


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**18), 10**18)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=12),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "a", "7", "type", "data"]), inner)
    ),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(VALUES, VALUES)
def test_any_two_states_can_be_compared_and_effects_match_themselves(old, new):
    found = effects(old, new)
    assert effects(old, old) == []
    assert not gap(found, found)
    assert blur(found, found) == found
