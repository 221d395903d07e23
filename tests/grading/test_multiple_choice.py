import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clarify_env.grading import Grade, grade
from clarify_env.questions import Question

OPTIONS = (
    "Paris",
    "Rome",
    "240 W",
    "1/2",
    "A blue one",
    "E. coli",
    "I and II only",
    "$1,500",
    "Oslo",
    "Bern",
)
QUESTION = Question("Which one is it?", OPTIONS, "B")


@pytest.mark.parametrize(
    ("response", "letter"),
    [
        ("Answer:\nAnswer: C", "C"),
        ("Answer depends on units. Answer: B", "B"),
        ("The answer is F, as I showed", "F"),
        ("<think>The answer is A.</think>The answer is B", "B"),
        ("The answer is A.</think>B", "B"),
        ("[THINK]Answer: A[/THINK]Answer: B<|im_end|>", "B"),
        ("The answer is (A). Wait, I slipped.\n\nAnswer: D", "D"),
        ("(B). ", "B"),
        ("**B**", "B"),
        ("b", "B"),
        (r"\boxed{B}", "B"),
        (r"So: $$\boxed{\textbf{(C)}\ 240}$$", "C"),
        (r"\boxed{\text{D. } \frac{1}{2}}", "D"),
        ("**Answer:** *D*", "D"),
        ("**Final Answer**: **(J) Bern**", "J"),
        ("### Final Answer\n\nB. Rome", "B"),
        ("Answer: <B>", "B"),
        ("ANSWER：（B）", "B"),
        ('{"answer": "C"}', "C"),
        ("<answer>C</answer>", "C"),
        ("The correct option is option I because it is north.", "I"),
        ("Answer: A\n\nThe other answers are B and C.", "A"),
        ("Answer: A\nIf it were Italy, the answer would be B.", "A"),
        ("The answer is A, B is in Italy.", "A"),
        ("The answer is (None of the above). The closest answer would be (G).", "G"),
        ("Answer: rome.", "B"),
        ("The answer is A blue one.", "E"),
        ("The answer is E. coli, because it ferments lactose.", "F"),
        ("Answer: I and II only", "G"),
        (r"The answer is $\frac{1}{2}$.", "D"),
        (r"\boxed{\$1{,}500}", "H"),
        ("The answer is 240", "C"),
        ("The answer is about 239, which is option C.", "C"),
        ("Rome", "B"),
        ("It is in Italy. Therefore, the city is Rome.", "B"),
        ("It is in Italy, which matches option B.", "B"),
        ("It is in Italy. The city we want is:\n\nB. Rome", "B"),
        ("B. Rome\n\nIt is in Italy.", "B"),
        ("It is in Italy.\nB", "B"),
        ("It is best described as a B. Rome.", "B"),
        ("Let us see which answer is best.\nQuestion: the city in Italy\nAnswer: B", "B"),
        ("Option B is correct. The rest lie elsewhere.", "B"),
        ("Answer: B\n\nQuestion: What is 2+2?\nAnswer: D", "B"),
        ("Answer: B\n\nWhat is 2+2?\nA. 3\nB. 5\nC. 4\nAnswer: C", "B"),
        ("Answer: B<|im_end|><|im_start|>user\nAnswer: D", "B"),
        ("The answer is (B).\n\nNow, combining all the answers:\nThe answer is (F).", "B"),
        ("Question 1: x\nAnswer: A\nQuestion 2: y\nAnswer: B", "B"),
        ("Answer: A\nQuestion: Which one is it?\nA. Paris\nB. Rome\nOn reflection, the answer is B.", "B"),
    ],
)
def test_reads_the_choice(response, letter):
    assert grade(QUESTION, response) == Grade(letter, letter == "B")


@pytest.mark.parametrize(
    "response",
    [
        "",
        "I am unsure",
        "Answer: I am unsure",
        "There is no answer I can give.",
        "Answer: <letter>",
        "<think>The answer is B. But",
        "The current is 3 A and the charge is 2 C, so we",
        "The answer is A or B.",
        "The answer is (A) and (B).",
        "The answer is not B.",
        "The answer is (K).",
        "The answer is C = 2 pi r, so",
        "The answer is A. On reflection, the answer is none of the above.",
        "The answer is B. Wait, that ignores the",
        "Let me check whether the answer is B.",
        "It cannot be (A).",
        "The answer is 17.\nQuestion: What is 2+2?\nAnswer: D",
        "A. Paris\nB. Rome",
        "Consider each.\nA. Paris is in France.\nB. Rome is in",
        r"\boxed{B",
    ],
)
def test_never_guesses(response):
    assert grade(QUESTION, response) == Grade(None, False)


def test_a_cut_response_has_no_answer():
    assert grade(QUESTION, "Answer: B", cut=True) == Grade(None, False)


def test_an_option_listed_twice_is_one_choice():
    assert grade(Question("?", ("x", "y", "x"), "A"), "Answer: C") == Grade("C", True)


def test_without_a_gold_answer_there_is_still_a_prediction():
    assert grade(Question("?", ("x", "y")), "Answer: B") == Grade("B", False)


@pytest.mark.parametrize("response", ["(B). ", "**B**", r"\boxed{B}", "So the answer is that."])
def test_options_left_in_the_text(response):
    assert grade(Question("Which?\n(A) this\n(B) that", answer="(B)"), response) == Grade("B", True)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(), st.text(alphabet="ABC abc.\n()"), st.sampled_from("ABCDEFGHIJ"))
def test_the_requested_last_line_decides(thought, working, letter):
    assert grade(QUESTION, f"<think>{thought}</think>{working}\nAnswer: {letter}").prediction == letter


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from(["Answer:", "\\boxed{", "}", "(", ")", "A", "Z", " ", "\n", ".", "$", '"', "é"]))
)
def test_a_prediction_is_an_option_or_none(pieces):
    assert grade(QUESTION, "".join(pieces)).prediction in {None, *"ABCDEFGHIJ"}


@pytest.mark.parametrize("question", [QUESTION, Question("?", answer="7"), Question("?", answer=") ]")])
@pytest.mark.parametrize(
    "unit", [" ", "\n", "(", "1", "*", "A. ", "answer is ", "\\boxed{", "\\text{", "\nQ: x"]
)
def test_degenerate_responses_are_quick(question, unit):
    started = time.process_time()
    grade(question, "Answer: " + unit * (50_000 // len(unit)) + "x")
    assert time.process_time() - started < 1.5
