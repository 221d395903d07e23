"""EvoPrompt (Guo et al., 2024), genetic variant: an LLM breeds one instruction for a development set."""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import product

from clarify_env.actions import read_action
from clarify_env.chat import user
from clarify_env.evaluation.benchmark import Benchmark
from clarify_env.evaluation.methods import Method, Prepared
from clarify_env.evaluation.outcome import Response, tuning_failures
from clarify_env.evaluation.sitting import Sitting
from clarify_env.questions import Question
from clarify_env.responders import Responder
from clarify_env.responders.completion import final_reply
from clarify_env.seeds import derive_seed, digest

# Model-written. A larger population is filled with the evolver's rewordings of these.
_ANCESTORS = (
    "Work out what the question asks before you solve it.",
    "Recall the facts or formulas that apply, then use them one at a time.",
    "Rule out what cannot be right, and check what remains.",
    "Answer as a specialist in this subject would, and verify the result.",
)
_PURPOSE = "meant to help a language model answer exam questions correctly"
_REWORD = f"This instruction is {_PURPOSE}:\n\n{{}}\n\nSay the same in other words."
_BREED = (
    f"These two instructions are {_PURPOSE}:\n\n1. {{}}\n2. {{}}\n\n"
    "Cross them into one instruction that takes something from each. Then mutate it: change a few words."
)
_FORM = ' Finish with a line that starts with "Instruction:" and holds the new instruction alone.'
_LABEL = re.compile(r"^[\W\d]*(?:\w+ )?instruction\W{0,2}:\**", re.IGNORECASE | re.MULTILINE)
_TEMPERATURE, _REPLY_TOKENS = 0.7, 256


@dataclass(frozen=True, kw_only=True)
class EvoPrompt(Method):
    """Fitness is accuracy on training questions, so it runs in domain only.

    Attributes:
        evolver: The model that crosses and mutates. Unset, the responder.
        population: Each round breeds this many children, and this many of the fittest survive.
        rounds: Of breeding.
        questions: The size of the development set.
    """

    name: str = "evoprompt"
    evolver: Responder | None = None
    population: int = 10
    rounds: int = 10
    questions: int = 50

    def applies_to(self, benchmark: Benchmark) -> bool:
        return benchmark.in_domain

    def tuning_responses(self, benchmarks: Sequence[Benchmark], seed: int) -> int:
        sizes = (len(self._development(b, seed)) for b in benchmarks if b.in_domain)
        return self.population * (self.rounds + 1) * sum(sizes)

    async def prepare(self, sitting: Sitting, benchmarks: Sequence[Benchmark]) -> Mapping[str, Prepared]:
        return {b.name: await self._evolve(sitting, b) for b in benchmarks if b.in_domain}

    def _development(self, benchmark: Benchmark, seed: int) -> Sequence[Question]:
        return benchmark.for_tuning(self.questions, seed, with_answers=True)

    async def _evolve(self, sitting: Sitting, benchmark: Benchmark) -> Prepared:
        breeder = _Breeder(sitting, self.evolver or sitting.scorer.responder, benchmark.name)
        questions, chance = self._development(benchmark, sitting.seed), random.Random(sitting.seed)
        extra = [(_ANCESTORS[i % len(_ANCESTORS)],) for i in range(len(_ANCESTORS), self.population)]
        living = [*_ANCESTORS[: self.population], *await breeder.children(_REWORD, extra, 0)]
        fitness = await breeder.fitness(living, questions)
        start = max(fitness.values())
        for generation in range(1, self.rounds + 1):
            pairs = [_roulette(living, fitness, chance) for _ in range(self.population)]
            fitness |= await breeder.fitness(await breeder.children(_BREED, pairs, generation), questions)
            living = sorted(fitness, key=lambda text: -fitness[text])[: self.population]  # Elders win ties.
        best = max(living, key=fitness.__getitem__)
        tuned = (
            f'"{best}" ({fitness[best]} of {len(questions)} right, from {start} at the start; '
            f"{len(fitness)} instructions tried, {breeder.unusable} unusable)"
        ) + tuning_failures(list(breeder.responses.values()), f"{self.name} on {benchmark.name}")
        return Prepared(partial(sitting.outcome, clarification=best), tuned, breeder.tokens)


class _Breeder:
    """Writes and scores instructions through the journal, so that a resumed evolution retraces its steps."""

    def __init__(self, sitting: Sitting, evolver: Responder, benchmark: str) -> None:
        self.responses: dict[str, Response] = {}
        self.unusable = 0
        self._own_tokens = 0
        self._sitting = sitting
        self._evolver = evolver
        self._benchmark = benchmark

    @property
    def tokens(self) -> int:
        """All that the evolver and the responder have generated."""
        return self._own_tokens + sum(response.tokens for response in self.responses.values())

    async def children(self, task: str, parents: Sequence[tuple[str, ...]], generation: int) -> list[str]:
        """One child for each set of parents. Where a reply is unusable, the first parent stands in."""
        identity = asdict(await self._evolver.describe())

        async def child(place: int) -> str:
            chat = [user(task.format(*parents[place]) + _FORM)]
            seed = derive_seed(self._sitting.seed, self._benchmark, generation, place)
            write = partial(
                final_reply,
                self._evolver,
                chat,
                temperature=_TEMPERATURE,
                max_tokens=_REPLY_TOKENS,
                seed=seed,
            )
            key = ("child", digest(identity, chat, seed)[:24])
            reply, tokens = await self._sitting.journal.once(key, tuple[str, int], write)
            most = self._sitting.scorer.settings.max_clarification_chars
            text, problem = read_action(_instruction_in(reply), max_chars=most)
            self._own_tokens += tokens
            self.unusable += problem is not None
            return parents[place][0] if problem else text

        return await self._sitting.each(range(len(parents)), child)

    async def fitness(self, instructions: Sequence[str], questions: Sequence[Question]) -> dict[str, int]:
        """How many of the questions each instruction gets right."""
        trials = list(product(questions, instructions))
        outcomes = await self._sitting.each(trials, lambda trial: self._sitting.outcome(*trial))
        self.responses |= {outcome.item: outcome.response for outcome in outcomes}
        stride = len(instructions)
        return {
            text: sum(bool(o.correct) for o in outcomes[i::stride]) for i, text in enumerate(instructions)
        }


def _instruction_in(reply: str) -> str:
    r"""The line after the last label. With no label, the one line that is no preamble, if there is just one.

    >>> _instruction_in('Here it is:\n"Think twice."'), _instruction_in("Sure!\nThink twice.")
    ('Think twice.', '')
    """
    *before, last = _LABEL.split(reply)
    lines = [line for raw in last.splitlines() if (line := raw.strip(' "*-')) and not line.endswith(":")]
    return lines[0] if lines and (before or len(lines) == 1) else ""


def _roulette(living: Sequence[str], fitness: Mapping[str, int], chance: random.Random) -> tuple[str, str]:
    """Two different parents, each drawn in proportion to its fitness."""

    def draw(among: Sequence[str]) -> str:
        weights = [fitness[text] for text in among]
        return chance.choices(among, weights if any(weights) else None)[0]

    first = draw(living)
    return first, draw([text for text in living if text != first] or living)
