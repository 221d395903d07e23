"""The models beside the responder: term finder, agent and judge."""

from collections.abc import Sequence

from clarify_env.cache import RolloutCache
from clarify_env.chat import Message
from clarify_env.errors import SettingsError
from clarify_env.responders import ModelInfo, Request, Responder
from clarify_env.rollout import Rollout


class CachedModel(Responder):
    """A model whose replies are kept in the rollout cache.

    Batching keeps even a seeded model from repeating itself exactly. Studies share the responder's
    rollouts only if they all get the same terms and clarifications, word for word.
    """

    def __init__(self, model: Responder, cache: RolloutCache) -> None:
        self._model, self._cache, self.options = model, cache, model.options

    async def describe(self) -> ModelInfo:
        return await self._model.describe()

    async def count_tokens(self, messages: Sequence[Message]) -> int | None:
        return await self._model.count_tokens(messages)

    async def sample(self, request: Request) -> list[Rollout]:
        if (await self.describe()).identity.get("logprobs") == "unusable":
            return await self._model.sample(request)  # Nothing would tell it from another under its name.
        return await self._cache.sample(self._model, request)

    def requests_to_fill(self, n: int) -> int:
        return self._model.requests_to_fill(n)

    async def aclose(self) -> None:
        await self._model.aclose()


class NoResponder(Responder):
    """Stands in where questions are only masked, which must need neither a server nor torch."""

    async def describe(self) -> ModelInfo:
        raise SettingsError("This study needs a responder.")

    async def count_tokens(self, messages: Sequence[Message]) -> None:
        return None

    async def sample(self, request: Request) -> list[Rollout]:
        raise SettingsError("This study needs a responder.")
