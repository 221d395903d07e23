"""How to word a request for one server: as explicitly as it allows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from clarify_env.chat import defuse
from clarify_env.responders.base import Request
from clarify_env.responders.server.wire import ServedModel
from clarify_env.settings import ModelOptions

# Servers fill whatever a request omits from their own defaults or the model's generation config.
_STANDARD = {"top_p": 1.0, "presence_penalty": 0.0, "frequency_penalty": 0.0}
_EXTENSIONS = {"top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}
_LLAMA_CPP = {"samplers": ["temperature"], "repeat_penalty": 1.0, "mirostat": 0, "dynatemp_range": 0.0}
# A stream that we leave never reaches its final count of tokens, so it is asked to keep a running one.
# Without token ids, vLLM leaves out the tokens that its reasoning parser swallows.
_FINAL_COUNT = {"include_usage": True}
_STREAMING = {"stream_options": _FINAL_COUNT | {"continuous_usage_stats": True}, "return_token_ids": True}
_LLAMA_CPP_STREAMING = {"stream_options": _FINAL_COUNT, "timings_per_token": True}

_UNKNOWN_FIELD = re.compile(r"unknown|unrecogni[sz]ed|unexpected|extra|additional|not permitted", re.I)
_ABOUT_N = re.compile(r"(?<![\\\w])n(?:_cmpl)?\b")


@dataclass(frozen=True, slots=True)
class Dialect:
    """What a server accepts, as learned from its refusals.

    Attributes:
        fields: Sent with every request, or with every streamed one if that is what they are about.
        optional: Those of `fields` that may be left out, since they only spell out a default.
        most_choices: The largest `n` to ask for, if there is a limit.
        cap_field: The name of the token cap.
        most_logprobs: The largest `top_logprobs` that it takes, if there is a limit.
    """

    fields: Mapping[str, Any]
    optional: frozenset[str]
    most_choices: int | None = None
    cap_field: str = "max_tokens"
    most_logprobs: int | None = None

    @classmethod
    def first_guess(cls, model: ServedModel, options: ModelOptions) -> Self:
        """The most explicit wording."""
        optional: dict[str, Any] = _STANDARD | _EXTENSIONS
        optional |= _LLAMA_CPP | _LLAMA_CPP_STREAMING if model.on_llama_cpp else _STREAMING
        required: dict[str, Any] = {"model": model.id}
        if options.reasoning_effort is not None:
            required["reasoning_effort"] = options.reasoning_effort
        if options.thinking is not None and model.owned_by == "deepseek":
            required["thinking"] = {"type": "enabled" if options.thinking else "disabled"}
        elif switches := options.template_switches():
            # Effort has a standard field too, but thinking has only this one.
            (optional if options.thinking is None else required)["chat_template_kwargs"] = switches
        # llama.cpp refuses more choices than it has slots, and counts the tokens of only one.
        return cls(required | optional, frozenset(optional), 1 if model.on_llama_cpp else None)

    def body(self, request: Request) -> dict[str, Any]:
        """The JSON of a request, for as many of its rollouts as the server takes at once."""
        body = {
            **self.fields,
            "messages": defuse(request.messages),
            "n": min(request.n, self.most_choices or request.n),
            "temperature": request.temperature,
            "seed": request.seed,
            self.cap_field: request.max_tokens,
        }
        if k := request.top_logprobs:
            # One spare, because vLLM lists the sampled token first, which can push out the k-th best.
            spare = self.most_logprobs is None or k < self.most_logprobs
            body |= {"logprobs": True, "top_logprobs": k + spare}
        if request.early_stop:
            return body | {"stream": True}
        return {name: value for name, value in body.items() if name not in _STREAMING | _LLAMA_CPP_STREAMING}

    def after_refusal(self, body: Mapping[str, Any], reason: str) -> Self | None:
        """A wording that gives way on what the server objected to, or None if we cannot give way."""
        sent = self.optional & set(body)
        named = sent & set(re.findall(r"\w+", reason))
        unknown_field = _UNKNOWN_FIELD.search(reason)
        if named == {"top_k"} and body["top_k"] == 0 and not unknown_field:
            return replace(self, fields={**self.fields, "top_k": -1})  # SGLang's spelling of "off"
        if "continuous_usage_stats" in reason and body.get("stream_options", _FINAL_COUNT) != _FINAL_COUNT:
            return replace(self, fields={**self.fields, "stream_options": _FINAL_COUNT})
        if named:
            return self._without(named)
        if self.cap_field == "max_tokens" and "max_completion_tokens" in reason:
            return replace(self, cap_field="max_completion_tokens")
        if "top_logprobs" in body and "logprob" in reason.lower():
            return None if self.most_logprobs else replace(self, most_logprobs=body["top_logprobs"] - 1)
        if body["n"] > 1 and _ABOUT_N.search(reason):
            return replace(self, most_choices=body["n"] // 2)
        if unknown_field and (extensions := sent - _STANDARD.keys()):
            return self._without(extensions)
        # Some servers refuse several choices without saying what they object to.
        return replace(self, most_choices=1) if body["n"] > 1 else None

    def _without(self, names: frozenset[str]) -> Self:
        kept = {name: value for name, value in self.fields.items() if name not in names}
        return replace(self, fields=kept, optional=self.optional - names)
