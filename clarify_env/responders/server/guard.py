"""Noticing that another model has come to answer at an address while it is in use."""

import asyncio
import time
from functools import partial

from clarify_env.concurrency import Once
from clarify_env.errors import ResponderError
from clarify_env.responders.base import ModelInfo
from clarify_env.responders.server.address import Address
from clarify_env.responders.server.connection import Connection
from clarify_env.responders.server.survey import Survey
from clarify_env.responders.server.weights import Labels
from clarify_env.settings import ModelOptions

# A gateway, or a server that loads weights in place, changes models without any interruption.
_ROUTINE_SECONDS = 300.0


class Guard:
    """Surveys a server again after each sign of a restart, and every few minutes in any case.

    Attributes:
        alarmed: Whether the latest survey found another model.
    """

    def __init__(self, watched: Connection, address: Address, options: ModelOptions, labels: Labels) -> None:
        self.alarmed = False
        self._connection = Connection(address, options, rechecking=True)  # Its own, to skip the queue.
        self._survey = partial(Survey, self._connection, address, options, labels)
        self._watched = watched
        self._address = address
        self._start = time.monotonic()
        self._raised = self._settled = 0
        self._check: Once[bool] | None = None
        self._one_at_a_time = asyncio.Lock()

    async def confirm(self, described: ModelInfo | None) -> None:
        """Make sure that the reply which has just come was that model's, if one has been described."""
        if described and (doubts := self._doubts()) > self._raised:
            self._raised, self._check = doubts, Once(partial(self._settle, doubts, described))
        if self._check:
            await self._check()

    async def aclose(self) -> None:
        """Close the guard's own connections."""
        await self._connection.aclose()

    def _doubts(self) -> int:
        return self._watched.interruptions + int((time.monotonic() - self._start) / _ROUTINE_SECONDS)

    async def _settle(self, doubts: int, described: ModelInfo) -> bool:
        async with self._one_at_a_time:
            if self._settled < doubts:
                covered, now = self._doubts(), await self._survey().info()
                self.alarmed = now != described
                if self.alarmed:
                    changed = [part for part, was in described.identity.items() if now.identity[part] != was]
                    raise model_changed(self._address, *changed or ["context"])
                self._settled = covered
        return True


def model_changed(address: Address, *what: str) -> ResponderError:
    """The error for a model that is no longer the one that baselines and run folders were tied to."""
    return ResponderError(
        f"The model behind {address.api} has changed since it was first reached (its {', '.join(what)}). "
        "Serve the first one again to go on, or start afresh with this one."
    )
