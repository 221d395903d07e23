import json

import pytest

from clarify_env.fitness import assess
from clarify_env.responders import open_responder
from clarify_env.settings import split_settings
from tests.support.server import MockServer


def drop_logprobs(reply):
    for choice in reply["choices"]:
        choice["logprobs"] = None


@pytest.mark.parametrize(
    ("habits", "settings", "logprobs", "problems"),
    [
        ({}, {}, "raw", {}),
        ({}, {"temperature": 0}, "raw", {}),
        ({"tempered": True, "noise": 0.05}, {}, "tempered", {}),
        ({"ignores_n": True}, {}, "raw", {}),
        ({"tokenizes": False}, {}, "raw", {"context": "warning"}),
        ({}, {"reasoning_effort": "low"}, "raw", {}),
        ({}, {"thinking": False}, "raw", {"reasoning": "warning"}),
        ({}, {"max_tokens": 4096}, "raw", {"context": "failed"}),
        ({"tempered": True}, {"temperature": 0}, "tempered", {"logprobs": "failed"}),
        ({"tamper": drop_logprobs}, {}, None, {"logprobs": "failed"}),
        ({"one_seed": True}, {}, "raw", {}),
        ({"reply": lambda _: "Always the same."}, {}, "raw", {"rollouts": "failed"}),
        ({"key": "secret"}, {}, None, {"model": "failed"}),
    ],
)
async def test_findings(habits, settings, logprobs, problems):
    method, options = split_settings(settings)
    with MockServer(**habits) as server:
        async with open_responder(server.url, options) as responder:
            fitness = await assess(responder, method)
    assert {each.check: each.status for each in fitness.findings if each.status != "ok"} == problems
    assert (fitness.fit, fitness.logprobs) == ("failed" not in problems.values(), logprobs)


@pytest.mark.parametrize(("tamper", "status"), [(None, 0), (drop_logprobs, 1)])
def test_the_command_exits_with_the_verdict(cli, tamper, status):
    with MockServer(tamper=tamper) as server:
        code, printed, _ = cli("check", "--responder", server.url, "--json")
    assert (code, json.loads(printed)["fit"]) == (status, status == 0)


def test_the_command_prints_a_servers_text_inertly(cli):
    with MockServer(models=("[bold]\x1b[2Jname",), tempered=True) as server:
        _, printed, _ = cli("check", "--responder", server.url)
    assert "\x1b" not in printed
    assert all(words in printed for words in ("[bold]", "after temperature", "Fit for this reward."))
