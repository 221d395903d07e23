import numpy as np
import pytest

from clarify_env import select_questions
from clarify_env.errors import ResponderError, SettingsError
from clarify_env.evaluation import EarlyStopping, EvoPrompt
from tests.evaluation.exam import Examinee, exam, measure, rows

IN_DOMAIN = exam(80, split="eval")


def mean_entropy(benchmark, calm):
    lengths = np.array([100 + int(q.id) for q in select_questions(benchmark.questions, split="train")])
    return (20 + calm * (lengths - 20)).sum() / lengths.sum()


async def test_thresholds_come_from_training_questions_and_are_averaged_out_of_domain(tmp_path):
    hot = exam(80, "hot", "eval")
    report = await measure(tmp_path, [EarlyStopping()], benchmarks=[IN_DOMAIN, hot, exam(8, "far")])
    [tuning] = [table for table in report.tables if table.name == "tuning"]
    own = [mean_entropy(IN_DOMAIN, 0.1), mean_entropy(hot, 0.2)]
    assert [row["tuned"] for row in tuning.rows] == [f"threshold {t:.4f} nats" for t in (*own, np.mean(own))]


async def test_a_stopped_response_has_no_answer_unless_one_is_forced(tmp_path):
    responder = Examinee(reply=lambda request: len(request.messages) == 3 and "Answer: A")
    methods = [EarlyStopping(threshold=0.5), EarlyStopping(name="forced", threshold=0.5, force_answer=True)]
    found = rows(await measure(tmp_path, methods, responder))
    plain, forced = found["early-stop"], found["forced"]
    assert (plain["tokens"], plain["accuracy"].value, plain["stopped_early"]) == (20 + 50, 0, 40)
    assert (plain["unparsed"], plain["cut_off"]) == (0, 0)
    assert (forced["tokens"], forced["accuracy"].value, forced["stopped_early"]) == (20 + 50 + 7, 1, 40)
    assert forced["extra_prompt_tokens"] > 70
    assert responder.drawn == 2 + 3 * 40  # Both methods share the stopped responses.


async def test_a_response_that_is_never_calm_is_graded_whole(tmp_path):
    found = rows(await measure(tmp_path, [EarlyStopping(threshold=0.05)]))
    assert found["early-stop"]["accuracy"] == found["pure"]["accuracy"]


async def test_early_stop_with_nothing_to_tune_on_is_refused_before_sampling(tmp_path):
    with pytest.raises(SettingsError, match="--early-stop-threshold"):
        await measure(tmp_path, [EarlyStopping()], responder := Examinee())
    assert not responder.requests


def breed(request):
    """Reaching `golden` takes two mutations, of which the second needs the first in a parent."""
    parents = request.messages[0]["content"]
    word = "golden" if "silver" in parents else "silver"
    return f"Crossing them.\n**Instruction:** Be {word} number {request.seed}.\nI hope that helps."


def silver_helps(request):
    prompt = request.messages[0]["content"]
    return "silver" in prompt and int(prompt.split("item ")[1].split("?")[0]) % 8 and "Answer: A"


async def test_evolution_climbs_on_training_questions_and_runs_in_domain_only(tmp_path):
    responder, method = (
        Examinee(reply=silver_helps),
        EvoPrompt(evolver=Examinee(reply=breed), population=5, rounds=3),
    )
    report = await measure(tmp_path, [method], responder, [exam(8, "far"), IN_DOMAIN])
    row = rows(report)["evoprompt"]
    assert (row["benchmark"], row["accuracy"].value) == ("exam", 1)
    assert row["tuned"].startswith('"Be golden number')
    assert any(finding.startswith("[far] evoprompt did not run") for finding in report.findings)
    prompts = [request.messages[0]["content"] for request in responder.requests]
    for question in select_questions(IN_DOMAIN.questions, split="eval"):
        assert sum(question.text in prompt for prompt in prompts) == 2  # Pure, and the winner.


async def test_an_evolver_that_writes_nothing_usable_leaves_an_ancestor(tmp_path):
    method = EvoPrompt(evolver=Examinee(reply=lambda _: "!!!"), population=4, rounds=2, questions=5)
    report = await measure(tmp_path, [method], benchmarks=[IN_DOMAIN])
    assert "4 instructions tried, 8 unusable" in rows(report)["evoprompt"]["tuned"]


@pytest.mark.parametrize("survives", [3, 30, 60, 90])
async def test_a_resumed_run_repeats_nothing_and_gives_the_same_report(tmp_path, survives):
    def run(folder, responder, ticks=None):
        evo = EvoPrompt(evolver=Examinee(reply=breed), population=2, rounds=2, questions=8)
        methods = [EarlyStopping(questions=8, force_answer=True), evo]
        return measure(tmp_path / folder, methods, responder, [IN_DOMAIN], on_progress=ticks)

    ticks = []
    whole = await run("whole", unbroken := Examinee(), lambda *tick: ticks.append(tick))
    assert ticks[-1][0] == ticks[-1][1]
    broken = Examinee()
    broken.failures = [None] * survives + [OSError("Killed")] * 999
    with pytest.raises(OSError, match="Killed"):
        await run("resumed", broken)
    resumed = await run("resumed", rest := Examinee())
    assert (resumed.tables, resumed.findings) == (whole.tables, whole.findings)
    assert broken.drawn + rest.drawn == unbroken.drawn + 1  # The second try-out


@pytest.mark.parametrize("method", [EarlyStopping(), EvoPrompt(population=2, rounds=1)])
async def test_nothing_is_tuned_on_the_few_responses_that_came(tmp_path, method):
    def reply(request):
        if "item 1" in request.messages[0]["content"] or "item 2" in request.messages[0]["content"]:
            raise ResponderError("Timed out.")

    with pytest.raises(ResponderError, match=f"responses for tuning {method.name} on exam failed"):
        await measure(tmp_path, [method], Examinee(reply=reply), [IN_DOMAIN])
