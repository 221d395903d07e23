"""What a failed HTTP reply means: wait and try again, change the request, or tell the user."""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

from clarify_env.errors import ContextLengthError, ResponderError

_PASSING_STATUSES = {408, 409, 425, 429, *range(500, 600)} - {501}
_NO_SERVER_YET = {502, 503, 504}
_LONGEST_RETRY_AFTER = 300.0
_OVER_CONTEXT = re.compile(
    r"context[ _](?:length|size|window)|max(?:imum)?[ _]model[ _]len|(?:prompt|input) is too long", re.I
)


class PassingFaultError(Exception):
    """A fault that a later try may not meet."""

    def __init__(self, cause: str, retry_after: float = 0.0, may_be_restart: bool = False) -> None:
        super().__init__(cause)
        self.retry_after = retry_after
        self.may_be_restart = may_be_restart


class ErrorEventError(Exception):
    """An error that a server put in a stream, when it was too late for a status."""

    def __init__(self, body: bytes) -> None:
        super().__init__()
        self.body = body


class RefusedError(ResponderError):
    """The server is there, and will never accept this request as it is."""

    def __init__(self, message: str, status: int = 0, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


def failure(url: str, status: int, headers: Mapping[str, str], reason: str, key_advice: str) -> Exception:
    """The error for a status other than 200. `reason` is the server's own explanation."""
    if status in (401, 403):  # Never quoted: these replies tend to echo part of the key.
        return RefusedError(f"{url} refused the API key (HTTP {status}). {key_advice}", status)
    said = f"HTTP {status}: {reason}" if reason else f"HTTP {status}"
    if status == 413 or (status in (400, 422, 500) and _OVER_CONTEXT.search(reason)):
        return ContextLengthError(
            f"The request does not fit the context ({said}). Shorten the question or lower max_tokens."
        )
    if status in _PASSING_STATUSES and "insufficient_quota" not in reason:
        return PassingFaultError(
            said, seconds_to_wait(headers.get("Retry-After", "")), status in _NO_SERVER_YET
        )
    if status in (404, 405) or 300 <= status < 400:
        advice = "Check the model's name and the URL, which usually ends in /v1."
        return RefusedError(f"{url} answered {said}. {advice}", status, reason)
    return RefusedError(f"{url} refused the request ({said}).", status, reason)


def seconds_to_wait(retry_after: str) -> float:
    """A Retry-After header, which is a number of seconds or a date.

    >>> seconds_to_wait("1.5"), seconds_to_wait("Sun, 06 Nov 1994 08:49:37 GMT"), seconds_to_wait("soon")
    (1.5, 0.0, 0.0)
    """
    try:
        seconds = float(retry_after)
    except ValueError:
        date = parsedate_tz(retry_after)
        seconds = mktime_tz(date) - time.time() if date else 0.0
    return min(seconds, _LONGEST_RETRY_AFTER) if seconds > 0 else 0.0
