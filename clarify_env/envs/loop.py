"""Calling the async core from blocking code, even where an event loop already runs, as in a notebook."""

import asyncio
import os
import threading
import weakref
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class BackgroundLoop:
    """An event loop on a thread of its own, started on first use so that forking before then is safe.

    Args:
        cleanup: Awaited on the loop when it is closed or collected, or the interpreter exits.
    """

    def __init__(self, cleanup: Callable[[], Awaitable[None]]) -> None:
        self._cleanup = cleanup
        self._loop: asyncio.AbstractEventLoop | None = None
        self._process = 0
        self._stop: Callable[[], object] = lambda: None

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Wait for the result. An interrupt cancels the work."""
        if self._loop and self._process != os.getpid():
            coroutine.close()
            raise RuntimeError("This environment was in use before a fork. Build it in the child process.")
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop or self._start())
        try:
            return future.result()
        finally:
            future.cancel()

    def close(self) -> None:
        """Clean up and end the thread. Closing twice is harmless."""
        self._stop()
        self._loop = None

    def _start(self) -> asyncio.AbstractEventLoop:
        loop = self._loop = asyncio.new_event_loop()
        self._process = os.getpid()
        stopping, cleanup = asyncio.Event(), self._cleanup

        async def serve() -> None:
            await stopping.wait()
            await cleanup()

        def run_loop() -> None:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(serve())

        def stop() -> None:
            loop.call_soon_threadsafe(stopping.set)
            if thread is not threading.current_thread():
                thread.join()

        thread = threading.Thread(target=run_loop, name="clarify-env-loop", daemon=True)
        thread.start()
        self._stop = weakref.finalize(self, stop)
        return loop
