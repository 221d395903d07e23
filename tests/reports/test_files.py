import csv
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from clarify_env.reports import Column, Estimate, Report, Table
from clarify_env.reports.files import markdown, write_csv, write_report

COLUMNS = [Column("name", "Name"), Column("rate", "Rate", ".0%")]


def read(path, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


def test_a_report_is_written_in_every_form(tmp_path):
    rows = [{"name": "α", "rate": Estimate(0.5, 0.25, 0.75), "change": -3}, {"name": "b", "rate": None}]
    tables = [Table("rates", "Rates", rows, COLUMNS), Table("long", "All of it", [{"x": 1}])]
    write_report(Report(tables, ["It rose."], {"seed": 3}), tmp_path)
    assert read(tmp_path / "rates.csv") == [
        ["name", "rate", "rate_low", "rate_high", "change"],
        ["α", "0.5", "0.25", "0.75", "-3"],
        ["b", "", "", "", ""],
    ]
    assert read(tmp_path / "long.csv") == [["x"], ["1"]]
    stored = json.loads((tmp_path / "report.json").read_bytes())
    assert list(stored) == ["seed", "rates", "findings"]
    assert stored["rates"][0]["rate"] == {"value": 0.5, "low": 0.25, "high": 0.75}
    assert "| α | 50% [25%, 75%] |\n| b | - |" in (tmp_path / "report.md").read_text("utf-8")


@pytest.mark.parametrize("delimiter", ",;\t")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text('=+-@;,\t\r\n" A1(', max_size=8))
def test_no_cell_is_a_formula_whatever_separator_a_spreadsheet_assumes(tmp_path, delimiter, text):
    write_csv([{"id": "q", "text": text}], tmp_path / "t.csv")
    cells = [cell for row in read(tmp_path / "t.csv", delimiter) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


@pytest.mark.parametrize("text", ["a|b", "<b>x</b>", "![i](http://x)", "**a** _b_ `c`", "snake_case [1, 2]"])
def test_markdown_shows_text_as_it_is(text):
    report = Report([Table("t", "T", [{"name": text}], COLUMNS)], [])
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown(report))
    cell = [token for token in tokens if token.type == "inline"][-2]
    assert [(child.type, child.content) for child in cell.children] == [("text", text)]
