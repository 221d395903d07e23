"""Episodes inside an OpenRLHF engine's process."""

from collections.abc import Iterator
from typing import Any

import msgspec

from clarify_recipes.arena import Arena
from clarify_recipes.openrlhf import OpenRLHFTrainer
from clarify_recipes.openrlhf.rows import Label, StepCounter
from clarify_recipes.plan import Layout, Plan
from clarify_recipes.trajectory import Generation


class Executor:
    """Follows OpenRLHF's `AgentExecutorBase`. All samples of a question come to the same one, together."""

    _engine: "_Engine | None" = None

    async def execute(
        self,
        prompt: str,
        label: str,
        sampling_params: Any,
        max_length: int,
        hf_tokenizer: Any,
        llm_engine: Any,
        images: Any = None,
    ) -> dict[str, Any]:
        """Play one episode. `max_length` is the plan's context, and `prompt` is only for show."""
        place = msgspec.json.decode(label, type=Label)
        self._engine = self._engine or _Engine(Layout(place.folder), hf_tokenizer)
        arena = self._engine.arena
        with arena.reporting_failure():
            step, sample = self._engine.next_sample(place.row)
            trajectory = await arena.start(place.row, step, sample)
            while not trajectory.done:
                await trajectory.add(await _generate(llm_engine, trajectory.tokens, sampling_params))
            arena.record(trajectory, place.row, step)
        return {
            "prompt": prompt,
            "label": label,
            "observation_tokens": trajectory.tokens,
            "action_ranges": trajectory.actions,
            "rollout_log_probs": None if sampling_params.logprobs is None else trajectory.logprobs,
            "reward": trajectory.reward,
            "scores": trajectory.reward,
            "truncated": trajectory.cut,
            "extra_logs": trajectory.logs(),
        }

    async def aclose(self) -> None:
        """Release the responders. OpenRLHF ends the process instead."""
        if self._engine:
            await self._engine.arena.aclose()


class _Engine:
    """What one engine's episodes share."""

    def __init__(self, layout: Layout, tokenizer: Any) -> None:
        plan = Plan.load(layout)
        engines = OpenRLHFTrainer(plan.recipe, layout).flags()["vllm.num_engines"]
        self.arena = Arena(layout, plan, tokenizer, processes=engines)
        self._counter = StepCounter(layout, plan.recipe.training.questions_per_step)
        self._samples = plan.recipe.training.samples_per_question
        self._unplayed: dict[int, Iterator[tuple[int, int]]] = {}

    def next_sample(self, row: int) -> tuple[int, int]:
        """The step of a row's next episode, and its number among that step's samples of the row."""
        if (found := next(self._unplayed.get(row, iter(())), None)) is not None:
            return found
        step = self._counter.start_question()
        self._unplayed[row] = ((step, sample) for sample in range(1, self._samples))
        return step, 0


async def _generate(engine: Any, tokens: list[int], params: Any) -> Generation:
    # Its `max_tokens` is the cap on a turn, which the stock executor overwrites.
    [output] = (await engine.generate(tokens, params)).outputs
    ids = list(output.token_ids)
    logprobs = output.logprobs and [top[id_].logprob for id_, top in zip(ids, output.logprobs, strict=True)]
    return Generation(ids, output.finish_reason != "stop", logprobs)
