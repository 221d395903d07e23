"""Frozen, serialisable settings. Each field is a keyword argument and a command-line option."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta

from clarify_env.errors import SettingsError

# Small enough for two CPU cores. It shows the machinery at work, but it is no reasoning model.
DEFAULT_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
# The settings that change a verdict without changing a rollout.
RESCORABLE = ("smoothing_window", "early_ratio", "late_ratio", "late_test")


class _Validated(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    @classmethod
    def of(cls, **values: Any) -> Self:
        """Build from keyword arguments, checking names, types and bounds."""
        for name in values.keys() - set(cls.__struct_fields__):
            known = Settings.__struct_fields__ + ModelOptions.__struct_fields__
            hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, known, n=1))
            raise SettingsError(f"Unknown setting {name!r}.{hint}")
        checked = {}
        for field in msgspec.structs.fields(cls):
            if field.name in values:
                value = values[field.name]
                plain = value.item() if hasattr(value, "item") else value  # NumPy scalars, from sweeps
                try:
                    checked[field.name] = msgspec.convert(plain, field.type)
                except msgspec.ValidationError as error:
                    raise SettingsError(f"{field.name}={value!r} is not valid: {error}.") from None
        return cls(**checked)


class Settings(_Validated, frozen=True):
    """The method. Each description says whether the default is the paper's or ours."""

    rollouts: Annotated[int, Meta(ge=1, le=4096, description="Samples per prompt (paper).")] = 16
    adaptive: Annotated[
        bool, Meta(description="Stop drawing rollouts once the verdict is settled (ours).")
    ] = False
    temperature: Annotated[float, Meta(ge=0, le=10, description="Sampling temperature (paper).")] = 0.7
    max_tokens: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        Meta(description="Token cap of a rollout. Unset: 32,768 or what the context leaves (ours)."),
    ] = None
    top_logprobs: Annotated[int, Meta(ge=2, le=100, description="Tokens that entropy covers (paper).")] = 5
    smoothing_window: Annotated[int, Meta(ge=1, description="Odd width of the centred mean (ours).")] = 33
    early_ratio: Annotated[float, Meta(gt=0, lt=1, description="Share that counts as early (paper).")] = 0.5
    late_ratio: Annotated[float, Meta(gt=0, lt=1, description="Share that counts as late (paper).")] = 0.3
    late_test: Annotated[
        Literal["signed", "absolute"], Meta(description="Eq. 10 as printed (paper), or on absolute values.")
    ] = "signed"
    max_turns: Annotated[int, Meta(ge=1, description="Clarifications per episode (ours).")] = 3
    require_label: Annotated[bool, Meta(description="Refuse actions without 'Clarification:' (ours).")] = (
        False
    )
    max_clarification_chars: Annotated[int, Meta(ge=1, description="Longest clarification (ours).")] = 600
    max_feedback_chars: Annotated[int, Meta(ge=1, description="Longest quote in feedback (ours).")] = 2000

    def __post_init__(self) -> None:
        if self.smoothing_window % 2 == 0:
            raise SettingsError(
                f"smoothing_window={self.smoothing_window} has no centre. Use an odd number, "
                f"such as {self.smoothing_window + 1}."
            )


class ModelOptions(_Validated, frozen=True):
    """How a model is loaded or reached."""

    reasoning_effort: Annotated[
        Literal["low", "medium", "high"] | None, Meta(description="Reasoning effort, for gpt-oss.")
    ] = None
    thinking: Annotated[bool | None, Meta(description="Thinking on or off, for Qwen3.")] = None
    dtype: Annotated[
        Literal["auto", "float32", "bfloat16", "float16"], Meta(description="Embedded models: number format.")
    ] = "auto"
    device: Annotated[str, Meta(description="hf: models: auto, cpu, cuda or cuda:N.")] = "auto"
    api_key_env: Annotated[str, Meta(description="Servers: the variable that holds the API key.")] = (
        "CLARIFY_API_KEY"
    )
    concurrency: Annotated[int, Meta(ge=1, description="Most requests in flight to one model.")] = 64
    timeout: Annotated[float, Meta(gt=0, le=1e7, description="Servers: seconds to wait for one reply.")] = (
        1800.0
    )
    retries: Annotated[int, Meta(ge=0, description="Servers: further tries after a passing fault.")] = 8

    def template_switches(self) -> dict[str, str | bool]:
        """The options that were set, under the names that chat templates know them by."""
        switches = {"reasoning_effort": self.reasoning_effort, "enable_thinking": self.thinking}
        return {name: value for name, value in switches.items() if value is not None}


def split_settings(values: Mapping[str, Any]) -> tuple[Settings, ModelOptions]:
    """Sort flat keyword arguments into the method's settings and the model's options."""
    for_model = {name: value for name, value in values.items() if name in ModelOptions.__struct_fields__}
    for_method = {name: value for name, value in values.items() if name not in for_model}
    return Settings.of(**for_method), ModelOptions.of(**for_model)
