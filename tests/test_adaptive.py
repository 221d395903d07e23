import asyncio

from hypothesis import given
from hypothesis import strategies as st

from clarify_env import AsyncClarifyEnv
from clarify_env.adaptive import StoppingRule
from clarify_env.peaks import Peaks
from clarify_env.settings import Settings
from tests.support.scripted import ScriptedResponder

RULE = StoppingRule()
peaks = st.builds(Peaks, st.integers(1, 30_000), *[st.floats(0, 2, width=32)] * 2)


async def first_turns(actions, noise, **settings):
    responder = ScriptedResponder(noise)
    group = await AsyncClarifyEnv(responder, max_turns=1, **settings).group("What is a PF?")
    episodes = [group.episode(seed) for seed in range(len(actions))]
    await asyncio.gather(*(episode.step(action) for episode, action in zip(episodes, actions, strict=True)))
    return [episode.turns[0] for episode in episodes], responder


async def test_a_clear_verdict_takes_one_wave():
    turns, responder = await first_turns(["helpful", "confusing"], noise=0.05, adaptive=True)
    assert [turn.reward for turn in turns] == [1, 0]
    assert [request.n for request in responder.requests] == [
        RULE.baseline_size(Settings()),
        *[RULE.first_wave] * 2,
    ]


async def test_a_close_call_takes_more_and_they_are_the_fixed_rules_first_rollouts():
    actions = [f"nothing {i}" for i in range(20)]
    adaptive, _ = await first_turns(actions, noise=1, adaptive=True)
    fixed, _ = await first_turns(actions, noise=1)
    counts = [len(turn.score.clarified.peaks) for turn in adaptive]
    assert min(counts) < 8 < max(counts) <= 16
    for few, all_sixteen, count in zip(adaptive, fixed, counts, strict=True):
        assert few.score.clarified.peaks == all_sixteen.score.clarified.peaks[:count]


async def test_a_group_scores_equal_clarifications_once_only_when_asked():
    turns, responder = await first_turns(["helpful"] * 8, noise=0.05, adaptive=True)
    assert sum(turn.reused for turn in turns) == 7
    assert responder.drawn == RULE.baseline_size(Settings()) + RULE.first_wave
    turns, _ = await first_turns(["helpful"] * 8, noise=0.05)
    assert len({turn.score.verdict for turn in turns}) == 8


@given(st.lists(peaks, min_size=2, max_size=9), st.lists(peaks, max_size=9), st.integers(1, 9))
def test_the_rule_draws_something_and_never_more_than_the_fixed_one(baseline, drawn, rollouts):
    drawn = drawn[:rollouts]
    assert 1 <= len(drawn) + RULE.next_wave(baseline, drawn, Settings(rollouts=rollouts)) <= rollouts
