"""Options that keep one name and meaning across commands."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, Optional, get_args, get_origin

import typer

from clarify_env.settings import ModelOptions, Settings

Command = Callable[..., None]

ResponderOption = Annotated[
    str, typer.Option("--responder", help="hf:NAME_OR_FOLDER, vllm:NAME_OR_FOLDER, or a URL ending in /v1.")
]
AgentOption = Annotated[
    str,
    typer.Option(
        "--agent",
        help="A model string, placebo, concise, chain-of-draft, oracle:FILE, file.py:Name or module:Name.",
    ),
]
AgentTemperatureOption = Annotated[float, typer.Option(min=0, help="A model agent's temperature.")]
AgentMaxTokensOption = Annotated[int, typer.Option(min=1, help="The cap on a model agent's reply.")]
QuestionsOption = Annotated[
    str, typer.Option("--questions", help="A file, a folder, sample, mmlu-pro, supergpqa, bbh or medqa.")
]
SplitOption = Annotated[
    Literal["all", "train", "eval"], typer.Option("--split", help="Train and eval never share a question.")
]
LimitOption = Annotated[int | None, typer.Option("--limit", min=1, help="Use this many random questions.")]
SeedOption = Annotated[int, typer.Option("--seed", min=0, help="Seeds the choice of questions and sampling.")]
OutOption = Annotated[Path | None, typer.Option("--out", help="The folder to write, or to resume.")]
CacheDirOption = Annotated[
    Path | None,
    typer.Option("--cache-dir", help="Where baselines are kept.", show_default="your cache folder"),
]
TemplatesOption = Annotated[
    Path | None, typer.Option("--templates", help="A TOML file of prompts to replace.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

METHOD, MODEL = Settings.__struct_fields__, ModelOptions.__struct_fields__


def with_settings(names: Collection[str], *, show_defaults: bool = True) -> Callable[[Command], Command]:
    """Give a command one option for each named setting. Those that the user set reach its `**settings`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**arguments: Any) -> None:
            command(
                **{name: value for name, value in arguments.items() if not (name in names and value is None)}
            )

        own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        parameters = own + [_parameter(name, show_defaults) for name in names]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_options

    return decorate


def _parameter(name: str, show_default: bool) -> inspect.Parameter:
    owner, panel = (Settings, "Method") if name in METHOD else (ModelOptions, "Model")
    kind, meta = get_args(owner.__annotations__[name])
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
    if get_origin(kind) is Annotated:
        kind = get_args(kind)[0]
    default = getattr(owner(), name)
    shown = str(default) if show_default and default is not None else False
    option = typer.Option(help=meta.description, show_default=shown, rich_help_panel=panel)
    annotation = Annotated[Optional[kind], option]  # type: ignore[valid-type]  # noqa: UP045
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
