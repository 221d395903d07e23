"""Question files as people save them: each must load like the clean one, or name its row and cause.

Run it with `python -m trials.question_files`. It needs no model.
"""

import csv
import io
import json
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from clarify_env.errors import QuestionsError
from clarify_env.questions import Question, limits, load_questions

CLEAN = [
    Question('What does "PF" mean, in a paging trace?', ("page fault", "power; factor", "flag"), "A", "q1"),
    Question("Café: how many µs\nare in 1,5 ms?", ("1.50", "15", "1500"), "C", "q2"),
    Question("What is {x} if $x + 1 = 3$?", ("3", "1", "2"), "C", "q3"),
    Question("Which blood group has only anti-B?", ("B", "A", "AB"), "B", "q4"),
]
OPTIONS: dict[str, Callable[[dict[str, str]], dict[str, Any]]] = {
    "lettered columns": dict,
    "named columns": lambda options: {f"Option {letter}": text for letter, text in options.items()},
    "a list": lambda options: {"choices": list(options.values())},
    "a mapping": lambda options: {"options": options},
    "two lists": lambda options: {"choices": {"text": list(options.values()), "label": list(options)}},
    "a list from pandas": lambda options: {"options": repr(list(options.values()))},
    "bars": lambda options: {"options": " | ".join(options.values())},
    "lettered lines": lambda options: {"options": "\n".join(map(". ".join, options.items()))},
    "letters in a line": lambda options: {"options": ", ".join(map(") ".join, options.items()))},
}
ANSWERS: dict[str, Callable[[str, str], dict[str, Any]]] = {
    "letter": lambda letter, _: {"answer": letter},
    "bracketed letter": lambda letter, _: {"Correct Answer": f"({letter.lower()})"},
    "text": lambda _, text: {"answer": text},
    "letter and text": lambda letter, text: {"answer": f"{letter}) {text}"},
    "number from 0": lambda letter, _: {"answer": "ABC".index(letter)},
    "number from 1": lambda letter, _: {"answer": "ABC".index(letter) + 1.0},
}
Records = list[dict[str, Any]]


class Case(NamedTuple):
    """A file, and what its refusal must say. With no `refusal`, it must load as `CLEAN`."""

    about: str
    suffix: str
    content: bytes
    refusal: str = ""


def records(options: str = "lettered columns", answers: str = "letter") -> Records:
    """The clean questions in one layout."""
    lettered = [dict(zip("ABC", question.options, strict=True)) for question in CLEAN]
    return [
        {"id": q.id, "question": q.text, **OPTIONS[options](own), **ANSWERS[answers](q.answer, own[q.answer])}
        for q, own in zip(CLEAN, lettered, strict=True)
        if q.answer
    ]


def table(rows: Records, *, rename: Callable[[str], str] = str, gap: bool = False, **dialect: Any) -> str:
    """As a spreadsheet writes it, with an empty row after each if there is a `gap`."""
    writer = csv.writer(text := io.StringIO(), **dialect)
    writer.writerow(map(rename, rows[0]))
    for row in rows:
        cells = [json.dumps(cell) if isinstance(cell, list | dict) else cell for cell in row.values()]
        writer.writerows([cells, [""] * len(cells)] if gap else [cells])
    return text.getvalue()


def lines(rows: Records) -> str:
    """As JSON Lines."""
    return "".join(json.dumps(row) + "\n" for row in rows)


SAVINGS: dict[str, tuple[str, Callable[[Records], str]]] = {
    "plain": (".csv", table),
    "byte-order mark, semicolons": (".CSV", lambda rows: "\ufeff" + table(rows, delimiter=";")),
    "tabs": (".tsv", lambda rows: table(rows, delimiter="\t", lineterminator="\n")),
    "capitals, all quoted": (".csv", lambda rows: table(rows, rename=str.upper, quoting=csv.QUOTE_ALL)),
    "remarks in the header": (".csv", lambda rows: table(rows, rename=" {} (required) ".format)),
    "title, empty rows": (".csv", lambda rows: "Questions,,\r\nDraft; May\r\n\r\n" + table(rows, gap=True)),
    "other columns": (".csv", lambda rows: table([{"": 0, **row, "notes": "a, b"} for row in rows])),
    "joined": (".csv", lambda rows: f"\ufeff{table(rows[:2])}\ufeff{table(rows[2:], rename=str.title)}"),
    "copied from a chat": (".csv", lambda rows: f"```csv\n{table(rows)}```\n"),
    "lines": (".jsonl", lines),
    "joined lines": (".jsonl", lambda rows: f"\ufeff{lines(rows[:2])}\r\n\ufeff{lines(rows[2:])}"),
    "under a title": (".json", lambda rows: json.dumps({"text": "Quiz", "Questions": rows}, indent=1)),
}
# A change to one record, and the cause that must be named.
DAMAGE: list[tuple[dict[str, Any], str]] = [
    ({"question": " "}, "'question' is empty"),
    ({"B": ""}, "option B is empty"),
    ({"B": "", "C": ""}, "2 to 26 options, not 1"),
    ({"answer": "D"}, "'D' is not one of the options"),
    ({"answer": "A, C"}, "'A, C' is not one of the options"),
    ({"answer": "0"}, "'0' is no option's text"),
    ({"question": "?" * limits.MAX_QUESTION_CHARS}, "over the limit"),
]


def cases() -> Iterator[Case]:
    """Every layout in every saving, then damage to each row, then files that cannot be read at all."""
    for options, answers, (saving, (suffix, save)) in product(OPTIONS, ANSWERS, SAVINGS.items()):
        yield Case(f"{options}; {answers}; {saving}", suffix, save(records(options, answers)).encode())
    for (change, cause), index in product(DAMAGE, range(len(CLEAN))):
        rows = [row | change if i == index else row for i, row in enumerate(records())]
        yield Case(cause, ".csv", table(rows).encode(), f"row {index + 2}: .*{cause}")
        yield Case(
            cause, ".csv", f"Quiz\n{table(rows, gap=True)}".encode(), f"row {2 * index + 3}: .*{cause}"
        )
        yield Case(cause, ".jsonl", lines(rows).encode(), f"line {index + 1}: .*{cause}")
    plain = table(records())
    for encoding, line in (("cp1252", 3), ("mac-roman", 3), ("utf-16", 1), ("utf-16-le", 3)):
        yield Case(encoding, ".csv", plain.encode(encoding), f"line {line} .*as UTF-8")
    yield Case("no quotation marks", ".csv", plain.replace('"', "").encode(), "row 2: it has 7 cells")
    yield Case("cut short", ".csv", plain.partition("µs")[0].encode(), "row 3: unexpected end")
    yield Case("cut short", ".jsonl", lines(records())[:-9].encode(), "line 4 is not valid JSON")
    yield Case("no header", ".csv", plain.partition("\n")[2].encode(), "header with a 'question' column")
    yield Case("a workbook", ".xlsx", b"PK\3\4", "Save a spreadsheet as")


def outcome(case: Case, folder: Path) -> str:
    """What became of one file. Only 'loaded' and 'refused' are right."""
    (path := folder / f"questions{case.suffix}").write_bytes(case.content)
    try:
        return "loaded" if load_questions(path) == CLEAN and not case.refusal else "misread"
    except QuestionsError as error:
        return "refused" if case.refusal and re.search(case.refusal, str(error)) else f"wrongly: {error}"


def seconds_to_refuse(path: Path) -> float:
    """The processor time until a file that is over a limit is refused."""
    start = time.process_time()
    try:
        load_questions(path)
    except QuestionsError:
        return time.process_time() - start
    raise AssertionError(f"{path.name} is over a limit, and loaded")


def main() -> None:
    """Print the outcomes, and exit with 1 if any is wrong."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        outcomes = [(case.about, outcome(case, folder)) for case in cases()]
        counts = Counter(result for _, result in outcomes)
        wrong = [f"  {about}: {result}" for about, result in outcomes if result not in ("loaded", "refused")]
        print(
            f"{len(outcomes)} files: {counts['loaded']} loaded like the clean one, "
            f"{counts['refused']} refused with their place and cause, {len(wrong)} wrong.",
            *wrong,
            sep="\n",
        )
        with (folder / "bytes.csv").open("wb") as sparse:
            sparse.truncate(limits.MAX_BYTES + 1)
        (folder / "rows.csv").write_text("question,answer\n" + "Why?,So\n" * (limits.MAX_QUESTIONS + 1))
        for limit, file in ((limits.MAX_BYTES, "bytes.csv"), (limits.MAX_QUESTIONS, "rows.csv")):
            print(f"Over {limit:,} {Path(file).stem}: refused in {seconds_to_refuse(folder / file):.2f} s.")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
