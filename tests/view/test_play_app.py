import asyncio
from contextlib import asynccontextmanager

from clarify_env.envs.awaitable import AsyncClarifyEnv
from clarify_env.errors import ResponderError
from clarify_env.runs.reader import Run
from clarify_env.runs.runner import run_config
from clarify_env.runs.writer import RunWriter
from clarify_env.view.session import LEFT_EARLY, Session
from clarify_env.view.tui.play import PlayApp
from tests.support.scripted import ScriptedResponder
from tests.view.runs import screen, squeezed


class GatedResponder(ScriptedResponder):
    def __init__(self):
        super().__init__()
        self.gate = asyncio.Event()

    async def sample(self, request):
        await self.gate.wait()
        return await super().sample(request)


@asynccontextmanager
async def playing(folder, responder):
    async with AsyncClarifyEnv(responder, ["Which bank?", "What is a PF?"], rollouts=2) as env:
        with RunWriter(folder, await run_config(env, {"name": "human"}, 0)) as writer:
            app = PlayApp(Session(env, env.questions, writer, 0))
            async with app.run_test(size=(80, 24), notifications=True) as pilot:
                await pilot.pause()
                yield pilot


async def after(pilot, *keys, text=None, finish=True):
    if text:
        pilot.app.entry.value = text
    await pilot.press(*keys)
    if finish:
        await pilot.app.workers.wait_for_complete()
    await pilot.pause()
    return squeezed(screen(pilot.app))


async def test_episodes_are_played_saved_and_resumed(tmp_path):
    async with playing(tmp_path / "run", ScriptedResponder()) as pilot:
        assert "Which bank?" in await after(pilot, "enter")
        shown = await after(pilot, "q", "?", "enter")
        assert "✗ Early test failed" in shown
        assert "turn 2 of 3" in shown
        assert "Reward 1. Enter starts the next" in await after(pilot, "enter", text="helpful")
        assert [t.clarification for t in Run(tmp_path / "run").episodes[0].turns] == ["q?", "helpful"]
        assert "What is a PF?" in await after(pilot, "enter")
        pilot.app.follow()
        assert "Episode 1" in await after(pilot, "escape", "escape", "enter")
        assert "What is a PF?" in await after(pilot, "i")

    async with playing(tmp_path / "run", ScriptedResponder()) as pilot:
        assert "What is a PF?" in await after(pilot, "enter", text="leaky")
        assert "Which bank?" in await after(pilot, "ctrl+n")
    assert [(e.reward, e.error) for e in Run(tmp_path / "run").episodes] == [(1, None), (None, LEFT_EARLY)]


async def test_keys_work_during_rollouts_and_neither_a_stop_nor_a_failure_uses_a_turn(tmp_path):
    responder = GatedResponder()
    async with playing(tmp_path / "run", responder) as pilot:
        assert "Sampling rollouts" in await after(pilot, "enter", "enter", text="helpful", finish=False)
        assert len(pilot.app.workers) == 1
        assert "Playing" in await after(pilot, "escape", "question_mark", finish=False)
        assert "turn 1 of 3" in await after(pilot, "i", "ctrl+g", finish=False)
        responder.failures = [ResponderError("The server said [/no].")]
        responder.gate.set()
        await after(pilot, "enter")
        assert "The server said [/no]." in await after(pilot)
        assert "✓ Qualified" in await after(pilot, "enter")
    assert [len(episode.turns) for episode in Run(tmp_path / "run").episodes] == [1]
