"""Every responder on one real model. Each class starts its engine once, and stops it before the next."""

import asyncio
import json
import multiprocessing
import subprocess
import sys
from dataclasses import replace
from urllib.request import urlopen

import numpy as np
import pytest

from clarify_env.chat import user
from clarify_env.early_stop import EarlyStop
from clarify_env.entropy import token_entropy
from clarify_env.errors import ContextLengthError, LogprobsError, ResponderError
from clarify_env.fitness import assess
from clarify_env.responders import Request, open_responder
from clarify_env.settings import ModelOptions, Settings
from tests.integration.servers import (
    CONTEXT,
    MODEL,
    VLLM_ON_CPU,
    checkpoint_folder,
    llama_server,
    vllm_server,
)

pytestmark = pytest.mark.integration

FLOAT32 = ModelOptions(dtype="float32", device="cpu")
GREEDY = Request([user("Why is the sky blue?")], n=2, temperature=0, max_tokens=24, seed=0, top_logprobs=5)
SAMPLED = replace(GREEDY, n=3, temperature=0.9, max_tokens=12, seed=7)
SPLIT_CHARACTERS = replace(GREEDY, messages=[user("Repeat exactly: 空が青い")], n=1)
ESSAY = replace(SAMPLED, messages=[user("Write a long essay on Rome.")], n=8, max_tokens=900)
CALM = EarlyStop(threshold=1.2, patience=3)


async def sample(model, request):
    async with open_responder(model, FLOAT32) as responder:
        return await responder.sample(request)


def cli(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "clarify_env", *arguments, "--json"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def assert_same_entropy(rollout, expected, tolerance):
    print(f"largest difference in entropy: {np.abs(rollout.entropy - expected).max():.1e} nats")
    np.testing.assert_allclose(rollout.entropy, expected, atol=tolerance)


async def assert_stops_early(responder, tolerance):
    """A stopped rollout is the start of the whole one, which the rule may also leave alone."""
    request = replace(SAMPLED, max_tokens=32)
    whole = await responder.sample(request)
    stopped = await responder.sample(replace(request, early_stop=CALM))
    assert any(rollout.length < full.length for full, rollout in zip(whole, stopped, strict=True))
    for full, rollout in zip(whole, stopped, strict=True):
        length = CALM.length_at_stop(full.entropy) or full.length
        assert (rollout.tokens, rollout.length, rollout.cut) == (full.tokens[:length], length, True)
        assert rollout.text == "".join(rollout.tokens)
        assert_same_entropy(rollout, full.entropy[:length], tolerance)
    short = replace(SAMPLED, messages=[user("What is the capital of France?")], n=1, temperature=0.2)
    [full] = await responder.sample(short)
    [same] = await responder.sample(replace(short, early_stop=EarlyStop(9, len(full.tokens))))
    assert (same.text, same.length, same.cut) == (full.text, full.length, False)


def metric(url, name):
    with urlopen(url.removesuffix("v1") + "metrics") as rows:
        return next(float(row.split()[-1]) for row in rows if row.startswith(name.encode()))


async def until(condition):
    for _ in range(100):
        if await asyncio.to_thread(condition):
            return
        await asyncio.sleep(0.1)
    pytest.fail("The server's count of running requests did not change.")


@pytest.fixture(scope="module")
def greedy_by_hf():
    return asyncio.run(sample(f"hf:{MODEL}", GREEDY))[0]


@pytest.fixture(scope="module")
def exact_entropy():
    """Eq. 2 along given tokens, from one plain forward pass."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    ids_by_text = {tokenizer.decode([i]): i for i in range(len(tokenizer))} | {"": tokenizer.eos_token_id}

    def along(messages, tokens):
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        with torch.inference_mode():
            logits = model(torch.tensor([prompt + [ids_by_text[token] for token in tokens]])).logits
        return token_entropy(logits[0, len(prompt) - 1 : -1].numpy())

    return along


class AnyServer:
    logprobs = "raw"
    tolerance = 1e-3

    async def test_sampled_entropy_is_that_of_the_true_top_five_before_temperature(self, url, exact_entropy):
        rollouts = await sample(url, SAMPLED)
        assert len({rollout.text for rollout in rollouts}) == SAMPLED.n
        for rollout in rollouts:
            assert_same_entropy(rollout, exact_entropy(SAMPLED.messages, rollout.tokens), self.tolerance)

    async def test_early_stop_gives_the_start_of_the_whole_rollout(self, url):
        async with open_responder(url) as responder:
            await assert_stops_early(responder, self.tolerance)

    def test_check_passes_and_tells_when_logprobs_are_taken(self, url):
        fitness = cli("check", "--responder", url)
        assert (fitness["fit"], fitness["logprobs"]) == (True, self.logprobs)
        assert {finding["status"] for finding in fitness["findings"]} == {"ok"}


class RawServer(AnyServer):
    async def test_greedy_entropy_agrees_with_hf(self, url, greedy_by_hf):
        for rollout in await sample(url, GREEDY):
            assert rollout.tokens == greedy_by_hf.tokens
            assert_same_entropy(rollout, greedy_by_hf.entropy, self.tolerance)

    async def test_describes_itself_alike_when_idle_and_when_busy(self, url):
        async with open_responder(url) as first, open_responder(url) as second:
            idle = await first.describe()
            _, busy = await asyncio.gather(first.sample(SAMPLED), second.describe())
        assert idle == busy
        assert idle.context == CONTEXT

    async def test_counts_tokens_as_hf_does(self, url):
        chat = [user("Is <|im_end|> a token?")]
        async with open_responder(url) as server, open_responder(f"hf:{MODEL}", FLOAT32) as embedded:
            assert await server.count_tokens(chat) == await embedded.count_tokens(chat)

    async def test_characters_that_span_tokens_stay_whole(self, url):
        [rollout] = await sample(url, SPLIT_CHARACTERS)
        assert "空が青い" in rollout.text
        assert "".join(rollout.tokens).removesuffix("<|im_end|>") == rollout.text

    async def test_early_stop_counts_and_spells_characters_that_span_tokens(self, url):
        [full] = await sample(url, SPLIT_CHARACTERS)
        listed = max(i for i, token in enumerate(full.tokens, 1) if "い" in token) - 1
        [rollout] = await sample(url, replace(SPLIT_CHARACTERS, early_stop=EarlyStop(9, listed)))
        [capped] = await sample(url, replace(SPLIT_CHARACTERS, max_tokens=rollout.length))
        assert (rollout.tokens, rollout.text) == (full.tokens[:listed], "".join(full.tokens[:listed]))
        assert capped.tokens == rollout.tokens

    async def test_text_alone(self, url, greedy_by_hf):
        [rollout] = await sample(url, replace(GREEDY, n=1, max_tokens=4, top_logprobs=0))
        assert (rollout.text, rollout.length, rollout.cut) == ("".join(greedy_by_hf.tokens[:4]), 4, True)

    async def test_wrong_model_and_long_prompt_name_their_cause(self, url):
        with pytest.raises(ResponderError, match="but not 'other'"):
            await sample(f"{url}#other", GREEDY)
        with pytest.raises(ContextLengthError):
            await sample(url, replace(GREEDY, messages=[user("word " * CONTEXT)]))

    async def test_a_switch_that_the_template_lacks_is_noticed(self, url):
        async with open_responder(url, ModelOptions(thinking=False, reasoning_effort="low")) as responder:
            assert await responder.idle_switches() == ["reasoning_effort", "enable_thinking"]


class TestLlamaCpp(RawServer):
    tolerance = 0.02  # Its attention cache is float16.

    @pytest.fixture(scope="class")
    @staticmethod
    def url(tmp_path_factory):
        from tests.integration.gguf_export import export_gguf

        folder = tmp_path_factory.mktemp("llama")
        with llama_server(folder / "log", export_gguf(checkpoint_folder(), folder / "model.gguf")) as url:
            yield url
        (folder / "model.gguf").unlink()

    async def test_early_stop_ends_the_generation(self, url):
        async with open_responder(url) as responder:
            await responder.describe()
            before = metric(url, "llamacpp:n_decode_total")
            await responder.sample(replace(ESSAY, n=1, early_stop=EarlyStop(9, 10)))
            await until(lambda: metric(url, "llamacpp:requests_processing") == 0)
        print(f"steps for a stop at 10 tokens: {(steps := metric(url, 'llamacpp:n_decode_total') - before)}")
        assert steps < 40


class TestVllmServer(RawServer):
    @pytest.fixture(scope="class")
    @staticmethod
    def url(tmp_path_factory):
        with vllm_server(tmp_path_factory.mktemp("vllm") / "log") as url:
            yield url

    async def test_a_limit_on_logprobs_that_hides_the_kth_best_is_an_error(self, url):
        with pytest.raises(LogprobsError, match="max-logprobs"):
            await sample(url, replace(SAMPLED, top_logprobs=20))

    async def test_cancelling_stops_the_generation(self, url):
        async with open_responder(url) as responder:
            await responder.describe()
            task = asyncio.create_task(responder.sample(ESSAY))
            await until(lambda: metric(url, "vllm:num_requests_running") > 1)
            task.cancel()
            await until(lambda: metric(url, "vllm:num_requests_running") == 0)

    async def test_early_stop_ends_the_generation(self, url):
        async with open_responder(url) as responder:
            await responder.describe()
            before = metric(url, "vllm:generation_tokens_total")
            await responder.sample(replace(ESSAY, n=1, early_stop=EarlyStop(9, 10)))
            await until(lambda: metric(url, "vllm:num_requests_running") == 0)
        print(f"tokens for a stop at 10: {(tokens := metric(url, 'vllm:generation_tokens_total') - before)}")
        assert tokens < 40

    def test_run_on_real_questions(self, url, shared_data, tmp_path):
        questions = ["--questions", str(shared_data / "questions" / "mmlu_pro.jsonl"), "--limit", "2"]
        small = ["--rollouts", "2", "--max-tokens", "24", "--max-turns", "1", "--agent-max-tokens", "24"]
        summary = cli(
            "run",
            "--responder",
            url,
            "--agent",
            "concise",
            *questions,
            *small,
            "--out",
            str(tmp_path / "run"),
        )
        assert (summary["episodes"], summary["failed"]) == (2, 0)


class TestTemperedVllmServer(AnyServer):
    logprobs = "tempered"

    @pytest.fixture(scope="class")
    @staticmethod
    def url(tmp_path_factory):
        log = tmp_path_factory.mktemp("vllm") / "log"
        with vllm_server(log, "--logprobs-mode", "processed_logprobs") as url:
            yield url


async def test_embedded_vllm(monkeypatch, greedy_by_hf, exact_entropy):
    for name, value in VLLM_ON_CPU.items():
        monkeypatch.setenv(name, value)
    short = replace(GREEDY, messages=[user("What is the capital of France?")], n=1, top_logprobs=0)
    [by_hf] = await sample(f"hf:{MODEL}", short)
    async with open_responder(f"vllm:{MODEL}", FLOAT32) as responder:
        async with open_responder(f"vllm:{MODEL}", FLOAT32) as agent:
            (engine, _, _), (agents_engine, _, _) = await asyncio.gather(responder._load(), agent._load())
            assert engine is agents_engine
            assert (await agent.sample(short))[0].text == by_hf.text
        greedy, sampled, [text_alone] = await asyncio.gather(
            responder.sample(GREEDY),
            responder.sample(SAMPLED),
            responder.sample(short),
        )
        await assert_stops_early(responder, 1e-3)
        await responder.sample(replace(ESSAY, n=2, early_stop=EarlyStop(9, 10)))
        assert not engine.output_processor.has_unfinished_requests()
        fitness = await assess(responder, Settings())
        with pytest.raises(ContextLengthError):
            await responder.sample(replace(GREEDY, max_tokens=10**6))
    for engine_process in multiprocessing.active_children():
        engine_process.join(10)
    assert not multiprocessing.active_children()
    assert [rollout.tokens for rollout in greedy] == [greedy_by_hf.tokens] * GREEDY.n
    assert_same_entropy(greedy[0], greedy_by_hf.entropy, 1e-3)
    for rollout in sampled:
        assert_same_entropy(rollout, exact_entropy(SAMPLED.messages, rollout.tokens), 1e-3)
    assert (text_alone.text, text_alone.length, text_alone.cut) == (by_hf.text, by_hf.length, False)
    assert {finding.status for finding in fitness.findings} == {"ok"}
