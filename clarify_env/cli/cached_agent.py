"""The agent of `study` and `audit`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from clarify_agents import LLMAgent
from clarify_agents.loading import open_agent
from clarify_env.agent import Agent
from clarify_env.envs.awaitable import AsyncClarifyEnv
from clarify_env.studies.companions import CachedModel


@asynccontextmanager
async def open_cached_agent(
    name: str, responder: str, env: AsyncClarifyEnv, **sampling: Any
) -> AsyncIterator[tuple[Agent, dict[str, Any]]]:
    """`open_agent`, with a model's replies kept: other words in the next folder would need new rollouts."""
    async with open_agent(name, responder, env.options, **sampling) as (agent, identity):
        if isinstance(agent, LLMAgent):
            agent.model = CachedModel(agent.model, env.scorer.cache)
        yield agent, identity
