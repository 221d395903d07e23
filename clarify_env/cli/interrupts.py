"""Running a command's coroutine so that Ctrl-C always ends it promptly."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Coroutine
from types import FrameType
from typing import Any, TypeVar

from clarify_env.cli.output import stderr

T = TypeVar("T")
_GRACE_SECONDS = 1.0


def run_until_interrupted(work: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run`, but what Ctrl-C cannot cancel, such as a download or a blocking agent, is abandoned.

    That loses nothing: every folder and cache survives a kill.
    """

    async def guarded() -> T:
        cancel = signal.getsignal(signal.SIGINT)  # asyncio's own handler
        if not callable(cancel) or threading.current_thread() is not threading.main_thread():
            return await work

        def interrupt(number: int, frame: FrameType | None) -> None:
            deadline = threading.Timer(_GRACE_SECONDS, _abandon)
            deadline.daemon = True
            deadline.start()
            cancel(number, frame)

        signal.signal(signal.SIGINT, interrupt)
        try:
            return await work
        finally:
            signal.signal(signal.SIGINT, cancel)

    return asyncio.run(guarded())


def _abandon() -> None:
    for child in multiprocessing.active_children():  # Embedded vLLM's engine would keep its GPU.
        child.terminate()
    stderr.show_cursor()
    os._exit(128 + signal.SIGINT)
