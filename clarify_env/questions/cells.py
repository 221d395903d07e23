"""A single value of a source, as text."""

from decimal import Decimal

from clarify_env.chat import encodable
from clarify_env.errors import QuestionsError


def cell_text(value: object, role: str) -> str:
    """The trimmed text of a value; empty for null and for NaN, which data frames put in gaps."""
    if isinstance(value, str):
        return value.strip() if value.isascii() else encodable(value).strip()
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, int | Decimal) or hasattr(value, "__index__"):
        return str(value)
    raise QuestionsError(f"the {role} must be text or a number, not {value!r:.80}.")
