import pytest
import tenacity

from clarify_env.responders.server import connection


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(connection, "_BACKOFF", tenacity.wait_none())
