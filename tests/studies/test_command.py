import json
from pathlib import Path

import pytest

from tests.studies.world import TERMS, questions
from tests.support.server import MockServer


def reply(messages):
    if (prompt := messages[-1]["content"]).startswith("Text: "):
        return "page fault\nhash table"
    if "Rules:" in prompt:
        return "Clarification: It asks about $x$ memory."
    return "Verdict: none" if "<note>" in prompt else None


@pytest.fixture
def server(tmp_path):
    lines = (json.dumps({"question": q.text, "options": q.options, "answer": "B"}) for q in questions(6))
    (tmp_path / "q.jsonl").write_text("\n".join(lines))
    with MockServer(lengths=(20, 30), reply=reply) as running:
        yield running


@pytest.mark.parametrize(
    "name", ["ambiguity", "trajectories", "enrichment", "conditioning", "stages", "leakage"]
)
def test_each_command_writes_its_files_and_shares_every_reply(cli, server, monkeypatch, name):
    command = ["study", name, "--responder", server.url, "--questions", "q.jsonl", "--json"]
    command += [] if name == "leakage" else ["--rollouts", 2]
    command += ["--agent", server.url] if name in ("conditioning", "stages", "leakage") else []
    code, out, _ = cli(*command)
    first = json.loads(out)
    assert (code, first.get("questions") or first["clarifications"]) == (0, 6)
    assert {"report.json", f"{name}.png", f"{name}.pdf"} <= {p.name for p in Path(first["out"]).iterdir()}
    assert any("Case 0" in str(request) for request in server.requests)

    server.requests.clear()
    monkeypatch.setattr("clarify_env.reports.figures.write_figures", lambda *_: None)
    again = json.loads(cli(*command, "--out", "other")[1])
    assert again | {"out": 0, "findings": 0} == first | {"out": 0, "findings": 0}
    assert not any("Case " in str(request) for request in server.requests)


def test_run_plays_a_masked_set_with_the_oracle(cli, server):
    Path("terms.txt").write_text("\n".join(TERMS))
    assert cli("study", "mask", "--questions", "q.jsonl", "--terms", "terms.txt", "--out", "m")[0] == 0
    masked = "--questions", "m/masked/100", "--agent", "oracle:m/glossary.json"
    code, out, _ = cli("run", "--responder", server.url, *masked, "--rollouts", 2, "--max-turns", 1, "--json")
    assert (code, json.loads(out)["episodes"], json.loads(out)["failed"]) == (0, 6, 0)
    assert any("a PF in a HT" in str(r) and "PF means page fault." in str(r) for r in server.requests)
