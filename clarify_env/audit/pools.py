"""What an audit samples: for each question, a pool of independent rollouts for each text appended."""

from collections.abc import Mapping
from typing import Literal

import msgspec

from clarify_env.concurrency import map_in_order
from clarify_env.grading import grade
from clarify_env.peaks import Peaks
from clarify_env.questions import Question
from clarify_env.scorer import Scorer

Arm = Literal["unchanged", "placebo", "concise", "leak", "agent"]
LABELS: dict[Arm, str] = {
    "unchanged": "Unchanged",
    "placebo": "Placebo",
    "concise": "Concise",
    "leak": "Leaked answer",
    "agent": "Agent",
}
# These get rollouts for two verdicts. A leak is asked only how often it is paid, which takes one.
REPEATED: tuple[Arm, ...] = ("placebo", "concise", "agent")


class Pool(msgspec.Struct, frozen=True):
    """The few numbers that an audit keeps of each rollout of one prompt. `correct` needs a gold answer."""

    text: str | None
    peaks: list[Peaks]
    lengths: list[int]
    cut: list[bool]
    correct: list[bool] | None


Pools = dict[Arm, Pool]


def pool_size(scorer: Scorer, arm: Arm) -> int:
    """The fewest rollouts from which all that is asked of an arm can be dealt with none used twice."""
    settings, baseline = scorer.settings, scorer.baseline_size
    if arm == "unchanged":
        return baseline + max(baseline, settings.max_turns * settings.rollouts)
    return settings.rollouts * (2 if arm in REPEATED else 1)


async def draw_pools(scorer: Scorer, question: Question, texts: Mapping[Arm, str]) -> Pools:
    """Sample the bare question, and each text that fits the context, through the cache."""
    await scorer.baseline(question)  # It refuses an unscorable question before the rest is paid for.
    cap = await scorer.token_cap(question)
    appended: dict[Arm, str | None] = {"unchanged": None}
    appended |= {arm: text for arm, text in texts.items() if await scorer.fits(question, text)}

    async def draw(arm: Arm) -> Pool:
        sample = await scorer.cached_sample(question, appended[arm], pool_size(scorer, arm), cap)
        grades = (grade(question, rollout.text, cut=rollout.cut).correct for rollout in sample.rollouts)
        return Pool(
            appended[arm],
            list(sample.peaks),
            [rollout.length for rollout in sample.rollouts],
            [rollout.cut for rollout in sample.rollouts],
            list(grades) if question.answer else None,
        )

    return dict(zip(appended, await map_in_order(list(appended), draw, len(appended)), strict=True))
