"""The fast decoder: all live rollouts of all jobs take their next token in one forward pass."""

import logging
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from clarify_env.responders.base import Request
from clarify_env.responders.hf.attention import ATTENTION_NAME, DecodeStep, LayerCache
from clarify_env.responders.hf.job import Job
from clarify_env.responders.hf.linear import pack_linear_layers
from clarify_env.responders.hf.prompts import PromptReader

logger = logging.getLogger(__name__)


class _Group:
    """A job's place in the batch: which rollout sits in each of its rows, and their caches."""

    def __init__(self, job: Job, caches: list[LayerCache]) -> None:
        self.job = job
        self.caches = caches
        self.rollouts = list(range(job.request.n))
        self.position = len(job.prompt) - 1

    def advance(self, logits: Tensor) -> None:
        self.job.advance(self.rollouts, logits)
        first = self.position < len(self.job.prompt)  # All rows still hold the prompt alone.
        self.position += 1
        for row in reversed(range(len(self.rollouts))):
            if self.job.finished(self.rollouts[row]):
                last = self.rollouts.pop()
                if row < len(self.rollouts):
                    self.rollouts[row] = last
                    for cache in () if first else self.caches:
                        cache.move_row(len(self.rollouts), row)


class BatchedDecoder:
    """Continuous batching: jobs join between steps, and a rollout leaves as soon as it ends."""

    def __init__(self, model: Any, windows: Sequence[int | None]) -> None:
        self._model = model
        self._windows = windows
        self._prompts = PromptReader(model, windows)
        self._groups: list[_Group] = []

    @property
    def rows(self) -> int:
        """How many rollouts are being generated."""
        return sum(len(group.rollouts) for group in self._groups)

    def admit(self, job: Job) -> None:
        """Read a job's prompt and choose its first tokens."""
        prompt, rows = self._prompts.read(job.prompt), job.request.n
        share = rows > 1 and self._model.device.type == "cpu"
        layers = zip(prompt.layers, self._windows, strict=True)
        group = _Group(job, [LayerCache(layer, rows, window, share) for layer, window in layers])
        group.advance(prompt.logits.expand(rows, -1))
        self._groups.append(group)

    def step(self) -> list[Job]:
        """Generate one token for each live rollout, and return the jobs that need no more."""
        if live := [g for g in self._groups if g.rollouts and not g.job.done.cancelled()]:
            rows = [len(group.rollouts) for group in live]
            inputs = [(g.job.ids[rollout][-1], g.position) for g in live for rollout in g.rollouts]
            tokens, positions = torch.tensor(inputs, device=self._model.device).split(1, dim=1)
            step = DecodeStep([group.caches for group in live], rows)
            logits = self._model(tokens, position_ids=positions, use_cache=False, clarify_pass=step).logits
            for group, own in zip(live, logits[:, -1].split(rows), strict=True):
                group.advance(own)
        before, self._groups = self._groups, [group for group in live if group.rollouts]
        return [group.job for group in before if group not in self._groups]

    def clear(self) -> None:
        """Forget every job, after a failure."""
        self._groups = []


def batched_decoder(model: Any) -> BatchedDecoder | None:
    """Switch a model to the fast decoder if it gives the stock logits there, or leave it as it was."""
    stock_attention = model.config._attn_implementation
    try:
        windows = _attention_windows(model.config.get_text_config())
        probe = Job(list(range(3, 9)), Request([], 2, 1.0, max_tokens=3, seed=0, top_logprobs=5), set())
        model.set_attn_implementation(ATTENTION_NAME)
        decoder = BatchedDecoder(model, windows)
        decoder.admit(probe)
        while decoder.rows:
            decoder.step()
        model.set_attn_implementation(stock_attention)
        ids = torch.tensor([probe.prompt + own[:-1] for own in probe.ids], device=model.device)
        expected = model(ids, use_cache=False).logits[:, -1].float().topk(5).values.cpu()
        found = torch.stack([torch.from_numpy(probe.top_logits(i)[-1]) for i in range(len(probe.ids))])
        tolerance = 1e-3 if model.dtype == torch.float32 else 5e-2
        torch.testing.assert_close(found, expected, rtol=0, atol=tolerance * float(expected.abs().max()))
    except Exception as reason:  # Whatever an unfamiliar architecture raises, `generate` can still run it.
        logger.info("%s samples through generate(): %s", type(model).__name__, reason)
        model.set_attn_implementation(stock_attention)
        return None
    model.set_attn_implementation(ATTENTION_NAME)
    if model.device.type == "cpu":
        pack_linear_layers(model)
    return BatchedDecoder(model, windows)


def _attention_windows(config: Any) -> list[int | None]:
    """Each layer's sliding window. Refuses what a short probe would not show."""
    rope = str(getattr(config, "rope_parameters", ""))
    if "dynamic" in rope or "longrope" in rope:
        raise NotImplementedError("its rotary embedding depends on the longest row of a batch")
    window = getattr(config, "sliding_window", None)
    kinds = getattr(config, "layer_types", None) or ["sliding_attention"] * config.num_hidden_layers
    if unknown := set(kinds) - {"full_attention", "sliding_attention"}:
        raise NotImplementedError(f"it has layers of kind {unknown}")
    return [window or None if kind == "sliding_attention" else None for kind in kinds]
