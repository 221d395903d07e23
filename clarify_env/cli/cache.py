"""`clarify-env cache`."""

import typer

from clarify_env.cli import options
from clarify_env.cli.output import print_json, stdout
from clarify_env.terminal import inert

cache = typer.Typer()


@cache.callback(invoke_without_command=True)
def show(
    context: typer.Context, cache_dir: options.CacheDirOption = None, as_json: options.JsonOption = False
) -> None:
    """Show where cached rollouts are kept and how much room they take, or clear them."""
    from rich.filesize import decimal

    from clarify_env.cache import RolloutCache

    if context.invoked_subcommand:
        context.obj = cache_dir  # Given before `clear`, it must not be passed over for the default.
        return
    rollouts = RolloutCache(cache_dir)
    if as_json:
        print_json({"path": str(rollouts.path), "bytes": rollouts.size})
    else:
        stdout.print(inert(f"{rollouts.path}: {decimal(rollouts.size)}"), soft_wrap=True)


@cache.command()
def clear(context: typer.Context, cache_dir: options.CacheDirOption = None) -> None:
    """Forget every cached rollout. Run folders are untouched, and running commands sample what they miss."""
    from rich.filesize import decimal

    from clarify_env.cache import RolloutCache

    rollouts = RolloutCache(cache_dir or context.obj)
    size = rollouts.size
    rollouts.clear()
    stdout.print(inert(f"Freed {decimal(size)} in {rollouts.path}"), soft_wrap=True)
