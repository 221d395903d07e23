"""The `clarify-env` command. Commands import what they need when they run, so that `--help` is quick."""

import io
import os
import sys

import typer

from clarify_env.cli.audit import audit
from clarify_env.cli.cache import cache
from clarify_env.cli.check import check
from clarify_env.cli.clarify import clarify
from clarify_env.cli.demo import demo
from clarify_env.cli.evaluate import evaluate
from clarify_env.cli.output import print_error, stderr
from clarify_env.cli.play import play
from clarify_env.cli.replay import replay
from clarify_env.cli.rescore import rescore
from clarify_env.cli.run import run
from clarify_env.cli.study import study
from clarify_env.cli.train import train
from clarify_env.errors import ClarifyError

app = typer.Typer(
    help="Reward an agent for clarifying questions to a frozen reasoning model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo, check, audit, run, rescore, replay, play, train):
    app.command()(command)
app.command("eval")(evaluate)
app.command()(clarify)
app.add_typer(study, name="study")
app.add_typer(cache, name="cache")


def main() -> None:
    """Run the command line. The library's own errors end it with a message and status 1."""
    # Whatever the locale, a file or a pipe gets UTF-8, and a terminal gets "?" for what it cannot show.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    if not stderr.is_terminal:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        app()
    except ClarifyError as error:
        print_error(str(error))
        sys.exit(1)
