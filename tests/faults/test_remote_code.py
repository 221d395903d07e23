"""Code that comes with a model is never run unasked."""

import json

import pytest

pytest.importorskip("torch")

from clarify_env import AsyncClarifyEnv
from clarify_env.errors import SettingsError
from clarify_recipes import openrlhf
from clarify_recipes.launcher import trainer_for
from clarify_recipes.loading import load_recipe
from clarify_recipes.preparation import load_policy_chat
from tests.support.tiny_models import save_tiny_model

OWN_CLASS = {"auto_map": {"AutoModelForCausalLM": "own.Model", "AutoTokenizer": [None, "own.Tokenizer"]}}


@pytest.fixture
def model(tmp_path):
    """A model whose own module, if it is ever imported, leaves a file `ran`."""
    save_tiny_model(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    return tmp_path


def add(path, keys):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | keys))


@pytest.fixture
def check(monkeypatch):
    """OpenRLHF's check, less the parts that need it installed."""
    monkeypatch.setattr(openrlhf.OpenRLHFTrainer, "modules", ())
    monkeypatch.setattr(openrlhf, "parse_as_openrlhf", lambda flags: None)
    return lambda *overrides: trainer_for(load_recipe("one-gpu", overrides)).check()


async def test_what_we_load_ourselves_uses_the_stock_classes(model):
    add(model / "config.json", OWN_CLASS)
    add(model / "tokenizer_config.json", OWN_CLASS)
    async with AsyncClarifyEnv(f"hf:{model}", rollouts=1, max_tokens=2) as env:
        assert (await (await env.episode("Why?")).step("Because.")).info["scored"]
    load_policy_chat(load_recipe("local", [("agent", f"hf:{model}")]))
    assert not (model / "ran").exists()


@pytest.mark.parametrize(
    ("file", "keys"),
    [
        ("config.json", OWN_CLASS),
        ("config.json", {"configuration_files": ["config.4.0.0.json"]}),
        ("tokenizer_config.json", OWN_CLASS),
        ("processor_config.json", {"image_processor": OWN_CLASS}),
        ("adapter_config.json", {"base_model_name_or_path": "another/model"}),
        ("custom_generate/generate.py", {}),
    ],
)
def test_openrlhf_which_trusts_every_model_is_given_none_with_code(model, check, file, keys):
    check(("agent", f"hf:{model}"))
    add(model / file, keys)
    with pytest.raises(SettingsError, match=f"{file}, through which OpenRLHF would run"):
        check(("agent", f"hf:{model}"))


def test_so_is_its_critic(model, check):
    add(model / "config.json", OWN_CLASS)
    clean = save_tiny_model(model / "clean")
    with pytest.raises(SettingsError, match="auto_map"):
        check(("agent", clean), ("openrlhf.critic.model_name_or_path", str(model)))


def test_an_outage_of_the_hub_is_not_taken_for_a_model_without_code(check, monkeypatch):
    import huggingface_hub

    def unreachable(*_):
        raise huggingface_hub.errors.LocalEntryNotFoundError("no route") from ConnectionError()

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    with pytest.raises(SettingsError, match="cannot be reached"):
        check()
