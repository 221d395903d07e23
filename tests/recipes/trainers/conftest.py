"""These tests start the real trainers. scripts/test-trainers installs and runs them."""

import json
import os
import subprocess
import sys

import pytest

KEY = "sk-0f3c9a7e5d"


@pytest.fixture
def train(tmp_path, server, monkeypatch):
    """Runs the command as a user would. Gives its JSON result, or its last words if it is to fail.

    The server wants a key, and echoes it in its errors. No output and no file may hold it.
    """
    server.key = KEY
    for variable in ("CLARIFY_API_KEY", "WANDB_API_KEY", "HF_TOKEN"):
        monkeypatch.setenv(variable, KEY)

    def run(recipe, *changes, fails=False, environment=None):
        command = [sys.executable, "-m", "clarify_env", "train", recipe, "--out", tmp_path / "out", "--json"]
        command += [word for change in changes for word in ("--set", change)]
        offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_CACHE": str(tmp_path / "datasets")}
        done = subprocess.run(
            command, env=os.environ | offline | (environment or {}), capture_output=True, text=True
        )
        (tmp_path / "output.txt").write_text(done.stderr)
        assert done.returncode == fails, done.stderr[-6000:]
        assert KEY not in done.stdout
        assert not [
            path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
        ]
        return done.stderr.rpartition("Error: ")[2] if fails else json.loads(done.stdout)

    return run
