"""The one interface to a frozen model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from clarify_env.chat import Message
from clarify_env.early_stop import EarlyStop
from clarify_env.errors import SettingsError
from clarify_env.rollout import Rollout
from clarify_env.settings import ModelOptions


@dataclass(frozen=True, slots=True)
class Request:
    """A chat to continue, with no top-k, top-p, min-p or penalty.

    Attributes:
        messages: The chat, as written. The responder defuses control tokens in it.
        n: How many independent rollouts to draw.
        temperature: 0 is greedy.
        max_tokens: The cap on each rollout.
        seed: Rollout i uses `seed + i`, so requests that must differ keep their seeds `n` apart.
        top_logprobs: How many tokens entropy covers; 0 asks for text alone, and then a rollout's
            length is 0 if the server does not report it.
        early_stop: A rule on entropy that ends generation, leaving the rollout `cut`.
    """

    messages: Sequence[Message]
    n: int
    temperature: float
    max_tokens: int
    seed: int
    top_logprobs: int
    early_stop: EarlyStop | None = None

    def __post_init__(self) -> None:
        if self.early_stop and self.top_logprobs < 2:
            raise SettingsError("An early stop reads entropy, so it needs top_logprobs of at least 2.")


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """What a responder knows of its model.

    Attributes:
        name: The model's name, as the agent is told it.
        context: The most tokens that prompt and response may hold together, if known.
        identity: Everything on the model's side that changes a rollout, as JSON values. It is part
            of each cache key and is stored in run folders, so it holds no secret.
    """

    name: str
    context: int | None
    identity: Mapping[str, object]


class Responder(ABC):
    """A frozen model. It is cheap to build, connects or loads on first use, and serves one event loop."""

    options = ModelOptions()

    @abstractmethod
    async def describe(self) -> ModelInfo:
        """Reach the model, once, and say what it is."""

    @abstractmethod
    async def count_tokens(self, messages: Sequence[Message]) -> int | None:
        """The length of the rendered prompt, or None if the model cannot tell."""

    @abstractmethod
    async def sample(self, request: Request) -> list[Rollout]:
        """Draw exactly `request.n` rollouts, in seed order. Cancelling stops the generation.

        Raises:
            ResponderError: With the cause. A partial result is never returned.
        """

    def requests_to_fill(self, n: int) -> int:
        """How many tasks that each ask for `n` rollouts keep the model busy, while some do other work."""
        return 2 * self.options.concurrency

    async def aclose(self) -> None:  # noqa: B027  (not every responder holds something)
        """Release connections and memory. Closing twice is harmless."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
