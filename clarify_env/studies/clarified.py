"""An agent's one-shot clarification of each of a study's questions."""

from collections.abc import Sequence
from dataclasses import dataclass

from clarify_env.agent import Agent
from clarify_env.errors import AgentError
from clarify_env.oneshot import Clarification, OneShot
from clarify_env.questions import Question
from clarify_env.reports import Row, Table
from clarify_env.studies.comparison import Prompt
from clarify_env.studies.study import Study


@dataclass(frozen=True)
class Clarified:
    """Questions, each with what the agent made of it."""

    pairs: Sequence[tuple[Question, Clarification]]

    @property
    def unusable(self) -> int:
        """For how many the agent wrote nothing that an episode would accept."""
        return sum(each.text is None for _, each in self.pairs)

    def conditions(self) -> dict[str, list[Prompt]]:
        """The bare and the clarified prompts. As in use, a question with no clarification stays bare."""
        return {
            "original": [Prompt(question) for question, _ in self.pairs],
            "clarified": [Prompt(question, each.text) for question, each in self.pairs],
        }

    def table(self) -> Table:
        """The clarifications, as a file alone."""
        rows: list[Row] = [{"id": q.id, "clarification": c.text, "problem": c.problem} for q, c in self.pairs]
        return Table("clarifications", "Clarifications", rows)

    def caveats(self) -> list[str]:
        """How often the agent failed."""
        if not self.unusable:
            return []
        return [f"Questions with no usable clarification: {self.unusable:,}. clarifications.csv says why."]


async def clarify_all(study: Study, agent: Agent, questions: Sequence[Question]) -> Clarified:
    """Ask the agent once for each question. It is an error if it clarifies none."""
    env = study.env
    target = (await env.responder.describe()).name
    one_shot = OneShot(agent, target, env.settings, env.scorer.templates, study.seed)
    items = [((question.id,), question) for question in questions]
    outcomes = await study.each("Clarifications", items, Clarification, one_shot, env.options.concurrency)
    written = [outcome.value or Clarification(None, outcome.error) for outcome in outcomes]
    if not any(each.text for each in written):
        raise AgentError(f"The agent clarified no question. On {questions[0].id}: {written[0].problem}")
    return Clarified(list(zip(questions, written, strict=True)))
