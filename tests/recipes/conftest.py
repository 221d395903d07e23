from contextlib import nullcontext

import pytest

from clarify_recipes.reporter import Reporter
from tests.support.planted import PlantedServer, save_policy


@pytest.fixture
def server():
    with PlantedServer() as running:
        yield running


@pytest.fixture
def policy(tmp_path):
    pytest.importorskip("transformers")
    save_policy(tmp_path / "policy")
    return tmp_path / "policy"


@pytest.fixture
def told():
    return []


@pytest.fixture
def reporter(told):
    return Reporter(told.append, lambda what: nullcontext(lambda done, total: None))
