"""A server's chat template, as far as one rendered chat shows it."""

import re
from dataclasses import dataclass
from typing import Self

from clarify_env.chat import user
from clarify_env.responders.server.wire import Tokenized
from clarify_env.seeds import digest

GREETING = [user("Hello.")]

_TOKENIZERS_SPACES = re.compile("[\u0120\u2581]")
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_DATE_OR_TIME = re.compile(
    rf"\d+[-/]\d+[-/]\d+|(?:\d+ )?{_MONTH} +(?:\d+, )?\d{{4}}|\d+:\d\d(?::\d\d)?"
    r"|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
)


@dataclass(frozen=True, slots=True)
class Template:
    """What the rendered `GREETING` shows.

    Attributes:
        fingerprint: A digest of its text, less any date. From a server that gives only token ids, their
            number, since a date cannot be told among them.
        dated: Whether it holds a date, or may.
        opens_thinking: Whether it ends by opening a thinking block.
    """

    fingerprint: str | int | None
    dated: bool
    opens_thinking: bool

    @classmethod
    def of(cls, rendered: Tokenized | None) -> Self:
        """Read a server's rendering, if it has one."""
        if rendered is None or not rendered.token_strs:
            return cls(len(rendered.tokens) if rendered else None, dated=True, opens_thinking=False)
        text = _TOKENIZERS_SPACES.sub(" ", "".join(rendered.token_strs))
        undated, dates = _DATE_OR_TIME.subn("DATE", text)
        ending = text.rpartition(GREETING[0]["content"])[2]
        return cls(digest(undated)[:16], dates > 0, "<think>" in ending and "</think>" not in ending)
