"""Eq. 1 in use: an agent's first clarification, with no responder and no feedback."""

from dataclasses import dataclass, field

import msgspec

from clarify_env.actions import read_action
from clarify_env.agent import Agent, CountedAction, ask
from clarify_env.chat import user
from clarify_env.errors import UnscorableQuestionError
from clarify_env.info import info_after
from clarify_env.questions import Question
from clarify_env.seeds import derive_seed
from clarify_env.settings import Settings
from clarify_env.templates import Templates


class Clarification(msgspec.Struct, frozen=True):
    """What an agent made of one question.

    Attributes:
        text: The clarification, or None if the agent wrote nothing usable.
        problem: Why there is none.
        tokens: What the agent generated to arrive at it; 0 for an agent that does not count.
    """

    text: str | None
    problem: str | None = None
    tokens: int = 0


@dataclass(frozen=True)
class OneShot:
    """Gives an agent the first turn of an episode, and holds its action to the episode's rules.

    Attributes:
        agent: Who writes.
        target: The name of the reasoning model, as the agent is told it.
    """

    agent: Agent
    target: str
    settings: Settings = field(default_factory=Settings)
    templates: Templates = field(default_factory=Templates)
    seed: int = 0

    async def __call__(self, question: Question) -> Clarification:
        chat = [user(self.templates.first_message(question, self.target))]
        info = info_after([], question, self.settings, derive_seed(self.seed, question.id))
        try:
            action = await ask(self.agent, chat, info)
        except UnscorableQuestionError as error:
            return Clarification(None, str(error))
        text, problem = read_action(
            action,
            question.options,
            max_chars=self.settings.max_clarification_chars,
            require_label=self.settings.require_label,
        )
        tokens = action.tokens if isinstance(action, CountedAction) else 0
        return Clarification(None if problem else text, problem, tokens)
