"""Whether a responder is fit for this reward, judged from a few short requests."""

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Literal

import msgspec

from clarify_env.chat import user
from clarify_env.errors import LogprobsError, ResponderError
from clarify_env.responders import ModelInfo, Request, Responder
from clarify_env.responders.server import ServerResponder
from clarify_env.rollout import Rollout
from clarify_env.settings import Settings

_PROMPT = [user("Make up a very short story about any animal.")]
_ROLLOUTS = 3
_TOKENS = 16
# Reasoning models open alike, so sameness counts only in rollouts this long.
_TOKENS_TO_DIFFER = 96


class Finding(msgspec.Struct, frozen=True):
    """One thing that was checked. A warning leaves the reward right; a failure does not."""

    check: str
    status: Literal["ok", "warning", "failed"]
    detail: str


class Fitness(msgspec.Struct, frozen=True):
    """The verdict on a responder.

    Attributes:
        fit: Whether no check failed.
        model: The model's name, if it was reached.
        logprobs: Whether they come before temperature ("raw") or after it ("tempered"), if known.
        findings: Each check in turn, up to the first that the responder could not answer.
    """

    fit: bool
    model: str | None
    logprobs: Literal["raw", "tempered"] | None
    findings: list[Finding]


async def assess(responder: Responder, settings: Settings) -> Fitness:
    """Try the responder under these settings. Its failures are findings, and are not raised."""
    info, findings = None, []
    try:
        info = await responder.describe()
        findings.append(Finding("model", "ok", info.name))
        async for finding in _findings(responder, info, settings):
            findings.append(finding)
    except ResponderError as error:
        check = "logprobs" if isinstance(error, LogprobsError) else "sampling" if info else "model"
        findings.append(Finding(check, "failed", str(error)))
    fit = all(finding.status != "failed" for finding in findings)
    return Fitness(fit, info.name if info else None, _logprobs_kind(info) if info else None, findings)


async def _findings(responder: Responder, info: ModelInfo, settings: Settings) -> AsyncIterator[Finding]:
    request = Request(_PROMPT, _ROLLOUTS, settings.temperature, _TOKENS, 0, settings.top_logprobs)
    rollouts = await responder.sample(request)
    yield _coverage(rollouts, settings.top_logprobs)
    tempered = _logprobs_kind(info) == "tempered"
    when = "after temperature, which is undone" if tempered else "before temperature"
    yield Finding("temperature", "ok", f"Logprobs come {when}.")
    if settings.temperature > 0:
        yield await _independence(responder, request, rollouts)
        yield await _repeatability(responder, request, rollouts)
    yield _room(info.context, await responder.count_tokens(_PROMPT), settings.max_tokens)
    if isinstance(responder, ServerResponder):  # Embedded models refuse such a switch as they load.
        for switch in await responder.idle_switches():
            yield Finding("reasoning", "warning", f"The chat template seems to ignore {switch}.")


def _logprobs_kind(info: ModelInfo) -> Literal["raw", "tempered"] | None:
    match info.identity.get("logprobs", "raw"):  # Only a server can have another kind.
        case "raw":
            return "raw"
        case "tempered":
            return "tempered"
    return None


def _coverage(rollouts: list[Rollout], k: int) -> Finding:
    listed = sum(len(rollout.entropy) for rollout in rollouts)
    generated = sum(rollout.length for rollout in rollouts)
    mean = sum(float(rollout.entropy.sum()) for rollout in rollouts) / listed
    detail = f"The top {k} for {listed} of {generated} tokens; mean entropy {mean:.2f} nats."
    return Finding("logprobs", "ok", detail)


async def _independence(responder: Responder, request: Request, rollouts: list[Rollout]) -> Finding:
    if _all_alike(rollouts):
        rollouts = await responder.sample(replace(request, temperature=1.0, max_tokens=_TOKENS_TO_DIFFER))
    if _all_alike(rollouts):
        detail = f"{request.n} rollouts were the same. The server decodes greedily, or fixes the seed."
        return Finding("rollouts", "failed", detail)
    return Finding("rollouts", "ok", "Rollouts of one prompt differ.")


def _all_alike(rollouts: list[Rollout]) -> bool:
    return all(rollout.tokens == rollouts[0].tokens for rollout in rollouts)


async def _repeatability(responder: Responder, request: Request, rollouts: list[Rollout]) -> Finding:
    [again] = await responder.sample(replace(request, n=1, seed=request.seed + 1))
    if again.tokens == rollouts[1].tokens:
        return Finding("seeds", "ok", "A seed repeats its rollout.")
    return Finding("seeds", "warning", "A seed did not repeat its rollout, so runs will not repeat exactly.")


def _room(context: int | None, prompt_tokens: int | None, max_tokens: int | None) -> Finding:
    if context is None:
        if max_tokens is None:
            return Finding("context", "warning", "Its length is not given. Set max_tokens so that it fits.")
        return Finding("context", "warning", f"Its length is not given. Make sure that {max_tokens:,} fit.")
    if max_tokens is not None and max_tokens + (prompt_tokens or 1) > context:
        return Finding(
            "context", "failed", f"{context:,} tokens cannot hold a prompt and {max_tokens:,} more."
        )
    if prompt_tokens is None:
        return Finding("context", "warning", f"{context:,} tokens, but the server cannot measure a prompt.")
    return Finding("context", "ok", f"{context:,} tokens.")
