import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_env.actions import chooses_option, read_action

OPTIONS = ("Page fault", "Power factor", "12", "A mitral valve")


@pytest.mark.parametrize(
    "action",
    [
        "PF is short.",
        "Clarification: old\nClarification:   PF is short.\n",
        "**Clarification:** PF is short.",
        "**clarification**: PF is short.",
        "<think>Clarification: the answer is B</think>PF is short.",
        "Clarification: PF is short.<|im_end|>",
    ],
)
def test_the_clarification_is_what_follows_the_last_label(action):
    assert read_action(action, OPTIONS) == ("PF is short.", None)


@pytest.mark.parametrize(
    ("action", "problem"),
    [
        ("", "empty"),
        ("Clarification:", "empty"),
        ("!!!", "empty"),
        ("<think>Clarification: still thinking", "empty"),
        ("!" * 5000, "longer than 600"),
    ],
)
def test_bad_actions_are_named(action, problem):
    assert problem in read_action(action, OPTIONS).problem


def test_a_label_can_be_required():
    assert "label" in read_action("PF is short. Clarifi", require_label=True).problem


@pytest.mark.parametrize(
    "text",
    [
        "The answer is B.",
        "The answer is (b)",
        "Answer: C",
        "The correct option is **D**.",
        "The answer is A because of paging",
        "The answer is B given the context.",
        "Choose option B, as PF is electrical.",
        "Option A is correct.",
        "Option B is correct here.",
        "So, B is the right answer.",
        "B",
        "(C)",
        "B. Power factor",
        "Option B. Power factor",
        "Choice (B) Power factor.",
        r"\boxed{B}",
        "The answer is power factor.",
        "The answer is 12.",
        "PF is an OS term.\nAnswer: A\nExplanation follows",
        "Answer:\nA",
        "The answer is A (page fault).",
        "The correct answer is A \u2014 page fault.",
        "The correct answer is B power factor.",
        "The answer is B. B fits best.",
    ],
)
def test_choosing_an_option_is_refused(text):
    assert read_action(text, OPTIONS).problem == "it chooses an option"


@pytest.mark.parametrize(
    "text",
    [
        "Answer in SI units.",
        "PF means page fault.",
        "The answer is a single number.",
        "The answer is A single number.",
        "Option B refers to alternating current.",
        "Choose the best option.",
        "Select A/B tests only.",
        "Answer A, B, C or D.",
        "Answer with a letter from A to D.",
        "Vitamin B is the name of a group.",
        "The answer is 12.5 times the base unit, at most.",
        "The answer is C++ code.",
        "Point A is the origin.",
        "Choose (A), (B), (C) or (D).",
        "Answer (a) and (b) separately.",
        "Answer page fault, power factor or 12.",
        "The answer is B or C, in capitals.",
    ],
)
def test_talking_about_the_answer_is_fine(text):
    assert read_action(text, OPTIONS) == (text, None)


@given(st.text(st.characters()), st.lists(st.text(), max_size=5))
def test_any_text_gives_a_bounded_encodable_clarification(text, options):
    clarification, _ = read_action(text, options, max_chars=20)
    assert len(clarification.encode().decode()) <= 20


@given(
    st.lists(
        st.text("aB 1.+(é", min_size=1, max_size=6).filter(lambda t: t.strip(" .")), min_size=2, max_size=5
    )
)
def test_any_option_is_recognised_by_its_text(options):
    assert all(chooses_option(f"The answer is {option.upper()}", options) for option in options)
