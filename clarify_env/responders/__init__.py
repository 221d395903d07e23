"""Frozen models behind one interface, each named by one string."""

import os
import re
from urllib.parse import urlsplit

from msgspec.structs import replace

from clarify_env.errors import SettingsError, needs_extra
from clarify_env.responders.base import ModelInfo, Request, Responder
from clarify_env.settings import ModelOptions

__all__ = [
    "ModelInfo",
    "Request",
    "Responder",
    "companion_options",
    "is_model_string",
    "open_responder",
    "quoted",
]


def is_model_string(text: str) -> bool:
    """Whether the text names a model, as opposed to a built-in agent or a user's code."""
    return text.startswith(("hf:", "vllm:", "http://", "https://"))


def quoted(name: str) -> str:
    """A mistyped model string for an error message, less the parts of a URL that may hold a key.

    >>> quoted("me:sk-1@host/v1?key=sk-2")
    "'[hidden]@host/v1?[hidden]'"
    """
    return repr(re.sub(r"(?<=[?=]).+|^[^?=]+(?=@)", "[hidden]", name))


def companion_options(model: str, responder: str | None, options: ModelOptions) -> ModelOptions:
    """The options of a second model beside the responder, such as an agent or a judge.

    They are the responder's, less its effort and thinking. Its API key goes to no other server:
    there, the key is read from `CLARIFY_AGENT_API_KEY`.
    """
    same_server = responder is None or urlsplit(model)[:2] == urlsplit(responder)[:2]
    key = options.api_key_env if same_server else "CLARIFY_AGENT_API_KEY"
    return replace(options, reasoning_effort=None, thinking=None, api_key_env=key)


def open_responder(model: str, options: ModelOptions | None = None) -> Responder:
    """Build the responder that a model string names. Nothing is loaded or reached yet."""
    options = options or ModelOptions()
    scheme, _, name = model.partition(":")
    if not name or not is_model_string(model):
        raise SettingsError(
            f"{quoted(model)} is not a model. Use hf:NAME_OR_FOLDER, vllm:NAME_OR_FOLDER, "
            "or a server's URL such as http://127.0.0.1:8000/v1 (add #MODEL if it serves several)."
        )
    name = os.path.expanduser(name)  # noqa: PTH111  (a Path would rewrite a Hub name on Windows)
    if scheme == "hf":
        with needs_extra("hf", "An hf: model"):
            from clarify_env.responders.hf import TransformersResponder
        return TransformersResponder(name, options)
    if scheme == "vllm":
        with needs_extra("vllm", "A vllm: model"):
            from clarify_env.responders.vllm import VllmResponder
        return VllmResponder(name, options)
    from clarify_env.responders.server import ServerResponder

    return ServerResponder(model, options)
