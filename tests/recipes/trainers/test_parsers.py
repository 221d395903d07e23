"""Recipes against the trainers' own argument parsers."""

from importlib.util import find_spec

import pytest

from clarify_env.errors import SettingsError
from clarify_recipes.launcher import trainer_for
from clarify_recipes.loading import builtin_names, load_recipe
from clarify_recipes.openrlhf.flags import parse_as_openrlhf

needs_openrlhf = pytest.mark.skipif(not find_spec("openrlhf"), reason="run scripts/test-trainers")
needs_trl = pytest.mark.skipif(not find_spec("trl"), reason="run scripts/test-trainers")


def shipped(trainer):
    return [name for name in builtin_names() if load_recipe(name).trainer == trainer]


@needs_openrlhf
@pytest.mark.parametrize("logger", ["tensorboard", "wandb"])
@pytest.mark.parametrize("name", shipped("openrlhf"))
def test_openrlhf_takes_each_shipped_recipe(name, logger):
    recipe = load_recipe(name, [("training.logger", logger)])
    args = parse_as_openrlhf(trainer_for(recipe).flags())
    assert args.actor.model_name_or_path == "Qwen/Qwen3-4B-Instruct-2507"
    assert args.critic.model_name_or_path is None
    assert args.train.batch_size == args.rollout.batch_size * args.rollout.n_samples_per_prompt
    assert bool(args.logger.wandb.key) == (logger == "wandb") != bool(args.logger.tensorboard_dir)
    # The trainer asserts these only once it has a cluster.
    assert args.train.colocate_all
    assert args.actor.num_nodes * args.actor.num_gpus_per_node == args.vllm.num_engines
    assert (args.ref.num_nodes, args.ref.num_gpus_per_node) == (
        args.actor.num_nodes,
        args.actor.num_gpus_per_node,
    )


@needs_openrlhf
@pytest.mark.parametrize(
    ("flag", "value", "complaint"),
    [
        ("pretrain", "x", "unrecognized arguments: --pretrain"),
        ("ds.zero_stag", 2, "has no flag --ds.zero_stag"),
        ("ds.param_dtype", "fp8", "invalid choice"),
        ("train.async_enable", True, "not supported with --vllm.enable_sleep"),
    ],
)
def test_openrlhf_s_refusals_are_passed_on(flag, value, complaint):
    with pytest.raises(SettingsError, match=complaint):
        parse_as_openrlhf(trainer_for(load_recipe("paper", [(f"openrlhf.{flag}", value)])).flags())


@needs_trl
@pytest.mark.parametrize("name", shipped("local"))
def test_trl_takes_each_shipped_recipe(name, tmp_path):
    from trl import GRPOConfig

    recipe = load_recipe(name)
    config = GRPOConfig(**trainer_for(recipe, tmp_path).options(), bf16=False)
    assert config.generation_batch_size == recipe.training.episodes_per_step
    assert config.trust_remote_code is False


@needs_trl
def test_an_option_that_trl_lacks_is_refused():
    with pytest.raises(SettingsError, match=r"trl\.epsilonn is not an option"):
        trainer_for(load_recipe("local", [("trl.epsilonn", 0.1)])).check()
