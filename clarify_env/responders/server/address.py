"""A server's URL and API key, checked so that no secret can reach a message or a run folder."""

import os
import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from clarify_env.errors import SettingsError

_EXAMPLE = "http://127.0.0.1:8000/v1"
_LOOPBACK = {"localhost", "127.0.0.1", "::1", "0.0.0.0"}
_KEY_LIKE = re.compile(
    r"[/#:@=](?:(?:sk|pk|gsk|hf|xai|nvapi)[-_]|AIza)[\w-]*[a-z\d]{20}|(?:key|token|secret)=", re.I
)
_SHORTEST_SECRET = 12  # Servers without keys are often given one such as "EMPTY", which a URL may well hold.


@dataclass(frozen=True, slots=True)
class Address:
    """Where a server is.

    Attributes:
        api: The URL that `/chat/completions` follows.
        model: The name after `#`, if any.
    """

    api: str
    model: str | None

    @classmethod
    def parse(cls, url: str, key: str = "") -> Self:
        """Split a model string. Errors do not quote it, since it may hold a key.

        >>> Address.parse("http://127.0.0.1:8000/v1/#org/model")
        Address(api='http://127.0.0.1:8000/v1', model='org/model')
        """
        api, _, model = url.strip().partition("#")
        holds_key = len(key) >= _SHORTEST_SECRET and key in unquote(url)
        try:
            parts = urlsplit(api)
            if "@" in parts.netloc or parts.query or _KEY_LIKE.search(unquote(url)) or holds_key:
                problem = "must not hold credentials or a query; the key comes from the environment"
            elif not parts.hostname or parts.port == 0:
                problem = "needs a host"
            else:
                return cls(api.rstrip("/").removesuffix("/chat/completions"), unquote(model) or None)
        except ValueError:
            problem = "needs a valid host and port"
        raise SettingsError(f"A server's URL {problem}. Write it like {_EXAMPLE}, or {_EXAMPLE}#MODEL.")

    @property
    def root(self) -> str:
        """The URL that a server's own endpoints, such as `/tokenize`, follow."""
        return self.api.removesuffix("/v1")

    @property
    def is_local(self) -> bool:
        """Whether the server is on this machine."""
        return urlsplit(self.api).hostname in _LOOPBACK

    def proxy(self) -> str | None:
        """The proxy that the environment sets for this server."""
        parts = urlsplit(self.api)
        direct = self.is_local or proxy_bypass(parts.netloc)
        return None if direct else getproxies().get(parts.scheme)


def read_key(variable: str) -> str:
    """The API key in an environment variable, or an empty string."""
    if not variable.isidentifier():
        raise SettingsError("api_key_env takes the name of an environment variable, not the key itself.")
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[ -~]*", key):
        raise SettingsError(f"The key in {variable} holds a line break or a character outside ASCII.")
    return key
