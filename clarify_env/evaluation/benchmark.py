"""A question set, parted into what is scored and what methods may tune on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal, Self

from clarify_env.errors import QuestionsError
from clarify_env.questions import Question, load_questions, select_distinct, select_questions
from clarify_env.questions.seen import mark

_OUT_OF_DOMAIN = ("bbh", "medqa")


@dataclass(frozen=True)
class Benchmark:
    """A named question set.

    Attributes:
        name: What the report calls it.
        questions: The whole set.
        split: `eval` scores the side that training never sees, and leaves the other to tune on: the
            paper's "in-domain". `all` scores every question, and nothing is tuned on them.
        trained_on: The marks of questions that an agent was trained on, which are not scored.
    """

    name: str
    questions: Sequence[Question]
    split: Literal["eval", "all"] = "eval"
    trained_on: frozenset[str] = frozenset()

    @classmethod
    def load(cls, source: str, split: Literal["eval", "all"] | None = None, name: str | None = None) -> Self:
        """Read a source. As in the paper, BBH and MedQA, known by their names, are out of domain."""
        path = PurePath(source)
        known = path.name.casefold().startswith(_OUT_OF_DOMAIN) or path.parent.name.casefold() == "bbh"
        return cls(name or path.stem or source, load_questions(source), split or ("all" if known else "eval"))

    @property
    def in_domain(self) -> bool:
        """Whether it has a training side."""
        return self.split == "eval"

    def scored(self, limit: int | None, seed: int) -> Sequence[Question]:
        """The questions of the report."""
        if not (unseen := [question for question in self.questions if not self._seen(question)]):
            raise QuestionsError(
                f"An agent was trained on every question of {self.name}. Score it on others."
            )
        try:
            return select_distinct(unseen, split=self.split, limit=limit, seed=seed)
        except QuestionsError as error:
            raise QuestionsError(f"{self.name}: {error}") from None

    @property
    def left_out(self) -> int:
        """How many questions of the scored side an agent was trained on."""
        return len(select_questions(filter(self._seen, self.questions), split=self.split))

    def for_tuning(self, limit: int, seed: int, *, with_answers: bool = False) -> Sequence[Question]:
        """Questions from the training side."""
        usable = [q for q in self.questions if q.answer is not None or not with_answers]
        if chosen := select_questions(usable, split="train", limit=limit, seed=seed):
            return chosen
        lacking = "question with an answer" if with_answers else "question"
        raise QuestionsError(f"The train split of {self.name} has no {lacking} to tune a method on.")

    def _seen(self, question: Question) -> bool:
        return bool(self.trained_on) and mark(question) in self.trained_on
