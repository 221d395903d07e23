import csv
import json
from collections import Counter

import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from clarify_env.errors import QuestionsError
from clarify_env.questions import Question, limits, load_questions
from trials import question_files

EXPECTED = [Question("Café, or tea?", ("1.10", "tea"), "B", "q1")]
RECORD = {"id": "q1", "question": "Café, or tea?", "options": ["1.10", "tea"], "answer": "B"}


def load(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_questions(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.jsonl", "\ufeff\r\n" + json.dumps(RECORD) + "\r\n\r\n"),
        ("q.jsonl", json.dumps(RECORD).replace('"1.10"', "1.10")),
        ("q.json", json.dumps([RECORD], indent=2)),
        ("q.json", json.dumps({"title": "Mine", "Questions": [RECORD]})),
        ("q.csv", 'id,question,A,B,C,answer\nq1,"Café, or tea?",1.10,tea,,B\n'),
        (
            "Q.CSV",
            "\ufeffID;Question;Option A;Option B;Correct Answer\r\n;;;;\r\nq1;Café, or tea?;1.10;tea;tea",
        ),
        ("q.csv", 'Question,,\n\nid, question, choices, answer\nq1, "Café, or tea?", 1.10 | tea, (b)\n'),
        ("q.csv", "sep=;\nid;question;option1;option2;answer;\nq1;Café, or tea?;1.10;tea;2;\n"),
        ("q.csv", 'id,question,options,answer\nq1,"Café, or tea?","A) 1.10\nB) tea",B. tea\n'),
        ("q.tsv", "id\tquestion\toptions\tanswer\nq1\tCafé, or tea?\t['1.10', 'tea']\tB\n"),
        ("q.tsv", "id\tquestion\toptions\tanswer_index\nq1\tCafé, or tea?\t['1.10' 'tea']\t1\n"),
        ("q.tsv", "id\tquestion\toptions\tanswer\nq1\tCafé, or tea?\t{'A': '1.10', 'B': 'tea'}\tB\n"),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    assert load(tmp_path, name, content) == EXPECTED


def test_parquet(tmp_path):
    parquet.write_table(pyarrow.Table.from_pylist([RECORD | {"image": b"\0"}]), tmp_path / "q.parquet")
    assert load_questions(tmp_path / "q.parquet") == EXPECTED


def test_parquet_with_options_under_an_unknown_name_is_refused_as_any_file_is(tmp_path):
    record = {"question": "Which?", "alternatives": ["this", "that"], "answer": "B"}
    parquet.write_table(pyarrow.Table.from_pylist([record]), tmp_path / "q.parquet")
    with pytest.raises(QuestionsError, match=r"every answer is a letter.*'alternatives'"):
        load_questions(tmp_path / "q.parquet")


def test_a_whole_number_saved_as_a_float_is_still_its_options_text(tmp_path):
    loaded = load(tmp_path, "q.csv", "question,A,B,C,answer\nq,3,5,7,3.0\nr,10,250,30,250.0\n")
    assert [question.answer for question in loaded] == ["A", "B"]


def test_a_topic_label_does_not_fill_in_for_a_blank_answer(tmp_path):
    loaded = load(tmp_path, "q.csv", "question,answer,label\nq,,maths\nr,4,maths\n")
    assert [question.answer for question in loaded] == [None, "4"]


def test_commas_in_a_single_column_are_text(tmp_path):
    assert load(tmp_path, "q.csv", "question\nThis, or that?\n")[0].text == "This, or that?"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", "question,answer\nok,1\nthis, or that,2\n", "row 3: it has 3 cells under a header of 2"),
        ("q.csv", 'question,answer\nok,1\n"open,2\nnext,3\n', "row 3: unexpected end of data"),
        ("q.csv", "Title\nquestion,answer\n\n,1\n", "row 4: 'question' is empty"),
        ("q.csv", "question,Question\na,b\n", "row 1: 'Question' appears twice"),
        ("q.csv", "question,A,B,C\nq,x,,z\n", "row 2: option B is empty"),
        ("q.csv", "question,A,B,answer\nq,x,y,E\n", "row 2: the answer 'E' is not one of the options"),
        (
            "q.csv",
            "question,option1,option2,answer\nq,2,5,2\n",
            "row 2: the answer '2' could be option A or B",
        ),
        ("q.csv", 'question,options\nq,"x, y"\n', "row 2: a question takes 2 to 26 options, not 1"),
        ("q.csv", "frage,antwort\nq,a\n", "header with a 'question' column"),
        ("q.csv", "question\ncafé\n".encode("cp1252"), "line 2 is not UTF-8"),
        ("q.csv", "question,A,B,D\nq,w,x,z\n", "row 1: 'D' looks like an option"),
        ("q.csv", "question,A,B,C,answer\nq,yes,no,A\n", "row 2: it has 4 cells under a header of 5"),
        ("q.csv", "question,first,second,answer\nq,x,y,B\n", "row 2: every answer is a letter.*'first'"),
        ("q.csv", "question,passage\nq,\nr,Once\n", "row 3: the model would see 'question' without"),
        ("q.csv", "question,options\nq,P(A|B); P(B|A)\n", "row 2: . stands inside brackets"),
        ("q.csv", "question,options\nq,A) x B) y D) z\n", "row 2: .* skip a label"),
        ("q.csv", "question,A,B,answer\nq,B,A,A\n", "row 2: the answer 'A' could be option A or B"),
        ("q.csv", "question\n", "holds no questions"),
        ("q.jsonl", '"ok"\n{"question": \n', "line 2 is not valid JSON"),
        ("q.jsonl", '{"question": ["a"]}', "line 1: the question must be text"),
        ("q.json", '["ok", {"title": "x"}]', "item 2: no 'question' among"),
        pytest.param("q.json", "[" * 100_000, "cannot be read", id="nested"),
        ("q.parquet", "question\n", "not a readable Parquet file"),
        ("q.xlsx", "PK", "CSV UTF-8"),
    ],
)
def test_refusals_name_the_file_row_and_cause(tmp_path, name, content, message):
    with pytest.raises(QuestionsError, match=f"{name}.*{message}"):
        load(tmp_path, name, content)


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("MAX_BYTES", "bytes is over"),
        ("MAX_QUESTIONS", "more than 2"),
        ("MAX_QUESTION_CHARS", "line 1: 3 char"),
    ],
)
def test_limits(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(QuestionsError, match=message):
        load(tmp_path, "q.jsonl", '"one"\n"two"\n"six"\n')


cells = st.text(alphabet="xyzé,;|\t\n\"' {}\x85", max_size=12).map("<{}>".format)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(cells, cells, cells), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_text_survives_a_spreadsheet(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("Question", "A", "B"), *rows])
    assert [(question.text, *question.options) for question in load_questions(path)] == rows


def test_every_file_of_the_trial(tmp_path):
    outcomes = Counter(question_files.outcome(case, tmp_path) for case in question_files.cases())
    assert outcomes == {"loaded": 648, "refused": 93}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Q,A\nWhy?,So\n", ("Why?", (), "So")),
        ("Questions\n\nquestion\nWhy?\n", ("Why?", (), None)),
        ("| Question | Answers |\n|---|:---:|\n| Why? | So |\n", ("Why?", (), "So")),
        ("question,opa,opb,answer_number\nq,2,1,1\n", ("q", ("2", "1"), "A")),
        ("question,option1,option2,answer_index\nq,x,y,1\n", ("q", ("x", "y"), "B")),
        ("question,A,B,answer_text\nq,B,A,A\n", ("q", ("B", "A"), "B")),
        ("question,A,B,answer\nq,x,é y,E\u0301\u00a0y\n", ("q", ("x", "é y"), "B")),
        ("question,options,answer\nq,1) x 2) y,Option 2\n", ("q", ("x", "y"), "B")),
        ("question,options\nq,A. vitamin B. x | B. y\n", ("q", ("vitamin B. x", "y"), None)),
        ("question,answer_text,topic\nWhich note?,C,music\n", ("Which note?", (), "C")),
    ],
)
def test_other_layouts(tmp_path, content, expected):
    assert [(q.text, q.options, q.answer) for q in load(tmp_path, "q.csv", content)] == [expected]


def test_the_right_answer_is_shuffled_among_wrong_ones():
    rows = [{"question": f"{i}?", "Correct Answer": 1, "distractor1": 2, "distractor2": 3} for i in range(30)]
    questions = load_questions(rows)
    assert {question.answer for question in questions} == set("ABC")
    assert {question.options["ABC".index(question.answer)] for question in questions} == {"1"}
    assert load_questions(rows[::-1]) == questions[::-1]


@given(
    st.lists(st.tuples(st.permutations("012AB"), st.integers(0, 4)), min_size=1, max_size=4),
    st.sampled_from([lambda o, i: "ABCDE"[i], lambda o, i: o[i], lambda o, i: i, lambda o, i: i + 1]),
)
def test_an_answer_is_read_rightly_or_refused_however_it_is_written(rows, write):
    records = [{"question": "?", "options": options, "answer": write(options, i)} for options, i in rows]
    try:
        read = [question.answer for question in load_questions(records)]
    except QuestionsError as error:
        read = str(error)
    assert read == ["ABCDE"[i] for _, i in rows] or "could be option" in read
