"""The largest question sets that load."""

from clarify_env.errors import QuestionsError

MAX_BYTES = 1_000_000_000
MAX_QUESTIONS = 1_000_000
MAX_QUESTION_CHARS = 1_000_000


def check_bytes(size: int) -> None:
    """Refuse a source by its size, before it is read."""
    if size > MAX_BYTES:
        raise QuestionsError(f"{size:,} bytes is over the limit of {MAX_BYTES:,}. Load it in parts.")


def check_count(count: int) -> None:
    """Refuse a source by its number of rows."""
    if count > MAX_QUESTIONS:
        raise QuestionsError(f"there are more than {MAX_QUESTIONS:,} questions. Load them in parts.")


def check_characters(count: int) -> None:
    """Refuse a question by its length, options included."""
    if count > MAX_QUESTION_CHARS:
        raise QuestionsError(f"{count:,} characters is over the limit of {MAX_QUESTION_CHARS:,}.")
