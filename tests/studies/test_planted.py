"""Each study finds the effect that was planted, and none where none was."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from clarify_agents import CONTROLS, FixedAgent, load_agent
from clarify_env.errors import AgentError, QuestionsError, StorageError, UnscorableQuestionError
from clarify_env.questions import Question, load_questions
from clarify_env.studies import ambiguity, conditioning, enrichment, mask, stages, trajectories
from clarify_env.studies.comparison import Comparison
from clarify_env.studies.measures import Measures
from tests.studies.world import TERMS, Shape, World, questions, rows, run, unexplained

PLACEBO = CONTROLS["placebo"], "placebo"


def confused(prompt):
    doubt = unexplained(prompt)
    return Shape(early=40 + 40 * doubt, early_height=1 + 0.5 * doubt, right=0.9 - 0.5 * doubt)


def sides(row):
    return {key: cell.side_of(0) for key, cell in row.items() if key != "condition"}


def holds(estimate, value):
    return estimate.low <= value <= estimate.high


async def test_masking_that_confuses(tmp_path):
    world = World(confused)
    report = await run(ambiguity, world, tmp_path / "a", TERMS)
    changes = rows(report, "changes")
    assert sides(changes["100% masked"]) == {"accuracy": -1, "self_consistency": -1, "tokens": 1}
    assert holds(changes["100% masked"]["accuracy"], -0.5)
    assert [row["tokens"].value for row in changes.values()] == pytest.approx([10, 20, 30, 40], abs=7)
    assert "accuracy is lower" in report.findings[0]

    report = await run(trajectories, world, tmp_path / "t", TERMS)
    peaks, curves = rows(report, "peak_changes")["100% masked"], rows(report, "curves", "x")
    assert sides(peaks).items() >= {"early_position": 1, "early_height": 1}.items()
    assert peaks["late_height"].value == pytest.approx(0, abs=0.01)
    assert peaks["early_position"].value == pytest.approx(40, abs=5)
    assert sum(row["alignment"] == "relative" for row in curves.values()) == 20
    assert len(world.prompts) == 5 * 24  # The second study drew nothing.


async def test_mean_curves_show_a_raised_early_peak(tmp_path):
    world = World(lambda prompt: Shape(early_height=1 + unexplained(prompt)))
    report = await run(trajectories, world, tmp_path / "out", TERMS)
    assert sides(rows(report, "curve_peak_changes")["100% masked"]) == {"early_height": 1, "late_height": 0}


async def test_masking_that_does_nothing(tmp_path):
    for analysis in (ambiguity, trajectories):
        report = await run(analysis, World(), tmp_path / analysis.__name__, TERMS)
        assert all("no clear change" in finding for finding in report.findings[:3])
    assert set(sides(rows(report, "curve_peak_changes")["100% masked"]).values()) == {0}


async def test_an_answer_that_flattens_the_late_peak(tmp_path):
    world = World(lambda prompt: Shape(late_height=0.2, right=1) if "answer is B. two" in prompt else Shape())
    report = await run(conditioning, world, tmp_path / "out", *PLACEBO)
    changes = rows(report, "peak_changes")
    assert sides(changes["answer given"]) == {"early_position": 0, "early_height": 0, "late_height": -1}
    assert set(sides(changes["clarified"]).values()) == {0}
    assert rows(report, "curve_peak_changes")["answer given"]["late_height"].side_of(0) == -1
    accuracy = rows(report, "responses")["answer given"]["accuracy"]
    assert accuracy.low < accuracy.value == 1


async def test_an_answer_and_a_clarification_that_do_nothing(tmp_path):
    world = World()
    for analysis, count in ((conditioning, 6), (stages, 4)):
        report = await run(analysis, world, tmp_path / analysis.__name__, *PLACEBO)
        assert all("no clear change" in finding for finding in report.findings[:count])
    await run(enrichment, world, tmp_path / "enrichment")
    assert len(world.prompts) == 3 * 24


async def test_the_oracle_shortens_the_early_stage_alone(tmp_path):
    await run(mask, World(), tmp_path / "mask", TERMS)
    oracle, masked = load_agent(f"oracle:{tmp_path}/mask/glossary.json"), tmp_path / "mask/masked/100"
    report = await run(stages, World(confused), tmp_path / "out", oracle, "o", asked=load_questions(masked))
    change, clarified = rows(report, "changes")["clarified"], rows(report, "stages")["clarified"]
    assert sides(change) == {"early_tokens": -1, "middle_tokens": 0, "late_tokens": 0, "early_share": -1}
    parts = [clarified[f"{stage}_tokens"].value for stage in ("early", "middle", "late")]
    assert parts == pytest.approx([40, 100, 20], rel=0.08)


async def test_plain_brevity_keeps_the_early_share(tmp_path):
    world = World(lambda prompt: Shape(20, 50, 10) if "concise" in prompt else Shape())
    report = await run(stages, world, tmp_path / "out", CONTROLS["concise"], "concise")
    assert list(sides(rows(report, "changes")["clarified"]).values()) == [-1, -1, -1, 0]


async def test_a_broken_and_extended_study_equals_a_whole_one(tmp_path):
    whole = await run(trajectories, World(confused), tmp_path / "whole", TERMS, limit=8, cache_dir=tmp_path)
    world = World(confused)
    await run(trajectories, world, tmp_path / "parts", TERMS, limit=3)
    world.dies_after = 27
    with pytest.raises(ConnectionError):
        await run(trajectories, world, tmp_path / "parts", TERMS, limit=8)
    world.dies_after = None
    assert (await run(trajectories, world, tmp_path / "parts", TERMS, limit=8)).tables == whole.tables
    with pytest.raises(StorageError, match="terms"):
        await run(trajectories, world, tmp_path / "parts", TERMS[:2], limit=8)


async def test_what_is_cut_or_left_out_is_counted(tmp_path):
    asked = [*questions(6), Question("TOO LONG page fault", id="long"), Question("No term here.", id="plain")]
    report = await run(trajectories, World(), tmp_path / "out", TERMS, asked=asked, max_tokens=50)
    assert report.facts == {"questions": 6, "failed": 1, "cut_share": 1, "without_terms": 1}
    assert "cut 100.0% of the rollouts" in " ".join(report.findings)
    assert set(rows(report, "curves", "alignment")) == {"relative", "start"}


async def test_figures_survive_one_cut_question_with_no_answer(tmp_path):
    for analysis, *arguments in ((ambiguity, TERMS), (trajectories, TERMS), (enrichment,)):
        out = tmp_path / analysis.__name__
        report = await run(analysis, World(), out, *arguments, asked=["A page fault?"], max_tokens=1)
        assert any("fewer than 6 questions" in finding for finding in report.findings)
        report.figures[analysis.__name__](figure := Figure())
        assert len(figure.axes) == (3 if analysis is trajectories else 2)


async def test_a_study_with_nothing_to_measure_says_why(tmp_path):
    world = World()
    with pytest.raises(UnscorableQuestionError, match="does not fit"):
        await run(enrichment, world, tmp_path / "a", asked=["TOO LONG"])
    with pytest.raises(QuestionsError, match="no answers"):
        await run(conditioning, world, tmp_path / "b", *PLACEBO, asked=["Why?"])
    with pytest.raises(AgentError, match="chooses an option"):
        await run(stages, world, tmp_path / "c", FixedAgent("The answer is B."), "cheat")
    assert not world.prompts


def test_a_modest_loss_of_accuracy_is_found_and_false_ones_are_rare():
    def claims(loss, rollouts, spread):
        random, found = np.random.default_rng(0), []
        for _ in range(100):
            right = random.beta(spread, spread, 30)
            shares = random.binomial(rollouts, [right, (right - loss).clip(0)]) / rollouts
            measures = [[Measures({"accuracy": share}, {}) for share in side] for side in shares]
            found.append(Comparison([], dict(enumerate(measures)), {}).change(1, "accuracy").side_of(0) != 0)
        return np.mean(found)

    assert claims(0.1, 16, 2) > 0.8
    assert max(claims(0, 16, 2), claims(0, 16, 0.1), claims(0, 1, 2)) <= 0.08


async def test_one_rollout_has_no_self_consistency(tmp_path):
    asked = [Question(question.text) for question in questions(6)]
    report = await run(ambiguity, World(), tmp_path / "out", TERMS, asked=asked, rollouts=1)
    assert {row["self_consistency"] for row in rows(report, "levels").values()} == {None}
    report.figures["ambiguity"](figure := Figure())
    assert len(figure.axes) == 1
