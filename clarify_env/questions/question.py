"""One question, whatever it was loaded from."""

from typing import Literal

import msgspec


class Question(msgspec.Struct, frozen=True, omit_defaults=True):
    """A question for the responder.

    Attributes:
        text: The question, without lettered options.
        options: The choices in order, lettered from A; empty for a free-form question.
        answer: The gold answer: its letter where there are options, its text otherwise. It never
            reaches a reward, an observation or an agent.
        id: Unique within the set that it was loaded with.
        fixed_split: Its side, where that is not to follow from its text. A masked question has its
            original's.
    """

    text: str
    options: tuple[str, ...] = ()
    answer: str | None = None
    id: str = ""
    fixed_split: Literal["train", "eval"] | None = None
