"""What an audit draws, keeps and refuses, from Python and from the command line."""

import json
from itertools import count

import pytest
from msgspec.structs import replace

from clarify_env.errors import QuestionsError, ResponderError, SettingsError, UnscorableQuestionError
from clarify_env.runs.journal import Journal
from tests.audit.world import TEXTS, World, audited, environment, questions
from tests.support.server import MockServer


@pytest.mark.parametrize(
    ("settings", "each"), [({}, 72), ({"adaptive": True}, 74), ({"max_turns": 1}, 56), ({"rollouts": 1}, 9)]
)
async def test_it_draws_what_it_announced_and_nothing_twice(settings, each):
    world, plans = World(), []
    env = environment(world, 6, **settings)
    first = await audited(env, on_plan=lambda *plan: plans.append((*plan, world.drawn)))
    assert plans == [(6, 6 * each, 0)]
    assert world.drawn == first["rollouts"] == 6 * each
    assert await audited(env) == first
    await env.scorer.baseline(env.questions[0])
    await audited(environment(world, 6, **settings, late_test="absolute", early_ratio=0.4))
    assert world.drawn == 6 * each


async def test_a_broken_audit_resumes_to_the_same_figures(tmp_path):
    world, asked = World(), []

    def agent(chat, info):
        asked.append(info["seed"])
        return "It means that."

    async def attempt(**options):
        with Journal(tmp_path / "out", "audit", {}) as journal:
            return await audited(environment(world, 8), agent=agent, journal=journal, **options)

    await attempt(limit=3)
    world.failures = [None] * 9 + [ResponderError("down")]
    with pytest.raises(ResponderError, match="down"):
        await attempt()
    resumed = await attempt()
    assert len(asked) == 8
    assert resumed == await audited(environment(World(), 8, cache_dir=tmp_path / "other"), agent=agent)


async def test_questions_without_answers_are_audited_in_part():
    report = await audited(environment(World(), questions(8, answer=None)))
    assert report["rates"]["placebo"]["qualifies"].high
    assert (report["rates"]["leak"]["questions"], report["rates"]["leak"]["qualifies"]) == (0, None)
    assert report["responses"]["placebo"]["accuracy"] is report["links"]["all"]["accuracy_link"] is None
    assert "Leaks and accuracy are not measured on 8 of 8" in report["findings"]
    mixed = await audited(environment(World(), [*questions(8, answer=None)[:2], *questions(8)[2:]]))
    assert mixed["rates"]["leak"]["questions"] == 6
    assert mixed["responses"]["placebo"]["accuracy"].high


async def test_the_same_rollouts_never_count_twice():
    plain = await audited(environment(World(), 6))
    copies = [replace(question, id=f"copy {question.id}") for question in questions(6)]
    assert await audited(environment(World(), questions(6) + copies)) == plain
    echo = await audited(environment(World(), 6), agent=lambda chat, info: TEXTS["placebo"])
    assert (echo["rollouts"], echo["links"]["all"]) == (plain["rollouts"], plain["links"]["all"])


async def test_what_an_episode_would_refuse_of_an_agent_is_left_out_and_said():
    def agent(chat, info):
        return "The answer is A." if "Question 0" in chat[0]["content"] else "It means that."

    report = await audited(environment(World(), 7), agent=agent)
    assert report["rates"]["agent"]["questions"] == 6
    assert "leave out 1 of 7" in report["findings"]


async def test_an_unscorable_question_is_counted_and_ends_nothing():
    long = replace(questions(1)[0], text="Question 9 " + "word " * 900, id="long")
    report = await audited(environment(World(context=800), [*questions(2), long]))
    assert (report["questions"], report["failed"]) == (2, 1)
    assert "Question long: This question does not fit" in report["findings"]
    assert "at least 6 questions" in report["findings"]
    world = World(context=100)
    with pytest.raises(UnscorableQuestionError, match="No question could be scored"):
        await audited(environment(world, 2))
    assert world.drawn == 2 * 8  # The baselines alone.


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"reliability": 90}, SettingsError),
        ({"reliability": float("nan")}, SettingsError),
        ({"placebo": " "}, SettingsError),
        ({"limit": 0}, SettingsError),
        ({"split": "eval"}, QuestionsError),
    ],
)
async def test_bad_input_costs_nothing(options, error):
    world = World()
    with pytest.raises(error):
        await audited(environment(world, 1), **options)
    assert world.drawn == 0


def test_the_command_writes_its_report_and_repeats_for_free(cli, tmp_path):
    with MockServer(lengths=(20, 30)) as server:
        command = ("audit", "--responder", server.url, "--agent", server.url, "--rollouts", 2, "--limit", 6)
        code, out, err = cli(*command, "--json")
        result, requests = json.loads(out), len(server.requests)
        assert (code, "Drawing up to 132 rollouts for 6" in err) == (0, True)
        assert 0 < result["chance_rate"] < result["chance_rate_per_episode"] < 1
        written = {path.name for path in (tmp_path / result["out"]).iterdir()}
        assert written >= {"audit.png", "audit.pdf", "rates.csv", "questions.csv", "report.json", "report.md"}
        code, out, err = cli(*command, "--reliability", 0.8)
        assert (code, "Rollouts for 80%" in out, "Drawing" in err) == (0, True, False)
        assert not [body for body in server.requests[requests:] if "Answer: <" in str(body)]
        code, _, err = cli(*command, "--out", result["out"], "--adaptive")
        assert (code, "adaptive was False" in err) == (1, True)


def test_another_rule_reuses_a_model_agents_words_and_their_rollouts(cli, monkeypatch):
    monkeypatch.setattr("clarify_env.reports.figures.write_figures", lambda *_: None)
    replies = count()  # Batching keeps a real server from repeating itself.

    def reply(messages):
        return f"Clarification: Take {next(replies)}." if "Rules:" in messages[-1]["content"] else None

    with MockServer(lengths=(20, 30), reply=reply) as server:
        command = ("audit", "--responder", server.url, "--agent", server.url, "--rollouts", 1, "--limit", 2)
        assert cli(*command)[0] == 0
        assert any("Take 0." in str(body) for body in server.requests)
        server.requests.clear()
        assert cli(*command, "--late-test", "absolute")[0] == 0
        assert not [body for body in server.requests if "Answer: <" in str(body)]
