import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clarify_env.grading import Grade, grade
from clarify_env.questions import Question


@pytest.mark.parametrize(
    ("gold", "response", "prediction", "correct"),
    [
        ("True", "True.", "True", True),
        ("True", "So the answer is False. ", "False", False),
        ("no", "**Answer:** No, since he plays hockey.", "No", True),
        ("Yes", "Yes, he tells the truth.", "Yes", True),
        ("valid", "Answer: invalid", "invalid", False),
        ("-7", "Answer: −7", "-7", True),
        ("-7", "-7", "-7", True),
        ("-7", "Answer: 7", "7", False),
        ("1250", r"$\boxed{1{,}250}$", "1,250", True),
        ("0.5", r"\boxed{\frac{1}{2}}", "1/2", True),
        ("10", "The answer is 10 instruments.", "10", True),
        ("10", "Answer: 10 or 11", "10 or 11", False),
        ("10", "Answer: 10.5", "10.5", False),
        ("10", "Answer: 10\nThis answer is based on counting.", "10", True),
        ("> ]", "So the answer is > ].", "> ]", True),
        ("] } )", "Answer: `]})`", "]})", True),
        ("] }", r"\boxed{] \}}", "] }", True),
        ("> ]", "Answer: ] >", "] >", False),
        ("ant it&t zoo", "Answer: Ant, it&t, zoo.", "Ant, it&t, zoo", True),
        ("ant bee", "Answer: bee ant", "bee ant", False),
        ("ant bee", "Answer:\n```\nant bee\n```", "ant bee", True),
        ("K", "Answer: K", "K", True),
        ("St. Louis", 'Answer: "St. Louis".', "St. Louis", True),
        ("7", "<think>Answer: 7", None, False),
        ("7", "First we add 3 and 4 to get 7 and then", None, False),
        ("Yes", "I am unsure", None, False),
    ],
)
def test_reads_and_compares(gold, response, prediction, correct):
    assert grade(Question("?", answer=gold), response) == Grade(prediction, correct)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(-(10**9), 10**9), st.integers(-2, 2), st.sampled_from(["{}", "{:,}.", "**{}**", "${}$"]))
def test_integers_match_by_value(gold, error, form):
    response = "Answer: " + form.format(gold + error)
    assert grade(Question("?", answer=str(gold)), response).correct == (error == 0)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(")]}>"), min_size=1).map(" ".join))
def test_brackets_survive(gold):
    assert grade(Question("?", answer=gold), f"Answer: {gold}.") == Grade(gold, True)
