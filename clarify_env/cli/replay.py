"""`clarify-env replay`."""

import gc
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from clarify_env.cli.output import stderr, stdout
from clarify_env.errors import SettingsError
from clarify_env.terminal import inert

_OBJECTS_BETWEEN_COLLECTIONS = 100_000

ThemeOption = Annotated[Literal["dark", "light"], typer.Option(help="The colours to start in.")]


def replay(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or a folder of them.")],
    episode: Annotated[int | None, typer.Option(min=1, help="Open, print or export this episode.")] = None,
    plain: Annotated[bool, typer.Option("--plain", help="Print, as when output is not a terminal.")] = False,
    export: Annotated[Path | None, typer.Option(help="Write one episode to this .svg or .html file.")] = None,
    align: Annotated[
        Literal["relative", "start", "end"], typer.Option(help="How rollouts share the chart's axis.")
    ] = "relative",
    theme: ThemeOption = "dark",
) -> None:
    """See why each episode was or was not rewarded. It needs no model, and follows a run in progress."""
    printing = plain or not interactive()
    if not printing:  # Loading makes many objects and no garbage, so collecting only delays the first screen.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from clarify_env.view.catalog import Catalog
    from clarify_env.view.curves import Alignment

    catalog, alignment = Catalog(folder), Alignment(align)
    number, count = episode or (1 if export else None), len(catalog.entries)
    if number and number > count:
        raise SettingsError(f"There is no episode {number}: {folder} holds {count:,}.")
    chosen = catalog.entries[number - 1] if number else None

    if export and chosen:
        from clarify_env.view.export import export_episode

        export_episode(chosen.transcript(), export, chosen.number, alignment, theme)
        stderr.print(inert(f"Saved episode {chosen.number} in {export}"), soft_wrap=True)
    elif printing:
        from clarify_env.view.printing import print_catalog, print_episode

        if chosen:
            print_episode(stdout, chosen.transcript(), chosen.number, alignment=alignment)
        else:
            print_catalog(stdout, catalog, alignment)
    else:
        from clarify_env.view.tui.app import ReplayApp

        app = ReplayApp(catalog, chosen, alignment, theme)
        gc.freeze()  # No key should wait for a collection that walks the whole catalog.
        app.run()
        raise typer.Exit(app.return_code or 0)


def interactive() -> bool:
    """Whether there is a terminal to draw on and to read keys from."""
    return sys.stdin.isatty() and sys.stdout.isatty() and not stdout.is_dumb_terminal
