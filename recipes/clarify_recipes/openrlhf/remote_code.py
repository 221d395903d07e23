"""OpenRLHF loads every model with `trust_remote_code=True`, so a model that brings code must not reach it."""

import json
from collections.abc import Iterator
from pathlib import Path

from clarify_env.errors import SettingsError

_CONFIGS = (
    *("config.json", "tokenizer_config.json", "processor_config.json"),
    *("preprocessor_config.json", "video_preprocessor_config.json"),
)
# The first is run as it is. The second sends transformers to another model, which was not checked.
_FILES = ("custom_generate/generate.py", "adapter_config.json")
# The first names classes to import, from any repository. The second names other configs to read.
_KEYS = {"auto_map", "configuration_files"}


def refuse_remote_code(model: str) -> None:
    """Raise if trusting this model's name or folder could make transformers run code that came with it."""
    try:
        found = next(_leads_to_code(model), None)
    except Exception as error:  # The Hub and its HTTP library each have errors of their own.
        raise SettingsError(f"Cannot read the configuration of {model}: {error}") from error
    if found:
        raise SettingsError(
            f"{model} has {found}, through which OpenRLHF would run the model's own code unasked. If "
            "transformers supports the architecture, remove that from a local copy and train the copy."
        )


def _leads_to_code(model: str) -> Iterator[str]:
    yield from (name for name in _FILES if _fetch(model, name))
    for name in _CONFIGS:
        if path := _fetch(model, name):
            keys: set[str] = set()  # At any depth, as a processor's parts have their own.
            json.loads(path.read_bytes(), object_hook=keys.update)
            yield from (f"{key} in {name}" for key in sorted(keys & _KEYS))


def _fetch(model: str, name: str) -> Path | None:
    """The model's file, if it has one. Transformers' own helper would take an outage for its absence."""
    from huggingface_hub import constants, errors, hf_hub_download

    if Path(model).is_dir():
        return path if (path := Path(model, name)).exists() else None
    try:
        return Path(hf_hub_download(model, name))
    except errors.LocalEntryNotFoundError as error:
        cause = error.__cause__  # A mirror's plain 404 also ends here.
        absent = isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code == 404
        if not absent and not constants.HF_HUB_OFFLINE:
            raise OSError("the Hub cannot be reached. To use a cached copy, set HF_HUB_OFFLINE=1") from error
    except errors.EntryNotFoundError:
        pass
    return None
