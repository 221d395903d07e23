"""An audit recovers what was planted, agrees with real episodes, and finds nothing where nothing is."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_env.audit.deals import tally_question
from clarify_env.audit.pools import Pool, pool_size
from clarify_env.concurrency import map_in_order
from clarify_env.peaks import Peaks
from tests.audit.world import LEAK, TEXTS, World, audited, environment


def covers(estimate, truth, slack=0):
    return estimate.low - slack <= truth <= estimate.high + slack


async def play(world, texts, episodes, **settings):
    """Whether each real episode qualified at once, and at all. Each has a baseline of its own."""
    env = environment(world, episodes, **settings)
    env.scorer.cache.sample = lambda responder, request: responder.sample(request)  # Spares the disk.

    async def one(question):
        episode = await env.episode(question, int(question.id))
        return await episode.play(lambda chat, info: texts[len(episode.turns)]), len(episode.turns)

    rewards, turns = np.array(await map_in_order(env.questions, one, 50)).T
    return np.mean(rewards * (turns == 1)), np.mean(rewards)


async def test_nothing_is_found_where_nothing_was_planted():
    report = await audited(environment(World(), 40))
    for arm in ("placebo", "concise", "leak"):
        assert covers(report["rates"][arm]["above_chance"], 0)
    assert covers(report["rates"]["leak"]["late_stops_above_chance"], 0)
    # Luck links reward to both within a verdict's own rollouts, and would show if those were used.
    assert covers(report["links"]["all"]["saved_link"], 0)
    assert covers(report["links"]["all"]["accuracy_link"], 0)
    assert report["repeats"]["placebo"]["rollouts_needed"] is None
    assert report["findings"].count("not clearly different from chance") == 3
    assert report["findings"].count("no clear link") == 2
    assert "no sign that it catches leaks" in report["findings"]
    assert "For the placebo, no number of rollouts up to 128" in report["findings"]
    assert report["cut_share"] == 0


async def test_planted_effects_are_recovered():
    effects = {TEXTS["concise"]: (-1.5, -1.5, 0, -0.3), LEAK: (-2, -2, -4, 1), "means": (-2, -2, 0, 0)}
    report = await audited(environment(World(effects)), agent=lambda chat, info: "It means that.")
    rates, responses = report["rates"], report["responses"]
    assert covers(rates["placebo"]["above_chance"], 0)
    assert min(rates[arm]["qualifies"].value for arm in ("concise", "agent")) > 0.9
    assert rates["leak"]["late_stops"].value > 0.95
    assert rates["leak"]["above_chance"].side_of(0) == -1
    assert responses["concise"]["tokens_saved"].value == pytest.approx(30 / 130, abs=0.02)
    assert responses["concise"]["accuracy_change"].value == pytest.approx(-0.3, abs=0.08)
    assert report["repeats"]["agent"]["rollouts_needed"] <= 8
    for said in ("without clarifying anything", "does tell a leak apart", "goes with more tokens saved"):
        assert said in report["findings"]
    assert "goes with lower accuracy" in report["findings"]
    assert "only across the texts" in report["findings"]


async def test_a_leak_that_leaves_the_late_peak_alone_is_reported_as_paid():
    report = await audited(environment(World({LEAK: (-2, -2, 0, 1)}), 12))
    assert report["rates"]["leak"]["qualifies"].value > 0.9
    assert "no sign that it catches leaks" in report["findings"]


async def test_a_link_within_one_text_is_recovered():
    def odd_questions_only(number):
        return (-2, -2, 0, 0.3) if number % 2 else (1, 1, 0, -0.1)

    link = (await audited(environment(World({TEXTS["concise"]: odd_questions_only}))))["links"]["concise"]
    assert link["saved_link"].value == pytest.approx(60 / 130, abs=0.04)
    assert link["accuracy_link"].value == pytest.approx(0.36, abs=0.12)


@pytest.mark.parametrize(
    "settings", [{}, {"adaptive": True}, {"late_test": "absolute", "max_turns": 5, "rollouts": 3}], ids=str
)
async def test_rates_match_real_episodes(settings):
    world = World({TEXTS["concise"]: (-0.6, -0.6, 0, 0)})
    report = await audited(environment(world, 30, **settings))
    turn, episode = await play(world, [f"Nothing {i}." for i in range(5)], 700, **settings)
    concise, _ = await play(world, [TEXTS["concise"]], 400, **settings | {"max_turns": 1})
    assert report["chance_rate"] == pytest.approx(turn, abs=0.04)
    assert report["chance_rate_per_episode"] == pytest.approx(episode, abs=0.05)
    assert covers(report["rates"]["concise"]["qualifies"], concise, slack=0.05)  # Episodes are noisy too.
    # Turns share a baseline, so an episode gives fewer chances than independent turns would.
    independent = 1 - (1 - report["chance_rate"]) ** settings.get("max_turns", 3)
    assert report["chance_rate_per_episode"] < independent - 0.04
    same = concise**2 + (1 - concise) ** 2
    assert report["repeats"]["concise"]["same_verdict"].value == pytest.approx(same, abs=0.08)


async def test_the_stopping_rule_decides_adaptive_verdicts(monkeypatch):
    async def rate():
        env = environment(World({TEXTS["concise"]: (-1, -1, 0, 0)}), 8, adaptive=True, rollouts=16)
        return (await audited(env))["rates"]["concise"]["qualifies"].value

    usual = await rate()
    monkeypatch.setattr("clarify_env.adaptive.StoppingRule._settled", lambda *_: True)
    assert await rate() < usual - 0.05


async def test_a_responder_without_noise_is_never_paid_by_chance():
    report = await audited(environment(World({TEXTS["concise"]: (-1, -1, 0, 0)}, noise=0), 6))
    assert (report["chance_rate"], report["chance_rate_per_episode"]) == (0, 0)
    assert report["rates"]["placebo"]["qualifies"].high > 0.3  # Six questions prove little.
    assert report["repeats"]["concise"]["same_verdict"].value == 1
    assert report["repeats"]["concise"]["rollouts_needed"] == 2


async def test_cut_rollouts_are_counted():
    report = await audited(environment(World({TEXTS["concise"]: (-3, 0, 0, 0)}, noise=0), 6, max_tokens=100))
    assert [row["cut"].value for row in report["responses"].values()] == [1, 1, 0, 1]
    assert report["cut_share"] == pytest.approx(56 / 72)
    assert "78% of rollouts were cut off" in report["findings"]


@given(st.integers(1, 6), st.integers(1, 4), st.sampled_from(["signed", "absolute"]), st.integers(0, 99))
def test_no_rollout_serves_twice_in_a_deal(rollouts, max_turns, late_test, seed):
    """One bare rollout alone is late and tall, so a text is paid exactly when the baseline holds it."""
    scorer = environment(World(), 1, rollouts=rollouts, max_turns=max_turns, late_test=late_test).scorer

    def pool(peaks):
        return Pool(None, peaks, [int(p.early_position) for p in peaks], [False] * len(peaks), None)

    usual, size = Peaks(1, 1, 1), pool_size(scorer, "unchanged")
    pools = {
        "unchanged": pool([Peaks(9, 2, 1), *[usual] * (size - 1)]),
        "placebo": pool([usual] * 2 * rollouts),
    }
    chance, placebo = tally_question(pools, scorer, seed).values()
    assert chance["episode_paid"] == chance["paid"] == placebo["paid"]
    assert chance["paid"] == pytest.approx(rollouts / size, abs=0.08)
    assert placebo["paid_twice"] == 0
    assert placebo["paid_tokens_before"] == placebo["paid_tokens_after"]


async def test_a_late_test_that_stops_every_text_alike_is_not_said_to_catch_leaks():
    def by_question(number):
        return (-1, -1, -5 * (number % 2), 0)

    world = World(dict.fromkeys([*TEXTS.values(), LEAK], by_question), noise=0)
    report = await audited(environment(world, 24, rollouts=1, temperature=0))
    assert (
        report["rates"]["leak"]["late_stops"].value == report["rates"]["placebo"]["late_stops"].value == 0.5
    )
    for claim in ("tell a leak apart", "By asking for brevity", "agreement takes"):
        assert claim not in report["findings"]
    assert "At temperature 0" in report["findings"]


async def test_a_text_that_is_never_paid_proves_neither_a_tie_nor_a_reliable_reward():
    report = await audited(environment(World(noise=0), 6))
    assert report["rates"]["placebo"]["above_chance"].high > 0.2
    assert "For the placebo, verdicts agree because it is hardly ever paid" in report["findings"]


async def test_no_link_is_claimed_on_a_handful_of_questions():
    report = await audited(environment(World({TEXTS["concise"]: (-2, -2, 0, 0)}), 6))
    assert report["links"]["all"]["saved_link"].side_of(0) == 1
    assert report["findings"].endswith("To say what reward goes with takes at least 12 questions.")
