import json
from pathlib import Path

import pytest

from clarify_env import Question, load_questions
from clarify_env.evaluation import Benchmark
from clarify_env.evaluation.grid import load_grid
from clarify_env.questions.seen import write_marks
from clarify_recipes.loading import load_recipe
from tests.support.tiny_models import save_tiny_model


def results(output):
    return {row["method"]: row for row in json.loads(output)["results"]}


def test_one_command_writes_every_form_and_a_later_one_adds_to_it(cli, server):
    command = ("eval", "--responder", server.url, "--out", "e")
    code, out, _ = cli(*command)
    assert code == 0
    assert "[sample] chain-of-draft:" in out
    written = {path.name for path in Path("e").iterdir()}
    assert {
        "report.md",
        "report.json",
        "results.csv",
        "responses.csv",
        "accuracy-against-tokens.pdf",
    } < written

    server.requests.clear()
    _, out, _ = cli(*command, "--agent", server.url, "--json")
    assert results(out)["mock-model"]["total_tokens"] > results(out)["mock-model"]["tokens"]
    assert sum(request["max_tokens"] > 8 for request in server.requests) == 2 * 12  # The agent's, and its.

    code, _, error = cli(*command, "--max-tokens", 9)
    assert code == 1
    assert "max_tokens was None, and is now 9" in error


def test_only_early_stop_needs_logprobs(cli, server):
    server.unknown_fields = ("logprobs",)
    code, out, _ = cli("eval", "--responder", server.url, "--json")
    assert (code, results(out)["concise"]["failed"]) == (0, 0)
    server.requests.clear()
    code, _, error = cli(
        "eval", "--responder", server.url, "--method", "evoprompt,early-stop", "--split", "eval"
    )
    assert (code, "logprobs" in error) == (1, True)
    assert all(request["max_tokens"] <= 8 for request in server.requests)


def test_early_stop_stops_on_a_server(cli, server):
    stopping = ("--method", "early-stop", "--early-stop-threshold", 5, "--early-stop-patience", 4)
    _, out, _ = cli("eval", "--responder", server.url, *stopping, "--json")
    assert (results(out)["early-stop"]["tokens"], results(out)["early-stop"]["stopped_early"]) == (4, 12)


def test_a_server_that_counts_no_tokens_is_refused(cli, server):
    server.tamper = lambda reply: reply.pop("usage")
    code, _, error = cli("eval", "--responder", server.url)
    assert code == 1
    assert "no token count" in error


def test_a_grid_gives_each_responder_its_own_options(cli, server):
    entries = (
        f'{{ model = "{server.url}", options = {{ reasoning_effort = "{e}" }} }}' for e in ("low", "high")
    )
    Path("grid.toml").write_text(f"methods = []\nlimit = 9\nresponders = [{', '.join(entries)}]")
    _, out, _ = cli("eval", "grid.toml", "--limit", 2, "--json")
    found = [(row["responder"], row["questions"]) for row in json.loads(out)["results"]]
    assert found == [("mock-model (low)", 2), ("mock-model (high)", 2)]
    assert {request["reasoning_effort"] for request in server.requests} == {"low", "high"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--method", "evo"], "'evo' is not a method"),
        (["--limit", 0], "limit"),
        (["nowhere.toml"], "nowhere.toml"),
        (["--responder-parameters", 4e9], "in billions"),
        (["--questions", "sample", "--questions", "sample"], "More than one benchmark"),
    ],
)
def test_bad_options_are_named_before_any_request(cli, server, arguments, cause):
    code, _, error = cli("eval", "--responder", server.url, *arguments)
    assert (code, cause in error, server.requests) == (1, True, [])


def test_the_papers_grid_uses_the_servers_of_the_papers_recipe():
    grid = {(r.model, r.options.get("reasoning_effort")) for r in load_grid("paper", {}).responders}
    assert grid == {(r.model, r.reasoning_effort) for r in load_recipe("paper").responders}


def test_bbh_and_medqa_are_out_of_domain(shared_data):
    names = ["mmlu_pro.jsonl", "supergpqa.jsonl", "bbh", "bbh/snarks.json", "medqa_us_4options.jsonl"]
    splits = [Benchmark.load(str(shared_data / "questions" / name)).split for name in names]
    assert splits == ["eval", "eval", "all", "all", "all"]


def test_an_edited_agent_is_asked_again(cli, server):
    for text in ("In metres.", "In feet, always."):
        Path("mine.py").write_text(f"def agent(chat, info): return {text!r}")
        cli("eval", "--responder", server.url, "--agent", "mine.py:agent", "--method", "pure", "--out", "e")
        assert text in Path("e/responses.csv").read_text("utf-8")


def test_extra_prompt_tokens_need_no_tokenizer(cli, server):
    server.tokenizes = False
    assert results(cli("eval", "--responder", server.url, "--json")[1])["concise"]["extra_prompt_tokens"] == 3


def test_a_further_question_costs_only_its_own_responses(cli, server):
    for count in (8, 9):
        server.requests.clear()
        Path("q.csv").write_text("question\n" + "".join(f"Case {i}?\n" for i in range(count)))
        cli("eval", "--responder", server.url, "--questions", "q.csv", "--split", "all")
    assert sum("Case" in request["messages"][0]["content"] for request in server.requests) == 4


def test_tables_keep_words_and_intervals_whole_at_80_columns(cli, server, monkeypatch):
    monkeypatch.setattr("clarify_env.cli.reporting._LOG_WIDTH", 80)
    out = cli("eval", "--responder", server.url, "--method", "chain-of-draft")[1]
    table = out.partition("Total tokens")[0].splitlines()
    assert any(line.startswith("chain-of-draft ") for line in table)
    assert all(line.count("[") == line.count("]") and len(line) <= 80 for line in table)


def test_an_agent_is_not_scored_on_what_it_was_trained_on(cli, server, tmp_path):
    agent, questions = save_tiny_model(tmp_path / "agent"), load_questions("sample")
    shouted = [Question(q.text.upper(), q.options[::-1]) for q in questions[:5]]
    write_marks(shouted, tmp_path / "agent")
    command = ("eval", "--responder", server.url, "--agent", agent, "--agent-max-tokens", 2, "--json")
    report = json.loads(cli(*command)[1])
    assert {row["questions"] for row in report["results"]} == {12 - 5}
    assert any("5 question(s) were left out" in finding for finding in report["findings"])
    write_marks(questions, tmp_path / "agent")
    assert "trained on every question" in cli(*command)[2]
