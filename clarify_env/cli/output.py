"""Results go to standard output; progress and errors go to standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec
from rich.console import Console

from clarify_env.terminal import inert

stdout = Console(highlight=False)
stderr = Console(highlight=False, stderr=True)


def print_json(result: object) -> None:
    """Print a result for programs, in ASCII so that no text in it can act on a terminal."""
    import json

    print(json.dumps(msgspec.to_builtins(result), indent=2))


def print_error(message: str) -> None:
    """Print an error, which may quote a server or a file."""
    stderr.print(inert("Error:", "bold red"), inert(message), soft_wrap=True)


@contextmanager
def progress(what: str) -> Iterator[Callable[[int, int], None]]:
    """A bar with an estimate, moved by calling it with (done, total). In a log, a line every 5%."""
    from rich import progress as bars

    columns = (bars.MofNCompleteColumn(), bars.TimeElapsedColumn(), "left:", bars.TimeRemainingColumn())
    with bars.Progress(
        bars.SpinnerColumn(),
        what,
        bars.BarColumn(),
        *columns,
        console=stderr,
        transient=True,
        disable=not stderr.is_terminal,
        speed_estimate_period=24 * 3600,  # Items can take many minutes, and end in bursts.
    ) as bar:
        task = bar.add_task(what, total=None, visible=False)

        def update(done: int, total: int) -> None:
            before = bar.tasks[0]
            if before.total is None:
                bar.reset(task, total=total, completed=done, visible=True)
                bar.start_task(task)
                bar.advance(task, 0)  # The estimate's first sample.
                return
            crossed = 20 * done // total > 20 * before.completed // total
            bar.update(task, completed=done, total=total)
            if crossed and not stderr.is_terminal:
                left = f", about {before.time_remaining:.0f} s left" if before.time_remaining else ""
                stderr.print(f"{what} {done}/{total}{left}")

        yield update
