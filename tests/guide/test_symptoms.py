import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.guide import bayes, symptoms
from app.guide.catalogue import class_texts
from benchmarks.symptoms import HELD_OUT, bugs_of, labelled


def share_right(examples):
    return sum([fit.pattern for fit in symptoms.rank(text)][:1] == [label] for label, text in examples) / len(examples)


def test_symptoms_that_nothing_was_learned_from():
    examples = [(label, text) for label, text in labelled(HELD_OUT) if label != symptoms.UNRELATED]

    assert len(examples) >= 100 and {label for label, _ in examples} <= set(class_texts())
    assert share_right(examples) >= 0.9


def test_the_shared_cases(shared):
    assert share_right(bugs_of(shared / "cases")) >= 0.9


@pytest.mark.parametrize("name", ["first", "second", "third", "fourth"])
def test_unrelated_texts_fit_no_class(name):
    assert [text for label, text in labelled(name) if label == symptoms.UNRELATED and symptoms.rank(text)] == []


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("Expired tokens are still accepted.", {"jwt_claims_unchecked"}),
        ("WE KEEP MAILING ADDRESSES THAT BOUNCED", {"webhook_event_dropped"}),
        ("see Rate-Limit-Unhandled at app.py:3", {"rate_limit_unhandled"}),
        ("", set()),
    ],
)
def test_a_plain_symptom_ranks_no_other_class(text, classes):
    assert {fit.pattern for fit in symptoms.rank(text)} == classes


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(st.text() | st.lists(st.sampled_from(["twice", "token", "n't", "paid", "429", ",", "seats"])).map(" ".join))
def test_any_text_gets_an_ordered_ranking(text):
    scores = [fit.score for fit in symptoms.rank(text)]

    assert scores == sorted(scores, reverse=True) and all(score >= symptoms.FITS for score in scores)


def test_symptoms_in_an_owners_own_words():
    examples = [(label, text) for label, text in labelled(f"{HELD_OUT}-owners") if label != symptoms.UNRELATED]

    assert share_right(examples) >= 0.75


@pytest.mark.parametrize("text", ["Kunden bekommen nach der Stripe Zahlung zweimal die Rechnung", "qwe rty uio"])
def test_words_that_the_model_does_not_know_fit_no_class_even_weakly(text):
    assert symptoms.rank(text) == [] and symptoms.weak_fits(text) == []


def test_a_rare_word_says_more_than_a_common_one():
    model = bayes.learn([("twice", {"paid", "again"}), ("twice", {"paid", "double"}), ("never", {"paid", "nothing"})])

    common, rare = (model.evidence({word}) for word in ("paid", "nothing"))

    assert rare["never"] - rare["twice"] > abs(common["never"] - common["twice"])
    assert model.evidence({"unknown"}) == {"never": 0, "twice": 0}
