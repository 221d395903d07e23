import json

from clarify_env.grading import grade
from clarify_env.questions import load_questions


def graded(shared_data, name):
    with (shared_data / "responses" / f"{name}.jsonl").open(encoding="utf-8") as lines:
        for record in map(json.loads, lines):
            fields = {"question": record["question"], "options": record["options"], "answer": record["gold"]}
            yield record, grade(load_questions([fields])[0], record["response"])


def test_bbh_verdicts_are_the_authors(shared_data):
    for record, result in graded(shared_data, "bbh"):
        stated = record["response"].rpartition("answer is ")[2].strip().removesuffix(".")
        assert result.correct == (stated == record["gold"]), record["response"][-200:]


def test_awkward_mmlu_pro_responses_match_their_model_made_labels(shared_data):
    clear = [
        pair
        for pair in graded(shared_data, "mmlu_pro_model_labelled")
        if pair[0]["label_kind"] != "ambiguous"
    ]
    assert len(clear) == 35
    assert sum(result.prediction != record["label"] for record, result in clear) <= 1


def test_an_unclosed_thinking_block_has_no_answer(shared_data):
    unclosed = [
        result.prediction
        for record, result in graded(shared_data, "mmlu_pro")
        if "<think>" in record["response"] and "</think>" not in record["response"]
    ]
    assert set(unclosed) == {None}
