"""Attention over keys and values that we own, plugged into transformers' attention interface.

The model's forward pass is transformers' own. It runs without a cache and hands each layer's new
queries, keys and values to a `Prefill` or a `DecodeStep`. Tensors are (rows, heads, tokens, width).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

ATTENTION_NAME = "clarify_env"
KeyValues = list[tuple[Tensor, Tensor]]

_FIRST_CAPACITY = 128
# The CPU kernel behind `scaled_dot_product_attention`, which also returns the log of the softmax's sum.
_attend_with_mass = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu.default


class Prefill:
    """Reads a prompt, after the keys and values already known for its start."""

    def __init__(self, known: KeyValues, windows: Sequence[int | None]) -> None:
        self.layers: KeyValues = []
        self._known = known
        self._windows = windows

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        if self._known:
            key = torch.cat((self._known[layer][0], key), dim=2)
            value = torch.cat((self._known[layer][1], value), dim=2)
        self.layers.append((key.contiguous(), value.contiguous()))
        new, total, window = query.shape[2], key.shape[2], self._windows[layer]
        mask = None
        if self._known or (window is not None and window < total):
            mask = torch.ones(new, total, dtype=torch.bool, device=query.device).tril_(total - new)
            mask.triu_(total - new - (window or total) + 1)
        return scaled_dot_product_attention(
            query, key, value, mask, is_causal=mask is None, scale=scale, enable_gqa=True
        )


class LayerCache:
    """One layer's keys and values for the unfinished rollouts of one prompt.

    Where `share_prompt` is set the prompt is held, and read, once for all rows. That takes more
    kernel launches, so a GPU or a lone rollout instead gets a copy of it in each row.
    """

    def __init__(
        self, prompt: tuple[Tensor, Tensor], rows: int, window: int | None, share_prompt: bool
    ) -> None:
        self._window = window
        self._shared = (prompt[0][0], prompt[1][0]) if share_prompt else None
        self._length = 0 if share_prompt else prompt[0].shape[2]
        self._keys, self._values = (part[:, :, : self._length].expand(rows, -1, -1, -1) for part in prompt)

    def move_row(self, source: int, target: int) -> None:
        """Overwrite a finished rollout's row, so that the live rows stay adjacent."""
        for store in (self._keys, self._values):
            store[target, :, : self._length] = store[source, :, : self._length]

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        """Take one new token a row. Query heads that share a key head are stacked as if they were tokens."""
        rows, end = query.shape[0], self._length + 1
        if end > self._keys.shape[2]:
            self._keys, self._values = self._grown(self._keys[:rows]), self._grown(self._values[:rows])
        self._keys[:rows, :, self._length : end] = key
        self._values[:rows, :, self._length : end] = value
        self._length = end
        start = 0 if self._window is None else end - self._window
        keys, values = self._keys[:rows, :, max(start, 0) : end], self._values[:rows, :, max(start, 0) : end]
        if self._shared is None or (self._window is not None and start >= 0):
            return scaled_dot_product_attention(query, keys, values, scale=scale)

        # A negative start is the part of a sliding window that still reaches into the prompt.
        prompt_keys, prompt_values = (part[:, start:] for part in self._shared) if start else self._shared
        _, heads, group, width = query.shape
        stacked = query.transpose(0, 1).reshape(1, heads, rows * group, width)
        on_prompt, prompt_mass = _attend_with_mass(
            stacked, prompt_keys[None], prompt_values[None], scale=scale
        )
        on_own, own_mass = _attend_with_mass(query, keys, values, scale=scale)
        # One softmax over both parts is their mean, weighted by each part's share of the mass.
        share = (
            (prompt_mass.reshape(heads, rows, group).transpose(0, 1) - own_mass).sigmoid_().to(query.dtype)
        )
        return torch.lerp(on_own, on_prompt.view(heads, rows, group, -1).transpose(0, 1), share[..., None])

    def _grown(self, store: Tensor) -> Tensor:
        rows, heads, _, width = store.shape
        grown = store.new_empty(rows, heads, self._length + max(self._length // 2, _FIRST_CAPACITY), width)
        grown[:, :, : self._length] = store
        return grown


@dataclass(frozen=True, slots=True)
class DecodeStep:
    """One token for every live rollout: `rows[i]` adjacent rows use the layers of `caches[i]`."""

    caches: list[list[LayerCache]]
    rows: list[int]

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        rows, heads, _, width = query.shape
        query = query.reshape(rows, key.shape[1], -1, width)
        if len(self.caches) == 1:
            output = self.caches[0][layer].attend(query, key, value, scale)
        else:
            parts = zip(self.caches, *(x.split(self.rows) for x in (query, key, value)), strict=True)
            output = torch.cat([cache[layer].attend(q, k, v, scale) for cache, q, k, v in parts])
        return output.reshape(rows, heads, 1, -1)


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    clarify_pass: Prefill | DecodeStep,
    scaling: float | None = None,
    **extras: Any,
) -> tuple[Tensor, None]:
    if attention_mask is not None or any(
        extras.get(x) is not None for x in ("softcap", "s_aux", "position_bias")
    ):
        raise NotImplementedError("this model changes its attention scores")
    layer: Any = module.layer_idx
    return clarify_pass.attend(layer, query, key, value, scaling).transpose(1, 2), None


AttentionInterface.register(ATTENTION_NAME, _attention)
