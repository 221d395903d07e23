import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_env.errors import SettingsError
from clarify_env.questions import Question
from clarify_env.responders import open_responder
from clarify_env.settings import split_settings
from clarify_env.templates import Templates, load_templates


def test_keywords_are_sorted_and_numpy_numbers_accepted():
    settings, options = split_settings({"rollouts": np.int64(4), "temperature": 1, "thinking": False})
    assert (settings.rollouts, settings.temperature, options.thinking) == (4, 1.0, False)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"rollout": 4}, "Did you mean rollouts"),
        ({"rollouts": 0}, "rollouts=0"),
        ({"early_ratio": 1.0}, "early_ratio=1.0"),
        ({"temperature": float("nan")}, "temperature=nan"),
        ({"late_test": "abs"}, "late_test='abs'"),
        ({"smoothing_window": 32}, "such as 33"),
    ],
)
def test_bad_settings_are_named(values, message):
    with pytest.raises(SettingsError, match=message):
        split_settings(values)


@pytest.mark.parametrize("model", ["Qwen/Qwen3-4B", "hf:", "127.0.0.1:8000/v1"])
def test_a_bad_model_string_shows_the_forms(model):
    with pytest.raises(SettingsError, match="hf:NAME_OR_FOLDER"):
        open_responder(model)


@given(st.text("${}%question ", min_size=1))
def test_text_in_a_template_is_never_expanded(text):
    prompt = Templates().prompt(Question(text), text)
    assert prompt.startswith(f"{text}\n\nClarification: {text}\n\n")


def test_templates_come_from_a_file(tmp_path):
    (tmp_path / "own.toml").write_text('responder = "$clarification$question"\nclarification = "($text) "')
    templates = load_templates(tmp_path / "own.toml")
    assert [templates.prompt(Question("Why?"), hint) for hint in (None, "how")] == ["Why?", "(how) Why?"]


@pytest.mark.parametrize(
    ("given_templates", "message"),
    [
        ({"responder": "$question"}, r"lacks the placeholder \$clarification"),
        ({"instruction": "$question $answer"}, r"unknown placeholder \$answer"),
        ({"late_feedback": "5 $"}, "lone"),
        ({"respond": ""}, "unknown field"),
    ],
)
def test_bad_templates_are_named(given_templates, message):
    with pytest.raises(SettingsError, match=message):
        load_templates(given_templates)
