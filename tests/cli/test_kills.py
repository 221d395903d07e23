import signal
import subprocess
import sys

import pytest

from tests.support.server import MockServer
from trials.kills import COMMANDS, trial


@pytest.mark.parametrize("command", COMMANDS)
def test_a_mistreated_command_ends_as_an_unbroken_one(tmp_path, command):
    figures = trial(command, tmp_path, kills=2, questions=60)
    assert figures["repeated"] < figures["requests"] / 2


def test_ctrl_c_abandons_an_agent_that_blocks(tmp_path):
    (tmp_path / "stuck.py").write_text(
        "import time\ndef agent(chat, info):\n    print('blocking', flush=True)\n    time.sleep(600)"
    )
    with MockServer() as server:
        command = [
            sys.executable,
            "-m",
            "clarify_env",
            "run",
            "--responder",
            server.url,
            "--agent",
            "stuck:agent",
        ]
        with subprocess.Popen(
            command,
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            try:
                assert process.wait(60) == 130
            finally:
                process.kill()
