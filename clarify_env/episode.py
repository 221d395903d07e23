"""The one episode core. Gymnasium, the command line and the trainers are thin shells over it."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from gymnasium.error import ResetNeeded

from clarify_env.actions import read_action
from clarify_env.agent import Agent, ask
from clarify_env.chat import Message, assistant, user
from clarify_env.concurrency import KeyedLocks, Once
from clarify_env.feedback import FeedbackKind, Quote, early_quote, feedback_kind
from clarify_env.info import Info, info_after
from clarify_env.questions import Question
from clarify_env.reward import RewardFunction, reward_of
from clarify_env.scorer import Score, Scorer
from clarify_env.seeds import derive_seed


class Step(NamedTuple):
    """What Gymnasium's `step` returns. The turn limit is part of the task, so nothing is ever truncated."""

    observation: str
    reward: float
    terminated: bool
    truncated: bool
    info: Info


@dataclass(frozen=True, slots=True)
class Turn:
    """One action and all that came of it.

    Attributes:
        action: The agent's whole output.
        clarification: The part of it that was, or would have been, appended to the question.
        problem: Why it was not scored, if it was not.
        score: The verdict and its rollouts.
        reward: What the episode pays if this turn is its last.
        feedback: The observation that followed.
        quote: The responder's words in that feedback.
        reused: Whether the group had already paid for this score.
    """

    action: str
    clarification: str
    problem: str | None
    score: Score | None
    reward: float
    feedback: str
    quote: Quote | None = None
    reused: bool = False

    @property
    def feedback_kind(self) -> FeedbackKind:
        """`none` when the clarification qualified."""
        return feedback_kind(self.score.verdict if self.score else None)


class Group:
    """Episodes of one question. They share its baseline and, if `adaptive`, equal clarifications' scores."""

    def __init__(
        self, scorer: Scorer, question: Question, model_name: str, reward_fn: RewardFunction
    ) -> None:
        self.scorer = scorer
        self.question = question
        self.model_name = model_name
        self.reward_fn = reward_fn
        self.baseline = Once(partial(scorer.baseline, question))
        self._scores: dict[str, Score] = {}
        self._locks = KeyedLocks()

    def episode(self, seed: int) -> "Episode":
        """Start an episode. It costs nothing until its first step."""
        return Episode(self, int(seed))

    async def score(self, clarification: str, seed: int) -> tuple[Score, bool]:
        """A clarification's score, and whether it was known already."""
        if not self.scorer.settings.adaptive:
            return await self.scorer.score(self.question, clarification, self.baseline, seed), False
        async with self._locks[clarification]:
            if not (known := clarification in self._scores):
                self._scores[clarification] = await self.scorer.score(
                    self.question, clarification, self.baseline, seed
                )
        return self._scores[clarification], known


class Episode:
    """An agent's turns at one question, until a clarification qualifies or the turns run out."""

    def __init__(self, group: Group, seed: int) -> None:
        self.group = group
        self.seed = seed
        self.turns: list[Turn] = []
        self.settings = group.scorer.settings
        self.instruction = group.scorer.templates.first_message(group.question, group.model_name)
        self._prepared: Turn | None = None

    @property
    def done(self) -> bool:
        """Whether the episode has ended."""
        qualified = bool(self.turns) and self.turns[-1].feedback_kind == "none"
        return qualified or len(self.turns) == self.settings.max_turns

    @property
    def observation(self) -> str:
        """The agent's next user message."""
        return self.turns[-1].feedback if self.turns else self.instruction

    @property
    def chat(self) -> list[Message]:
        """All observations and actions so far."""
        replies = (
            message for turn in self.turns for message in (assistant(turn.action), user(turn.feedback))
        )
        return [user(self.instruction), *replies]

    @property
    def info(self) -> Info:
        """Facts on the latest turn."""
        return info_after(self.turns, self.group.question, self.settings, self.seed)

    async def step(self, action: str) -> Step:
        """Take one turn. If the responder fails this raises and changes nothing, so it can be retried."""
        turn = await self.prepare(action)
        self._prepared = None
        self.turns.append(turn)
        return Step(turn.feedback, turn.reward if self.done else 0.0, self.done, False, self.info)

    async def prepare(self, action: str) -> Turn:
        """Do a step's sampling ahead of it, so that many episodes can step together or not at all."""
        if not isinstance(action, str):
            raise TypeError(f"An action is a string, not {type(action).__name__}.")
        if self.done:
            raise ResetNeeded("This episode has ended. Reset before stepping again.")
        if self._prepared is None or self._prepared.action != action:
            number = len(self.turns)
            turn = await self._judge(str(action), derive_seed(self.seed, number))
            if number != len(self.turns):
                raise RuntimeError("Two steps ran at once on one episode. Give each task its own episode.")
            self._prepared = turn
        return self._prepared

    async def play(self, agent: Agent) -> float:
        """Let an agent take the remaining turns, and return the episode's reward."""
        while not self.done:
            await self.step(await ask(agent, self.chat, self.info))
        return self.turns[-1].reward

    async def _judge(self, action: str, seed: int) -> Turn:
        group, settings, templates = self.group, self.settings, self.group.scorer.templates
        clarification, problem = read_action(
            action,
            group.question.options,
            max_chars=settings.max_clarification_chars,
            require_label=settings.require_label,
        )
        if not problem and not await group.scorer.fits(group.question, clarification):
            problem = "it is too long for the model's context"
        if problem:
            feedback = templates.fill("format_feedback", problem=problem)
            return Turn(action, clarification, problem, None, 0.0, feedback)

        score, reused = await group.score(clarification, seed)
        kind = feedback_kind(score.verdict)
        quote = (
            early_quote(score.clarified.rollouts, score.clarified.peaks, settings)
            if kind == "early"
            else None
        )
        template = "qualified" if kind == "none" else f"{kind}_feedback"
        feedback = templates.fill(template, prefix=quote.text if quote else "")
        return Turn(
            action,
            clarification,
            None,
            score,
            reward_of(score.verdict, group.reward_fn),
            feedback,
            quote,
            reused,
        )
