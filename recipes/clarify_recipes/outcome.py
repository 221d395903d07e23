"""What came of a training run, read from its files and not from the trainer's exit status."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean

import msgspec

from clarify_env.runs.reader import Run
from clarify_env.runs.records import CONFIG, EpisodeRecord
from clarify_recipes.errors import TrainingError
from clarify_recipes.plan import Layout, Plan


class Outcome(msgspec.Struct, frozen=True):
    """A finished run. `rewards` is each step's mean, and `responder_tokens` leaves baselines out."""

    model: str
    episodes: str
    steps: int
    rewards: list[float]
    responder_tokens: int


def read_outcome(layout: Layout, plan: Plan) -> Outcome:
    """Sum the run up, or raise if it trained nothing."""
    episodes = recorded_episodes(layout)
    by_step: dict[int, list[float]] = defaultdict(list)
    by_group: dict[object, set[float | None]] = defaultdict(set)
    for episode in episodes:
        by_step[episode.step or 0].append(episode.reward or 0.0)
        by_group[episode.step, episode.model, episode.question].add(episode.reward)
    if (reached := max(by_step, default=0)) < plan.steps:
        raise TrainingError(f"The trainer ended after {reached} of {plan.steps} steps, with no error.")
    if all(len(rewards) == 1 for rewards in by_group.values()):
        turns = [turn for episode in episodes for turn in episode.turns]
        problems = [turn.problem for turn in turns if turn.problem]
        first = f" (the first because {problems[0]})" if problems else ""
        raise TrainingError(
            "No update was made: the samples of a question never differed in reward. "
            f"{len(problems)} of {len(turns)} actions could not be scored{first}. "
            f"See them with: clarify-env replay {layout.episodes}"
        )
    if not weights_differ(plan.recipe.policy, layout.model):
        raise TrainingError(
            f"No update was made: {layout.model} holds the weights that training started from. "
            "Raise training.learning_rate, or train for more steps."
        )
    spent = (t.sample.tokens for episode in episodes for t in episode.turns if t.sample and not t.reused)
    rewards = [fmean(by_step[step]) for step in sorted(by_step)]
    return Outcome(str(layout.model), str(layout.episodes), reached, rewards, sum(spent))


def recorded_episodes(layout: Layout) -> list[EpisodeRecord]:
    """The episodes of every process and every attempt."""
    return [episode for path in layout.episodes.glob(f"*/{CONFIG}") for episode in Run(path.parent).episodes]


def weights_differ(start: str, trained: Path) -> bool:
    """Whether any saved tensor has moved from the starting model's, beyond a change of number format."""
    from safetensors import safe_open
    from transformers.utils.hub import cached_file

    if not (files := sorted(trained.glob("*.safetensors"))):
        raise TrainingError(f"The trainer saved no model in {trained}.")
    source = Path(str(cached_file(start, "config.json", local_files_only=True))).parent
    opened = [safe_open(path, "pt") for path in source.glob("*.safetensors")]
    before = {name: file for file in opened for name in file.keys()}  # noqa: SIM118  (not a mapping)
    compared = False
    for path in files:
        after = safe_open(path, "pt")
        for name in before.keys() & set(after.keys()):
            compared, tensor = True, after.get_tensor(name)
            if not tensor.equal(before[name].get_tensor(name).to(tensor.dtype)):
                return True
    return not compared  # A start in another file format cannot be compared.
