import asyncio
import shutil

import pytest

from clarify_env.view.catalog import Catalog
from clarify_env.view.palette import THEMES
from clarify_env.view.tui.app import ReplayApp
from tests.view.runs import HOSTILE, HostileResponder, click_on, screen, squeezed, write_run


def viewer(folder, size=(80, 24)):
    return ReplayApp(Catalog(folder)).run_test(size=size, notifications=True)


async def after(pilot, *keys):
    await pilot.press(*keys)
    await pilot.pause()
    return squeezed(screen(pilot.app))


def cursor_column(app):
    top = screen(app).splitlines()[app.episode_page.inspector.plot.content_region.y + 1]
    return top.rindex("│")


async def test_the_list_filters_sorts_and_searches(stored_run):
    async with viewer(stored_run) as pilot:
        shown = await after(pilot)
        assert "Qualified 50%" in shown
        assert "▌1 ✓ qualified 2 +0% What is a PF? 2 ✗ late 3" in shown
        assert "qualified: 2 of 4" in await after(pilot, "f")
        assert "▌3 ✓ qualified 1" in await after(pilot, "s", "s")
        assert "▌1 ✓ qualified 2" in await after(pilot, "r")
        assert "No episode matches" in await after(pilot, "slash", "q")
        assert "qualified: 1 of 4" in await after(pilot, "backspace", "m", "o", "enter")
        assert "all: 4 of 4" in await after(pilot, "escape")
        assert "Episode 3" in await after(pilot, "end", "enter")


async def test_the_cursor_links_chart_and_text(stored_run):
    async with viewer(stored_run) as pilot:
        shown = await after(pilot, "enter")
        assert "✓ Qualified reward 1" in shown
        assert "30/200 't30 ' 0.60 nats, smoothed 0.60 early peak" in shown
        assert "175/200 't175 ' 0.80 nats, smoothed 0.80 late peak" in (shown := await after(pilot, "l"))
        assert "t174 t175" in shown
        assert "t29" not in shown
        assert "176/200" in await after(pilot, "right")
        assert "1/200" in await after(pilot, "home", "left")
        assert cursor_column(pilot.app) == 13
        assert "22/200" in await after(pilot, "down")
        assert "200/200" in await after(pilot, "end", "down")
        assert cursor_column(pilot.app) == 78
        assert "tokens from the start" in await after(pilot, "a")
        assert "-200 -150 -100 -50 0" in await after(pilot, "a")
        assert "baseline 2 and clarified 3" in await after(pilot, "r")
        shown = await after(pilot, "b", "m")
        assert all(words in shown for words in ("Baseline rollout 2 of 3", "60/200", "mean of all rollouts"))


async def test_turns_dialogue_help_and_neighbours(stored_run):
    async with viewer(stored_run) as pilot:
        shown = await after(pilot, "enter", "t")
        assert "✗ Early test failed" in shown
        assert "quoted in feedback" in shown
        assert "Hmm. Clarification: something confusing" in await after(pilot, "d")
        assert "Jump to the late peak" in await after(pilot, "escape", "question_mark")
        assert "✗ Late test failed" in await after(pilot, "escape", "n")
        shown = await after(pilot, "n", "n", "space", "r", "l", "a", "down")
        assert "✗ Not scored reward 0 it is empty" in shown
        assert "That could not be used" in shown
        assert "▌4" in await after(pilot, "escape")
        await pilot.press("q")
    assert pilot.app.return_code == 0


async def test_playing_stops_at_the_end_and_when_paused(stored_run):
    async with viewer(stored_run) as pilot:
        inspector = pilot.app.episode_page.inspector
        assert "▶ 16/s" in await after(pilot, "enter", "space")
        assert "▶" not in await after(pilot, "space")
        await pilot.press("l", "plus", "plus", "plus", "space")
        async with asyncio.timeout(30):
            while inspector.playing:
                await pilot.pause(0.05)
        assert inspector.head.position == 200


async def test_the_mouse(stored_run):
    async with viewer(stored_run, (140, 40)) as pilot:
        await click_on(pilot, "Turns  ")
        assert "▌3 ✓ qualified 1" in await after(pilot)
        await click_on(pilot, "What is a PF?")
        await click_on(pilot, "What is a PF?")
        await click_on(pilot, "Turn 1")
        assert "Agent's output" in await after(pilot)
        await click_on(pilot, "t100")
        assert "100/200" in await after(pilot)
        await click_on(pilot, "100%")
        assert "192/200" in await after(pilot)  # The label starts 3 of the axis's 78 steps from its end.
        await click_on(pilot, "align")
        assert "from the start" in await after(pilot, "e")
        assert "80/200" in await after(pilot)


async def test_it_follows_a_training_run_and_survives_damage(tmp_path):
    folder = await write_run(tmp_path / "run", {})
    async with viewer(folder) as pilot:
        assert "No episodes yet" in await after(pilot, "down", "enter", "s")
        await write_run(folder, {"first": ["helpful"], "second": ["helpful"]}, step=0)
        async with asyncio.timeout(30):
            while "all: 2 of 2" not in await after(pilot):
                await pilot.pause(0.1)
        await pilot.press("down")
        await write_run(folder, {"third": ["leaky"] * 3}, step=1)
        pilot.app.follow()
        shown = await after(pilot)
        assert "Mean reward by step" in shown
        assert "▌2 0 ✓ qualified" in shown
        with (folder / "episodes.jsonl").open("a") as lines:
            lines.write("[/dim]\n")
        pilot.app.follow()
        assert "Line 4 of" in await after(pilot, "up")


async def test_a_damaged_trace_is_reported(stored_run, tmp_path):
    folder = shutil.copytree(stored_run, tmp_path / "run")
    (folder / "traces.bin").write_bytes(b"")
    async with viewer(folder) as pilot:
        await after(pilot, "enter")
        assert "cut short" in await after(pilot)
        assert pilot.app.list_page.display


@pytest.mark.parametrize("no_colour", [False, True])
async def test_hostile_text_is_inert_at_any_size(tmp_path, monkeypatch, no_colour):
    if no_colour:
        monkeypatch.setenv("NO_COLOR", "1")
    folder = tmp_path / "[bold]run[red]"
    await write_run(folder, {HOSTILE: [HOSTILE + "\ud83d"]}, responder=HostileResponder(), error=HOSTILE)
    async with viewer(folder, (130, 36)) as pilot:
        assert "[bold]run[red]" in await after(pilot)
        for keys in ([], ["enter", "home"], ["right", "right", "down", "down"], ["d"]):
            shown = await after(pilot, *keys)
            assert "[/dim] x[i] [@click=app.quit]y[/] ␛[2J" in shown
            assert not set(shown) & set("\x1b\x07")
        assert ("• baseline" in await after(pilot, "escape")) == no_colour
        await pilot.resize_terminal(10, 5)
        await pilot.press("l", "down", "escape")


async def test_exports_overwrite_nothing_and_follow_the_theme(stored_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with viewer(stored_run) as pilot:
        await after(pilot, "down", "down", "enter", "x", "c", "x", "X", "S")
    files = {path.name: path.read_text() for path in tmp_path.glob("*.*")}
    assert files.keys() == {"episode-3.svg", "episode-3-2.svg", "episode-3.html", "screen.svg"}
    assert [THEMES["light"].clarified in text for _, text in sorted(files.items())] == [
        True,
        True,
        False,
        True,
    ]
