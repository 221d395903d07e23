"""Logprobs as servers really send them, and as broken ones do."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_env.entropy import token_entropy
from clarify_env.errors import LogprobsError, UnscorableQuestionError
from clarify_env.responders import open_responder
from clarify_env.responders.server.logprobs import require_coverage, top_rows
from clarify_env.responders.server.text import reply_text, token_texts
from clarify_env.responders.server.wire import Choice, Completion, Entry, ReplyMessage, decode
from tests.support.server import REQUEST, MockServer, sample


def entries(rows=(), tokens=()):
    listed = [{"top_logprobs": [{"logprob": value} for value in row]} for row in rows] + list(tokens)
    return decode(json.dumps(listed).encode(), list[Entry])


def each_choice(edit):
    return lambda reply: [edit(choice) for choice in reply["choices"]]


def each_entry(edit, start=0):
    return each_choice(lambda choice: [edit(entry) for entry in choice["logprobs"]["content"][start:]])


def listing(*values):
    return lambda entry: entry.update(top_logprobs=[{"logprob": value} for value in values])


def keep_last_ten(choice):
    del choice["logprobs"]["content"][:-10]


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (each_choice(lambda choice: choice.update(logprobs=None)), "no logprobs"),
        (each_choice(lambda choice: choice.pop("logprobs")), "no logprobs"),
        (each_choice(lambda choice: choice.update(logprobs={"content": []})), "no logprobs"),
        (each_choice(keep_last_ten), "generated 200 tokens but listed 10"),
        (lambda reply: (reply.pop("usage"), each_choice(keep_last_ten)(reply)), "partial"),
        (each_entry(listing()), "ignores top_logprobs"),
        (each_entry(listing(), start=1), "Speculative"),
        (each_entry(listing(0.0), start=1), "Speculative"),
        (each_entry(listing(0.0, *[-9999.0] * 5), start=1), "Speculative"),
        (each_entry(listing(0.0, *[-9999.0] * 5)), "placeholder"),
        (each_entry(listing(-0.5, -1, -3, -4, -3.4e38, -3.4e38)), "same list"),
        (each_entry(listing(*[None] * 6), start=5), "no finite logprob"),
        (
            each_entry(lambda entry: entry.update(top_logprobs=entry["top_logprobs"][:3])),
            "only 3 alternatives",
        ),
        (
            each_entry(lambda e: listing(*(math.exp(t["logprob"]) for t in e["top_logprobs"]))(e)),
            "probabilities",
        ),
    ],
)
async def test_unfit_logprobs_are_an_error_that_names_the_cause(tamper, cause):
    with MockServer(tamper=tamper, lengths=(200, 201)) as server, pytest.raises(LogprobsError, match=cause):
        await sample(server, n=1)


async def test_a_server_that_is_mended_can_be_used_again():
    with MockServer(tamper=each_choice(lambda choice: choice.pop("logprobs"))) as server:
        async with open_responder(server.url) as responder:
            with pytest.raises(LogprobsError):
                await responder.sample(REQUEST)
            server.tamper = None
            assert len(await responder.sample(REQUEST)) == REQUEST.n


@pytest.mark.parametrize(("limit", "cause"), [(5, "in place of one of the top 5"), (0, "does not give")])
async def test_too_low_a_limit_on_logprobs(limit, cause):
    with MockServer(most_logprobs=limit) as server, pytest.raises(LogprobsError, match=cause):
        await sample(server)


async def test_a_server_that_lists_exactly_the_true_top_five_will_do():
    def sort(entry):
        entry["top_logprobs"].sort(key=lambda item: -item["logprob"])

    with MockServer(most_logprobs=5, tamper=each_entry(sort)) as strict, MockServer() as plain:
        [[ours], [expected]] = [await sample(server, n=1, temperature=0) for server in (strict, plain)]
    np.testing.assert_array_equal(ours.entropy, expected.entropy)


async def test_entropy_covers_the_reasoning_and_text_holds_the_answer():
    def parse_reasoning(choice):
        reasoning, _, answer = choice["message"]["content"].partition("\n")
        choice["message"] = {"reasoning": reasoning, "content": answer or None}

    with MockServer(tamper=each_choice(parse_reasoning)) as server:
        [rollout] = await sample(server, n=1)
    assert rollout.text == "Answer: B"
    assert len(rollout.entropy) == len(rollout.tokens) == rollout.length >= 40


async def test_a_reply_of_one_token_is_healthy():
    with MockServer() as server:
        assert [len(rollout.entropy) for rollout in await sample(server, max_tokens=1)] == [1] * 4


def test_an_empty_response_fails_only_its_question():
    reply = b'{"choices": [{"message": {"content": ""}, "logprobs": {}, "finish_reason": "stop"}]}'
    with pytest.raises(UnscorableQuestionError, match="empty"):
        require_coverage(decode(reply, Completion))


@pytest.mark.parametrize("nothing", [-9999.0, -3.4e38, -math.inf, None])
def test_placeholders_carry_no_weight(nothing):
    rows = top_rows(entries([[math.log(0.5), math.log(0.5), nothing], [0.0, nothing, nothing]]), 3)
    np.testing.assert_allclose(token_entropy(rows, 3), [math.log(2), 0], atol=1e-7)


def test_a_short_list_will_do_if_it_holds_nearly_all_the_probability():
    assert top_rows(entries([[-1, -2, -3], [-0.001, -8]]), 3).tolist() == [
        [-1, -2, -3],
        [-0.001, -8, -math.inf],
    ]


@given(st.lists(st.lists(st.floats(-50, -0.01), min_size=6, max_size=9), min_size=1, max_size=3))
def test_top_rows_are_the_five_largest_in_any_order(rows):
    assert top_rows(entries(rows), 5).tolist() == [sorted(row, reverse=True)[:5] for row in rows]


@given(st.text(min_size=1).filter(lambda text: "\u0120" not in text), st.integers(1, 4), st.booleans())
def test_tokens_that_split_characters_join_to_the_text(text, size, escaped):
    pieces = [text.encode()[i : i + size] for i in range(0, len(text.encode()), size)]
    errors = "backslashreplace" if escaped else "replace"
    listed = entries(
        tokens=[{"token": piece.decode(errors=errors), "bytes": list(piece)} for piece in pieces]
    )
    tokens = token_texts(listed)
    assert (len(tokens), "".join(tokens)) == (len(pieces), text)


def test_raw_bpe_spelling_is_decoded():
    listed = entries(tokens=[{"token": token} for token in ("Ġis", "ĠÃ", "©", "Ċ", "<｜end｜>")])
    assert token_texts(listed) == [" is", " ", "é", "\n", "<｜end｜>"]


def test_broken_text_in_json_is_replaced():
    assert token_texts(decode(b'[{"token": "\\ud83d"}, {"token": "a\xff"}]', list[Entry])) == [
        "\ufffd",
        "a\ufffd",
    ]


@pytest.mark.parametrize(
    ("message", "ending", "opened", "text"),
    [
        (ReplyMessage("hm</think>B"), "stop", False, "<think>hm</think>B"),
        (ReplyMessage("<think>hm</think>B"), "stop", True, "<think>hm</think>B"),
        (ReplyMessage("maybe A"), "length", True, "<think>maybe A"),
        (ReplyMessage("It is"), "length", False, "It is"),
        (ReplyMessage("It is", reasoning="hm"), "length", True, "It is"),
    ],
)
def test_inline_reasoning_always_opens_with_its_tag(message, ending, opened, text):
    assert reply_text(Choice(message, finish_reason=ending), opened) == text


def recorded(shared_data, name):
    return json.loads((shared_data / "wire" / f"{name}.json").read_text())


@pytest.mark.parametrize(
    ("name", "k", "count", "start"),
    [
        ("deepseek_blocking_disabled_length_top_two", 2, 1, "abcdef"),
        ("deepseek_blocking_low_length_top_two", 2, 1, "We"),
        ("deepseek_blocking_low_stop_top_two", 2, 14, "We need answer only number. 17+25=42.42"),
        ("llamacpp_logprobs", 2, 16, "<think>\n\n</think>"),
        ("openai_blocking_gpt_4o_mini_stop_top_two", 2, 2, "cobalt"),
        ("openai_domain_reasoning", 5, 150, "To calculate"),
        ("openai_lang_japanese", 5, 100, "空が青い"),
        ("openai_topk_5", 5, 100, "The ocean"),
    ],
)
def test_healthy_recorded_replies_raise_no_alarm(shared_data, name, k, count, start):
    reply = decode(json.dumps(recorded(shared_data, name)["body"]).encode(), Completion)
    require_coverage(reply)
    listed = reply.choices[0].entries()
    assert top_rows(listed, k).shape == (count, k)
    assert "".join(token_texts(listed)).startswith(start)


@pytest.mark.parametrize(
    "name", ["deepseek_blocking_low_stop_top_absent", "deepseek_blocking_low_stop_top_zero"]
)
def test_recorded_replies_without_alternatives(shared_data, name):
    reply = decode(json.dumps(recorded(shared_data, name)["body"]).encode(), Completion)
    with pytest.raises(LogprobsError, match="no alternatives"):
        top_rows(reply.choices[0].entries(), 5)


def test_recorded_placeholders_at_temperature_zero(shared_data):
    [step] = recorded(shared_data, "deepseek_temperature0_sentinel")["reshaped"]["steps"]
    with pytest.raises(LogprobsError, match="temperature 0"):
        top_rows(entries([[item["logprob"] for item in step["top_logprobs"]]]), 5)
