"""Using an agent: questions in, augmented prompts out, with no responder."""

from collections.abc import Callable
from typing import Any, Self

import msgspec

from clarify_agents.loading import load_agent
from clarify_env.agent import Agent
from clarify_env.concurrency import for_each
from clarify_env.envs.loop import BackgroundLoop
from clarify_env.oneshot import OneShot
from clarify_env.questions import Question, QuestionSource, load_questions
from clarify_env.settings import split_settings
from clarify_env.templates import TemplateSource, load_templates


class Clarified(msgspec.Struct, frozen=True):
    """One question, ready for the reasoning model.

    Attributes:
        id: The question's.
        prompt: Eq. 1. With no usable clarification it is the prompt of the bare question.
        clarification: What was appended, or None.
        problem: Why nothing was.
        tokens: What the agent generated.
    """

    id: str
    prompt: str
    clarification: str | None
    problem: str | None
    tokens: int


class Clarifier:
    r"""An agent that stays loaded between calls. Use its blocking calls or its awaitable one, not both.

    >>> with Clarifier("concise") as clarifier:
    ...     clarifier.clarify("Why is the sky blue?").prompt[:48]
    'Why is the sky blue?\n\nClarification: Be concise.'

    Args:
        agent: A model string, a built-in name, `file.py:Name`, or an agent.
        target: The reasoning model's name, as the agent is told it.
        templates: Those that the agent was trained with, if not the defaults.
        temperature: A model agent's.
        max_tokens: The cap on a model agent's reply.
        seed: For a temperature above 0.
        settings: Model options, `max_clarification_chars` and `require_label`.
    """

    def __init__(
        self,
        agent: str | Agent,
        *,
        target: str = "in use",
        templates: TemplateSource = None,
        temperature: float = 0.0,
        max_tokens: int = 512,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        rules, self._options = split_settings(settings)
        if isinstance(agent, str):
            agent = load_agent(agent, self._options, temperature=temperature, max_tokens=max_tokens)
        self._first_turn = OneShot(agent, target, rules, load_templates(templates), seed)
        self._release = getattr(agent, "aclose", _nothing)
        self._loop = BackgroundLoop(self._release)

    def clarify(self, question: str | Question) -> Clarified:
        """Clarify one question."""
        return self.clarify_all([question])[0]

    def clarify_all(self, questions: QuestionSource) -> list[Clarified]:
        """Clarify a list, or a file, folder or benchmark, in batches. The results keep its order."""
        return self._loop.run(self.aclarify_all(questions))

    async def aclarify_all(
        self, questions: QuestionSource, on_result: Callable[[Clarified], None] = lambda _: None
    ) -> list[Clarified]:
        """`clarify_all`, awaitable. `on_result` gets each result as soon as those before it are done."""
        results: list[Clarified] = []
        ahead: dict[int, Clarified] = {}

        async def clarify(numbered: tuple[int, Question]) -> None:
            place, question = numbered
            text, problem, tokens = msgspec.structs.astuple(await self._first_turn(question))
            prompt = self._first_turn.templates.prompt(question, text)
            ahead[place] = Clarified(question.id, prompt, text, problem, tokens)
            while len(results) in ahead:
                results.append(ahead.pop(len(results)))
                on_result(results[-1])

        await for_each(enumerate(load_questions(questions)), clarify, 2 * self._options.concurrency)
        return results

    def close(self) -> None:
        """Release the agent's model after blocking calls."""
        self._loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._release()


async def _nothing() -> None:
    pass
