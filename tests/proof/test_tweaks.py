"""Which edits of a diff have nothing to do with the rest of it."""

import pytest

from app.source.tweaks import tweaks_of
from tests.proof.test_coverage import edits


def lone_tweaks(changed):
    return [each for each in tweaks_of(changed) if each.is_lone]


APP = """def webhook(event):
    credit(event)


def price(order):
    fee = shipping(order)
    {}
"""
OLD = "return fee if order.total < 50 else 0"


def with_a_fix(tmp_path, line, old=OLD):
    fixed = APP.replace("    credit(event)", "    if is_unseen(event):\n        credit(event)")
    return edits(tmp_path, {"a.py": APP.format(old)}, {"a.py": fixed.format(line)}), fixed


@pytest.mark.parametrize("line", [OLD.replace("<", "<="), OLD.replace("50", "500"), "return fee"])
def test_another_bound_or_a_dropped_condition_is_one_and_can_be_undone(tmp_path, line):
    changed, fixed = with_a_fix(tmp_path, line)
    (tweak,) = (each for each in lone_tweaks(changed) if each.before == OLD)

    assert tweak.after == line and tweak.undone(changed) == fixed.format(OLD)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return 'It is too dear', 400", "return 'That costs too much', 422"),
        ("log.info('fee %s', fee)", "log.debug('fee', fee * 2)"),
        ("return order.note", "return order.note or None"),
        (OLD, "return is_unseen(order)"),
    ],
    ids=["wording and status", "logging", "a fallback", "it shares a name with the fix"],
)
def test_what_is_none(tmp_path, old, new):
    assert old not in [each.before for each in lone_tweaks(with_a_fix(tmp_path, new, old)[0])]


def test_a_name_that_stays_in_an_edit_does_not_tie_it_to_the_fix(tmp_path):
    old = "return order.owner == event and event.paid"
    changed, _ = with_a_fix(tmp_path, "return event.paid", old)

    assert old in [each.before for each in lone_tweaks(changed)]


def test_a_diff_of_one_edit_has_none(tmp_path):
    assert lone_tweaks(edits(tmp_path, {"a.py": APP.format(OLD)}, {"a.py": APP.format("return fee")})) == []


def test_lines_that_are_put_into_another_function_can_be_taken_out(tmp_path):
    old = "def check(event):\n    return event.body\n\n\ndef work(event):\n    save(event)\n"
    fixed = old.replace("body", "raw")
    new = fixed.replace("    save", "    if seen(event):\n        return\n    save")
    changed = edits(tmp_path, {"a.py": old}, {"a.py": new})

    assert [each.undone(changed) for each in tweaks_of(changed) if not each.before] == [fixed]


@pytest.mark.parametrize(("condition", "is_lone"), [("order.open", True), ("order.open and order.due", False)])
def test_a_condition_that_is_dropped_beside_the_fix_is_tried_apart(tmp_path, condition, is_lone):
    app = "def send(order):\n    if {}:\n        mail(order)\n    note(order)\n    {}\n"
    old, new = app.format("order.open and order.wanted", "post()"), app.format(condition, "post(singly)")
    tweaks = lone_tweaks(edits(tmp_path, {"a.py": old}, {"a.py": new}))
    assert [each.after for each in tweaks] == [f"if {condition}:"] * is_lone
