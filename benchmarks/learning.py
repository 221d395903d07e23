"""Whether the `local` recipe learns against a real responder, sized for under two hours on two cores.

`python -m benchmarks.learning FOLDER` trains, plays four agents on held-out questions, prints the tables of
`docs/training-results.md` and draws its figure. Repeating it resumes. It needs the `local` and `plots`
extras.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from benchmarks.harness import QUESTIONS, run_module
from clarify_env import load_questions, select_questions
from clarify_env.questions import Split
from clarify_env.reports.intervals import proportion
from clarify_env.runs.reader import Run
from clarify_env.runs.records import EpisodeRecord
from clarify_env.settings import DEFAULT_MODEL
from clarify_env.templates import lettered
from clarify_recipes.outcome import recorded_episodes
from clarify_recipes.plan import Layout

COUNTS: dict[Split, int] = {"train": 96, "eval": 120}
INSTRUCTION = "A student is asked:\n$question\n\nGive the student one short instruction."
METHOD = ("--rollouts", 4, "--max-tokens", 96, "--max-turns", 1)
AGENT_TOKENS = 20
STEPS_PER_POINT = 8


def play(folder: Path) -> dict[str, list[EpisodeRecord]]:
    """Train, and give each agent's held-out episodes in one order."""
    folder.mkdir(parents=True, exist_ok=True)
    questions = load_questions(QUESTIONS)
    for split, count in COUNTS.items():
        shortest = sorted(select_questions(questions, split=split), key=lambda one: len(lettered(one)))
        (folder / f"{split}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(shortest[:count]))
    (folder / "templates.toml").write_bytes(b"instruction = " + msgspec.json.encode(INSTRUCTION))
    shared = (*METHOD, "--templates", folder / "templates.toml", "--cache-dir", folder / "cache")

    training = ("--questions", folder / "train.jsonl", "--set", f"training.turn_tokens={AGENT_TOKENS}")
    run_module("clarify_env", "train", "local", "--out", folder / "training", *training, *shared)
    trained = f"hf:{Layout(folder / 'training').model}"
    agents = {"trained": trained, "untrained": DEFAULT_MODEL, "placebo": "placebo", "concise": "concise"}
    held_out = ("--questions", folder / "eval.jsonl", "--agent-max-tokens", AGENT_TOKENS)
    for name, agent in agents.items():
        run_module("clarify_env", "run", "--agent", agent, "--out", folder / name, *held_out, *shared)
    return {name: sorted(Run(folder / name).episodes, key=lambda e: e.question.id) for name in agents}


def response_tokens(episode: EpisodeRecord, baseline: float) -> float:
    """The mean response to the clarified question, or to the bare one if the action was refused."""
    return sample.mean_tokens if (sample := episode.turns[0].sample) else baseline


def rate(successes: Sequence[bool]) -> tuple[float, ...]:
    """A share, and the bounds of its interval."""
    return msgspec.structs.astuple(proportion(sum(successes), len(successes)))


def mean(values: ArrayLike, form: str) -> str:
    """A mean over questions, and its 95% t interval."""
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    return f"{np.mean(np.asarray(values)):{form}} ({low:{form}} to {high:{form}})"


def report(runs: dict[str, list[EpisodeRecord]]) -> None:
    """Print each agent's figures, the trained one's paired differences, and what the models wrote."""
    baselines = [episode.baseline.mean_tokens for episode in runs["placebo"] if episode.baseline]
    tokens = {name: np.array(list(map(response_tokens, run, baselines))) for name, run in runs.items()}
    qualified = {name: [episode.qualified for episode in run] for name, run in runs.items()}
    print("| Agent | Qualifies at once | Response tokens | Refused actions |\n|---|---|---|---|")
    for name, run in runs.items():
        share = "{:.0%} ({:.0%} to {:.0%})".format(*rate(qualified[name]))
        refused = sum(episode.turns[0].problem is not None for episode in run)
        print(f"| {name} | {share} | {mean(tokens[name], '.1f')} | {refused} |")
    print(f"| no clarification | | {mean(baselines, '.1f')} | |")

    print("\n| Trained minus | Qualifies, in points | Response tokens |\n|---|---|---|")
    for name in list(runs)[1:]:
        points = 100 * np.subtract(qualified["trained"], qualified[name], dtype=float)
        print(f"| {name} | {mean(points, '+.0f')} | {mean(tokens['trained'] - tokens[name], '+.1f')} |")

    for name in ("untrained", "trained"):
        written = [episode.turns[0].clarification for episode in runs[name]]
        print(f"\n{name}: {len(set(written))} different texts, most often {Counter(written).most_common(3)}")
        print(*(f"  {text!r}" for text in written[::10]), sep="\n")


def draw(episodes: Sequence[EpisodeRecord], path: Path) -> None:
    """The training curve: reward, and the share of actions that could be scored at all."""
    from matplotlib.figure import Figure

    blocks: dict[float, list[EpisodeRecord]] = {}
    for episode in sorted(episodes, key=lambda episode: episode.step or 0):
        first = ((episode.step or 1) - 1) // STEPS_PER_POINT * STEPS_PER_POINT
        blocks.setdefault(first + (STEPS_PER_POINT + 1) / 2, []).append(episode)
    steps = list(blocks)
    reward, low, high = np.transpose([rate([e.qualified for e in block]) for block in blocks.values()])
    usable = [np.mean([e.turns[0].problem is None for e in block]) for block in blocks.values()]
    figure = Figure(figsize=(6.4, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(steps, usable, "s--", color="gray", label="actions that could be scored")
    axes.plot(steps, reward, "o-", label="reward, with a 95% interval")
    axes.fill_between(steps, low, high, alpha=0.2)
    axes.set(xlabel=f"training step ({STEPS_PER_POINT} to a point)", ylabel="share", ylim=(0, 1.03))
    axes.legend(loc=(0.02, 0.62), frameon=False)
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    out = Path(sys.argv[1])
    report(play(out))
    draw(recorded_episodes(Layout(out / "training")), out / "learning.png")
