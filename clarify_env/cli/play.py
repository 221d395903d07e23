"""`clarify-env play`."""

from shlex import quote
from typing import Annotated, Any

import typer

from clarify_env.cli import options
from clarify_env.cli.output import stderr
from clarify_env.cli.replay import ThemeOption, interactive
from clarify_env.errors import SettingsError
from clarify_env.settings import DEFAULT_MODEL
from clarify_env.terminal import inert


@options.with_settings(options.METHOD + options.MODEL)
def play(
    responder: options.ResponderOption = DEFAULT_MODEL,
    questions: options.QuestionsOption = "sample",
    question: Annotated[str | None, typer.Option(help="Your own question, in place of --questions.")] = None,
    split: options.SplitOption = "all",
    limit: options.LimitOption = None,
    seed: options.SeedOption = 0,
    out: options.OutOption = None,
    cache_dir: options.CacheDirOption = None,
    templates: options.TemplatesOption = None,
    theme: ThemeOption = "dark",
    **settings: Any,
) -> None:
    """Be the agent: write clarifications for a live responder, in the viewer. Episodes are saved."""
    if not interactive():
        raise SettingsError("play needs a terminal. To play from a program, use `run --agent file.py:Name`.")
    from clarify_env.cli.interrupts import run_until_interrupted
    from clarify_env.envs.awaitable import AsyncClarifyEnv
    from clarify_env.questions import select_questions
    from clarify_env.runs.runner import run_config
    from clarify_env.runs.writer import RunWriter
    from clarify_env.view.session import Session
    from clarify_env.view.tui.play import PlayApp

    source = questions if question is None else [question]
    env = AsyncClarifyEnv(responder, source, cache_dir=cache_dir, templates=templates, **settings)
    chosen = select_questions(env.questions, split=split, limit=limit, seed=seed)

    async def host() -> int:
        async with env:
            stderr.print("Reaching the responder…")
            config = await run_config(env, {"name": "human"}, seed, split)
            with RunWriter(out or config.default_folder(), config) as writer:
                app = PlayApp(session := Session(env, chosen, writer, seed), theme)
                try:
                    await app.run_async()
                finally:
                    session.save()
        stderr.print(inert(f"Your episodes: clarify-env replay {quote(str(writer.path))}"), soft_wrap=True)
        return app.return_code or 0

    raise typer.Exit(run_until_interrupted(host()))
