"""What is read off an app's state, what is a name, and how a history is cut and told."""

import random
import string
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.proof.history.shrink import shrink
from app.proof.history.steps import Delivery, Redeliver, Release, Restart, Return, Wait
from app.proof.history.words import tell_history
from app.proof.observe.facts import facts_between
from app.proof.observe.look import Look, content, state_of
from app.proof.observe.names import Names
from app.proof.observe.normalise import ID, Normaliser
from app.proof.observe.places import Place, Where
from app.proof.plan import Story
from app.proof.ports import Column, Snapshot, Table
from app.proof.subject import Subject
from app.proof.twins import Outcall
from app.twin.stories import Event
from app.twin.wire import Request, Response
from tests.proof.plays import CREDITS, PAID, move
from workers.runtime.snapshots import named_apart

NOW = 1_800_000_000
EVENT = Event("evt_1AbC2dEf3GhI", "payment.succeeded", "pi_1", {"amount": 2000, "status": "succeeded"})
ADA, OTHER = (Subject.new(random.Random(number), number) for number in (1, 2))
ADA.events[EVENT.id] = EVENT


def stored(before, after):
    looks = [
        Look({("memory", "app.x"): 0} | {("memory", f"app.{k}"): v for k, v in each.items()}, {}, 0)
        for each in (before, after)
    ]
    reading = facts_between(*looks, [], Normaliser(ADA, NOW, NOW, {"fertig"}), ())
    return {(place.where, place.path.removeprefix("app.")): values for place, values in reading.values.items()}


@pytest.mark.parametrize(
    "record",
    [EVENT.id, {"schluessel": EVENT.id, "wann": NOW, "zustand": "fertig"}, {"art": EVENT.type, "nr": EVENT.id}],
)
def test_a_note_that_an_event_came_is_bookkeeping_in_any_language(record):
    assert stored({"buch": []}, {"buch": [record]}) == {}


def test_an_events_type_with_a_copy_of_its_object_is_bookkeeping():
    copy = {"id": EVENT.object_id, "amount": 2000}
    assert stored({"log": []}, {"log": [{"art": EVENT.type, "inhalt": copy}]}) == {}
    assert stored({"log": []}, {"log": [{"inhalt": copy}]})


def test_a_sum_or_a_customer_beside_the_events_id_is_business():
    assert stored({"log": []}, {"log": [{"ref": EVENT.id, "betrag": 2000}]})[Where.STORE, "log[*].betrag"] == (2000,)


def test_a_shared_number_counts_by_what_was_added_and_another_customers_record_only_by_being_touched():
    before = {"total": 500, "people": [{"id": 1, "email": OTHER.person.email, "plan": "pro"}]}
    after = {"total": 2500, "people": [{"id": 1, "email": OTHER.person.email, "plan": "free"}]}

    assert stored(before, after) == {(Where.STORE, "total"): (2000,), (Where.OTHERS, "people[*].plan"): ("changed",)}


def test_only_what_differs_in_every_play_is_a_name():
    code, hashed = Place(Where.SENT, "mail.text"), Place(Where.STORE, "users[*].hash")
    texts = [(f"Your code is {n}41 for 20.00",) for n in (7, 8, 9)]
    samples = [{code: text, hashed: (f"$2b$04$x/{n}",), CREDITS: (n // 2 * 100,)} for n, text in enumerate(texts)]
    names = Names()
    names.learn(samples)

    seen = names.mask({code: ("Your code is 555 for 2.00",), hashed: ("$2b$04$y.z",), CREDITS: (7,)})

    assert seen == {code: (f"Your code is {ID} for 2.00",), hashed: (ID,), CREDITS: (7,)}


def test_a_history_in_words():
    history = PAID.then(move(Story.CANCEL), move(Story.PAY, delivery=Delivery.HELD), Release())
    assert (
        tell_history(history)
        == "Ada calls POST /checkout, pays, cancels, pays (the webhook is late). The late events come."
    )


moves = st.builds(move, st.sampled_from([Story.RENEW, Story.CANCEL, Story.PAUSE]), delivery=st.sampled_from(Delivery))
steps = st.lists(moves | st.sampled_from([Redeliver(), Release(), Restart(), Return(), Wait(60)]), max_size=8)


@settings(derandomize=True, database=None, deadline=None)
@given(steps)
def test_the_clean_history_is_calm_and_has_the_same_happenings(more):
    history = PAID.then(*more)
    assert history.clean.is_calm and history.clean.stories == history.stories and tell_history(history)


@settings(derandomize=True, database=None, deadline=None)
@given(steps, steps)
def test_shrinking_keeps_only_the_step_that_shows_the_fault(before, after):
    history = PAID.then(*before, move(Story.REFUND), *after)
    assert shrink(history, lambda each: Story.REFUND in each.stories, tries=500).steps[1:] == (move(Story.REFUND),)


def test_shrinking_never_leaves_a_release_with_nothing_held():
    tried = []
    shrink(PAID.then(move(Story.RENEW, delivery=Delivery.HELD), move(Story.CANCEL), Release()), tried.append)
    held = [any(step.delivery is Delivery.HELD for _, step in each.moves) for each in tried]
    assert tried and held == [Release() in each.steps for each in tried]


def test_a_placeholder_that_react_streams_is_no_content():
    page = b"<h1>Billing</h1><!--$?--><template id='B:0'></template><p>Loading</p><!--/$--><div hidden>Pro</div>"
    assert content(Response(200, {}, page)) == ["Billing", "Pro"]


def test_a_name_inside_a_text_is_masked_on_the_other_tree_but_a_whole_value_is_not():
    text, number, names = Place(Where.SENT, "mail[*].text"), Place(Where.VIEW, "me .credits"), Names()
    names.learn([{text: (f"Sent at {n}",), number: (n,)} for n in (1, 2, 3)])
    assert names.mask_within_texts({text: ("Sent at 9",), number: (9,)}) == {text: ("Sent at ‹id›",), number: (9,)}


@pytest.mark.parametrize("prefix", ["$2a$04$", "$argon2id$v=19$m=65536,t=3,p=4$c2FsdA$", "pbkdf2_sha256$600000$ab$"])
def test_every_password_hash_reads_alike(prefix):
    rng, normal = random.Random(1), Normaliser(ADA, NOW, NOW, ())
    hashes = (prefix + "".join(rng.choices(f"./{string.ascii_letters}{string.digits}", k=53)) for _ in range(500))
    assert {normal.value("password", each) for each in hashes} == {ID}
    assert normal.value("price", "$10$20") == "$10$20"


def test_a_value_with_a_generated_part_matches_what_the_other_tree_learned_to_be_a_name():
    key, names = Place(Where.STORE, "users[*].key"), Names()
    names.learn([{key: (f"{ID}/{piece}",)} for piece in ("ab", "cd", "ef")])
    assert names.mask_within_texts({key: (f"k.{ID}",)}) == {key: (ID,)}
    assert names.mask_within_texts({key: ("secret",)}) == {key: ("secret",)}


@pytest.mark.parametrize(("shared", "leaks"), [((), True), (("GET /loans",), False)])
def test_another_customers_details_on_her_own_page_are_a_fact(shared, leaks):
    page = {"loans": [{"email": each.person.email} for each in (ADA, OTHER)]}
    looks = Look({}, {}, 0), Look({}, {("GET /loans", "/loans"): page}, 0)
    facts = facts_between(*looks, [], Normaliser(ADA, NOW, NOW, ()), (), shared).values
    assert any(place.where is Where.OTHERS for place in facts) is leaks


@pytest.mark.parametrize("shape", ["%a %d %b", "%B %-d", "%A, %-d %B %Y", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%F"])
def test_a_booked_day_reads_alike_for_every_customer_and_unlike_the_day_after(shape):
    def read(slot, days_late=0):
        subject = replace(ADA, slot=slot)
        day = subject.day(NOW) + timedelta(days=days_late)
        return Normaliser(subject, NOW, NOW, ()).text(f"Come on {day.strftime(shape)}, please.")

    assert {read(slot) for slot in range(40)} == {"Come on ‹time booked 1›, please."}
    assert {read(slot, 1) for slot in range(40)} == {"Come on ‹time booked 1+›, please."}


def test_a_line_about_an_event_of_someone_else_is_not_hers():
    assert stored({"latest": []}, {"latest": [{"event": "evt_9ZyX8wVu", "type": "other.thing"}]}) == {}


def test_a_picture_reads_as_its_type_whatever_its_bytes():
    assert content(Response(200, {"content-type": "image/png"}, b"\x89PNG\r\n\x1a\nIHDR")) == ["image/png"]


@pytest.mark.parametrize("alphabet", ["0123456789ABCDEF", "0123456789abcdef", string.ascii_uppercase + string.digits])
def test_every_licence_key_reads_alike(alphabet):
    rng = random.Random(1)
    keys = ("-".join("".join(rng.choices(alphabet, k=6)) for _ in range(4)) for _ in range(500))
    assert {Normaliser(ADA, NOW, NOW, ()).value("key", key) for key in keys} == {ID}


def test_a_batch_reads_as_her_messages_sent_one_by_one():
    def sent(operation, params):
        call = Outcall(
            "provider", "resend", operation, "write", "mail", params, True, Request("POST", "/"), Response(200)
        )
        return facts_between(Look({}, {}, 0), Look({}, {}, 1), [call], Normaliser(ADA, NOW, NOW, ()), ()).values

    hers, anothers = ({"to": [each.person.email], "subject": "News"} for each in (ADA, OTHER))
    assert sent("emails.send_batch", [hers, anothers]) == sent("emails.send", hers) != {}


def test_a_code_that_was_learned_with_digits_is_a_name_without_any():
    line, names = Place(Where.STORE, "audit[*].what"), Names()
    names.learn([{line: (f"issued SPA-{n}K7P",)} for n in (2, 3, 4)])
    assert names.mask({line: ("issued SPA-RBJF", "issued twice")}) == {line: ("issued twice", f"issued {ID}")}


@given(st.text(string.ascii_letters, min_size=13, max_size=23))
def test_a_providers_id_is_one_without_a_digit(letters):
    assert Normaliser(ADA, NOW, NOW, ()).text(f"cus_{letters}Q") == ID


def test_her_rows_are_those_that_name_her_and_those_that_refer_to_them():
    def table(name, *rows):
        return Table("shop.db", name, tuple(Column(each, "text", False) for each in rows[0]), ("id",), rows)

    orders = table("orders", {"id": 1, "email": ADA.person.email}, {"id": 2, "email": OTHER.person.email})
    cards = table("cards", {"id": 1, "order_id": 2, "code": "B"}, {"id": 2, "order_id": 1, "code": "A"})
    prices = table("prices", {"id": 1, "cents": 500})

    assert ADA.rows_in([cards, orders, prices]) == {"orders": orders.rows[0], "cards": cards.rows[1]}


def test_tables_of_one_name_in_two_databases_are_both_read():
    tables = [Table(database, "users", (), (), [{"in": database}]) for database in ("postgres", "mongodb")]
    state = state_of(Snapshot(named_apart(tables)))
    assert {name: table.database for (_, name), table in state.items()} == {
        "users": "postgres",
        "mongodb.users": "mongodb",
    }


def test_a_foreign_key_is_a_name_where_its_row_is_new_and_a_value_where_it_was_there():
    def look(orders, lines):
        keys = (Column(name, "integer", True, (f"{name[:-3]}s", "id")) for name in ("order_id", "plan_id"))
        tables = [Table("db", name, (), ("id",), rows) for name, rows in (("orders", orders), ("plans", [{"id": 7}]))]
        return Look(state_of(Snapshot([*tables, Table("db", "lines", tuple(keys), ("id",), lines)])), {}, 0)

    before, after = look([], []), look([{"id": 94}], [{"id": 1, "order_id": 94, "plan_id": 7}])
    facts = facts_between(before, after, [], Normaliser(ADA, NOW, NOW, ()), ()).values
    assert [facts[Place(Where.STORE, f"lines[*].{name}")] for name in ("order_id", "plan_id")] == [(ID,), (7,)]
