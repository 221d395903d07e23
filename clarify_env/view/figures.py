"""Pictures of a whole run."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions
from rich.text import Text

from clarify_env.view.canvas import Canvas, Series, whole_number
from clarify_env.view.catalog import OUTCOMES, Entry
from clarify_env.view.palette import Palette


@dataclass(frozen=True)
class RewardChart:
    """A training run's mean reward at each step. The axis always spans 0 to 1, the default reward's range."""

    rewards: Mapping[int, float]
    palette: Palette
    height: int = 7

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        steps, rewards = list(self.rewards), list(self.rewards.values())
        x_limits = steps[0], max(steps[-1], steps[0] + 1)
        y_limits = min(0, *rewards), max(1, *rewards)
        canvas = Canvas(options.max_width, self.height, len("-0.25 ┤"), x_limits, y_limits)
        series = Series(steps, rewards, self.palette.good, keep_peaks=False)
        yield from canvas.draw([series], whole_number, self.palette.muted)


@dataclass(frozen=True)
class OutcomeBars:
    """How many episodes ended in each way."""

    entries: Sequence[Entry]
    palette: Palette

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        counts = Counter(entry.outcome for entry in self.entries)
        for outcome in OUTCOMES:
            label = f" {outcome:<9} {counts[outcome]:>{len(f'{len(self.entries):,}')},} "
            cells = (options.max_width - len(label)) * counts[outcome] // max(len(self.entries), 1)
            colour = self.palette.good if outcome == "qualified" else self.palette.bad
            yield Text.assemble((label, self.palette.muted), ("━" * cells, colour))
