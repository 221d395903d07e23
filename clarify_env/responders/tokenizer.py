"""What both embedded responders need of a checkpoint: its chat format and its identity."""

import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers.decoders import DecodeStream
from transformers.utils.hub import cached_file

from clarify_env.chat import Message, defuse, user
from clarify_env.errors import ContextLengthError, SettingsError
from clarify_env.responders.base import ModelInfo, Request
from clarify_env.responders.checkpoint import files_fingerprint
from clarify_env.rollout import Rollout
from clarify_env.settings import ModelOptions

# Some templates tell the model the date. A real one would void every baseline at midnight.
_TODAY = date(2026, 1, 1)
_DATE_CALL = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_HARMONY_ANALYSIS = re.compile(r"<\|channel\|>analysis<\|message\|>")
_HARMONY_FINAL = re.compile(r"(?:<\|end\|><\|start\|>assistant)?<\|channel\|>final<\|message\|>")


class ChatFormat:
    """Turns chats into token ids and generated ids into rollouts, by a model's own tokenizer."""

    def __init__(self, tokenizer: Any, options: ModelOptions, context: int | None) -> None:
        if not tokenizer.chat_template:
            raise SettingsError(
                f"{tokenizer.name_or_path} has no chat template. Use its instruct or chat version."
            )
        self._tokenizer = tokenizer
        self._template = _DATE_CALL.sub(lambda m: repr(_TODAY.strftime(m[2])), tokenizer.get_chat_template())
        self._context = context
        self._special = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        self._switches = options.template_switches()
        for switch in self._switches:
            if switch not in self._template:
                raise SettingsError(
                    f"The chat template of {tokenizer.name_or_path} has no use for {switch}. Leave it unset."
                )

    def model_info(self, name_or_folder: str, backend: str, checkpoint: str, dtype: object) -> ModelInfo:
        """What identifies an embedded model."""
        identity = {
            "backend": backend,
            "checkpoint": checkpoint,
            "dtype": str(dtype).removeprefix("torch."),
            "template": self.render([user("")]),
        }
        return ModelInfo(Path(name_or_folder).absolute().name, self._context, identity | self._switches)

    def render(self, messages: Sequence[Message]) -> str:
        """The chat as the model reads it, ready for the assistant's reply."""
        rendered: str = self._tokenizer.apply_chat_template(
            defuse(messages, self._special),
            add_generation_prompt=True,
            tokenize=False,
            chat_template=self._template,
            **self._switches,
        )
        return rendered

    def encode(self, messages: Sequence[Message]) -> list[int]:
        """The token ids of `render`."""
        ids: list[int] = self._tokenizer.encode(
            self.render(messages), add_special_tokens=False, verbose=False
        )
        return ids

    def prompt_for(self, request: Request) -> list[int]:
        """The request's prompt, refused if it leaves too little room for the response."""
        prompt = self.encode(request.messages)
        if self._context is not None and len(prompt) + request.max_tokens > self._context:
            raise ContextLengthError(
                f"A prompt of {len(prompt):,} tokens and a response of up to {request.max_tokens:,} "
                f"do not fit the context of {self._context:,}. Shorten the question or lower max_tokens."
            )
        return prompt

    def rollout(
        self, prompt: Sequence[int], ids: Sequence[int], entropy: NDArray[np.float32] | None, cut: bool
    ) -> Rollout:
        """Decode generated ids, which end with the stop token unless they were cut."""
        stream = DecodeStream(skip_special_tokens=False)
        tokens = [stream.step(self._tokenizer.backend_tokenizer, token) or "" for token in ids]
        text = "".join(tokens if cut else tokens[:-1])
        # Reasoning gets one spelling, whether the template opened the block or the model uses channels.
        if self._tokenizer.decode(prompt[-10:]).rstrip().endswith("<think>"):
            text = "<think>" + text
        text = _HARMONY_FINAL.sub("</think>", _HARMONY_ANALYSIS.sub("<think>", text))
        if entropy is None:
            return Rollout([], np.empty(0, np.float32), text, len(ids), cut, len(prompt))
        return Rollout(tokens, entropy, text, len(ids), cut, len(prompt))


def checkpoint_fingerprint(name_or_folder: str) -> str:
    """A value that changes with the weights, tokenizer or template."""
    folder = Path(name_or_folder)
    if not folder.is_dir():
        return Path(str(cached_file(name_or_folder, "config.json"))).parent.name  # the Hub's commit
    return files_fingerprint(folder)
