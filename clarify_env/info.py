"""The `info` that comes with each observation."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from clarify_env.questions import Question
from clarify_env.reward import Verdict
from clarify_env.settings import Settings
from clarify_env.templates import lettered

if TYPE_CHECKING:
    from clarify_env.episode import Turn

Info = dict[str, Any]
_NO_VERDICT = Verdict(0.0, 0.0, 0.0, early=False, late=False)


def info_after(turns: Sequence["Turn"], question: Question, settings: Settings, seed: int) -> Info:
    """Facts on the latest turn, if there is one. Keys and types never vary, as vector environments need."""
    turn = turns[-1] if turns else None
    score = turn.score if turn else None
    verdict = score.verdict if score else _NO_VERDICT
    return {
        "question": lettered(question),
        "question_id": question.id,
        "options": question.options,
        "max_clarification_chars": settings.max_clarification_chars,
        "seed": seed,
        "turn": len(turns),
        "clarification": turn.clarification if turn else "",
        "feedback_kind": turn.feedback_kind if turn else "none",
        "early_prefix": turn.quote.text if turn and turn.quote else "",
        "scored": score is not None,
        "qualified": verdict.qualified,
        "reward_early": float(verdict.early),
        "reward_late": float(verdict.late),
        "delta_p_early": verdict.delta_p_early,
        "delta_h_early": verdict.delta_h_early,
        "delta_h_late": verdict.delta_h_late,
        "rollouts": len(score.clarified.rollouts) if score else 0,
        "mean_tokens": score.clarified.mean_tokens if score else 0.0,
        "cut_share": score.clarified.cut_share if score else 0.0,
        "baseline_mean_tokens": score.baseline.mean_tokens if score else 0.0,
        "baseline_cut_share": score.baseline.cut_share if score else 0.0,
    }
