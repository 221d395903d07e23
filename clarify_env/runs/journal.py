"""A folder of finished items, through which `eval`, `study` and `audit` resume."""

import os
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from clarify_env.concurrency import KeyedLocks
from clarify_env.errors import StorageError
from clarify_env.runs.folder import OutputFolder, storage_errors
from clarify_env.runs.records import FORMAT
from clarify_env.seeds import digest

T = TypeVar("T")
Key = tuple[str | int, ...]
ITEMS = "items.jsonl"


class _Line(msgspec.Struct, gc=False):
    key: Key
    value: msgspec.Raw


class Journal(OutputFolder):
    """Computes each item once, however often the command is killed and repeated.

    Args:
        path: The folder. Unset, a name made from the command and its config.
        command: Whose items these are.
        config: All that decides their values, as JSON values or structs. A resume must match it.
        topic: What else should give a folder of its own, though a resume may change it.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None, command: str, config: Mapping[str, Any], topic: str = ""
    ) -> None:
        config = {"format": FORMAT, "command": command, **config}
        default = Path("runs", f"{command.replace(' ', '-')}-{digest(config, topic)[:8]}")
        super().__init__(path or default, config, ledger=ITEMS)
        self._computing = KeyedLocks()
        self._spans: dict[Key, tuple[int, int]] = {}  # Values stay on disk: responses can be gigabytes.
        try:
            self._items = self.file(ITEMS, lines=True)
            self._index()
        except BaseException:
            self.close()
            raise

    def __contains__(self, key: Key) -> bool:
        return key in self._spans

    async def once(self, key: Key, shape: type[T], compute: Callable[[], Awaitable[T]]) -> T:
        """The item's stored value, computed and stored first if need be. It must survive JSON: no NaN."""
        async with self._computing[key]:
            if key not in self._spans:
                line = msgspec.json.encode({"key": key, "value": await compute()}) + b"\n"
                start = self._items.size
                self._items.append(line)
                self._spans[key] = start, len(line)
        # A fresh value takes the stored one's road, so that a resumed run cannot differ from a whole one.
        with storage_errors(f"read {self.path / ITEMS}"):
            stored = msgspec.json.decode(self._items.read(*self._spans[key]), type=_Line)
            return msgspec.json.decode(stored.value, type=shape)

    def _index(self) -> None:
        path, start = self.path / ITEMS, 0
        with storage_errors(f"read {path}"), path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    self._spans[msgspec.json.decode(line, type=_Line).key] = start, len(line)
                except (msgspec.DecodeError, UnicodeError) as error:
                    raise StorageError(
                        f"Line {number} of {path} is damaged ({error}). Delete it, and it is computed again."
                    ) from error
                start += len(line)
