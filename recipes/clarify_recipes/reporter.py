"""How the launcher tells of its work, without knowing of terminals."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple


class Reporter(NamedTuple):
    """`say` shows one line. `progress` opens a named task, which is moved on by (done, total)."""

    say: Callable[[str], None]
    progress: Callable[[str], AbstractContextManager[Callable[[int, int], None]]]
