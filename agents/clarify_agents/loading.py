"""From the string that names an agent to the agent."""

import hashlib
import importlib
import importlib.util
import re
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Any

from clarify_agents.controls import CONTROLS
from clarify_agents.optimizer import LLMAgent
from clarify_env.agent import Agent
from clarify_env.errors import SettingsError
from clarify_env.responders import companion_options, is_model_string, quoted
from clarify_env.settings import ModelOptions

_MODULE = re.compile(r"[\w.-]+")


def load_agent(name: str, options: ModelOptions | None = None, **sampling: Any) -> Agent:
    """Build a built-in agent, an `LLMAgent` on a model string, or `file.py:Name` or `module:Name`.

    A class is called with no arguments. `options` and `sampling` are an `LLMAgent`'s.
    """
    if name in CONTROLS:
        return CONTROLS[name]
    if name.startswith("oracle:"):
        from clarify_agents.oracle import OracleAgent  # It brings the studies, and SciPy with them.

        return OracleAgent(name.removeprefix("oracle:"))
    if is_model_string(name):
        return LLMAgent(name, options, **sampling)
    source, _, attribute = name.rpartition(":")
    if not attribute.isidentifier() or not (source.endswith(".py") or _MODULE.fullmatch(source)):
        raise SettingsError(
            f"{quoted(name)} is not an agent. Use {', '.join(CONTROLS)}, oracle:GLOSSARY, a model "
            "(hf:NAME_OR_FOLDER, vllm:NAME_OR_FOLDER or a URL), file.py:Name or module:Name."
        )
    try:
        found = getattr(_import(source), attribute)
        agent: Agent = found() if isinstance(found, type) else found
    except Exception as error:  # A user's module may raise anything.
        raise SettingsError(
            f"Cannot load the agent {quoted(name)}: {type(error).__name__}: {error}"
        ) from error
    if not callable(agent):
        raise SettingsError(f"{name} is not an agent: it must be callable as agent(chat, info).")
    return agent


@asynccontextmanager
async def open_agent(
    name: str, responder: str | None, options: ModelOptions, **sampling: Any
) -> AsyncIterator[tuple[Agent, dict[str, Any]]]:
    """Load an agent beside a responder, and give it with what a run folder records of it."""
    agent = load_agent(name, companion_options(name, responder, options), **sampling)
    if not isinstance(agent, LLMAgent):
        yield agent, {"name": name} | _contents(name)
        return
    async with agent.model:
        own = {"temperature": agent.temperature, "max_tokens": agent.max_tokens}
        yield agent, asdict(await agent.model.describe()) | own


def _contents(name: str) -> dict[str, str]:
    """A hash of the file that defines an agent, so that an edited one does not inherit stored results."""
    source = name.removeprefix("oracle:") if name.startswith("oracle:") else name.rpartition(":")[0]
    file = getattr(sys.modules[source], "__file__", None) if source in sys.modules else source
    return {"sha256": hashlib.sha256(Path(file).expanduser().read_bytes()).hexdigest()[:16]} if file else {}


def _import(source: str) -> ModuleType:
    path = Path(source).expanduser().resolve(strict=True) if source.endswith(".py") else None
    # An agent may import its neighbours at any time, as it could if Python had started it.
    if (folder := str(path.parent if path else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    if path is None:
        return importlib.import_module(source)
    spec: Any = importlib.util.spec_from_file_location(f"_clarify_agent_{path.stem}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)  # Dataclasses look it up.
    spec.loader.exec_module(module)
    return module
