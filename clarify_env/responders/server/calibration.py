"""What two tiny requests reveal: whether logprobs are tempered, and which weights are being served."""

import hashlib
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import numpy as np
import platformdirs
from filelock import FileLock
from numpy.typing import NDArray

from clarify_env.chat import user
from clarify_env.errors import LogprobsError
from clarify_env.responders.base import Request

_PROMPT = [user("Invent a name for a small harbour town, and say what it is known for.")]
_COOL_TEMPERATURE = 0.5
# Mean difference, in nats, up to which two probes count as one model's. Batching moves them less.
_SAME_MODEL_NATS = 0.25

# At temperature 1 raw and tempered logprobs coincide. Four and a spare suit servers that allow five.
PROBE_REQUESTS = [
    Request(_PROMPT, n=1, temperature=temperature, max_tokens=8, seed=0, top_logprobs=4)
    for temperature in (1.0, _COOL_TEMPERATURE)
]


class Probe(msgspec.Struct, frozen=True):
    """The reply to a probe request: its tokens, and the descending top logprobs of each."""

    tokens: list[str]
    rows: list[list[float | None]]

    def shared_rows(self, other: "Probe") -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The rows of both up to where their tokens part, as only those follow the same text."""
        same = [ours == theirs for ours, theirs in zip(self.tokens, other.tokens, strict=False)]
        length = same.index(False) + 1 if False in same else len(same)
        ours, theirs = (np.array(probe.rows[:length], dtype=np.float64) for probe in (self, other))
        return ours, theirs

    def distance(self, other: "Probe") -> float:
        """The mean difference of the logprobs that can be compared."""
        ours, theirs = self.shared_rows(other)
        finite = np.isfinite(ours) & np.isfinite(theirs)
        return float(np.abs(ours[finite] - theirs[finite]).mean())


@dataclass(frozen=True, slots=True)
class Calibration:
    """What the probes showed.

    Attributes:
        tempered: Whether logprobs come after temperature.
        weights: A label that stays with the model's behaviour.
    """

    tempered: bool
    weights: str

    def scale(self, temperature: float) -> float:
        """The factor that turns logprobs sampled at this temperature back into raw ones, up to a shift."""
        if not self.tempered:
            return 1.0
        if temperature < 0.01:  # Servers treat this as greedy, or round it up, each in its own way.
            raise LogprobsError(
                f"The server reports logprobs after temperature, which cannot be undone at {temperature:g}. "
                "Use a higher temperature, or raw logprobs (vLLM: --logprobs-mode raw_logprobs)."
            )
        return temperature


def is_tempered(neutral: Probe, cool: Probe) -> bool:
    """Whether cooling widened the gaps between logprobs, as dividing logits by temperature does."""
    ours, theirs = neutral.shared_rows(cool)
    gaps = np.stack([ours[:, :1] - ours, theirs[:, :1] - theirs])
    neutral_gap, cool_gap = gaps[:, np.isfinite(gaps).all(axis=0)].sum(axis=1)
    return bool(cool_gap > neutral_gap / math.sqrt(_COOL_TEMPERATURE))  # halfway, on a log scale


def label_weights(served_as: Sequence[object], probe: Probe) -> str:
    """A label that is the same whenever this model is probed, and new for another under its name.

    Batching perturbs logprobs, so no hash of them is stable. Instead the first probe of each model is
    kept in the user's state folder, and a later one that is near it takes its label.
    """
    folder = platformdirs.user_state_path("clarify-env") / "served-models" / _digest(served_as)
    label = _digest(probe)
    # Without the folder a noisy server gets a new label, which costs baselines but is never wrong.
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            distances = {}
            for path in sorted(folder.glob("*.json")):
                with suppress(msgspec.DecodeError):  # torn by a kill or a full disk
                    distances[path.stem] = probe.distance(msgspec.json.decode(path.read_bytes(), type=Probe))
            if near := [known for known, distance in distances.items() if distance <= _SAME_MODEL_NATS]:
                return min(near, key=distances.__getitem__)
            (folder / f"{label}.json").write_bytes(msgspec.json.encode(probe))
    return label


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:16]
