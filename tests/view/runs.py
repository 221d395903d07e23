"""Run folders to look at, and the text that a viewer shows."""

from dataclasses import replace
from io import StringIO

from rich.console import Console

from clarify_env.envs.awaitable import AsyncClarifyEnv
from clarify_env.questions import Question
from clarify_env.runs.runner import run_config
from clarify_env.runs.writer import RunWriter
from tests.support.scripted import ScriptedResponder

EPISODES = {
    "What is a PF?": ["Hmm. Clarification: something confusing", "a helpful gloss"],
    "Which bank?": ["leaky"] * 3,
    "A mole of what?": ["helpful"],
    "Zinc or tin?": ["vague", "vague", ""],
}
HOSTILE = "[/dim] x[i] [@click=app.quit]y[/] \x1b[2J\x1b]0;title\x07 \ufffd \uffff 漢字 <b>&"


class HostileResponder(ScriptedResponder):
    def _rollout(self, request, seed):
        rollout = super()._rollout(request, seed)
        return replace(rollout, tokens=[HOSTILE, "", "\n", "\r", "字" * 90, *rollout.tokens[5:]])


async def write_run(folder, episodes, *, responder=None, step=None, error=None, **settings):
    """Append episodes, given as each question's actions. With no smoothing, the peaks are the script's."""
    settings = {"rollouts": 3, "smoothing_window": 1} | settings
    cache = folder.parent / "cache"
    async with AsyncClarifyEnv(responder or ScriptedResponder(), ["-"], cache_dir=cache, **settings) as env:
        with RunWriter(folder, await run_config(env, {}, 0)) as writer:
            for text, actions in episodes.items():
                episode = await env.episode(Question(text, id=text), seed=0)
                for action in actions:
                    await episode.step(action)
                writer.write(episode, step=step, error=error)
    return folder


def printed(renderable, width=80):
    console = Console(file=StringIO(), width=width)
    console.print(renderable)
    return console.file.getvalue()


def screen(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


def squeezed(text):
    return " ".join(text.split())


async def click_on(pilot, words):
    lines = screen(pilot.app).splitlines()
    row = next(row for row, line in enumerate(lines) if words in line)
    await pilot.click(offset=(lines[row].index(words), row))
    await pilot.pause()
