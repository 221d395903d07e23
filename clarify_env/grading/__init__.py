"""Reading a response's final answer, and comparing it with the gold one."""

from clarify_env.grading.verdict import Grade, grade

__all__ = ["Grade", "grade"]
