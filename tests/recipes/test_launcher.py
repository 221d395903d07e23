"""The launcher, around a trainer that is one line of Python."""

import signal
import sys

import psutil
import pytest

from clarify_env.errors import MissingExtraError, QuestionsError, ResponderError, StorageError
from clarify_recipes.errors import TrainingError
from clarify_recipes.launcher import train
from clarify_recipes.loading import load_recipe
from clarify_recipes.plan import Layout, Plan
from clarify_recipes.trainer import Trainer
from tests.support.planted import write_recipe


class Idle(Trainer):
    modules = ()
    program = "raise SystemExit(3)"
    step = 0

    def command(self):
        return [sys.executable, "-c", self.program]

    def saved_step(self):
        return self.step


@pytest.fixture
def idle(tmp_path, server, policy):
    def build(*overrides, questions=4):
        recipe = load_recipe(write_recipe(tmp_path, "local", server.url, questions), overrides)
        return Idle(recipe, Layout(tmp_path / "out"))

    return build


def prepared(trainer, reporter):
    with pytest.raises(TrainingError, match=r"status 3.*\n.*start again with stored baselines"):
        train(trainer, reporter)
    return Plan.load(trainer.layout)


def test_baselines_are_drawn_once_and_the_cost_is_told(idle, reporter, told, server):
    assert prepared(idle(("training.epochs", 3)), reporter).steps == 6
    assert told[-1] == (
        "6 steps on 4 questions. Their baselines hold 96 responder tokens, "
        "and training will take about 4,608 to 9,216, by the turns taken."
    )
    prepared(idle(), reporter)
    assert sum("Answer: <" in request["messages"][0]["content"] for request in server.requests) == 4


def test_questions_are_dealt_to_the_responders(idle, reporter, server):
    responders = [{"model": server.url, "reasoning_effort": effort} for effort in ("low", "high")]
    plan = prepared(idle(("responders", responders)), reporter)
    assert [plan.names[row.target] for row in plan.rows] == [
        "mock-model reasoning_effort=low",
        "mock-model reasoning_effort=high",
    ] * 2


def test_a_long_question_and_a_short_last_step_are_left_out_aloud(idle, reporter, told, tmp_path):
    trainer = idle(questions=5)
    with (tmp_path / "questions.jsonl").open("a") as file:
        file.write(f'{{"id": "long", "question": "{"why " * 60}"}}\n')
    assert [row.question.text for row in prepared(trainer, reporter).rows] == [f"why w{i}" for i in range(4)]
    assert "1 question(s) are left out. Question long: Its instruction takes 65 tokens" in told[-3]
    assert "The last 1 question(s) do not fill a step" in told[-2]


@pytest.mark.parametrize("override", [("questions.0.limit", 1), ("training.context", 5)])
def test_too_few_questions_for_a_step(idle, reporter, override):
    with pytest.raises(QuestionsError, match="questions_per_step is 2"):
        train(idle(override), reporter)


def test_an_unfit_responder_stops_everything(idle, reporter, server):
    server.tamper = lambda completion: [choice.update(logprobs=None) for choice in completion["choices"]]
    trainer = idle(("responders.0.serve", "vllm serve it"))
    with pytest.raises(ResponderError, match=r"(?s)not fit to train against.*vllm serve it"):
        train(trainer, reporter)
    assert not trainer.layout.root.exists()


def test_a_missing_trainer_is_named_before_any_request(idle, reporter, server):
    trainer = idle()
    trainer.modules = ("absent_trainer",)
    with pytest.raises(MissingExtraError, match=r"'local' extra.*pip install.*trl"):
        train(trainer, reporter)
    assert not server.requests


def test_a_trainer_that_does_nothing_and_exits_well_is_a_failure(idle, reporter):
    trainer = idle()
    trainer.program = "pass"
    with pytest.raises(TrainingError, match="ended after 0 of 2 steps"):
        train(trainer, reporter)


def test_ctrl_c_leaves_no_trainer_behind(idle, reporter, tmp_path):
    trainer = idle()
    trainer.program = f"""
import os, pathlib, signal, time
pathlib.Path({str(tmp_path / "pid")!r}).write_text(str(os.getpid()))
os.kill(os.getppid(), signal.SIGINT)
time.sleep(60)
"""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    try:
        with pytest.raises(KeyboardInterrupt):
            train(trainer, reporter)
    finally:
        signal.signal(signal.SIGINT, before)
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_a_resume_keeps_what_its_steps_meant(idle, reporter):
    prepared(idle(), reporter)
    prepared(idle(("training.epochs", 2), ("responders.0.concurrency", 3)), reporter)
    with pytest.raises(StorageError, match=r"learning_rate was 0\.01"):
        train(idle(("training.learning_rate", 0.5)), reporter)
    with pytest.raises(StorageError, match="count was 4"):
        train(idle(questions=6), reporter)


def test_no_key_is_stored_or_shown(idle, reporter, told, server, monkeypatch):
    server.key = "sk-SECRET"
    monkeypatch.setenv("CLARIFY_API_KEY", server.key)
    trainer = idle()
    prepared(trainer, reporter)
    stored = [path.read_text() for path in trainer.layout.root.rglob("*") if path.is_file()]
    assert not any("SECRET" in text for text in (*stored, *told, trainer.shell_command()))


def test_a_change_of_number_format_is_no_update(policy, tmp_path):
    from transformers import AutoModelForCausalLM

    from clarify_recipes.outcome import weights_differ

    model = AutoModelForCausalLM.from_pretrained(policy, dtype="bfloat16")
    model.save_pretrained(tmp_path / "saved")
    assert not weights_differ(str(policy), tmp_path / "saved")
    model.lm_head.weight.data[0, 0] += 1
    model.save_pretrained(tmp_path / "saved")
    assert weights_differ(str(policy), tmp_path / "saved")
