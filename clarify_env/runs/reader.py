"""Reading a run folder, even while it is being written."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray

from clarify_env.errors import StorageError
from clarify_env.rollout import DAMAGED, Rollout, unpack_entropies, unpack_rollouts
from clarify_env.runs.folder import storage_errors
from clarify_env.runs.records import (
    CONFIG,
    EPISODES,
    FORMAT,
    TRACES,
    Dialogue,
    EpisodeRecord,
    RunConfig,
    SampleRecord,
    Span,
)

T = TypeVar("T")
_episode_decoder = msgspec.json.Decoder(EpisodeRecord)


class _Versioned(msgspec.Struct):
    format: int


def unpack_dialogue(frame: bytes) -> Dialogue:
    """Decode a dialogue's frame of the traces file."""
    return msgspec.msgpack.decode(zstandard.decompress(frame), type=Dialogue)


class Run:
    """A run's config and episode lines. Traces stay on disk until they are asked for."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.episodes: list[EpisodeRecord] = []
        self.torn = False  # Whether the last line is unfinished: being written, or cut by a kill.
        self._offset = self._lines = 0
        if not (self.path / CONFIG).is_file():
            found = f"it has no {CONFIG}" if self.path.is_dir() else "there is no such folder"
            raise StorageError(f"{self.path} is not a run folder: {found}.")
        with storage_errors(f"read {self.path} as a clarify-env run of episodes ({CONFIG})"):
            config = (self.path / CONFIG).read_bytes()
            if (version := msgspec.json.decode(config, type=_Versioned).format) > FORMAT:
                raise StorageError(f"{self.path} is in format {version}, which needs a newer clarify-env.")
            self.config = msgspec.json.decode(config, type=RunConfig)
        self.refresh()

    def refresh(self) -> list[EpisodeRecord]:
        """Read and return the episodes written since the last call. An unfinished last line waits."""
        path, known = self.path / EPISODES, len(self.episodes)
        if not path.exists():
            return []
        with storage_errors(f"read {path}"), path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                self.torn = not line.endswith(b"\n")
                if self.torn:
                    break
                try:
                    self.episodes += _episode_decoder.decode_lines(line)
                except (msgspec.DecodeError, UnicodeError) as error:
                    raise StorageError(
                        f"Line {self._lines + 1} of {path} is damaged ({error}). Delete it to read the rest."
                    ) from error
                self._offset += len(line)
                self._lines += 1
        return self.episodes[known:]

    def rollouts(self, sample: SampleRecord) -> list[Rollout]:
        """The tokens and entropy of a baseline's or a turn's rollouts."""
        return self._load(sample.trace, unpack_rollouts)

    def entropies(self, sample: SampleRecord) -> list[NDArray[np.float32]]:
        """Their entropy alone, which is quicker."""
        return self._load(sample.trace, unpack_entropies)

    def dialogue(self, episode: EpisodeRecord) -> Dialogue:
        """The instruction, and each turn's whole action and exact feedback."""
        return self._load(episode.dialogue, unpack_dialogue)

    def _load(self, span: Span, decode: Callable[[bytes], T]) -> T:
        path, (offset, size) = self.path / TRACES, span
        with storage_errors(f"read {path}"), path.open("rb") as file:
            file.seek(offset)
            try:
                return decode(file.read(size))
            except DAMAGED as error:
                raise StorageError(f"{path} is damaged or cut short at byte {offset:,}: {error}") from error
