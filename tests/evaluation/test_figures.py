from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_env import Question
from clarify_env.agent import CountedAction
from clarify_env.errors import ContextLengthError, ResponderUnavailableError, UnscorableQuestionError
from clarify_env.evaluation import AgentMethod, Benchmark, FixedText
from clarify_env.reports.intervals import paired_shares
from clarify_env.settings import Settings
from tests.evaluation.exam import Examinee, exam, measure, rows

PLACEBO, BRIEF = FixedText(name="placebo", text="As written."), FixedText(name="brief", text="Be brief.")


def agent(write, name="mine", **more):
    return AgentMethod(name=name, agent=lambda chat, info: write(info), identity={"name": name}, **more)


async def test_figures_match_a_hand_calculation(tmp_path):
    mine = agent(lambda _: CountedAction("Clarification: Be golden.", 30), parameters=4)
    found = rows(await measure(tmp_path, [BRIEF, mine], parameters=8))
    assert (found["pure"]["accuracy"].value, found["pure"]["tokens"]) == (0.75, 119.5)
    assert found["pure"]["efficiency"] == pytest.approx(100 * 75 / 119.5)
    assert found["brief"]["token_change"].value == pytest.approx(59.5 / 119.5 - 1)
    assert found["mine"]["accuracy_change"].value == 0.25
    assert found["mine"]["total_tokens"] == 119.5 + 30 * 4 / 8
    assert found["mine"]["total_efficiency"] == pytest.approx(100 * 100 / 134.5)
    assert found["mine"]["extra_prompt_tokens"] == 3


async def test_sentences_claim_only_what_was_planted(tmp_path):
    careless = FixedText(name="careless", text="Be brief and careless.")
    report = await measure(tmp_path, [PLACEBO, BRIEF, careless, agent(lambda _: "Stay brief.")])
    placebo, brief, lossy, _, standing = report.findings
    assert "no measurable difference in tokens" in placebo
    assert "no measurable difference in accuracy" in placebo
    assert brief.startswith("[exam] brief: 50% fewer tokens")
    assert "accuracy 75.0 points lower" in lossy
    assert standing.endswith("beats placebo, careless; it shows no measurable difference from brief.")


async def test_an_agent_of_unknown_size_gets_no_guessed_total(tmp_path):
    report = await measure(tmp_path, [agent(lambda _: CountedAction("Be brief.", 30))])
    assert (rows(report)["mine"]["agent_tokens"], rows(report)["mine"]["total_tokens"]) == (30, None)
    assert "--agent-parameters" in report.findings[-1]


async def test_an_unusable_clarification_is_counted_and_costs_no_new_response(tmp_path):
    responder = Examinee()
    mine = agent(lambda info: "Be brief." if int(info["question_id"]) < 10 else "The answer is A.")
    assert rows(await measure(tmp_path, [mine], responder))["mine"]["unusable_clarifications"] == 30
    assert responder.drawn == 40 + 10


async def test_the_agent_never_sees_the_gold_answer(tmp_path):
    seen = []
    mine = AgentMethod(name="mine", agent=lambda *given: seen.append(given) or "Hm.", identity={})
    await measure(
        tmp_path, [mine], benchmarks=[Benchmark("one", [Question("Who?", answer="Zebedee")], "all")]
    )
    assert "Who?" in repr(seen)
    assert "Zebedee" not in repr(seen)


async def test_every_response_without_an_answer_is_counted_once_and_is_wrong(tmp_path):
    def reply(request):
        prompt = request.messages[0]["content"]
        if "item 1?" in prompt:
            raise ContextLengthError("Too long.")
        return "I am unsure" if "item 2?" in prompt else "<think>The answer is A" * ("item 3?" in prompt)

    report = await measure(tmp_path, [], Examinee(reply=reply), [exam(8)], settings=Settings(max_tokens=106))
    pure = rows(report)["pure"]
    assert (pure["questions"], pure["failed"], pure["unparsed"], pure["cut_off"]) == (8, 1, 2, 1)
    assert pure["accuracy"].value == 2 / 8
    assert pure["tokens"] == (100 + 7 + 7 + 104 + 105 + 106 + 106) / 7
    assert any("1 response(s) failed" in finding and "Too long." in finding for finding in report.findings)


async def test_a_question_that_breaks_a_healthy_server_fails_alone_and_is_tried_again(tmp_path):
    def reply(request):
        if "item 1?" in request.messages[0]["content"]:
            raise ResponderUnavailableError("500")

    assert rows(await measure(tmp_path, [], Examinee(reply=reply)))["pure"]["failed"] == 1
    assert rows(await measure(tmp_path, [], mended := Examinee()))["pure"]["failed"] == 0
    assert mended.drawn == 1


async def test_a_run_in_which_nothing_answers_is_an_error(tmp_path):
    with pytest.raises(UnscorableQuestionError, match="Every response failed"):
        await measure(tmp_path, [agent(lambda _: "Hm.")], Examinee(context=3))


async def test_questions_without_answers_count_towards_tokens_alone(tmp_path):
    questions = [Question(f"item {i}?", id=str(i)) for i in range(9)]
    report = await measure(tmp_path, [BRIEF], benchmarks=[replace(exam(), questions=questions)])
    assert (rows(report)["brief"]["accuracy"], rows(report)["brief"]["efficiency"]) == (None, None)
    assert "50% fewer tokens" in report.findings[0]


@given(st.integers(6, 200), st.integers(0, 4))
def test_a_few_wins_are_no_sure_gain(questions, wins):
    questions += 2 * wins
    change = paired_shares([1] * wins + [0] * (questions - wins), [0] * questions)
    assert change.low <= 0 <= change.value < change.high


@pytest.mark.parametrize(("failing", "compared"), [(2, True), (20, False)])
async def test_failures_are_no_gain_for_the_other_method(tmp_path, failing, compared):
    def reply(request):
        prompt = request.messages[0]["content"]
        if "brief" not in prompt and any(f"item {i}?" in prompt for i in range(failing)):
            raise ResponderUnavailableError("Timed out.")

    report = await measure(tmp_path, [BRIEF], Examinee(reply=reply))
    change = rows(report)["brief"]["accuracy_change"]
    assert change.value == 0 if compared else change is None
    assert ("cannot be compared" not in report.findings[0]) == compared
    assert f"pure: {failing} response(s) failed" in report.findings[1]


async def test_copies_of_a_question_are_no_evidence(tmp_path):
    copies = replace(exam(), questions=[Question("item 1?", id=str(i)) for i in range(12)])
    report = await measure(tmp_path, [BRIEF, agent(lambda _: "Hm.")], benchmarks=[copies])
    assert rows(report)["pure"]["questions"] == 1
    assert all("cannot be compared" in finding for finding in report.findings[:3])
