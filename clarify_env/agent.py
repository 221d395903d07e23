"""What the library asks of an agent."""

import inspect
from collections.abc import Awaitable, Mapping, Sequence
from typing import Any, Protocol, Self

from clarify_env.chat import Message
from clarify_env.errors import AgentError, ClarifyError, UnscorableQuestionError


class Agent(Protocol):
    """A function, or an object with `__call__`, plain or `async`.

    One agent serves many episodes at once, so it is handed the whole chat on every turn. An agent
    that waits on something should be `async`: a plain one holds up the other episodes.
    """

    def __call__(self, chat: Sequence[Message], info: Mapping[str, Any], /) -> str | Awaitable[str]:
        """Write the next action, given the observations and actions so far and the latest `info`."""


class CountedAction(str):
    """An action that also says how many tokens the agent generated to arrive at it (T_o of Eq. 13)."""

    tokens: int

    def __new__(cls, text: str, tokens: int = 0) -> Self:
        """Any agent may return one in place of plain text."""
        action = super().__new__(cls, text)
        action.tokens = tokens
        return action


async def ask(agent: Agent, chat: Sequence[Message], info: Mapping[str, Any]) -> str:
    """Get one action from either kind of agent."""
    try:
        reply = agent(chat, info)
        action = await reply if inspect.isawaitable(reply) else reply
    except UnscorableQuestionError as error:
        # Later in an episode this is no fault of the question, and dropping it would favour quick wins.
        kind = AgentError if len(chat) > 1 else UnscorableQuestionError
        raise kind(f"The agent cannot take its turn: {error}") from error
    except ClarifyError:
        raise
    except Exception as error:
        where = inspect.trace(0)[-1]
        raise AgentError(f"The agent raised {error!r} at {where.filename}:{where.lineno}.") from error
    if not isinstance(action, str):
        raise AgentError(f"An agent must return text, but this one returned {type(action).__name__}.")
    return action
