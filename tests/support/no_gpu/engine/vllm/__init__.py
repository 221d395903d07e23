"""As much of vLLM as OpenRLHF calls, on a transformers model that is small enough to need no cache."""

import asyncio
import pkgutil
from types import SimpleNamespace

__version__ = "0.29.0"
SamplingParams = AsyncEngineArgs = SimpleNamespace


class AsyncLLMEngine:
    output_processor = SimpleNamespace(get_num_unfinished_requests=lambda: 0)

    def __init__(self, arguments):
        import torch
        from transformers import AutoModelForCausalLM

        torch.manual_seed(arguments.seed)
        torch.distributed.init_process_group(
            "gloo", store=torch.distributed.HashStore(), rank=0, world_size=1
        )
        self._model = AutoModelForCausalLM.from_pretrained(arguments.model).requires_grad_(False)
        self._context = arguments.max_model_len
        self._worker = pkgutil.resolve_name(arguments.worker_extension_cls)()
        self._worker.device, self._worker.model_runner = "cpu", SimpleNamespace(model=self)

    @classmethod
    def from_engine_args(cls, arguments):
        return cls(arguments)

    def load_weights(self, weights):
        for name, weight in weights:
            self._model.get_parameter(name).copy_(weight)

    async def collective_rpc(self, method, args=()):
        return [await asyncio.to_thread(getattr(self._worker, method), *args)]

    async def is_sleeping(self):
        return False

    async def generate(self, prompt, params, request_id):
        import torch

        context, stop = prompt["prompt_token_ids"], self._model.config.eos_token_id
        assert len(context) + params.max_tokens <= self._context
        ids, logprobs = [], []
        while len(ids) < params.max_tokens and stop not in ids:
            logits = self._model(torch.tensor([context + ids]), use_cache=False).logits[0, -1].float()
            choice = torch.distributions.Categorical(logits=logits / params.temperature)
            ids.append(int(choice.sample()))
            logprobs.append({ids[-1]: SimpleNamespace(logprob=float(choice.logits[ids[-1]]))})
        reason = "stop" if stop in ids else "length"
        output = SimpleNamespace(token_ids=ids, finish_reason=reason, logprobs=params.logprobs and logprobs)
        yield SimpleNamespace(outputs=[output])
