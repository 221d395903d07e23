"""Questions: from files, lists and benchmarks."""

from clarify_env.questions.question import Question

__all__ = ["Question"]
