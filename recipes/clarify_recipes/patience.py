"""Waiting out a server's outage, which would otherwise end a job that holds many GPUs."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from clarify_env.chat import Message
from clarify_env.errors import ResponderError, ResponderUnavailableError
from clarify_env.responders import ModelInfo, Request, Responder
from clarify_env.rollout import Rollout

T = TypeVar("T")
logger = logging.getLogger(__name__)

# The plain error is that of a server which this process has yet to reach, though the launcher did.
_OUTAGES = (ResponderError, ResponderUnavailableError)
_LONGEST_PAUSE = 10.0


class PatientResponder(Responder):
    """Repeats a failing call for `patience` seconds after the server's own retries are spent."""

    def __init__(self, server: Responder, patience: float) -> None:
        self.options = server.options
        self._server = server
        self._patience = patience
        self._waiting = 0

    async def describe(self) -> ModelInfo:
        return await self._persist(self._server.describe)

    async def count_tokens(self, messages: Sequence[Message]) -> int | None:
        return await self._persist(lambda: self._server.count_tokens(messages))

    async def sample(self, request: Request) -> list[Rollout]:
        return await self._persist(lambda: self._server.sample(request))

    async def aclose(self) -> None:
        await self._server.aclose()

    async def _persist(self, call: Callable[[], Awaitable[T]]) -> T:
        deadline = None
        while True:
            try:
                return await call()
            except ResponderError as error:
                if type(error) not in _OUTAGES:
                    raise
                deadline = deadline or time.monotonic() + self._patience
                if (left := deadline - time.monotonic()) <= 0:
                    raise ResponderUnavailableError(
                        f"The responder stayed down for {self._patience:g} s (training.patience). {error}"
                    ) from None
                await self._pause(error, left)

    async def _pause(self, error: ResponderError, left: float) -> None:
        if not self._waiting:  # One line for an outage, not one for each episode that meets it.
            logger.warning("Waiting up to %.0f s more for the responder. %s", left, error)
        self._waiting += 1
        try:
            await asyncio.sleep(min(_LONGEST_PAUSE, self._patience / 20, left))
        finally:
            self._waiting -= 1
