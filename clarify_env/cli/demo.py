"""`clarify-env demo`."""

from shlex import quote
from typing import TYPE_CHECKING

from clarify_env.cli import options
from clarify_env.cli.output import stderr, stdout
from clarify_env.cli.run import play_run, report
from clarify_env.settings import DEFAULT_MODEL
from clarify_env.terminal import inert

if TYPE_CHECKING:
    from clarify_env.runs.reader import Run

# Sized for two CPU cores. `run` defaults to the paper's 16 rollouts, of any length.
_ROLLOUTS, _MAX_TOKENS, _AGENT_TOKENS = 8, 128, 48


def demo(
    responder: options.ResponderOption = DEFAULT_MODEL,
    agent: options.AgentOption = DEFAULT_MODEL,
    limit: options.LimitOption = 3,
    seed: options.SeedOption = 0,
    out: options.OutOption = None,
    cache_dir: options.CacheDirOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Watch real episodes: a small model clarifies ambiguous questions for itself."""
    from clarify_env.envs.awaitable import AsyncClarifyEnv
    from clarify_env.view.printing import print_episode
    from clarify_env.view.transcript import Transcript

    # On a terminal, only the progress bar's own console can print above the bar.
    console = stderr if stdout.is_terminal and stderr.is_terminal else stdout

    def show(run: "Run", index: int) -> None:
        if not as_json:
            print_episode(console, Transcript.stored(run, run.episodes[index]), index + 1, whole=False)

    wait = " This takes a minute or two on a CPU, after a 270 MB download." * (responder == DEFAULT_MODEL)
    stderr.print(
        "An agent appends a clarification to a question, and is paid if the responder's early entropy peak "
        f"comes sooner and lower. Each prompt gets {_ROLLOUTS} rollouts of up to "
        f"{_MAX_TOKENS} tokens.{wait}"
    )
    env = AsyncClarifyEnv(
        responder, "sample", cache_dir=cache_dir, rollouts=_ROLLOUTS, max_tokens=_MAX_TOKENS
    )
    finished = play_run(
        env, responder, agent, out=out, limit=limit, seed=seed, on_episode=show, max_tokens=_AGENT_TOKENS
    )
    report(finished, as_json)
    if not as_json:
        stdout.print(
            "A model this small shows the machinery, not the paper's effect, and the reward also fires by "
            "chance: compare with `clarify-env demo --agent placebo`."
        )
        stdout.print(inert(f"Look closer: clarify-env replay {quote(str(finished.path))}"), soft_wrap=True)
