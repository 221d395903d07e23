"""Many episodes at once against a server, with the same model as the agent.

python examples/async_episodes.py http://127.0.0.1:8000/v1
"""

import asyncio
import sys

from clarify_agents import LLMAgent
from clarify_env import AsyncClarifyEnv


async def main(url: str) -> None:
    """Play four of the sample questions concurrently."""
    async with AsyncClarifyEnv(url, "sample", rollouts=8, max_tokens=96) as env:
        agent = LLMAgent(env.responder, max_tokens=64)
        episodes = [await env.episode(question, seed=0) for question in env.questions[:4]]
        rewards = await asyncio.gather(*(episode.play(agent) for episode in episodes))
    for episode, reward in zip(episodes, rewards, strict=True):
        print(f"Reward: {reward} after {len(episode.turns)} turn(s): {episode.turns[-1].clarification!r}")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8000/v1"))
