"""Where technical terms come from: a user's list, or a model that reads each question."""

import os
import re
from pathlib import Path

from clarify_env.chat import assistant, user
from clarify_env.errors import SettingsError
from clarify_env.questions import Question
from clarify_env.responders import Responder
from clarify_env.responders.completion import final_text

_ASK = (
    "Copy out the technical terms of two or more words from the text below, exactly as they are written, "
    "one on each line. Do not answer it. If it has no such terms, write: none\n\nText: "
)
# Worked examples keep a small model from answering the question instead.
FINDER_CHAT = (
    user(_ASK + "A hash table has a load factor of 0.9. How long does linear probing take to find a key?"),
    assistant("hash table\nload factor\nlinear probing"),
    user("Text: If the central bank lowers the reserve requirement, what happens to bank lending?"),
    assistant("central bank\nreserve requirement"),
)
_SEPARATOR = re.compile(r"[\n,;\t]")
_REPLY_TOKENS = 128


async def find_terms(finder: Responder, question: Question) -> list[str]:
    """What a model names as terms. It sees neither options nor answer; what it invents masks nothing."""
    chat = [*FINDER_CHAT, user(f"Text: {question.text}")]
    return _split(await final_text(finder, chat, temperature=0, max_tokens=_REPLY_TOKENS, seed=0))


def load_terms(path: str | os.PathLike[str]) -> list[str]:
    """The terms in a text or CSV file, one to a line or cell."""
    try:
        return _split(Path(path).read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8, with one term a line.") from None
    except OSError as error:
        raise SettingsError(f"Cannot read the terms in {path}: {error.strerror}.") from None


def _split(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, _SEPARATOR.split(text)))))
