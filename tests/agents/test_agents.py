import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_agents import LLMAgent, load_agent
from clarify_agents.loading import open_agent
from clarify_env import AsyncClarifyEnv, ClarifyEnv, Question
from clarify_env.errors import AgentError, ContextLengthError, SettingsError, UnscorableQuestionError
from clarify_env.settings import ModelOptions
from tests.support.scripted import ScriptedResponder
from tests.support.server import MockServer

QUESTION = Question("What is a PF?", ("Page fault", "Power factor"))


async def played(reply, max_tokens=512, max_turns=1):
    model = ScriptedResponder(reply=reply)
    episode = await AsyncClarifyEnv(ScriptedResponder(), max_turns=max_turns, require_label=True).episode(
        QUESTION
    )
    await episode.play(LLMAgent(model, max_tokens=max_tokens))
    return episode.turns, model.requests


@pytest.mark.parametrize(
    ("output", "clarification"),
    [
        ("Hm. Clarification: PF is about memory.", "PF is about memory."),
        ("PF is about memory.", "PF is about memory."),
        ("<think>Clarification: no.</think>PF is about memory.", "PF is about memory."),
        ("Clarification: PF is about memory. The answer is A.", "PF is about memory."),
        ("Clarification: " + "PF is about memory. " * 99, "PF is about memory."),
        ("PF is about memory.\nClarification:", "PF is about memory."),
        ("word " * 500, "word " * 119 + "word"),
    ],
)
async def test_rambling_still_yields_a_clarification_and_the_whole_output_is_kept(output, clarification):
    [turn], _ = await played(lambda _: output)
    assert (turn.clarification, turn.problem) == (clarification, None)
    assert turn.action.startswith(output.strip())


async def test_a_sentence_that_the_cap_cut_is_dropped():
    [turn], _ = await played(lambda _: "Clarification: PF is about memory. It is al", max_tokens=50)
    assert turn.clarification == "PF is about memory."


async def test_a_model_that_is_still_thinking_gets_more_tokens():
    [turn], requests = await played(
        lambda r: "<think>Hm" + "</think>Clarification: Ok." * (r.max_tokens > 50), 50
    )
    assert ([request.max_tokens for request in requests], turn.clarification) == ([50, 8192], "Ok.")


async def test_a_model_that_only_answers_is_asked_again_and_then_fails_the_format():
    [turn], requests = await played(lambda _: "Clarification: The answer is A.")
    assert (len({request.seed for request in requests}), turn.problem) == (3, "it chooses an option")


async def test_later_turns_see_the_chat_without_reasoning():
    turns, requests = await played(lambda _: "<think>Hm</think>Clarification: confusing", max_turns=2)
    assert [message["content"] for message in requests[1].messages[1:]] == [
        "Clarification: confusing",
        turns[0].feedback,
    ]


@given(st.lists(st.sampled_from(["Clarification:", "PF is vague.", "B", "Answer: A", "\n", " ", "x" * 700])))
async def test_any_output_with_a_usable_line_is_scored(parts):
    [turn], _ = await played(lambda _: "It is about memory.\n" + "".join(parts))
    assert turn.problem is None


def test_own_agents_load_from_a_file_or_module(tmp_path, monkeypatch):
    (tmp_path / "own_words.py").write_text("TEXT = 'mine'\ndef plain(chat, info): return TEXT")
    (tmp_path / "own.py").write_text(
        "from __future__ import annotations\nimport dataclasses, own_words\n"
        "@dataclasses.dataclass\nclass Own:\n    text: str = own_words.TEXT\n"
        "    def __call__(self, chat, info): return self.text"
    )
    monkeypatch.chdir(tmp_path)
    assert [load_agent(name)([], {}) for name in ("own.py:Own", "own_words:plain")] == ["mine", "mine"]
    for name, cause in {
        "own.py:Gone": "no attribute",
        "own_words:TEXT": "callable",
        "plcebo": "placebo",
    }.items():
        with pytest.raises(SettingsError, match=cause):
            load_agent(name)


@pytest.mark.parametrize(("port", "variable"), [(1, "CLARIFY_API_KEY"), (2, "CLARIFY_AGENT_API_KEY")])
async def test_the_responders_key_goes_to_no_other_server(monkeypatch, port, variable):
    given_options = []
    monkeypatch.setattr(
        "clarify_agents.optimizer.open_responder",
        lambda _, own: given_options.append(own) or ScriptedResponder(),
    )
    async with open_agent(
        f"http://127.0.0.1:{port}/v1#b", "http://127.0.0.1:1/v1#a", ModelOptions(thinking=True)
    ):
        assert given_options == [ModelOptions(api_key_env=variable)]


def test_blocking_code_plays_an_agent_whose_context_the_chat_outgrows():
    with MockServer(context=170, reply=lambda _: "Clarification: confusing") as server:
        agent = LLMAgent(server.url)
        with ClarifyEnv(ScriptedResponder(), ["Why?"]) as env:
            env.reset()
            assert [env.step(env.ask(agent))[4]["scored"] for _ in range(3)] == [True] * 3
    assert len(server.requests[-1]["messages"]) == 1


@pytest.mark.parametrize(("turn", "error"), [(0, UnscorableQuestionError), (1, AgentError)])
async def test_only_a_first_turn_that_does_not_fit_is_blamed_on_the_question(turn, error):
    def agent(chat, info):
        if info["turn"] == turn:
            raise ContextLengthError("too long")
        return "confusing"

    with pytest.raises(error, match="The agent cannot"):
        await (await AsyncClarifyEnv(ScriptedResponder()).episode("Why?")).play(agent)
