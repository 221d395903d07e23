"""A server's endpoints, for the one model that a URL names."""

from collections.abc import AsyncIterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

from clarify_env.chat import Message, defuse
from clarify_env.errors import ContextLengthError, LogprobsError, ResponderError, UnscorableQuestionError
from clarify_env.responders.base import Request
from clarify_env.responders.server.address import Address
from clarify_env.responders.server.connection import Connection, Reader
from clarify_env.responders.server.dialect import Dialect
from clarify_env.responders.server.failures import PassingFaultError, RefusedError
from clarify_env.responders.server.logprobs import require_coverage
from clarify_env.responders.server.wire import (
    Completion,
    ModelList,
    Properties,
    Rendered,
    ServedModel,
    Tokenized,
)
from clarify_env.settings import ModelOptions

_INTERRUPTED = {"abort", "error", "insufficient_system_resource"}
_MOST_NAMES_SHOWN = 10


class Endpoints:
    """Chat completions and token counts, worded as this server accepts them."""

    def __init__(
        self, connection: Connection, address: Address, model: ServedModel, options: ModelOptions
    ) -> None:
        self.model = model
        self._connection = connection
        self._address = address
        self._dialect = Dialect.first_guess(model, options)
        self._tokenizes = True

    @classmethod
    async def discover(cls, connection: Connection, address: Address, options: ModelOptions) -> Self:
        """Find the model in the server's list."""
        try:
            served = (await connection.look_up(f"{address.api}/models", ModelList)).data
        except RefusedError as refusal:
            # A named model needs no list, and some gateways have none.
            if address.model is None or refusal.status == 401:
                raise
            served = [ServedModel(address.model)]
        return cls(connection, address, _choose(served, address), options)

    @property
    def most_choices(self) -> int | None:
        """The most rollouts that one request yields, as far as is known."""
        return self._dialect.most_choices

    async def complete(self, request: Request, read: Reader[Completion]) -> Completion:
        """One reply, with at least one choice and the choices in seed order."""

        async def read_finished(body: AsyncIterable[bytes]) -> Completion:
            return _finished(await read(body))

        dialect = initial = self._dialect
        while True:
            body = dialect.body(request)
            try:
                reply = await self._connection.generate(
                    f"{self._address.api}/chat/completions", body, read_finished
                )
                break
            except RefusedError as refusal:
                if refusal.status not in (400, 422):
                    raise
                if (conceded := dialect.after_refusal(body, refusal.reason)) is None:
                    if request.top_logprobs and "logprob" in refusal.reason.lower():
                        raise LogprobsError(f"The server does not give these logprobs: {refusal}") from None
                    raise
                dialect = conceded
        reply.choices = sorted(reply.choices or [], key=lambda choice: choice.index)
        if len(reply.choices) < body["n"]:
            dialect = replace(dialect, most_choices=len(reply.choices))
        if dialect is not initial:  # Kept only now that it has worked, so a bad request weakens no other.
            self._dialect = dialect
        self._refuse_cut_short(request, reply)
        if request.top_logprobs:
            require_coverage(reply)
        return reply

    def ask_singly(self) -> None:
        """From now on, ask for one rollout a request."""
        self._dialect = replace(self._dialect, most_choices=1)

    async def checkpoint(self) -> str | None:
        """The path or name that the server loaded the model from, if it says."""
        if self.model.on_llama_cpp:
            with suppress(RefusedError):
                return (await self._connection.look_up(f"{self._address.root}/props", Properties)).model_path
        return self.model.root

    async def tokenize(
        self, messages: Sequence[Message], switches: Mapping[str, str | bool], spelled: bool = False
    ) -> Tokenized | None:
        """The rendered prompt's tokens, with their text if `spelled`; None if the server cannot tell."""
        if not self._tokenizes:
            return None
        root, look_up = self._address.root, self._connection.look_up
        body: dict[str, Any] = {
            "model": self.model.id,
            "messages": defuse(messages),
            "chat_template_kwargs": switches,
        }
        try:
            if self.model.on_llama_cpp:
                prompt = (await look_up(f"{root}/apply-template", Rendered, body)).prompt
                body = {"model": self.model.id, "content": prompt, "add_special": True}
            else:
                body |= {"add_generation_prompt": True, "return_token_strs": spelled}
            tokenized = await look_up(f"{root}/tokenize", Tokenized, body)
            if self.model.on_llama_cpp:
                tokenized.token_strs = [prompt]
        except RefusedError as refusal:
            self._tokenizes = refusal.status == 400  # which may be about this chat alone
            return None
        return tokenized if tokenized.tokens else None

    def _refuse_cut_short(self, request: Request, reply: Completion) -> None:
        reasons = {choice.finish_reason for choice in reply.choices or []}
        if "content_filter" in reasons:
            raise UnscorableQuestionError("The server's content filter stopped the response.")
        # llama.cpp ends a response at the edge of the context as if the cap had been reached.
        prompt, context = reply.usage and reply.usage.prompt_tokens, self.model.context
        if "length" in reasons and prompt and context and prompt + request.max_tokens > context:
            raise ContextLengthError(
                f"A response reached the end of the context ({context:,} tokens, {prompt:,} of them prompt) "
                f"before its cap of {request.max_tokens:,}. Shorten the question or lower max_tokens."
            )


def _choose(served: Sequence[ServedModel], address: Address) -> ServedModel:
    if address.model is None and len(served) == 1:
        return served[0]
    for model in served:
        if address.model in (model.id, model.id.removesuffix(":latest"), *(model.aliases or ())):
            return model
    names = ", ".join(repr(model.id) for model in served[:_MOST_NAMES_SHOWN]) or "no model"
    more = f" and {len(served) - _MOST_NAMES_SHOWN} more" if len(served) > _MOST_NAMES_SHOWN else ""
    missing = f", but not {address.model!r}" if address.model else ""
    raise ResponderError(f"{address.api} serves {names}{more}{missing}. Name one as {address.api}#MODEL.")


def _finished(reply: Completion) -> Completion:
    if not reply.choices:
        raise PassingFaultError("the reply held no choices")
    if interrupted := _INTERRUPTED & {choice.finish_reason for choice in reply.choices}:
        raise PassingFaultError(f"the server ended a response with {min(interrupted)!r}")
    return reply
