import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clarify_env.rollout import Rollout
from clarify_env.settings import Settings
from clarify_env.view.canvas import Canvas, Series
from clarify_env.view.chart import EntropyChart
from clarify_env.view.curves import Alignment, Stage, Trace, mean_curve
from clarify_env.view.palette import COLOURLESS, THEMES

entropies = st.lists(st.floats(0, 1.5, width=32), min_size=1, max_size=30)


def trace(*entropy):
    rollout = Rollout(["t"] * len(entropy), np.float32(entropy), "", len(entropy), False)
    return Trace.of(rollout, Settings(smoothing_window=1))


@pytest.mark.parametrize(
    ("alignment", "x", "y", "early", "late"),
    [
        ("start", [1, 2, 3, 4], [2, 4, 6, 2], (0, 1.5, 1.5, 3), (2.5, 3, 2.5, 5)),
        ("end", [-3, -2, -1, 0], [2, 4, 4, 3], (-3, -1.5, -1.5, 3), (-0.5, 0, -0.5, 5)),
        ("relative", [0.25, 0.5, 0.75, 1], [2, 3, 4.5, 3], (0, 0.5, 0.5, 3), (0.875, 1, 0.875, 5)),
    ],
)
def test_rollouts_of_two_lengths_are_averaged_by_hand(alignment, x, y, early, late):
    curve = mean_curve([trace(2, 4, 6, 2), trace(2, 4)], Alignment(alignment))
    assert (curve.x.tolist(), curve.y.tolist()) == (x, y)
    assert (curve.early, curve.late) == (Stage(*early), Stage(*late))


@given(st.sampled_from(Alignment), st.integers(1, 40_000), st.data())
def test_a_place_leads_back_to_its_token(alignment, length, data):
    position = data.draw(st.integers(1, length))
    assert alignment.position(alignment.place(position, length), length) == position


@settings(max_examples=25)
@given(st.floats(0, 1), st.integers(20, 120))
def test_the_canvas_knows_the_column_that_plotext_draws_in(x, width):
    canvas = Canvas(width, 4, 8, (0, 1), (0, 1))
    top, *_ = canvas.draw([Series([x], [1], "red", "▲")], str, "dim")
    assert top.plain.index("▲") == canvas.column(x) == canvas.column(canvas.x_at(canvas.column(x)))


def test_thinning_keeps_a_peak_one_token_wide():
    y = np.zeros(30_000)
    y[15_001] = 1
    top, *_ = Canvas(48, 5, 8, (0, 30_000), (0, 1)).draw([Series(np.arange(30_000), y, "red")], str, "dim")
    assert top.plain[8:].strip()


def test_peaks_and_windows_are_marked_where_they_are():
    flat = [0.0] * 10
    baseline, clarified = list(flat), list(flat)
    baseline[3], baseline[8], clarified[1], clarified[7] = 1, 0.5, 0.5, 1
    sides = {"baseline": [trace(*baseline)], "clarified": [trace(*clarified)]}
    rows = [row.plain for row in EntropyChart(sides, Alignment.START, COLOURLESS, height=8).rows(12 + 51)]
    found = {
        marker: next((y, row.index(marker) - 12) for y, row in enumerate(rows) if marker in row)
        for marker in "△◇▲◆"
    }
    assert found == {"△": (0, 20), "◇": (2, 45), "▲": (2, 10), "◆": (0, 40)}
    assert [rows[y][:12].strip() for y in (0, 2, 4)] == ["1.00 ┤", "0.50 ┤", "0.00 ┤"]
    assert rows[-2] == "• baseline  ├─ early ───────────△────┤         ├─ late ──◇────┤"
    assert rows[-1] == "⠒ clarified ├─────────▲────── early ─┤         ├────◆── late ─┤"


@settings(max_examples=30)
@given(
    st.lists(entropies, min_size=1, max_size=3), entropies, st.sampled_from(Alignment), st.integers(14, 90)
)
def test_any_rollouts_fill_the_room_given(baseline, clarified, alignment, width):
    sides = {"baseline": [trace(*entropy) for entropy in baseline], "clarified": [trace(*clarified)]}
    rows = EntropyChart(sides, alignment, THEMES["dark"], height=7).rows(width)
    assert len(rows) == 7
    assert max(row.cell_len for row in rows) == width
