"""The OpenRLHF executor, called as an engine calls it."""

import asyncio
import json
from types import SimpleNamespace

import pytest

pytest.importorskip("transformers")

from clarify_env.errors import ResponderUnavailableError
from clarify_env.questions import Question
from clarify_env.runs.reader import Run
from clarify_recipes.launcher import trainer_for
from clarify_recipes.loading import load_recipe
from clarify_recipes.openrlhf.executor import Executor
from clarify_recipes.outcome import recorded_episodes
from clarify_recipes.plan import Plan, Row
from tests.support.planted import PLANTED, VOCABULARY, PlantedServer, word_tokenizer, write_recipe


class Engine:
    """Says w1 w1 w1 until it is cut, and the planted word once it has had feedback."""

    def __init__(self):
        self.executor = Executor()
        self.caps = set()

    async def generate(self, tokens, params):
        self.caps.add(params.max_tokens)
        retry = VOCABULARY.index("again") in tokens
        ids = [VOCABULARY.index(word) for word in ([PLANTED, "<|im_end|>"] if retry else ["w1"] * 3)]
        logprobs = params.logprobs and [{0: None, id_: SimpleNamespace(logprob=-0.5)} for id_ in ids]
        reason = "stop" if retry else "length"
        return SimpleNamespace(
            outputs=[SimpleNamespace(token_ids=ids, finish_reason=reason, logprobs=logprobs)]
        )

    async def play(self, line, logprobs=None):
        shared = {"sampling_params": SimpleNamespace(max_tokens=3, logprobs=logprobs), "max_length": 64}
        shared |= {"hf_tokenizer": word_tokenizer(), "llm_engine": self, "images": None}
        return await asyncio.gather(*(self.executor.execute(**line, **shared) for _ in range(16)))


@pytest.fixture
async def engines():
    both = [Engine(), Engine()]
    yield both
    for engine in both:
        await engine.executor.aclose()


@pytest.fixture
def stage(tmp_path, server):
    def staged(*overrides):
        recipe = load_recipe(write_recipe(tmp_path, "openrlhf", server.url), overrides)
        trainer, count = trainer_for(recipe, tmp_path / "out"), len(recipe.responders)
        trainer.layout.root.mkdir(exist_ok=True)
        rows = [Row(Question(f"why w{i}", id=str(i)), i % count) for i in range(4)]
        trainer.stage(Plan(recipe, rows, [f"model {i}" for i in range(count)]))
        lines = (trainer.layout.root / "prompts.jsonl").read_text().splitlines()
        return trainer.layout, [json.loads(line) for line in lines]

    return staged


def baselines_drawn(server):
    prompts = [request["messages"][0]["content"] for request in server.requests]
    return sum("Answer: <" in prompt and "Clarification" not in prompt for prompt in prompts)


async def test_what_openrlhf_is_given(stage, engines, server):
    _, lines = stage()
    result, *others = await engines[0].play(lines[0], logprobs=1)
    assert all(other == result for other in others)
    assert " ".join(VOCABULARY[token] for token in result["observation_tokens"]) == (
        "<|im_start|> user why w0 <|im_end|> <|im_start|> assistant w1 w1 w1 <|im_end|> "
        "<|im_start|> user again <|im_end|> <|im_start|> assistant helpful <|im_end|>"
    )
    assert result["action_ranges"] == [(7, 10), (17, 19)]
    assert result["rollout_log_probs"] == [0] * 7 + [-0.5] * 3 + [0] * 7 + [-0.5] * 2
    assert (result["reward"], result["scores"], result["truncated"]) == (1, 1, True)
    assert result["extra_logs"]["clarify/responder_tokens"] == 48
    assert engines[0].caps == {3}
    assert baselines_drawn(server) == 1
    assert (await engines[0].play(lines[1]))[0]["rollout_log_probs"] is None


async def test_engines_agree_on_the_step_and_count_on_after_a_resume(stage, engines):
    layout, lines = stage()
    for pair in ((0, 1), (2, 3), (0, 3)):
        await asyncio.gather(*(engine.play(lines[row]) for engine, row in zip(engines, pair, strict=True)))
    (layout.checkpoints / "_actor").mkdir(parents=True)
    (layout.checkpoints / "_actor" / "latest").write_text("global_step7")
    stage()
    await engines[0].play(lines[1])
    episodes = recorded_episodes(layout)
    played = [(1, "0"), (1, "1"), (2, "2"), (2, "3"), (3, "0"), (3, "3"), (8, "1")]
    assert sorted((episode.step, episode.question.id) for episode in episodes) == sorted(played * 16)
    assert len({episode.seed for episode in episodes}) == len(episodes)
    assert len(list(layout.episodes.iterdir())) == 2


async def test_engines_share_the_limit_on_requests(stage, engines, server):
    server.latency = 0.01
    _, lines = stage(("openrlhf.vllm.num_engines", 2), ("responders.0.concurrency", 4))
    await asyncio.gather(engines[0].play(lines[0]), engines[1].play(lines[1]))
    assert server.peak_in_flight == 4


async def test_each_row_goes_to_its_own_responder(stage, engines, server):
    with PlantedServer(models=("other",)) as other:
        responders = [{"model": server.url, "reasoning_effort": "low"}, {"model": other.url}]
        layout, lines = stage(("responders", responders), ("templates.instruction", "$model $question"))
        await asyncio.gather(*(engines[0].play(line) for line in lines))
    assert [json.loads(line["label"])["responder"] for line in lines] == ["model 0", "model 1"] * 2
    assert server.requests[-1]["reasoning_effort"] == "low"
    first, second = map(Run, sorted(layout.episodes.iterdir()))
    assert {first.dialogue(e).instruction for e in first.episodes} == {
        "mock-model why w0",
        "mock-model why w2",
    }
    assert {second.dialogue(e).instruction for e in second.episodes} == {"other why w1", "other why w3"}


async def test_a_passing_outage_is_waited_out(stage, engines, server):
    _, lines = stage(("training.patience", 4))
    await engines[0].play(lines[0])
    server.faults = ["503", "drop", "429"]
    assert [result["reward"] for result in await engines[0].play(lines[1])] == [1] * 16
    assert not server.faults


async def test_a_lasting_outage_is_an_error_and_never_a_reward(stage, engines, server):
    layout, lines = stage(("training.patience", 0.05))
    server.faults = ["503"] * 10_000
    with pytest.raises(ResponderUnavailableError, match=r"stayed down for 0\.05 s"):
        await engines[0].play(lines[0])
    assert "HTTP 503" in layout.failure.read_text()
    assert not recorded_episodes(layout)
