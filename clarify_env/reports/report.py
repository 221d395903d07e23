"""A report as values, apart from the forms in which it is shown."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Estimate(msgspec.Struct, frozen=True):
    """A value and its 95% interval. The bounds are None where there is too little to tell."""

    value: float
    low: float | None = None
    high: float | None = None

    def side_of(self, reference: float = 0.0) -> int:
        """1 or -1 if the whole interval lies above or below `reference`, and otherwise 0.

        >>> Estimate(2, 1, 3).side_of(0), Estimate(2, 1, 3).side_of(1), Estimate(2).side_of(0)
        (1, 0, 0)
        """
        if self.low is None or self.high is None:
            return 0
        return int(self.low > reference) - int(self.high < reference)

    def __format__(self, spec: str) -> str:
        if self.low is None or self.high is None:
            return format(self.value, spec)
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


Cell = str | int | float | Estimate | None
Row = Mapping[str, Cell]
Drawing = Callable[["Figure"], None]


class Column(NamedTuple):
    """A row's key, the heading that people read, and a format spec. Files for programs use the key."""

    key: str
    heading: str
    spec: str = ""


@dataclass(frozen=True)
class Table:
    """Rows of cells. JSON and CSV hold every key of a row; the terminal and Markdown show `columns`.

    Attributes:
        name: Its key in the JSON, and the name of its CSV file.
        title: What people read above it.
        rows: A missing key is an empty cell.
        columns: With none, the table goes to its CSV file alone, as suits long ones.
        section: A format string over a row. People see a table for each of its values, in place of columns.
    """

    name: str
    title: str
    rows: Sequence[Row]
    columns: Sequence[Column] = ()
    section: str = ""

    def sections(self) -> dict[str, list[list[str]]]:
        """Titles, each with its rows' shown cells as text."""
        sections: dict[str, list[list[str]]] = {}
        for row in self.rows:
            title = f"{self.title}: {self.section.format_map(row)}" if self.section else self.title
            cells = ["-" if row.get(key) is None else format(row[key], spec) for key, _, spec in self.columns]
            sections.setdefault(title, []).append(cells)
        return sections


@dataclass(frozen=True)
class Report:
    """The outcome of one command.

    Attributes:
        tables: In reading order.
        findings: Plain sentences on what the tables show.
        facts: Further values for the top level of the JSON.
        figures: File names without a suffix, each with the function that fills a Matplotlib figure.
    """

    tables: Sequence[Table]
    findings: Sequence[str]
    facts: Mapping[str, Any] = field(default_factory=dict)
    figures: Mapping[str, Drawing] = field(default_factory=dict)

    @property
    def shown_tables(self) -> list[Table]:
        """Those that people read."""
        return [table for table in self.tables if table.columns]

    def as_json(self) -> dict[str, Any]:
        """The facts, the shown tables' rows under their names, and the findings."""
        return {**self.facts, **{t.name: t.rows for t in self.shown_tables}, "findings": self.findings}
