"""A label for served weights: the same whenever they are met, and new for others under their name.

Batching perturbs logprobs, so no hash of them is stable. Instead the first sighting of each model is
kept in the user's state folder, and a later one that is near it takes its label.
"""

import math
from contextlib import suppress
from pathlib import Path
from statistics import fmean

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from clarify_env.responders.checkpoint import files_fingerprint, state_folder
from clarify_env.responders.server.calibration import Probe
from clarify_env.seeds import digest

# Batching was seen to move the probes of an 8-bit model by 0.12.
SAME_MODEL_NATS = 0.2
_LENIENT_NATS = 0.3
_NEAR_MISS = 2.0


class Sighting(msgspec.Struct, frozen=True):
    """What a model showed of itself once.

    Attributes:
        probes: Its replies to the probes.
        files: The fingerprint of its files, if they are on this machine.
        dated: Whether its prompts may hold the date, so that another day moves the probes.
    """

    probes: list[Probe]
    files: str | None
    dated: bool

    def distance(self, other: "Sighting") -> float:
        """The mean distance of the probes, in nats."""
        return fmean(ours.distance(theirs) for ours, theirs in zip(self.probes, other.probes, strict=True))

    def misfit(self, other: "Sighting") -> float:
        """At most 1 if both are of one model."""
        both_have_files = self.files and other.files
        if both_have_files and self.files != other.files:
            return math.inf
        return self.distance(other) / (_LENIENT_NATS if both_have_files or self.dated else SAME_MODEL_NATS)


class Labels:
    """The labels that one responder gives. It keeps to its own even where no state folder can be written."""

    def __init__(self) -> None:
        self._given: dict[str, Sighting] = {}

    def label(self, served_as: object, sighting: Sighting, last_try: bool) -> str | None:
        """The label of these weights, or None after a near miss, which may be noise: probe again."""
        for label, known in self._given.items():
            if sighting.misfit(known) <= 1:
                return label
        folder = state_folder("served-models") / digest(served_as)[:16]
        # Without the folder a noisy server gets a new label, which costs baselines but is never wrong.
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "lock"):
                if chosen := self._choose(self._given | _stored(folder), sighting, last_try):
                    (folder / "new").write_bytes(msgspec.json.encode(self._given[chosen]))
                    (folder / "new").replace(folder / f"{chosen}.json")
                return chosen
        return self._choose(self._given, sighting, last_try)

    def _choose(self, known: dict[str, Sighting], sighting: Sighting, last_try: bool) -> str | None:
        misfits = [(sighting.misfit(earlier), label) for label, earlier in known.items()]
        misfit, label = min(misfits, default=(math.inf, ""))
        if misfit <= 1:
            self._given[label] = replace(known[label], files=known[label].files or sighting.files)
        elif misfit <= _NEAR_MISS and not last_try:
            return None
        else:
            self._given[label := digest(sighting)[:16]] = sighting
        return label


def local_files(checkpoint: str) -> str | None:
    """The fingerprint of the checkpoint that a server names, if it can be read here."""
    path = Path(checkpoint)
    with suppress(OSError):
        if (path / "config.json").is_file() or (path.suffix == ".gguf" and path.is_file()):
            return files_fingerprint(path)
    return None


def _stored(folder: Path) -> dict[str, Sighting]:
    stored = {}
    for path in folder.glob("*.json"):
        with suppress(msgspec.DecodeError):
            stored[path.stem] = msgspec.json.decode(path.read_bytes(), type=Sighting)
    return stored
