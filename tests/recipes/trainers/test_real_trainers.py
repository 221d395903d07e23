import json
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

import pytest

from clarify_agents import load_agent
from clarify_env import AsyncClarifyEnv
from clarify_env.questions.seen import mark, read_marks
from clarify_env.runs.reader import Run
from clarify_recipes.launcher import trainer_for
from clarify_recipes.loading import load_recipe
from clarify_recipes.outcome import recorded_episodes, weights_differ
from tests.support import no_gpu
from tests.support.planted import PLANTED, write_recipe

needs_trl = pytest.mark.skipif(not find_spec("trl"), reason="needs TRL: run scripts/test-trainers")
needs_ray = pytest.mark.skipif(
    not (find_spec("openrlhf") and no_gpu.only_loopback()),
    reason="needs OpenRLHF and a network namespace with only loopback: run scripts/test-trainers",
)
CHANGES = {
    "local": ["training.lora_rank=8"],
    "openrlhf": [*no_gpu.FLAGS, "training.kl=1e-5", "openrlhf.algo.advantage.is_correction_level=token"],
}


def curves(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    found = {}
    for path in sorted(folder.rglob("events.*")):
        events = EventAccumulator(str(path)).Reload()
        for tag in events.Tags()["scalars"]:
            found.setdefault(tag, {}).update({point.step: point.value for point in events.Scalars(tag)})
    return found


@pytest.mark.parametrize(
    "kind", [pytest.param("local", marks=needs_trl), pytest.param("openrlhf", marks=needs_ray)]
)
async def test_two_steps_then_an_outage_then_a_resume_that_learns_the_planted_word(
    kind, tmp_path, server, policy, train
):
    recipe = write_recipe(tmp_path, kind, server.url)
    trainer = trainer_for(load_recipe(recipe), tmp_path / "out")
    layout, environment = trainer.layout, no_gpu.environment() if kind == "openrlhf" else {}

    first = train(recipe, *CHANGES[kind], environment=environment)
    assert first["steps"] == trainer.saved_step() == 2
    assert weights_differ(str(policy), layout.model)
    assert read_marks(layout.model) == {mark(episode.question) for episode in recorded_episodes(layout)}

    def fail_after_step_three(_):
        server.faults = ["503"] * 1000 if trainer.saved_step() == 3 else []

    longer = [*CHANGES[kind], "training.epochs=8"]
    server.tamper = fail_after_step_three
    message = train(recipe, *longer, fails=True, environment=environment)
    assert "The responder stayed down" in message
    assert "resume from the checkpoint of step 3" in message

    server.tamper, server.faults = None, []
    last = train(recipe, *longer, environment=environment)
    print(kind, "rewards:", *(f"{reward:.2f}" for reward in last["rewards"]))
    assert last["steps"] == trainer.saved_step() == 16
    assert last["rewards"][:2] == first["rewards"]
    assert last["rewards"][0] < 0.35  # Chance, in two turns of up to three words, is 0.17.
    assert fmean(last["rewards"][-4:]) > 0.8

    episodes = recorded_episodes(layout)
    assert all(episode.reward == (PLANTED in episode.turns[-1].clarification) for episode in episodes)
    for step in (1, 2, 3, *range(5, 17)):  # Some of step 4 may have been played before the outage.
        assert sum(episode.step == step for episode in episodes) == 32
    logged = curves(layout.tensorboard)
    assert (
        logged["train/reward"][16] == logged["train/clarify/early"][16] == pytest.approx(last["rewards"][-1])
    )

    agent = load_agent(f"hf:{last['model']}", temperature=0, max_tokens=3)
    async with AsyncClarifyEnv(server.url, templates=trainer.recipe.templates, smoothing_window=1) as env:
        assert await (await env.episode("why w0")).play(agent) == 1


@needs_trl
def test_a_run_in_which_nothing_is_paid_fails(tmp_path, server, policy, train):
    message = train(write_recipe(tmp_path, "local", server.url), "settings.require_label=true", fails=True)
    assert "No update was made" in message
    assert "128 of 128 actions could not be scored" in message


@needs_ray
def test_the_paper_s_layout_on_two_ranks_and_two_responders(tmp_path, server, policy, train):
    recipe = Path(write_recipe(tmp_path, "openrlhf", server.url))
    recipe.write_text('extends = "paper"' + recipe.read_text())
    efforts = [f'{{ model = "{server.url}", reasoning_effort = "{effort}" }}' for effort in ("low", "high")]
    two_gpus = ["openrlhf.actor.num_gpus_per_node=2", "openrlhf.vllm.num_engines=2", "training.gpus=none"]
    changes = [f"responders=[{', '.join(efforts)}]", "openrlhf.vllm.enable_sleep=false", *two_gpus]
    assert train(recipe, *no_gpu.FLAGS, *changes, environment=no_gpu.environment())["steps"] == 2

    runs = [Run(folder) for folder in (tmp_path / "out" / "episodes").iterdir()]
    played = Counter(
        (run.config.responder["identity"]["reasoning_effort"], episode.question.text)
        for run in runs
        for episode in run.episodes
    )
    assert played == {(("low", "high")[i % 2], f"why w{i}"): 16 for i in range(4)}
    assert Counter(episode.step for run in runs for episode in run.episodes) == {1: 32, 2: 32}
    assert (
        abs(curves(tmp_path / "out" / "tensorboard")["train/vllm_kl"][2]) < 0.005
    )  # Engines got the update.


@needs_ray  # for DeepSpeed, and because its launcher listens on every interface
def test_local_with_deepspeed(tmp_path, server, policy, train):
    config = {"zero_optimization": {"stage": 2}, "train_micro_batch_size_per_gpu": "auto"}
    (tmp_path / "zero.json").write_text(json.dumps(config | {"gradient_accumulation_steps": "auto"}))
    changes = [f"trl.deepspeed={tmp_path / 'zero.json'}", "training.lora_rank=8"]
    recipe = write_recipe(tmp_path, "local", server.url)
    assert train(recipe, *changes, environment=no_gpu.environment(vllm=False))["steps"] == 2
    assert list((tmp_path / "out" / "checkpoints").rglob("zero_pp_rank_0*"))
