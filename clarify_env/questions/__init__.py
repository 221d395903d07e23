"""Questions: from files, lists and benchmarks."""

from clarify_env.questions.question import Question
from clarify_env.questions.selection import Split, select_distinct, select_questions
from clarify_env.questions.sources import QuestionSource, load_questions

__all__ = ["Question", "QuestionSource", "Split", "load_questions", "select_distinct", "select_questions"]
