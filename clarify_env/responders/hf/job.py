"""The rollouts of one request while they are generated: choosing tokens and recording them."""

from array import array
from collections.abc import Set
from concurrent.futures import Future

import numpy as np
import torch
from torch import Tensor

from clarify_env.entropy import token_entropy
from clarify_env.errors import LogprobsError
from clarify_env.responders.base import Request


class Job:
    """Rollouts that share a prompt. Each has its own random stream, so batching does not steer it."""

    def __init__(self, prompt: list[int], request: Request, stop_ids: Set[int]) -> None:
        self.prompt = prompt
        self.request = request
        self.done: Future[None] = Future()
        self.ids: list[list[int]] = [[] for _ in range(request.n)]
        # Flat, as a small tensor kept from every step would pin the holes that logits leave in the heap.
        self._top_logits = [array("f") for _ in range(request.n)]
        self._stop_ids = stop_ids
        self._calm = [0] * request.n
        self._streams = [np.random.default_rng(request.seed + i) for i in range(request.n)]

    def advance(self, rollouts: list[int], logits: Tensor) -> list[int]:
        """Append one token to each of the given rollouts, from its row of raw logits."""
        logits = logits.float()
        top = logits.topk(max(self.request.top_logprobs, 1))
        top_logits = top.values.cpu().numpy()
        if not np.isfinite(top_logits[:, 0]).all():
            raise LogprobsError("The model gave logits that are not finite. Try dtype='float32'.")
        chosen = logits.argmax(-1) if self.request.temperature == 0 else self._sample(rollouts, logits)
        tokens: list[int] = chosen.tolist()
        for rollout, token, row in zip(rollouts, tokens, top_logits, strict=True):
            self.ids[rollout].append(token)
            self._top_logits[rollout].frombytes(row.tobytes())
        if rule := self.request.early_stop:
            entropies = token_entropy(top_logits, self.request.top_logprobs)
            for rollout, entropy in zip(rollouts, entropies, strict=True):
                self._calm[rollout] = rule.calm_after(self._calm[rollout], entropy)
        return tokens

    def top_logits(self, rollout: int) -> np.ndarray:
        """The highest raw logits at each of a rollout's tokens."""
        return np.array(self._top_logits[rollout]).reshape(len(self.ids[rollout]), -1)

    def stopped(self, rollout: int) -> bool:
        """Whether the model itself has ended this rollout."""
        return self.ids[rollout][-1] in self._stop_ids

    def finished(self, rollout: int) -> bool:
        """Whether this rollout needs no more tokens."""
        rule = self.request.early_stop
        calmed = rule is not None and self._calm[rollout] >= rule.patience
        return calmed or self.stopped(rollout) or len(self.ids[rollout]) >= self.request.max_tokens

    def _sample(self, rollouts: list[int], logits: Tensor) -> Tensor:
        # Inverting the distribution takes one random number a row; torch.multinomial takes one a token.
        cumulative = (logits / self.request.temperature).softmax(-1).cumsum_(-1)
        draws = torch.tensor([[1 - self._streams[r].random()] for r in rollouts], device=logits.device)
        return torch.searchsorted(cumulative, draws * cumulative[:, -1:])[:, 0]
