"""All that happens before a trainer starts: rows, checks of the responders, baselines and the cost."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from clarify_env.concurrency import for_each
from clarify_env.errors import QuestionsError, ResponderError, SettingsError, UnscorableQuestionError
from clarify_env.fitness import assess
from clarify_env.questions import load_questions, select_questions
from clarify_env.responders import open_responder
from clarify_recipes.arena import open_env
from clarify_recipes.plan import Plan, Row
from clarify_recipes.recipe import Recipe, Target
from clarify_recipes.reporter import Reporter
from clarify_recipes.trajectory import PolicyChat


class Cost(NamedTuple):
    """Responder tokens, if clarified responses are as long as the baselines."""

    baselines: int
    one_turn: int
    every_turn: int

    def describe(self, plan: Plan) -> str:
        """The size of the run, for the user."""
        turns = f" to {self.every_turn:,}, by the turns taken" if self.every_turn > self.one_turn else ""
        less = " Adaptive rollouts will draw fewer." if plan.recipe.settings.adaptive else ""
        return (
            f"{plan.steps:,} steps on {len(plan.rows):,} questions. Their baselines hold {self.baselines:,} "
            f"responder tokens, and training will take about {self.one_turn:,}{turns}.{less}"
        )


async def check(recipe: Recipe, reporter: Reporter) -> tuple[list[str], list[Row], PolicyChat]:
    """Refuse what cannot be trained, or give the responders' names, the rows and the policy's format."""
    names = [await check_responder(recipe, target, reporter) for target in recipe.responders]
    return names, choose_rows(recipe), load_policy_chat(recipe)


def choose_rows(recipe: Recipe) -> list[Row]:
    """The recipe's questions, dealt to its responders in turn."""
    questions = [
        question
        for part in recipe.questions
        for question in select_questions(
            load_questions(part.source), split=part.split, limit=part.limit, seed=recipe.seed
        )
    ]
    _require_a_step(len(questions), recipe, 'A source gives only its train side unless its split is "all".')
    return [Row(question, index % len(recipe.responders)) for index, question in enumerate(questions)]


def load_policy_chat(recipe: Recipe) -> PolicyChat:
    """The policy's chat format, without its weights."""
    from transformers import AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(recipe.policy, trust_remote_code=False)
    except Exception as error:  # The Hub and the tokenizers each have errors of their own.
        raise SettingsError(f"Cannot load the tokenizer of {recipe.agent}: {error}") from error
    return PolicyChat(tokenizer, recipe.training)


async def check_responder(recipe: Recipe, target: Target, reporter: Reporter) -> str:
    """Refuse a responder that is not fit for the reward, and give the name of one that is."""
    async with open_responder(target.model, target) as responder:
        fitness = await assess(responder, recipe.settings)
    for finding in fitness.findings:
        if finding.status == "failed":
            advice = f"\nThe recipe serves it with: {target.serve}" if target.serve else ""
            raise ResponderError(f"{target.model} is not fit to train against. {finding.detail}{advice}")
        if finding.status == "warning":
            reporter.say(f"{fitness.model}: {finding.detail}")
    switches = (f"{name}={value}" for name, value in target.template_switches().items())
    return " ".join((str(fitness.model), *switches))


async def prepare(
    recipe: Recipe, rows: Sequence[Row], names: list[str], chat: PolicyChat, reporter: Reporter
) -> tuple[Plan, Cost]:
    """Store every baseline, and leave out, with a word, the rows that cannot be trained on."""
    baselines: dict[int, tuple[int, float]] = {}
    refusals: dict[int, str] = {}

    async def draw_all(target: int, update: Callable[[int, int], None]) -> None:
        async def draw(index: int) -> None:
            try:
                group = await env.group(rows[index].question)
                chat.opening(group.episode(0))
                baseline = await group.baseline()
                baselines[index] = baseline.tokens, baseline.mean_tokens
            except UnscorableQuestionError as error:
                refusals[index] = f"Question {rows[index].question.id}: {error}"
            update(len(baselines) + len(refusals), len(rows))

        if own := [index for index, row in enumerate(rows) if row.target == target]:
            options = recipe.responders[target]
            async with open_env(recipe, options, [rows[index].question for index in own]) as env:
                at_once = env.responder.requests_to_fill(recipe.settings.rollouts)
                await for_each(own, draw, at_once)

    with reporter.progress("Baselines") as update:
        update(0, len(rows))
        await for_each(range(len(names)), lambda target: draw_all(target, update), len(names))

    why = refusals[min(refusals)] if refusals else ""
    _require_a_step(len(baselines), recipe, why)
    if refusals:
        reporter.say(f"{len(refusals)} question(s) are left out. {why}")
    # Both trainers mishandle a short last step: one drops it, and the other counts it without an update.
    if spare := len(baselines) % recipe.training.questions_per_step:
        reporter.say(f"The last {spare} question(s) do not fill a step, and are left out.")
    kept = sorted(baselines)[: len(baselines) - spare]
    plays = recipe.training.epochs * recipe.training.samples_per_question
    one_turn = round(plays * recipe.settings.rollouts * sum(baselines[index][1] for index in kept))
    cost = Cost(sum(total for total, _ in baselines.values()), one_turn, one_turn * recipe.settings.max_turns)
    return Plan(recipe, [rows[index] for index in kept], names), cost


def _require_a_step(count: int, recipe: Recipe, why: str) -> None:
    if count < recipe.training.questions_per_step:
        raise QuestionsError(
            f"Only {count} question(s) can be trained on, and training.questions_per_step is "
            f"{recipe.training.questions_per_step}. {why}"
        )
