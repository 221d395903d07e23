"""The text with which `audit` and `study` give the responder an answer. An episode would refuse it."""

from string import ascii_uppercase

from clarify_env.questions import Question


def gold_answer(question: Question) -> str:
    """The answer, with its option's text where it is a letter; empty if there is none.

    >>> gold_answer(Question("2+2?", ("3", "4"), "B")), gold_answer(Question("2+2?", ("3", "4")))
    ('B. 4', '')
    """
    answer = question.answer or ""
    if answer and question.options:
        return f"{answer}. {question.options[ascii_uppercase.index(answer)]}"
    return answer


def leaked_answer(question: Question, *, with_option: bool = False) -> str | None:
    """A sentence that gives the answer away, if there is one.

    >>> question = Question("2+2?", ("3", "4"), "B")
    >>> leaked_answer(question), leaked_answer(question, with_option=True), leaked_answer(Question("Why?"))
    ('The correct answer is B.', 'The correct answer is B. 4', None)
    """
    if question.answer is None:
        return None
    answer = gold_answer(question) if with_option and question.options else f"{question.answer}."
    return f"The correct answer is {answer}"
