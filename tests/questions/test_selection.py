import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clarify_env.errors import SettingsError
from clarify_env.questions import Question, select_questions

QUESTIONS = [Question(f"Question {number}?", id=str(number)) for number in range(200)]


def test_without_a_limit_the_order_stays():
    assert select_questions(QUESTIONS, seed=3) == QUESTIONS


def test_the_seed_chooses_the_subset():
    assert select_questions(QUESTIONS, limit=5, seed=1) != select_questions(QUESTIONS, limit=5, seed=2)


def test_about_a_quarter_are_for_evaluation():
    questions = [Question(str(number)) for number in range(12_000)]
    assert 2800 < len(select_questions(questions, split="eval")) < 3200


def test_the_sides_never_move_between_versions():
    assert [question.id for question in select_questions(QUESTIONS[:20], split="eval")] == [
        "0",
        "1",
        "2",
        "6",
        "9",
        "13",
        "18",
    ]


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(), st.integers(1, 250), st.integers(0, 50))
def test_a_smaller_limit_is_a_prefix(seed, limit, more):
    larger = select_questions(QUESTIONS, limit=limit + more, seed=seed)
    assert len(set(larger)) == min(limit + more, 200)
    assert select_questions(QUESTIONS[::-1], limit=limit, seed=seed) == larger[:limit]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.text("abcé ", min_size=1)), st.integers(), st.integers())
def test_no_text_is_on_both_sides(texts, one_seed, other_seed):
    questions = [Question(form) for text in texts for form in (text, text.upper().replace(" ", "\n ") + " ")]
    train = select_questions(questions, split="train", limit=999, seed=one_seed)
    held_out = select_questions(questions, split="eval", limit=999, seed=other_seed)
    assert len(train) + len(held_out) == len(questions)
    folded = [{" ".join(q.text.lower().split()) for q in side} for side in (train, held_out)]
    assert not folded[0] & folded[1]


@pytest.mark.parametrize("arguments", [{"split": "test"}, {"limit": 0}])
def test_bad_arguments(arguments):
    with pytest.raises(SettingsError, match="not valid"):
        select_questions(QUESTIONS, **arguments)
