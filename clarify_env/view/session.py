"""A person's episodes against a live responder, saved as they end."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle

from clarify_env.envs.awaitable import AsyncClarifyEnv
from clarify_env.episode import Episode
from clarify_env.questions import Question
from clarify_env.runs.reader import Run
from clarify_env.runs.writer import RunWriter
from clarify_env.seeds import derive_seed

LEFT_EARLY = "The player left this episode before its end."


class Session:
    """Goes round the questions, starting with those that the folder has the fewest episodes of."""

    def __init__(
        self, env: AsyncClarifyEnv, questions: Sequence[Question], writer: RunWriter, seed: int
    ) -> None:
        self.folder = writer.path
        self.episode: Episode | None = None
        self._env, self._writer, self._seed = env, writer, seed
        self._played = Counter(episode.question.id for episode in Run(self.folder).episodes)
        self._questions = cycle(sorted(questions, key=lambda question: self._played[question.id]))
        self._unsaved = False

    async def next_question(self) -> None:
        """Leave the episode, and start another."""
        self.save()
        question = next(self._questions)
        seed = derive_seed(self._seed, question.id, self._played[question.id])
        self.episode = await self._env.episode(question, seed)

    async def step(self, action: str) -> None:
        """Take a turn. If the responder fails, this raises and no turn is used."""
        if self.episode:
            await self.episode.step(action)
            self._unsaved = True
            if self.episode.done:
                self.save()

    def save(self) -> None:
        """Store the episode if it has turns to store. One that has not ended is stored with no reward."""
        if self.episode and self._unsaved:
            self._writer.write(self.episode, error=None if self.episode.done else LEFT_EARLY)
            self._played[self.episode.group.question.id] += 1
            self._unsaved = False
