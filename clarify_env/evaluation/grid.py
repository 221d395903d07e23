"""What to evaluate, as a TOML file or the command line gives it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from clarify_env.errors import SettingsError
from clarify_env.settings import DEFAULT_MODEL

_PAPER = Path(__file__).with_name("paper.toml")
Billions = Annotated[float, Meta(gt=0, le=1e4)] | None
Count = Annotated[int, Meta(ge=1)]


class _Part(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class ResponderEntry(_Part, frozen=True):
    """A model string, with its name in the report, its active parameters and its own model options."""

    model: str
    name: str | None = None
    parameters: Billions = None
    options: dict[str, Any] = {}


class AgentEntry(_Part, frozen=True):
    """An agent's string, with its name in the report and its parameters."""

    agent: str
    name: str | None = None
    parameters: Billions = None


class BenchmarkEntry(_Part, frozen=True):
    """The arguments of `Benchmark.load`."""

    source: str
    split: Literal["eval", "all"] | None = None
    name: str | None = None


class Grid(_Part, frozen=True):
    """A whole evaluation. `docs/evaluation.md` describes each field."""

    responders: Annotated[tuple[ResponderEntry, ...], Meta(min_length=1)] = (ResponderEntry(DEFAULT_MODEL),)
    questions: Annotated[tuple[BenchmarkEntry, ...], Meta(min_length=1)] = (BenchmarkEntry("sample", "all"),)
    methods: tuple[str, ...] = ("placebo", "concise", "chain-of-draft")
    agents: tuple[AgentEntry, ...] = ()
    limit: Count | None = None
    seed: Annotated[int, Meta(ge=0)] = 0
    early_stop_threshold: Annotated[float, Meta(gt=0, le=10)] | None = None
    early_stop_patience: Count = 50
    early_stop_questions: Count = 100
    evolver: str | None = None
    evo_population: Annotated[int, Meta(ge=2)] = 10
    evo_rounds: Count = 10
    evo_questions: Count = 50
    settings: dict[str, Any] = {}


def load_grid(source: str | None, overrides: Mapping[str, Any]) -> Grid:
    """`paper`, a TOML file or the defaults, with each override that is not None in its field's place."""
    try:
        text = (
            "" if source is None else (_PAPER if source == "paper" else Path(source)).read_text("utf-8-sig")
        )
        given = {name: value for name, value in overrides.items() if value is not None}
        return msgspec.convert(msgspec.toml.decode(text) | given, Grid)
    except (OSError, UnicodeError, msgspec.MsgspecError) as error:
        raise SettingsError(
            f"Cannot use {f'the grid {source}' if source else 'these options'}: {error}"
        ) from None
