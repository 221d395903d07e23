"""JSON over HTTP, with bounded concurrency, time-outs and retries."""

import asyncio
import json
import re
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from functools import partial
from itertools import chain, repeat
from typing import Any, TypeVar

import aiohttp
import msgspec
import tenacity

from clarify_env.errors import ResponderError, ResponderUnavailableError
from clarify_env.responders.server.address import Address, read_key
from clarify_env.responders.server.failures import ErrorEventError, PassingFaultError, RefusedError, failure
from clarify_env.responders.server.wire import decode
from clarify_env.settings import ModelOptions

T = TypeVar("T")
Reader = Callable[[AsyncIterable[bytes]], Awaitable[T]]
"""Reads a reply's body. It raises `PassingFaultError` for another try, and hangs up by returning early."""

_CONNECT_SECONDS = 10.0
_LOOKUP_SECONDS = 30.0
_RECHECK_SECONDS = 60.0
_KEEP_ALIVE_SECONDS = 4.0  # vLLM closes an idle connection after 5.
_LONGEST_QUOTE = 400
_BACKOFF = tenacity.wait_random_exponential(multiplier=0.25, exp_base=2.5, max=60)


class Connection:
    """One server. Every error that leaves it is a `ResponderError` that holds no key.

    Args:
        rechecking: Whether it serves only tiny requests to a server that was reached before. Much waits
            for those, so every try but the last has a short time-out.

    Attributes:
        interruptions: Counts the signs that the server may have been restarted.
    """

    def __init__(self, address: Address, options: ModelOptions, rechecking: bool = False) -> None:
        self.interruptions = 0
        self._address = address
        self._options = options
        self._key = read_key(options.api_key_env)
        self._slots = asyncio.Semaphore(options.concurrency)
        self._session: aiohttp.ClientSession | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._reached = self._rechecking = rechecking
        self._in_flight = 0

    async def look_up(self, url: str, shape: type[T], body: Mapping[str, Any] | None = None) -> T:
        """Make a request that generates nothing, and so should be answered soon."""
        seconds = min(_LOOKUP_SECONDS, self._options.timeout)
        return await self._retrying(url, body, partial(read_whole, shape=shape), seconds)

    async def generate(self, url: str, body: Mapping[str, Any], read: Reader[T]) -> T:
        """Make a request that may take long."""
        return await self._retrying(url, body, read, self._options.timeout)

    async def aclose(self) -> None:
        """Close every connection."""
        session, self._session = self._session, None
        if session is not None:
            await session.close()

    async def _retrying(self, url: str, body: Mapping[str, Any] | None, read: Reader[T], seconds: float) -> T:
        tries = self._options.retries + 1
        limits = chain(
            repeat(min(seconds, _RECHECK_SECONDS) if self._rechecking else seconds, tries - 1), [seconds]
        )

        async def attempt() -> T:
            async with self._slots:  # Neither the queue nor the back-off counts against the time-out.
                self._in_flight += 1
                try:
                    return await self._exchange(url, body, read, next(limits))
                except PassingFaultError as fault:
                    self.interruptions += fault.may_be_restart
                    raise
                finally:
                    self._in_flight -= 1

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(PassingFaultError),
            stop=tenacity.stop_after_attempt(tries),
            wait=_wait,
            reraise=True,
        )
        try:
            return await retrying(attempt)
        except PassingFaultError as fault:
            raise ResponderUnavailableError(
                f"{url} gave no usable reply (tries: {tries}). The last fault: {fault}."
            ) from None

    async def _exchange(self, url: str, body: Mapping[str, Any] | None, read: Reader[T], seconds: float) -> T:
        # aiohttp's errors carry the request's headers, so none is chained to ours.
        try:
            async with self._open().request(
                "GET" if body is None else "POST",
                url,
                data=None if body is None else msgspec.json.encode(body),
                timeout=aiohttp.ClientTimeout(total=seconds, sock_connect=_CONNECT_SECONDS),
                allow_redirects=False,
                trace_request_ctx={"after_idling": self._reached and self._in_flight == 1},
            ) as response:
                self._reached = True
                if response.status != 200:
                    raise self._failure(url, response.status, response.headers, await response.read())
                return await read(response.content.iter_any())
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL) as error:
            cause = self._quote(str(error))
            if self._reached:  # It was there before, so it may be restarting.
                raise PassingFaultError(cause, may_be_restart=True) from None
            raise ResponderError(
                f"Cannot reach {self._address.api} ({cause}). Check the address, and that the server is up."
            ) from None
        except TimeoutError:
            raise PassingFaultError(f"no whole reply within the time-out of {seconds:g} s") from None
        except aiohttp.ClientError as error:
            raise PassingFaultError(
                f"the connection broke ({type(error).__name__})", may_be_restart=True
            ) from None
        except ErrorEventError as event:
            raise self._failure(url, 500, {}, event.body) from None
        except msgspec.ValidationError as error:
            problem = str(error)
        except json.JSONDecodeError as error:
            if re.match(r"\s*(\{|$)", error.doc):
                raise PassingFaultError("the reply was cut off") from None
            problem = "it is not JSON"
        raise RefusedError(
            f"The reply of {url} is not that of an OpenAI-compatible server ({self._quote(problem)}). "
            "Check the URL, which usually ends in /v1."
        )

    def _failure(self, url: str, status: int, headers: Mapping[str, str], body: bytes) -> Exception:
        variable = self._options.api_key_env
        advice = f"Check the key in {variable}." if self._key else f"Put the key in {variable}."
        return failure(url, status, headers, self._quote(_explanation(body)), advice)

    def _open(self) -> aiohttp.ClientSession:
        if self._session is not None and self._loop is not asyncio.get_running_loop():
            raise ResponderError(
                "A model serves one event loop, and this is a second. Make all calls inside one "
                "asyncio.run(), or use ClarifyEnv, whose ask(agent) runs an async agent."
            )
        if self._session is None:
            self._loop = asyncio.get_running_loop()
            authorization = {"Authorization": f"Bearer {self._key}"} if self._key else {}
            trace = aiohttp.TraceConfig()
            trace.on_connection_create_start.append(self._on_connecting)
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS),
                headers={"Content-Type": "application/json", **authorization},
                proxy=self._address.proxy(),
                read_bufsize=2**20,
                trace_configs=[trace],
            )
        return self._session

    async def _on_connecting(self, _session: object, context: Any, _parameters: object) -> None:
        """A restart while we were idle breaks no request. It shows only in that no connection is left."""
        self.interruptions += context.trace_request_ctx["after_idling"]

    def _quote(self, text: str) -> str:
        """Someone else's words on one short line, without the key or terminal control codes."""
        keyless = text.replace(self._key, "[key]") if self._key else text
        return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", keyless).strip()[:_LONGEST_QUOTE].rstrip(".")


async def read_whole(body: AsyncIterable[bytes], shape: type[T]) -> T:
    """A body that is one JSON value."""
    raw = bytearray()  # Grown in place, where joining would hold a large reply twice.
    async for received in body:
        raw += received
    return decode(raw, shape)


def _wait(state: tenacity.RetryCallState) -> float:
    fault = state.outcome.exception() if state.outcome else None
    return _BACKOFF(state) + (fault.retry_after if isinstance(fault, PassingFaultError) else 0.0)


def _explanation(raw: bytes) -> str:
    """The message and code of an error body, however the server nests them."""
    try:
        error = decode(raw, object)
    except ValueError:
        return raw.decode(errors="replace")
    if isinstance(error, dict):
        error = error.get("error") or error
    if isinstance(error, dict) and "message" in error:
        labels = [label for name in ("param", "code") if isinstance(label := error.get(name), str)]
        return " ".join([str(error["message"]), *(f"[{label}]" for label in labels)])
    return str(error)
