import pytest

from tests.support.interrupting import status_after_ctrl_c
from trials.kills import COMMANDS, trial


@pytest.mark.parametrize("command", COMMANDS)
def test_a_mistreated_command_ends_as_an_unbroken_one(tmp_path, command):
    figures = trial(command, tmp_path, kills=2, questions=60)
    assert figures["repeated"] < figures["requests"] / 2


def test_ctrl_c_abandons_an_agent_that_blocks(tmp_path, server):
    (tmp_path / "stuck.py").write_text(
        "import time\ndef agent(chat, info):\n    print('blocking', flush=True)\n    time.sleep(600)"
    )
    command = ("-m", "clarify_env", "run", "--responder", server.url, "--agent", "stuck:agent")
    assert status_after_ctrl_c(*command, cwd=tmp_path) == 130
