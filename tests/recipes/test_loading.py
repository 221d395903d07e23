from contextlib import suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_env.errors import SettingsError
from clarify_env.settings import Settings
from clarify_recipes.launcher import trainer_for
from clarify_recipes.loading import BUILTIN, builtin_names, load_recipe, parse_override
from clarify_recipes.recipe import Recipe, Source


def changed(name, *changes):
    return load_recipe(name, map(parse_override, changes))


def test_the_paper_recipe_is_the_paper_s():
    recipe = load_recipe("paper")
    assert recipe.policy == "Qwen/Qwen3-4B-Instruct-2507"
    assert recipe.questions == [Source("mmlu-pro", 1000, "train"), Source("supergpqa", 1000, "train")]
    assert recipe.settings == Settings(require_label=True)
    assert [target.reasoning_effort for target in recipe.responders] == ["low", "medium", "high", None, None]
    served = {target.serve.split("--port ")[1][:4] for target in recipe.responders if target.serve}
    assert served == {target.model[-7:-3] for target in recipe.responders}


@pytest.mark.parametrize("name", builtin_names())
def test_shipped_recipes(name):
    recipe = load_recipe(name)
    assert recipe.settings.adaptive == (name != "paper")
    assert msgspec.json.decode(msgspec.json.encode(recipe), type=Recipe) == recipe
    assert sum(source.limit for source in recipe.questions) % recipe.training.questions_per_step == 0


def test_the_slurm_script_serves_what_the_cluster_recipe_says():
    script = " ".join((BUILTIN / "cluster.sbatch").read_text().replace("\\\n", "").split())
    assert load_recipe("cluster").responders[0].serve.partition(" ")[2] in script


def test_any_value_can_be_overridden():
    recipe = changed(
        "paper",
        "training.learning_rate=2e-6",
        "training.gpus=none",
        "responders.*.timeout=5",
        "responders.4=none",
        "responders.1.model=http://127.0.0.1:9/v1#a",
        "templates.qualified=Yes, a=b",
        "openrlhf.actor.eps_clip_low_high=[0.2, 0.3]",
        "openrlhf.vllm.enforce_eager=false",
    )
    assert (recipe.training.learning_rate, recipe.training.gpus) == (2e-6, None)
    assert [target.timeout for target in recipe.responders] == [5] * 4
    assert (recipe.responders[1].model, recipe.templates.qualified) == ("http://127.0.0.1:9/v1#a", "Yes, a=b")
    command = " ".join(trainer_for(recipe).command())
    assert "--actor.eps_clip_low_high 0.2 0.3" in command
    assert "--actor.adam.lr 2e-06" in command
    assert "enforce_eager" not in command


def test_a_file_extends_another_recipe(tmp_path):
    (tmp_path / "base.toml").write_text('extends = "one-gpu"\ntraining.epochs = 3\nsettings.rollouts = 4')
    (tmp_path / "mine.toml").write_text('extends = "base.toml"\ntraining.epochs = 5')
    assert load_recipe(str(tmp_path / "mine.toml")) == changed(
        "one-gpu", "training.epochs=5", "settings.rollouts=4"
    )
    (tmp_path / "base.toml").write_text('extends = "mine.toml"')
    with pytest.raises(SettingsError, match="extends itself"):
        load_recipe(str(tmp_path / "mine.toml"))


def test_a_model_s_folder_is_made_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    recipe = changed("local", "agent=hf:mine", "responders.0.model=hf:mine")
    assert recipe.agent == recipe.responders[0].model == f"hf:{tmp_path / 'mine'}"


def test_a_longer_run_keeps_its_folder():
    folder = load_recipe("local").default_folder()
    assert changed("local", "training.epochs=9", "responders.0.concurrency=2").default_folder() == folder
    assert changed("local", "seed=1").default_folder() != folder


@pytest.mark.parametrize(
    ("name", "change", "complaint"),
    [
        ("absent", "seed=0", "Use cluster, local, one-gpu, paper or a TOML file"),
        ("local", "seed", "KEY=VALUE"),
        ("local", "training.epoch=1", "unknown field `epoch`"),
        ("local", "training.epochs=0", "training.epochs"),
        ("local", "training.learning_rate=nan", "training.learning_rate"),
        ("local", "training.samples_per_question=1", "samples_per_question"),
        ("local", "training.micro_batch=3", "must divide"),
        ("local", "training.turn_tokens=4096", "leaves no room"),
        ("local", "settings.smoothing_window=4", "no centre"),
        ("local", "responders.1.model=hf:x", "no such table or list item"),
        ("local", "responders=[]", "responders"),
        ("local", "agent=concise", "hf:NAME_OR_FOLDER"),
        ("local", "trl.learning_rate=1", "follows from"),
        ("local", "trl.use_vllm=true", "OpenRLHF recipe"),
        ("local", "openrlhf.ds.zero_stage=3", "no use for"),
        ("paper", "training.lora_rank=8", "LoRA is broken"),
        ("paper", "openrlhf.ds.lora.rank=8", "LoRA is broken"),
        ("paper", "openrlhf.data.max_len=99", "follows from"),
        ("paper", "openrlhf.algo.dynamic_filtering_enable=true", "counts steps"),
        ("paper", "openrlhf.actor.num_gpus_per_node=3", "do not divide among 3 GPUs"),
        ("paper", "openrlhf.vllm.num_engines=0", "above 0"),
        ("paper", "responders.0.model=vllm:x", "Serve it"),
    ],
)
def test_refusals(name, change, complaint):
    with pytest.raises(SettingsError, match=complaint):
        trainer_for(changed(name, change))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("paper", "responders.0.model=http://me:sk-SECRET@127.0.0.1/v1"),
        ("paper", "responders.0.api_key_env=sk-SECRET"),
        ("paper", "openrlhf.logger.wandb.key=SECRET"),
        ("paper", "responders.0.serve=vllm serve m --api-key 'SECRET'"),
        ("paper", "responders.0.serve=HF_TOKEN=SECRET vllm serve m"),
        ("local", "trl.hub_token=SECRET"),
        ("local", "trl.model_init_kwargs.token=SECRET"),
    ],
)
def test_a_key_is_refused_and_not_repeated(name, change):
    with pytest.raises(SettingsError) as refusal:
        trainer_for(changed(name, change))
    assert "SECRET" not in str(refusal.value)


NAMES = [
    "",
    "*",
    "0",
    "7",
    "agent",
    "training",
    "epochs",
    "responders",
    "model",
    "settings",
    "openrlhf",
    "actor",
]
VALUES = ["", "none", "1", "-1", "1.5", "true", "[]", "[1]", "{}", "x", "2020-01-01"]


@given(st.lists(st.sampled_from(NAMES), min_size=1, max_size=3), st.sampled_from(VALUES))
def test_an_override_works_or_is_explained(path, value):
    with suppress(SettingsError):
        assert trainer_for(changed("paper", f"{'.'.join(path)}={value}")).shell_command()
