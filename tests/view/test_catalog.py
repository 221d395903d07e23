import pytest

from clarify_env.view.catalog import Catalog
from tests.view.runs import write_run


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ({"reverse": True}, [4, 3, 2, 1]),
        ({"outcome": "qualified"}, [1, 3]),
        ({"outcome": "late"}, [2]),
        ({"outcome": "format"}, [4]),
        ({"search": "WHAT gloss"}, [1]),
        ({"order": "turns"}, [3, 1, 2, 4]),
        ({"order": "question", "reverse": True}, [4, 2, 1, 3]),
    ],
)
def test_selection(stored_run, query, numbers):
    assert [entry.number for entry in Catalog(stored_run).select(**query)] == numbers


async def test_episodes_without_a_value_sort_last(tmp_path):
    await write_run(tmp_path / "run", {"failed": []}, error="too long")
    catalog = Catalog(await write_run(tmp_path / "run", {"fine": ["helpful"]}))
    for reverse in (False, True):
        assert [entry.outcome for entry in catalog.select(order="tokens", reverse=reverse)] == [
            "qualified",
            "error",
        ]


async def test_a_parent_folder_opens_its_runs_together_and_finds_new_ones(tmp_path):
    parent = tmp_path / "training"
    await write_run(parent / "a", {"q": ["helpful"]}, step=2)
    await write_run(parent / "b", {"q": ["leaky"] * 3, "r": ["helpful"]}, step=1)
    for folder in (parent, parent / "checkpoint"):
        folder.mkdir(exist_ok=True)
        (folder / "config.json").write_text("{}")
    catalog = Catalog(parent)
    assert [(e.run.path.name, e.record.step) for e in catalog.entries] == [("b", 1), ("b", 1), ("a", 2)]
    assert not catalog.refresh()
    await write_run(parent / "c", {"q": ["leaky"] * 3}, step=3)
    assert catalog.refresh()
    assert catalog.reward_by_step() == {1: 0.5, 2: 1.0, 3: 0.0}
