"""A run's rewards under other settings, from its stored entropy."""

import os
import shutil
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from clarify_env.errors import SettingsError, StorageError
from clarify_env.peaks import Peaks, find_peaks
from clarify_env.reward import RewardFunction, both_indicators, judge, reward_of
from clarify_env.runs.folder import OutputFolder, storage_errors
from clarify_env.runs.reader import Run
from clarify_env.runs.records import EPISODES, TRACES, EpisodeRecord, SampleRecord
from clarify_env.settings import RESCORABLE, Settings


def rescored_settings(run: Run, **changes: Any) -> Settings:
    """The run's settings with the given changes, none of which may need new rollouts."""
    if fixed := changes.keys() - set(RESCORABLE):
        raise SettingsError(
            f"Changing {min(fixed)} needs a new run. Rescoring can change {', '.join(RESCORABLE)}."
        )
    return Settings.of(**asdict(run.config.settings) | changes)


def rescore(run: Run, settings: Settings, reward_fn: RewardFunction | None = None) -> Iterator[EpisodeRecord]:
    """Judge every turn again. An episode now ends at its first turn that qualifies."""
    if reward_fn is None and run.config.reward_fn:
        raise SettingsError(
            f"This run was paid by its own function, {run.config.reward_fn}. "
            "Pass that as reward_fn to clarify_env.runs.rescore.rescore()."
        )

    def peaks(sample: SampleRecord) -> list[Peaks]:
        return [find_peaks(entropy, settings) for entropy in run.entropies(sample)]

    for episode in run.episodes:
        if episode.error or not episode.baseline:
            yield episode
            continue
        baseline, turns = peaks(episode.baseline), []
        for turn in episode.turns:
            if turn.sample:
                verdict = judge(baseline, peaks(turn.sample), settings.late_test)
                turn = replace(turn, verdict=verdict, reward=reward_of(verdict, reward_fn or both_indicators))
            turns.append(turn)
            if turn.feedback_kind == "none":
                break
        yield replace(episode, turns=tuple(turns), reward=turns[-1].reward)


def lacks_turns(episode: EpisodeRecord, settings: Settings) -> bool:
    """Whether the episode stopped on a turn that no longer qualifies, with more tries due."""
    return not episode.error and not episode.qualified and len(episode.turns) < settings.max_turns


def save_rescored(
    run: Run, settings: Settings, episodes: Iterable[EpisodeRecord], out: str | os.PathLike[str]
) -> None:
    """Write rescored episodes as a run folder of their own."""
    config = replace(
        run.config, settings=settings, rescored_from=run.config.rescored_from or run.config.settings
    )
    with OutputFolder(out, config) as folder, storage_errors(f"write {folder.path}"):
        lines = folder.file(EPISODES, lines=True)
        if lines.size:
            raise StorageError(f"{folder.path} already holds a rescored run. Choose another --out.")
        shutil.copyfile(run.path / TRACES, folder.path / TRACES)
        lines.append(msgspec.json.Encoder().encode_lines(list(episodes)))
