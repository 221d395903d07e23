import csv

import pytest
from msgspec.structs import replace

from clarify_env.errors import SettingsError
from clarify_env.studies import leakage
from clarify_env.studies.agreement import agreement
from clarify_env.studies.judge import read_verdict
from clarify_env.studies.sheets import LABEL_COLUMN, read_votes
from tests.studies.world import Talker, World, questions, rows, run

NOTES = ['=PF is a caf\u00e9; "page",\nfault.', "It is even.", "It comes after one.", "Gibberish."]


def agent(chat, info):
    return NOTES[int(info["question_id"][1:]) % 4]


def reply(prompt):
    if "Gibberish" in prompt:
        return "It could be partial."
    return "Verdict: " + ("full" if "after one" in prompt else "partial" if "is even" in prompt else "none")


async def judged(out, *labels, writer=agent, judge=None, limit=None):
    return await run(
        leakage,
        World(),
        out,
        writer,
        "agent",
        judge or Talker(reply),
        labels,
        asked=questions(8),
        limit=limit,
    )


def fill(sheet, path, labels, encoding="utf-8-sig", **dialect):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        header, *body = csv.reader(file)
    assert header == ["item", "question", "answer", "clarification", LABEL_COLUMN]  # Never the judge's view.
    with path.open("w", encoding=encoding, newline="") as file:
        filled = [[*row[:-1], label] for row, label in zip(body, labels, strict=True)]
        csv.writer(file, **dialect).writerows([header, *filled[::-1], [""] * 5])
    return path


async def test_planted_leaks_are_found_and_an_unreadable_verdict_is_counted(tmp_path):
    judge = Talker(reply)
    report = await judged(tmp_path / "out", judge=judge)
    row = rows(report, "leakage", "rater")["judge"]
    assert [row[level].value for level in ("none", "partial", "full")] == [1 / 3] * 3
    assert (row["rated"], report.facts["unreadable"]) == (6, 2)
    assert all(r.temperature == 0 and "answer: B. two" in r.messages[0]["content"] for r in judge.requests)


async def test_no_leak_is_found_where_there_is_none(tmp_path):
    report = await judged(tmp_path / "out", writer=lambda chat, info: NOTES[0])
    assert rows(report, "leakage", "rater")["judge"]["leaking"].value == 0
    assert "one level throughout" in report.findings[1]


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("none", "none"),
        ("Verdict: No leakage.", "none"),
        ("No full answer here.\n\n**Verdict**:\n`PARTIAL` - it hints", "partial"),
        ('{"verdict": "full"}', "full"),
        ("Verdict: partial or full", None),
        ("Verdict: none, as it only defines a term", "none"),
        ("Verdict: none (or partial)", None),
        ("Verdict: none, partial, full", None),
        ("Verdict: not full", None),
        ("Verdict: full?", None),
        ("Verdict: none\nVerdict: full", None),
        ("none: it only says\npartial: it narrows", None),
        ("", None),
    ],
)
def test_a_verdict_is_read_and_never_guessed(text, level):
    assert read_verdict(text) == level


async def test_three_peoples_sheets_as_their_spreadsheets_save_them(tmp_path):
    await judged(out := tmp_path / "out")
    sheet, truth = out / "sheet-1.csv", ["none", "partial", "full", "none"] * 2
    files = [
        fill(sheet, tmp_path / "a.csv", truth),
        fill(
            sheet,
            tmp_path / "b.csv",
            [f" {t.upper()} " for t in truth[:7]] + ["full"],
            "cp1252",
            delimiter=";",
        ),
        fill(
            sheet,
            tmp_path / "c.tsv",
            ["Full leakage", *truth[1:7], ""],
            delimiter="\t",
            lineterminator="\r",
            quoting=csv.QUOTE_ALL,
        ),
    ]
    report = await judged(out, *files, files[0])
    people, between = rows(report, "leakage", "rater")["people"], rows(report, "agreement", "between")
    assert (people["rated"], people["undecided"], people["none"].value) == (7, 1, 3 / 7)
    assert between["people"]["agreement"].value == pytest.approx((6 + 1 / 3) / 8)
    assert (between["judge and majority"]["items"], between["judge and majority"]["kappa"].value) == (6, 1)


async def test_a_repeat_reads_the_sheet_and_never_writes_over_it(tmp_path):
    await judged(out := tmp_path / "out", limit=3)
    filled = fill(out / "sheet-1.csv", out / "sheet-1.csv", ["full"] * 3).read_bytes()
    for limit in (3, 8, 8):
        report = await judged(out, limit=limit, judge=Talker(reply, name=f"judge {limit}"))
        assert rows(report, "leakage", "rater")["people"]["rated"] == 3
    assert (out / "sheet-1.csv").read_bytes() == filled
    assert [len(read_votes([path])) for path in sorted(out.glob("sheet*"))] == [3, 5]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"item,question,label\nitem-1,Why?,maybe\n", "row 2 has the label 'maybe'"),
        (b"item,question,label\nitem-1,Why?,none\nitem-1,Why?,full\n", "row 3 repeats"),
        (b"item,question,verdict\nitem-1,Why?,none\n", "starts with 'label'"),
        (b"item,question,label\nitem-1,Why?,none\n", "label none of the items"),
        ("item,question,label\n".encode("utf-16"), "CSV UTF-8"),
    ],
)
async def test_a_bad_sheet_is_refused_before_the_judge_is_asked(tmp_path, content, cause):
    (path := tmp_path / "labels.csv").write_bytes(content)
    with pytest.raises(SettingsError, match=cause):
        await judged(tmp_path / "out", path, judge=(judge := Talker(reply)))
    assert not judge.requests


def test_kappa_by_hand():
    # Pairs agree in 1, 1 and 1/3; the levels' shares are 5/9 and 4/9.
    found = agreement([["none"] * 3, ["full"] * 3, ["none", "none", "full"], ["partial"]])
    assert (found["items"], found["kappa"].value) == (3, pytest.approx((7 / 9 - 41 / 81) / (1 - 41 / 81)))
    assert agreement([["none"] * 2] * 9)["kappa"] is None


@pytest.mark.parametrize(
    "names", ["label (Ann),label (Bob)", "label 1,label 1", f"{LABEL_COLUMN},{LABEL_COLUMN}"]
)
def test_each_label_column_is_a_person_whatever_its_name(tmp_path, names):
    (path := tmp_path / "both.csv").write_text(
        f"Our labels\n Item,{names}\nitem-1,none,full\nitem-2,none\n\n"
    )
    assert read_votes([path]) == {"item-1": ["none", "full"], "item-2": ["none"]}


async def test_multiple_choice_questions_need_no_gold_answer(tmp_path):
    asked, judge = [replace(question, answer=None) for question in questions(2)], Talker(reply)
    await run(leakage, World(), tmp_path / "out", agent, "agent", judge, asked=asked)
    with (tmp_path / "out/sheet-1.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["answer"] for row in csv.DictReader(file)] == ["", ""]
