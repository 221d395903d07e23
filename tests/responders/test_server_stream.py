"""Early stops, for which a server streams its reply."""

import asyncio
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_env.early_stop import EarlyStop, Watch
from clarify_env.errors import (
    ContextLengthError,
    LogprobsError,
    ResponderError,
    ResponderUnavailableError,
    SettingsError,
)
from clarify_env.responders.server.logprobs import require_coverage, top_rows
from clarify_env.responders.server.stream import read_stream
from clarify_env.responders.server.text import reply_text, token_texts
from clarify_env.rollout import pack_rollouts
from clarify_env.settings import ModelOptions
from tests.support.server import FAULTS, MockServer, sample, until

RULE = EarlyStop(threshold=0.9, patience=4)


def after(tokens):
    return EarlyStop(threshold=9, patience=tokens)


def each_delta(edit, part=slice(1, -1)):
    return lambda chunks: [edit(chunk["choices"][0]) for chunk in chunks[part]]


def listing(*values):
    return lambda delta: delta["logprobs"]["content"][0].update(top_logprobs=[{"logprob": v} for v in values])


def read(sse, stop=None, size=50):
    async def body():
        for start in range(0, len(sse), size):
            yield sse[start : start + size]

    return asyncio.run(read_stream(body(), lambda _: stop))


def event(tokens, ending=None, **delta):
    logprobs = {"content": [{"token": token} for token in tokens]}
    choice = {"delta": delta, "logprobs": logprobs, "finish_reason": ending}
    return f"data: {json.dumps({'choices': [choice]}, ensure_ascii=False)}\r\n\r\n: ping\r\n\r\n".encode()


@pytest.mark.parametrize(
    "habits",
    [
        {},
        {"tempered": True},
        {"chunk_tokens": 7},
        {"chunk_tokens": 500},
        {"unknown_fields": ("continuous_usage_stats", "return_token_ids")},
        {"unknown_fields": ("stream_options",)},
    ],
    ids=str,
)
async def test_a_stopped_rollout_is_the_whole_one_up_to_the_stop(habits):
    with MockServer(**habits) as server:
        whole, stopped = await sample(server, n=12), await sample(server, n=12, early_stop=RULE)
    assert {rollout.cut for rollout in stopped} == {True, False}
    for full, rollout in zip(whole, stopped, strict=True):
        length = RULE.length_at_stop(full.entropy) or full.length
        assert (rollout.tokens, rollout.length) == (full.tokens[:length], length)
        assert rollout.cut == (length < full.length)
        assert rollout.text == "".join(rollout.tokens).removesuffix("<|im_end|>")
        np.testing.assert_array_equal(rollout.entropy, full.entropy[:length])


async def test_the_server_stops_generating():
    with MockServer(lengths=(2000, 2001), token_seconds=0.005) as server:
        [rollout] = await sample(server, n=1, max_tokens=3000, early_stop=after(10))
        await until(lambda: server.in_flight == 0)
    assert rollout.length == 10
    assert server.chunks_streamed < 500


@pytest.mark.parametrize(("patience", "cut"), [(2, True), (3, False)])
async def test_a_stop_on_the_end_of_turn_cuts_nothing(patience, cut):
    with MockServer(reply=lambda _: "Answer: B") as server:
        [rollout] = await sample(server, n=1, early_stop=after(patience))
    assert (rollout.text, rollout.length, rollout.cut) == ("Answer: B", patience, cut)


async def test_a_bad_server_streams_the_rollouts_of_a_healthy_one():
    options = ModelOptions(timeout=0.5, retries=20)
    with MockServer() as healthy, MockServer(fault_rate=0.4, chunk_tokens=2) as bad:
        ours, expected = [await sample(s, options, n=40, early_stop=after(9)) for s in (bad, healthy)]
    assert pack_rollouts(ours) == pack_rollouts(expected)
    assert bad.faults_served.keys() == set(FAULTS)


@pytest.mark.parametrize("rule", [after(8), after(500)], ids=["stopped", "whole"])
@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (each_delta(lambda delta: delta.pop("logprobs")), "no logprobs"),
        (each_delta(lambda delta: delta.pop("logprobs"), slice(1, 191)), r"generated \d+ tokens but listed"),
        (each_delta(listing()), "ignores top_logprobs"),
        (each_delta(listing(0.0), slice(2, -1)), "Speculative"),
        (each_delta(listing(-0.5, -1, -3, -4, -3.4e38, -3.4e38)), "same list"),
        (each_delta(listing(*[None] * 6), slice(5, -1)), "no finite logprob"),
    ],
)
async def test_unfit_streamed_logprobs_are_refused_as_whole_ones_are(tamper, cause, rule):
    with MockServer(tamper_stream=tamper, lengths=(200, 201)) as server:  # noqa: SIM117
        with pytest.raises(LogprobsError, match=cause):
            await sample(server, n=1, early_stop=rule)


async def test_unlisted_reasoning_is_refused_without_a_running_count_too():
    tamper = each_delta(lambda d: d.update(logprobs=None, delta={"reasoning": "hm, so"}), slice(1, 30))
    with MockServer(tamper_stream=tamper, unknown_fields=("stream_options",)) as server:  # noqa: SIM117
        with pytest.raises(LogprobsError, match="partial"):
            await sample(server, n=1, early_stop=after(5))


@pytest.mark.parametrize(
    ("message", "error"),
    [("Engine died, sk-secret", ResponderUnavailableError), ("Over the context length", ContextLengthError)],
)
async def test_an_error_inside_a_stream(monkeypatch, message, error):
    monkeypatch.setenv("CLARIFY_API_KEY", "sk-secret")
    with MockServer(tamper_stream=lambda chunks: chunks.insert(3, {"error": {"message": message}})) as server:  # noqa: SIM117
        with pytest.raises(error, match=message.removesuffix("sk-secret")) as raised:
            await sample(server, ModelOptions(retries=1), early_stop=RULE)
    assert "sk-secret" not in str(raised.value)


def test_a_server_that_does_not_stream_is_not_asked_again():
    with pytest.raises(ResponderError, match="cannot stop early"):
        read(b'{"choices": []}')


async def test_a_rule_that_cannot_work_is_refused():
    with pytest.raises(SettingsError, match="patience"):
        after(0)
    with MockServer() as server, pytest.raises(SettingsError, match="top_logprobs"):
        await sample(server, top_logprobs=0, early_stop=RULE)


@pytest.mark.parametrize(
    ("stop", "inline", "apart"),
    [(1, "<think>A", ""), (2, "<think>A?", ""), (3, "<think>A?</think>", ""), (4, "<think>A?</think>B", "B")],
)
def test_thinking_that_the_stop_left_unfinished_stays_so(stop, inline, apart):
    tokens = ["A", "?", "</think>", "B", ".", "<|im_end|>"]
    events = (
        event(tokens, "stop", content="A?</think>B."),
        event(tokens, "stop", reasoning="A?", content="B."),
    )
    assert [reply_text(read(sse, stop).choices[0], True) for sse in events] == [inline, apart]


@given(
    st.lists(st.text(min_size=1, max_size=3), min_size=1, max_size=8), st.integers(1, 9), st.integers(1, 99)
)
def test_a_stream_is_read_alike_however_its_bytes_arrive(tokens, stop, size):
    sse = b"".join(event([token], content=token) for token in tokens) + event([], "stop")
    [choice] = read(sse, stop, size).choices
    assert [entry.token for entry in choice.entries()] == tokens[:stop]
    assert choice.finish_reason == ("length" if stop < len(tokens) else "stop")


@given(st.lists(st.lists(st.sampled_from([0.1, 0.9]), max_size=4)), st.integers(1, 4))
def test_a_watch_fires_at_the_first_calm_run_however_tokens_are_grouped(groups, patience):
    watch = Watch(EarlyStop(0.5, patience))
    start = "".join("c" if entropy < 0.5 else "-" for group in groups for entropy in group).find(
        "c" * patience
    )
    assert [watch.see(group) for group in [*groups, []]][-1] == (start + patience if start >= 0 else None)


def recorded(shared_data, name):
    record = json.loads((shared_data / "wire" / f"{name}.json").read_text())
    events = record.get("sse") or "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in record["chunks"])
    return events.encode()


@pytest.mark.parametrize(
    ("name", "stop", "count", "text"),
    [
        ("azure_openai_stream_top3", None, 7, "4 + 4 = 8"),
        ("deepseek_streaming_disabled_length_top_two", None, 1, "abcdef"),
        ("deepseek_streaming_disabled_stop_top_two", 1, 1, "c"),
        ("deepseek_streaming_low_stop_top_two", None, 14, "42"),
        ("deepseek_streaming_low_stop_top_two", 13, 13, ""),
        ("openai_streaming_gpt_4o_mini_stop_top_two", 2, 2, "cobalt"),
        ("r1_distill_stream_last5_chunks", 2, 2, " Lorem Ipsum"),
    ],
)
def test_recorded_streams(shared_data, name, stop, count, text):
    reply = read(recorded(shared_data, name), stop)
    require_coverage(reply)
    [choice] = reply.choices
    assert top_rows(choice.entries(), 2).shape == (count, 2)
    assert reply_text(choice, False) == text
    assert "".join(token_texts(choice.entries())).endswith(text)


def test_a_recorded_stream_without_alternatives(shared_data):
    [choice] = read(recorded(shared_data, "deepseek_streaming_low_stop_top_absent")).choices
    with pytest.raises(LogprobsError, match="no alternatives"):
        top_rows(choice.entries(), 5)
