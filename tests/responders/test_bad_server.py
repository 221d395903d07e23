"""Whole commands against a server that fails, or that the user has got wrong."""

import pytest

from tests.support.server import MockServer
from trials.bad_server import play

KEY = "sk-proj-4f9a1c77d2e0b6538aa1e9"


def test_a_run_is_the_same_on_a_server_that_fails_and_gives_all_choices_one_seed(tmp_path):
    small = ("--rollouts", "3", "--max-turns", "1")
    healthy = play(tmp_path / "healthy", 12, 60, *small)
    bad = play(tmp_path / "bad", 12, 0.5, *small, "--retries", "20", fault_rate=0.2, one_seed=True)
    assert bad.episodes == healthy.episodes
    assert (len(bad.episodes), bad.failed) == (12, 1)
    assert 0 < bad.rewarded < 11
    assert bad.faults.total() > 10


@pytest.mark.parametrize(
    "command", [["run", "--agent", "placebo"], ["check"], ["train", "paper", "--dry-run"]]
)
@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://{host}/v1", "refused the API key"),
        ("http://me:{key}@{host}/v1", "credentials"),
        ("http://{host}/v1?api_key={key}", "credentials"),
        ("http://{host}/{key}/v1", "credentials"),
        ("http://{host}/v1#{key}", "credentials"),
        ("http://{host}/v1#mock-model&api_key={key}", "credentials"),
    ],
)
def test_a_key_is_never_shown_or_stored(cli, monkeypatch, tmp_path, command, url, cause):
    monkeypatch.setenv("CLARIFY_API_KEY", KEY if cause != "credentials" else "")
    with MockServer(key="another") as server:
        code, out, err = cli(*command, "--responder", url.format(host=f"127.0.0.1:{server.port}", key=KEY))
    stored = "".join(path.read_text(errors="replace") for path in tmp_path.rglob("*") if path.is_file())
    assert KEY not in out + err + stored
    assert not server.requests
    if "train" not in command:
        assert (code, cause in " ".join((out + err).split())) == (1, True)
