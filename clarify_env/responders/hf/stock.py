"""The decoder for every other causal model: transformers' `generate`, one job at a time."""

from typing import Any

import torch
from torch import Tensor

from clarify_env.responders.hf.job import Job


class StockDecoder:
    """Lets `generate` keep the model's state, while the job chooses and records the tokens."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._finished: list[Job] = []
        model.generation_config = type(model.generation_config)()  # No penalties or cut-offs of its own.

    @property
    def rows(self) -> int:
        """How many rollouts wait to be handed back."""
        return sum(job.request.n for job in self._finished)

    def admit(self, job: Job) -> None:
        """Generate all of a job's rollouts."""
        live = list(range(job.request.n))

        def choose(_: Tensor, logits: Tensor) -> Tensor:
            forced = torch.zeros_like(logits)
            forced[live, job.advance(live, logits[live])] = 1
            live[:] = [rollout for rollout in live if not job.finished(rollout)]
            return forced

        def should_stop(ids: Tensor, *_: Any, **__: Any) -> Tensor:
            return torch.full((len(ids),), not live or job.done.cancelled(), device=ids.device)

        prompts = torch.tensor([job.prompt] * job.request.n, device=self._model.device)
        self._model.generate(
            prompts,
            attention_mask=torch.ones_like(prompts),
            max_new_tokens=job.request.max_tokens,
            do_sample=False,
            logits_processor=[choose],
            stopping_criteria=[should_stop],
        )
        self._finished.append(job)

    def step(self) -> list[Job]:
        """Return the jobs that were generated since the last call."""
        finished, self._finished = self._finished, []
        return finished

    def clear(self) -> None:
        """Forget every job, after a failure."""
        self._finished = []
