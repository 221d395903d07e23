"""A label for served weights: the same whenever they are met, and new for others under their name.

Batching perturbs logprobs, so no hash of them is stable. Instead the first sighting of each model is
kept in the user's state folder, and a later one that is near it takes its label.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from operator import itemgetter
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


_Labelled = tuple[str, Sighting]


class Labels:
    """The labels that one responder gives. Only its first sighting is looked up in the state folder.

    Later ones are held against that sighting and the stored one that it matched. Other stored models
    have no say in them, and they are never stored, so a noisy moment cannot split a model in two.
    """

    def __init__(self) -> None:
        self._own: list[_Labelled] = []

    def label(self, served_as: object, sighting: Sighting, last_try: bool) -> str | None:
        """The label of these weights, or None after a near miss, which may be noise: probe again."""
        if self._own:
            found = _match(self._own, sighting, last_try)
        elif found := _match_stored(
            state_folder("served-models") / digest(served_as)[:16], sighting, last_try
        ):
            label, stored = found
            self._own = [found, (label, replace(sighting, files=stored.files))]
        return found[0] if found else None


def _match(known: Iterable[_Labelled], sighting: Sighting, last_try: bool) -> _Labelled | None:
    """The nearest known model if it fits, and a new one otherwise."""
    scored = ((sighting.misfit(earlier), label, earlier) for label, earlier in known)
    misfit, label, earlier = min(scored, key=itemgetter(0, 1), default=(math.inf, "", sighting))
    if misfit <= 1:
        return label, replace(earlier, files=earlier.files or sighting.files)
    return None if misfit <= _NEAR_MISS and not last_try else (digest(sighting)[:16], sighting)


def _match_stored(folder: Path, sighting: Sighting, last_try: bool) -> _Labelled | None:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if found := _match(_stored(folder), sighting, last_try):
                label, kept = found
                (folder / "new").write_bytes(msgspec.json.encode(kept))
                (folder / "new").replace(folder / f"{label}.json")
            return found
    # Without the folder a noisy server gets a new label, which costs baselines but is never wrong.
    return _match([], sighting, last_try)


def _stored(folder: Path) -> Iterator[_Labelled]:
    for path in folder.glob("*.json"):
        with suppress(msgspec.DecodeError):
            yield path.stem, msgspec.json.decode(path.read_bytes(), type=Sighting)


def local_files(checkpoint: str) -> str | None:
    """The fingerprint of the checkpoint that a server names, if it can be read here."""
    path = Path(checkpoint)
    with suppress(OSError):
        if (path / "config.json").is_file() or (path.suffix == ".gguf" and path.is_file()):
            return files_fingerprint(path)
    return None
