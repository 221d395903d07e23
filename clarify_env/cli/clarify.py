"""`clarify-env clarify`."""

import codecs
import os
import re
import sys
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clarify_env.cli import options
from clarify_env.cli.output import print_json, progress, stderr
from clarify_env.errors import QuestionsError
from clarify_env.settings import DEFAULT_MODEL
from clarify_env.terminal import printable

if TYPE_CHECKING:
    from clarify_agents.clarifier import Clarified
    from clarify_env.questions import Question


@options.with_settings(("max_clarification_chars", "require_label", *options.MODEL))
def clarify(
    question: Annotated[
        str | None, typer.Argument(help="One question. Without it, standard input: one, or JSON Lines.")
    ] = None,
    agent: options.AgentOption = DEFAULT_MODEL,
    questions: Annotated[
        str | None,
        typer.Option(help="A file, a folder or a benchmark. Prints a JSON line for each question."),
    ] = None,
    target: Annotated[
        str, typer.Option(help="The reasoning model's name, as the agent is told it.")
    ] = "in use",
    limit: options.LimitOption = None,
    seed: options.SeedOption = 0,
    templates: options.TemplatesOption = None,
    agent_temperature: options.AgentTemperatureOption = 0.0,
    agent_max_tokens: options.AgentMaxTokensOption = 512,
    as_json: options.JsonOption = False,
    **settings: Any,
) -> None:
    """Print the prompt with an agent's clarification appended. It needs no responder."""
    import json

    from msgspec.structs import asdict

    from clarify_agents.clarifier import Clarifier
    from clarify_env.cli.interrupts import run_until_interrupted
    from clarify_env.questions import select_questions

    given, batch = _read(question, questions)
    chosen = select_questions(given, limit=limit, seed=seed)
    clarifier = Clarifier(
        agent,
        target=target,
        templates=templates,
        temperature=agent_temperature,
        max_tokens=agent_max_tokens,
        seed=seed,
        **settings,
    )

    async def clarify_all() -> list["Clarified"]:
        async with clarifier:
            if not batch:
                return await clarifier.aclarify_all(chosen)
            with progress("Questions") as update:
                done = count(1)

                def emit(result: "Clarified") -> None:
                    if not as_json:
                        print(json.dumps(asdict(result)), file=lines, flush=True)
                    update(next(done), len(chosen))

                update(0, len(chosen))
                return await clarifier.aclarify_all(chosen, emit)

    lines = sys.stdout  # A progress bar takes `sys.stdout` over, and would send the lines to its own stream.
    results = run_until_interrupted(clarify_all())
    problems = [result.problem for result in results if result.problem]
    if as_json:
        print_json({"questions": len(results), "unchanged": len(problems), "results": results})
    elif not batch:
        print(printable(results[0].prompt) if lines.isatty() else results[0].prompt)
    if batch or problems:
        reason = f" The first clarification that was left out: {problems[0]}" if problems else ""
        summary = f"{len(results) - len(problems)} clarified, {len(problems)} unchanged.{reason}"
        stderr.print(printable(summary), markup=False, soft_wrap=True)


def _read(question: str | None, source: str | None) -> tuple[Sequence["Question"], bool]:
    """The questions, and whether they came as a batch."""
    from tempfile import TemporaryDirectory

    from clarify_env.questions import limits, load_questions

    if question is not None and source is not None:
        raise QuestionsError("Give one question or --questions, not both.")
    if source not in (None, "-"):
        return load_questions(str(source)), True
    if question not in (None, "-"):
        if os.path.isfile(str(question)):  # noqa: PTH113  (Path.is_file raises on a long text)
            raise QuestionsError(
                f"{question} is a file. To clarify what it holds, use --questions {question}"
            )
        return load_questions([str(question)]), False
    if sys.stdin.isatty():
        raise QuestionsError("Give a question, --questions FILE, or text on standard input.")
    piped = sys.stdin.buffer.read(limits.MAX_BYTES + 1).removeprefix(codecs.BOM_UTF8)
    if source is None and not re.match(rb'\s*\{\s*"', piped):
        try:
            return load_questions([piped.decode()]), False
        except UnicodeDecodeError as error:
            raise QuestionsError(f"Standard input is not UTF-8: {error}.") from None
    with TemporaryDirectory() as folder:
        (path := Path(folder, "standard-input.jsonl")).write_bytes(piped)
        return load_questions(path), True
