import json
import sys
from types import SimpleNamespace

import pytest

from clarify_env.errors import MissingExtraError, QuestionsError
from clarify_env.questions import Question, load_questions

PUBLISHED = {
    ("TIGER-Lab/MMLU-Pro", "test"): {
        "question_id": 7, "question": "Q?", "options": ["x", "y"], "answer": "B", "answer_index": 0,
    },
    ("m-a-p/SuperGPQA", "train"): {
        "uuid": "7", "question": "Q?", "options": ["x", "A"], "answer": "A", "answer_letter": "B",
    },
    ("GBaker/MedQA-USMLE-4-options-hf", "test"): {
        "id": "7", "sent1": "Q?", "sent2": "", "ending0": "1", "ending1": "0", "label": 1,
    },
    ("SaylorTwift/bbh", "test"): {"input": "Q?\nOptions:\n(A) x\n(B) y", "target": "(B)"},
}  # fmt: skip


@pytest.fixture
def local_hub(monkeypatch):
    def load_dataset(repository, name, split):
        return SimpleNamespace(to_list=lambda: [PUBLISHED[repository, split]])

    monkeypatch.setitem(sys.modules, "datasets", SimpleNamespace(load_dataset=load_dataset))


@pytest.mark.parametrize(
    ("name", "options"), [("mmlu-pro", ("x", "y")), ("SuperGPQA", ("x", "A")), ("medqa", ("1", "0"))]
)
def test_benchmarks_by_name(local_hub, name, options):
    assert load_questions(name) == [Question("Q?", options, "B", "7")]


def test_bbh_by_name_has_every_task(local_hub):
    questions = load_questions("bbh")
    assert len({question.id.partition("/")[0] for question in questions}) == 27
    assert {(question.text, question.options, question.answer) for question in questions} == {
        ("Q?", ("x", "y"), "B")
    }


def test_hub_failures_name_the_fix(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("offline")

    monkeypatch.setitem(sys.modules, "datasets", SimpleNamespace(load_dataset=offline))
    with pytest.raises(QuestionsError, match=r"offline.*downloaded copy"):
        load_questions("medqa")
    monkeypatch.setitem(sys.modules, "datasets", None)
    with pytest.raises(MissingExtraError, match="hub"):
        load_questions("medqa")


def test_the_sample():
    questions = load_questions("sample")
    assert len(questions) == 12
    assert all(len(q.text.split()) < 40 and len(q.options) == 4 and q.answer in "ABCD" for q in questions)
    assert load_questions(questions) == questions


def test_a_list_may_mix_forms():
    questions = load_questions([" Why? ", {"Prompt": "2+2?", "Target": 4.0}, Question("Q?", ("x", "y"), "y")])
    assert [(q.text, q.answer) for q in questions] == [("Why?", None), ("2+2?", "4"), ("Q?", "B")]


def test_ids_are_unique_and_survive_reordering():
    given = [Question("a", id="x"), Question("b", id="x"), Question("c", id="x#2")]
    assert [question.id for question in load_questions(given)] == ["x", "x#3", "x#2"]
    assert load_questions(["a", "b"]) == load_questions(["b", "a"])[::-1]
    assert len({question.id for question in load_questions(["a", "a"])}) == 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("mmlu", "known names are sample"),
        ("", "no such"),
        ([], "no questions"),
        ([3], "item 1"),
        (None, "a list"),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(QuestionsError, match=message):
        load_questions(source)


@pytest.mark.parametrize(
    ("name", "letter"),
    [("mmlu_pro", "answer"), ("supergpqa", "answer_letter"), ("medqa_us_4options", "answer_idx")],
)
def test_published_files(shared_data, name, letter):
    path = shared_data / "questions" / f"{name}.jsonl"
    with path.open(encoding="utf-8") as lines:
        expected = [(r["question"].strip(), len(r["options"]), r[letter]) for r in map(json.loads, lines)]
    assert [(q.text, len(q.options), q.answer) for q in load_questions(path)] == expected


def test_published_bbh_folder(shared_data):
    questions = load_questions(shared_data / "questions" / "bbh")
    assert len({question.id for question in questions}) == 540
    unparsed = {question.answer for question in questions if "\n(A) " in question.text}
    assert unparsed == {"Monsters, Inc", "dearth, wind, & fire", "(A)"}


def test_a_data_frame_is_refused_rather_than_read_as_its_column_names():
    frame = pytest.importorskip("pandas").DataFrame({"question": ["Why?"], "answer": [4]})
    with pytest.raises(QuestionsError, match=r'to_dict\("records"\)'):
        load_questions(frame)
    assert [(one.text, one.answer) for one in load_questions(frame.to_dict("records"))] == [("Why?", "4")]
