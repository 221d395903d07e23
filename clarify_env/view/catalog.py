"""The episodes of a run folder, or of all the run folders in a parent, to filter, search and sort."""

import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from clarify_env.runs.folder import storage_errors
from clarify_env.runs.reader import Run
from clarify_env.runs.records import CONFIG, EPISODES, EpisodeRecord
from clarify_env.view.transcript import Transcript
from clarify_env.view.verdict import token_change


class Entry(NamedTuple):
    """An episode, its number in the catalog, and the run that holds its traces."""

    number: int
    run: Run
    record: EpisodeRecord

    @property
    def outcome(self) -> str:
        """How the episode ended: one of `OUTCOMES`."""
        if self.record.error or not self.record.turns:
            return "error"
        return "qualified" if self.record.qualified else self.record.turns[-1].feedback_kind

    @property
    def token_change(self) -> float | None:
        """That of the last clarification that was scored."""
        samples = [turn.sample for turn in self.record.turns if turn.sample]
        return token_change(self.record.baseline, samples[-1]) if self.record.baseline and samples else None

    def mentions(self, words: list[str]) -> bool:
        """Whether the question, its id or a clarification holds each of these casefolded words."""
        question = self.record.question
        clarifications = [turn.clarification for turn in self.record.turns]
        text = "\n".join([question.id, question.text, *clarifications]).casefold()
        return all(word in text for word in words)

    def transcript(self) -> Transcript:
        """Load the episode."""
        return Transcript.stored(self.run, self.record)


OUTCOMES = ("qualified", "early", "late", "format", "error")
_SORT_KEYS: dict[str, Callable[[Entry], float | str | None]] = {
    "step": lambda entry: entry.record.step,
    "reward": lambda entry: entry.record.reward,
    "turns": lambda entry: len(entry.record.turns),
    "tokens": lambda entry: entry.token_change,
    "question": lambda entry: entry.record.question.text,
}


class Catalog:
    """Follows a folder. A trainer with several processes writes one run folder for each, under one parent."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.runs: dict[Path, Run] = {}
        self.entries: list[Entry] = []
        self._listed: dict[Path, int] = {}
        self.refresh()

    @property
    def torn(self) -> bool:
        """Whether a last line is unfinished, and so left out."""
        return any(run.torn for run in self.runs.values())

    def refresh(self) -> bool:
        """List the episodes that are new, in order of training step, and say whether there were any."""
        for folder in self._folders():
            if folder in self.runs:
                self.runs[folder].refresh()
            else:
                self.runs[folder] = Run(folder)
        new = [(run, e) for path, run in self.runs.items() for e in run.episodes[self._listed.get(path, 0) :]]
        new.sort(key=lambda pair: pair[1].step or 0)
        self.entries += [Entry(number, *pair) for number, pair in enumerate(new, len(self.entries) + 1)]
        self._listed = {path: len(run.episodes) for path, run in self.runs.items()}
        return bool(new)

    def select(
        self, outcome: str | None = None, search: str = "", order: str = "number", reverse: bool = False
    ) -> list[Entry]:
        """The matching episodes, sorted. Those that lack the value to sort by come last either way."""
        entries = [entry for entry in self.entries if entry.outcome == outcome] if outcome else self.entries
        if words := search.casefold().split():
            entries = [entry for entry in entries if entry.mentions(words)]
        if order == "number":
            return entries[:: -1 if reverse else 1]
        values = list(map(_SORT_KEYS[order], entries))
        known = sorted(((v, i) for i, v in enumerate(values) if v is not None), reverse=reverse)
        return [entries[i] for _, i in known] + [entries[i] for i, v in enumerate(values) if v is None]

    def reward_by_step(self) -> dict[int, float]:
        """The mean reward of each training step, in order; nothing if the run is not one of training."""
        rewards = defaultdict(list)
        for _, _, record in self.entries:
            if record.step is not None and record.reward is not None:
                rewards[record.step].append(record.reward)
        return {step: fmean(rewards[step]) for step in sorted(rewards)}

    def _folders(self) -> list[Path]:
        with storage_errors(f"read {self.path}"):
            if (self.path / EPISODES).exists():
                return [self.path]
            # Checkpoints have a config.json too, so it takes both files to make a run.
            found = [*self.path.glob(f"*/{EPISODES}")] or [*self.path.glob(f"*/*/{EPISODES}")]
            return sorted(file.parent for file in found if (file.parent / CONFIG).exists()) or [self.path]
