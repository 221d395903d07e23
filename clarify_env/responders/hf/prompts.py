"""Prompts that were read lately, so that waves and clarifications of a question do not read it again."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from clarify_env.responders.hf.attention import KeyValues, Prefill

_MOST_PROMPTS, _MOST_BYTES = 64, 512 << 20


@dataclass(frozen=True, slots=True)
class ReadPrompt:
    """A prompt's keys and values, and the logits of the token after it."""

    layers: KeyValues
    logits: Tensor
    nbytes: int


class PromptReader:
    """Prefills prompts, starting from the longest prefix that a recent prompt shares."""

    def __init__(self, model: Any, windows: Sequence[int | None]) -> None:
        self._model = model
        self._windows = windows
        self._recent: OrderedDict[tuple[int, ...], ReadPrompt] = OrderedDict()

    def read(self, prompt: Sequence[int]) -> ReadPrompt:
        ids = tuple(prompt)
        read = self._recent[ids] = self._recent.pop(ids) if ids in self._recent else self._prefill(ids)
        while len(self._recent) > _MOST_PROMPTS or sum(p.nbytes for p in self._recent.values()) > _MOST_BYTES:
            self._recent.popitem(last=False)
        return read

    def _prefill(self, ids: tuple[int, ...]) -> ReadPrompt:
        shared, closest = max(
            ((_common_length(ids[:-1], other), other) for other in self._recent), default=(0, ())
        )
        known = self._recent[closest].layers if shared else []
        prefill = Prefill([(k[:, :, :shared], v[:, :, :shared]) for k, v in known], self._windows)
        device = self._model.device
        output = self._model(
            torch.tensor([ids[shared:]], device=device),
            position_ids=torch.arange(shared, len(ids), device=device)[None],
            use_cache=False,
            logits_to_keep=1,
            clarify_pass=prefill,
        )
        nbytes = output.logits.nbytes + sum(k.nbytes + v.nbytes for k, v in prefill.layers)
        return ReadPrompt(prefill.layers, output.logits[:, -1], nbytes)


def _common_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
