"""OpenRLHF's dotted flags: from a recipe's table to a command line, and through its own parser."""

import argparse
import ast
import io
import sys
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout
from datetime import datetime
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from unittest.mock import patch

from clarify_env.errors import SettingsError

PROGRAM = "openrlhf.cli.train_ppo_ray"


def as_arguments(flags: Mapping[str, Any]) -> list[str]:
    """True is a bare flag, False is no flag, and a list is several values."""
    arguments = []
    for name, value in flags.items():
        if value is not False:
            values = [] if value is True else value if isinstance(value, list) else [value]
            arguments += [f"--{name}", *map(str, values)]
    return arguments


def parse_as_openrlhf(flags: Mapping[str, Any]) -> Any:
    """What the installed trainer would make of these flags, after its own checks, without starting it.

    Its parser cannot be imported: it lives under the main guard of a module that loads Ray and vLLM.
    """
    path = distribution("openrlhf").locate_file(PROGRAM.replace(".", "/") + ".py")
    main_guard = ast.parse(Path(str(path)).read_bytes()).body[-1]
    parsed: list[Any] = []
    scope: dict[str, Any] = {"argparse": argparse, "datetime": datetime, "train": parsed.append}
    scope["__name__"] = "__main__"
    said, argv = io.StringIO(), [PROGRAM, *as_arguments(flags)]
    try:
        with patch.object(sys, "argv", argv), redirect_stdout(io.StringIO()), redirect_stderr(said):
            exec(compile(ast.Module([main_guard], []), str(path), "exec"), scope)
    except (SystemExit, AssertionError) as error:
        reason = said.getvalue().rpartition("error: ")[2].strip() or error
        raise SettingsError(f"OpenRLHF refuses this recipe: {reason}") from None
    # It also takes abbreviations, which would slip past the recipe's own checks.
    if unknown := flags.keys() - vars(scope["parser"].parse_args([])).keys():
        raise SettingsError(f"OpenRLHF has no flag --{min(unknown)}.")
    return parsed[0]
