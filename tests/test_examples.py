import runpy
import sys
from pathlib import Path

import pytest

from tests.support.server import MockServer

EXAMPLES = Path(__file__).parent.parent / "examples"
REWARDS_PRINTED = {"custom_agent.py": 1, "async_episodes.py": 4, "vector_env.py": 3}


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_the_example_runs(example, monkeypatch, capsys):
    with MockServer() as server:
        monkeypatch.setattr(sys, "argv", [example.name, server.url])
        runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out.count("Reward: ") == REWARDS_PRINTED[example.name]
    assert any(request.get("n") == 8 for request in server.requests)
