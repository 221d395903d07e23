"""From a recipe's name or file, and the user's overrides, to a checked recipe."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from clarify_env.errors import SettingsError
from clarify_recipes.recipe import Recipe

BUILTIN = Path(__file__).with_name("builtin")
Override = tuple[str, Any]
"""A dotted key and its new value. `*` stands for every item of a list, and None restores the default."""


def builtin_names() -> list[str]:
    """The recipes that ship with the library."""
    return sorted(path.stem for path in BUILTIN.glob("*.toml"))


def load_recipe(name: str, overrides: Iterable[Override] = ()) -> Recipe:
    """Read a built-in recipe or a TOML file, with what it `extends`, and apply the overrides in order."""
    values = _merged({"settings": {"require_label": True}}, _read(name, Path(), ()))
    for key, value in overrides:
        try:
            _assign(values, key.split("."), value)
        except (ValueError, IndexError, TypeError):
            raise SettingsError(f"Cannot set {key}: the recipe has no such table or list item.") from None
    values["agent"] = _anchored(values.get("agent"))
    for target in values["responders"] if isinstance(values.get("responders"), list) else ():
        if isinstance(target, dict):
            target["model"] = _anchored(target.get("model"))
    try:
        return msgspec.convert(values, Recipe)
    except msgspec.ValidationError as error:
        raise SettingsError(f"The recipe {name} is not valid: {str(error).replace('`$.', '`')}.") from None


def parse_override(text: str) -> Override:
    """Read `KEY=VALUE`. The value is TOML, `none`, or else plain text."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise SettingsError("--set takes KEY=VALUE, such as training.learning_rate=1e-6.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), None if value == "none" else value


def _read(name: str, beside: Path, extending: tuple[Path, ...]) -> dict[str, Any]:
    path = BUILTIN / f"{name}.toml" if name in builtin_names() else beside / Path(name).expanduser()
    if not path.is_file():
        raise SettingsError(f"{name!r} is not a recipe. Use {', '.join(builtin_names())} or a TOML file.")
    if path.resolve() in extending:
        raise SettingsError(f"The recipe {name} extends itself.")
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise SettingsError(f"Cannot read the recipe {name}: {error}") from None
    if (base := values.pop("extends", None)) is None:
        return values
    return _merged(_read(str(base), path.parent, (*extending, path.resolve())), values)


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    tables = [key for key in changes if isinstance(changes[key], dict) and isinstance(base.get(key), dict)]
    return base | changes | {key: _merged(base[key], changes[key]) for key in tables}


def _assign(holder: Any, path: list[str], value: Any) -> None:
    head, *rest = path
    keys: Iterable[Any]
    if isinstance(holder, list):
        keys = reversed(range(len(holder))) if head == "*" else [int(head)]
    elif isinstance(holder, dict):
        keys = [head]
        holder.setdefault(head, {})
    else:
        raise TypeError
    for key in keys:
        if rest:
            _assign(holder[key], rest, value)
        elif value is None:
            del holder[key]
        else:
            holder[key] = value


def _anchored(model: Any) -> Any:
    """Make a model's folder absolute, since a cluster's workers start elsewhere."""
    if isinstance(model, str) and model.startswith("hf:") and model != "hf:":
        folder = Path(model.removeprefix("hf:")).expanduser()
        return f"hf:{folder.absolute()}" if folder.is_dir() else model
    return model
