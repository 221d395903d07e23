"""What a few tiny requests reveal: whether logprobs are tempered, and which weights are being served."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self, cast

import msgspec

from clarify_env.chat import user
from clarify_env.errors import LogprobsError
from clarify_env.responders.base import Request
from clarify_env.responders.server.logprobs import top_rows
from clarify_env.responders.server.wire import Entry, NamedAlternative

_Row = list[tuple[str, float]]

_PROMPTS = (
    "Invent a name for a small harbour town, and say what it is known for.",
    "Why might a loaf of bread fail to rise?",
    "Give a short riddle about the number 12.",
    "Name a tool and describe an unusual use for it.",
)
_COOL_TEMPERATURE = 0.5
_WIDTH = 4  # With a spare, this suits servers that list at most five.

# At temperature 1 raw and tempered logprobs coincide.
PROBE_REQUESTS = [
    Request([user(prompt)], n=1, temperature=1.0, max_tokens=8, seed=0, top_logprobs=_WIDTH)
    for prompt in _PROMPTS
]
COOL_REQUEST = replace(PROBE_REQUESTS[0], temperature=_COOL_TEMPERATURE)


class Probe(msgspec.Struct, frozen=True):
    """The reply to a probe request: its tokens, and for each the likeliest ones with their logprobs."""

    tokens: list[str]
    rows: list[_Row]

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> Self:
        """Read the entries of a `NamedCompletion`, refusing unfit logprobs."""
        rows = []
        for entry, top in zip(entries, top_rows(entries, _WIDTH), strict=True):
            listed = cast(Sequence[NamedAlternative], entry.top_logprobs)
            names = [item.token for item in sorted(listed, key=_descending)]
            rows.append(
                [(name, float(value)) for name, value in zip(names, top, strict=False) if value > -math.inf]
            )
        return cls([entry.token for entry in entries], rows)

    def shared_rows(self, other: "Probe") -> Iterator[tuple[_Row, _Row]]:
        """The rows of both up to where their tokens part, as only those follow the same text."""
        for position, rows in enumerate(zip(self.rows, other.rows, strict=False)):
            yield rows
            if self.tokens[position] != other.tokens[position]:
                return

    def distance(self, other: "Probe") -> float:
        """The mean difference in a token's logprob. One that a row lacks is taken to have just missed it."""
        differences = []
        for rows in self.shared_rows(other):
            ours, theirs = map(dict, rows)
            our_last, their_last = (row[-1][1] for row in rows)
            for name in ours | theirs:
                differences.append(abs(ours.get(name, our_last) - theirs.get(name, their_last)))
        return fmean(differences)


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
    neutral_gaps = cool_gaps = 0.0
    for ours, theirs in neutral.shared_rows(cool):
        last = min(len(ours), len(theirs)) - 1
        neutral_gaps += ours[0][1] - ours[last][1]
        cool_gaps += theirs[0][1] - theirs[last][1]
    return cool_gaps > neutral_gaps / math.sqrt(_COOL_TEMPERATURE)  # halfway, on a log scale


def _descending(item: NamedAlternative) -> float:
    return math.inf if item.logprob is None else -item.logprob
