import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from clarify_env.cli import main
from tests.support.server import MockServer

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("CLARIFY_CACHE_DIR", str(tmp_path / "default-cache"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["clarify-env", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.fixture
def server():
    with MockServer(lengths=(20, 30)) as running:
        yield running


@pytest.fixture(scope="session")
def shared_data():
    folder = os.environ.get("CLARIFY_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("CLARIFY_TEST_DATA does not name a folder of benchmark samples")
    return Path(folder)
