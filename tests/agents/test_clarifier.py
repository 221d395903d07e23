import asyncio
import io
import json
from pathlib import Path

import pytest
from aiohttp import web

from clarify_agents import Clarifier
from clarify_env import Question
from clarify_env.templates import Templates
from tests.support.server import MockServer


def pipe(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))


async def test_a_batch_runs_together_and_keeps_its_order():
    second_began = asyncio.Event()

    async def agent(chat, info):
        if info["question"] == "First?":
            await second_began.wait()
        second_began.set()
        return f"Clarification: about {info['question']}"

    results = await Clarifier(agent).aclarify_all(["First?", "Second?"], (streamed := []).append)
    assert [result.clarification for result in results] == ["about First?", "about Second?"]
    assert streamed == results


def test_a_model_stays_open_between_calls_and_is_told_its_target():
    with (
        MockServer(reply=lambda _: "Clarification: PF is page fault.") as server,
        Clarifier(server.url, target="big-model") as clarifier,
    ):
        first, second = clarifier.clarify("What is PF?"), clarifier.clarify("notes.csv")
    assert first.prompt == Templates().prompt(Question("What is PF?"), "PF is page fault.")
    assert first.tokens == 6
    assert second.prompt.startswith("notes.csv")
    assert "big-model" in server.requests[-1]["messages"][0]["content"]


def test_an_unusable_clarification_leaves_the_question_and_is_counted(cli):
    Path("q.csv").write_text("id,question,A,B\nx,Pick?,1,2\ny,Other?,1,2\n")
    Path("a.py").write_text(
        "def f(chat, info): return 'Answer: B' if 'Pick' in info['question'] else 'In metres.'"
    )
    code, out, error = cli("clarify", "--questions", "q.csv", "--agent", "a.py:f")
    bare, clarified = map(json.loads, out.splitlines())
    assert (bare["id"], bare["problem"]) == ("x", "it chooses an option")
    assert bare["prompt"] == Templates().prompt(Question("Pick?", ("1", "2")))
    assert "Clarification: In metres." in clarified["prompt"]
    assert (code, "1 clarified, 1 unchanged" in error) == (0, True)
    assert (
        json.loads(cli("clarify", "--questions", "q.csv", "--agent", "a.py:f", "--json")[1])["unchanged"] == 1
    )


def test_standard_input_is_one_question_or_json_lines(cli, monkeypatch):
    text = "What does this print?\n\tx = {α}"
    pipe(monkeypatch, f"\ufeff{text}\n".encode())
    assert cli("clarify", "--agent", "concise")[1] == Templates().prompt(Question(text), "Be concise.") + "\n"
    pipe(monkeypatch, b'{"question": "One?", "id": 1}\n\n{"question": "Two?", "id": 2}\n')
    assert [json.loads(line)["id"] for line in cli("clarify", "--agent", "concise")[1].splitlines()] == [
        "1",
        "2",
    ]


@pytest.mark.parametrize(
    ("arguments", "piped", "cause"),
    [
        ([], b"", "is empty"),
        ([], b"\xff?", "not UTF-8"),
        (["--questions", "-"], b"question\nWhy?", "line 1 is not valid JSON"),
        ([__file__], b"", "use --questions"),
        (["Why?", "--questions", "sample"], b"", "not both"),
    ],
)
def test_bad_input_is_named(cli, monkeypatch, arguments, piped, cause):
    pipe(monkeypatch, piped)
    code, out, error = cli("clarify", "--agent", "concise", *arguments)
    assert (code, out, cause in error) == (1, "", True)


def test_a_question_that_the_server_refuses_stays_unchanged():
    class Censor(MockServer):
        def _refusal(self, body):
            return web.Response(status=400, text="Policy") if "Taboo" in str(body) else super()._refusal(body)

    with Censor() as server, Clarifier(server.url) as clarifier:
        refused, other = clarifier.clarify_all(["Taboo?", "Fine?"])
    assert (refused.clarification, "Policy" in refused.problem, other.problem) == (None, True, None)


def test_reasoning_that_an_unseen_template_opened_is_no_clarification():
    reply = "Okay, let me look. " * 30 + "</think>Clarification: In metres."
    with (
        MockServer(reply=lambda _: reply, tokenizes=False, context=40_000) as server,
        Clarifier(server.url, max_tokens=20) as clarifier,
    ):
        assert clarifier.clarify("How far?").clarification == "In metres."
