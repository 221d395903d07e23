import asyncio

import pytest

from tests.view.runs import EPISODES, write_run


@pytest.fixture(autouse=True)
def with_colour(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.fixture(scope="session")
def stored_run(tmp_path_factory):
    """A run of `EPISODES`, which tests must not change."""
    return asyncio.run(write_run(tmp_path_factory.mktemp("view") / "run", EPISODES))
