"""Sample pools of real rollouts, on which `adaptive.py` compares stopping rules. Repeating resumes.

Each line holds one question's prompts (baseline, placebo, two clarifications that the model wrote)
and, for each rollout, its three peak statistics and its length. No question or response text is kept.
"""

import asyncio
import json
from pathlib import Path

import typer

from clarify_agents.controls import CONTROLS
from clarify_agents.optimizer import LLMAgent
from clarify_env.actions import read_action
from clarify_env.chat import user
from clarify_env.peaks import find_peaks
from clarify_env.questions import Question, load_questions, select_questions
from clarify_env.responders import Request, Responder, open_responder
from clarify_env.seeds import derive_seed
from clarify_env.settings import Settings
from clarify_env.templates import Templates, lettered

SETTINGS = Settings(max_tokens=128)
BASELINE_POOL, CLARIFIED_POOL = 48, 32


async def pools_of(responder: Responder, question: Question) -> dict[str, object]:
    """Sample every pool of one question."""
    templates, agent = Templates(), LLMAgent(responder, max_tokens=64)
    model = (await responder.describe()).name
    chat = [user(templates.fill("instruction", question=lettered(question), model=model))]
    info = {"options": question.options, "max_clarification_chars": SETTINGS.max_clarification_chars}
    written = await asyncio.gather(*(agent(chat, info | {"seed": seed}) for seed in range(2)))
    texts = [None, CONTROLS["placebo"].text, *(read_action(action).clarification for action in written)]

    async def pool(number: int, text: str | None) -> list[list[float]]:
        size, seed = CLARIFIED_POOL if number else BASELINE_POOL, derive_seed(question.id, number)
        prompt = [user(templates.prompt(question, text))]
        request = Request(
            prompt, size, SETTINGS.temperature, SETTINGS.max_tokens, seed, SETTINGS.top_logprobs
        )
        rollouts = await responder.sample(request)
        return [[*(round(x, 4) for x in find_peaks(r.entropy, SETTINGS)), r.length] for r in rollouts]

    baseline, placebo, *clarified = await asyncio.gather(*(pool(*pair) for pair in enumerate(texts)))
    return {"id": question.id, "model": model, "baseline": baseline, "placebo": placebo, "written": clarified}


def main(
    out: Path, responder: str, questions: str = "mmlu-pro", split: str = "eval", limit: int = 30
) -> None:
    """Append the pools of each question that OUT lacks."""
    done = {json.loads(line)["id"] for line in out.read_text().splitlines()} if out.exists() else set()

    async def collect() -> None:
        async with open_responder(responder) as model:
            for question in select_questions(load_questions(questions), split=split, limit=limit):
                if question.id not in done:
                    line = json.dumps(await pools_of(model, question), separators=(",", ":"))
                    with out.open("a") as file:
                        print(line, file=file)

    asyncio.run(collect())


if __name__ == "__main__":
    typer.run(main)
