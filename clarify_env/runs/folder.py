"""A folder that one process appends to, and that only the same settings may resume."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec
from filelock import FileLock, Timeout

from clarify_env.errors import StorageError
from clarify_env.runs.records import CONFIG, EPISODES

_LOCK, _DRAFT = ".lock", ".config.tmp"


@contextmanager
def storage_errors(doing: str) -> Iterator[None]:
    """Name what was being done when the disk, or what is on it, failed."""
    try:
        yield
    except StorageError:
        raise
    except (OSError, msgspec.DecodeError, UnicodeError) as error:
        raise StorageError(f"Cannot {doing}: {error}") from error


class AppendOnlyFile:
    """A file whose appends are whole or absent, even when the disk fills."""

    def __init__(self, path: Path, *, lines: bool) -> None:
        self._path = path
        self._file = path.open("a+b")
        if lines:  # A kill can leave half a line, which the next line must not join.
            self._file.seek(0)
            self._file.truncate(sum(len(line) for line in self._file if line.endswith(b"\n")))

    @property
    def size(self) -> int:
        """The offset at which the next append will start."""
        return os.fstat(self._file.fileno()).st_size

    def append(self, content: bytes | bytearray) -> None:
        """Write through to the disk."""
        descriptor, start = self._file.fileno(), self.size
        with storage_errors(f"write {self._path} (what it holds is safe; repeat the command to resume)"):
            try:
                written = 0
                while written < len(content):
                    written += os.write(descriptor, content[written:])
                os.fsync(descriptor)
            except BaseException:
                os.ftruncate(descriptor, start)
                raise

    def read(self, offset: int, size: int) -> bytes:
        """Part of what has been appended."""
        os.lseek(self._file.fileno(), offset, os.SEEK_SET)
        return os.read(self._file.fileno(), size)

    def close(self) -> None:
        self._file.close()


class OutputFolder:
    """Claims a folder for this process, and writes its config or checks it against the stored one.

    While the file named `ledger` is there and empty, the folder may pass to other settings.
    """

    def __init__(
        self, path: str | os.PathLike[str], config: msgspec.Struct | Mapping[str, Any], ledger: str = EPISODES
    ) -> None:
        self.path = Path(path)
        with storage_errors(f"use {self.path} as a run folder"), ExitStack() as claim:
            self.path.mkdir(parents=True, exist_ok=True)
            names = {entry.name for entry in self.path.iterdir()} - {_LOCK, _DRAFT}
            if names and CONFIG not in names:
                raise StorageError(f"{self.path} holds other files than a run's. Choose an empty folder.")
            try:
                claim.enter_context(FileLock(self.path / _LOCK, blocking=False, thread_local=False))
            except Timeout:
                raise StorageError(f"Another process is writing to {self.path}.") from None
            self._settle(msgspec.json.encode(config), self.path / ledger)
            self._open = claim.pop_all()

    def file(self, name: str, *, lines: bool) -> AppendOnlyFile:
        """Open one of the folder's files for appending, until the folder is closed."""
        with storage_errors(f"open {self.path / name}"):
            file = AppendOnlyFile(self.path / name, lines=lines)
        self._open.callback(file.close)
        return file

    def close(self) -> None:
        """Close the files and give up the claim."""
        self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _settle(self, config: bytes, ledger: Path) -> None:
        path = self.path / CONFIG
        # A run that failed before it stored anything has no claim on its folder.
        unused = ledger.exists() and not ledger.stat().st_size
        if unused or not path.exists():
            (self.path / _DRAFT).write_bytes(msgspec.json.format(config) + b"\n")
            (self.path / _DRAFT).replace(path)
        elif changes := list(_changes("config", *map(msgspec.json.decode, (path.read_bytes(), config)))):
            raise StorageError(
                f"{self.path} holds a run with other settings: {'; '.join(changes[:5])}. "
                "Repeat its settings to resume it, or choose another --out."
            )


def _changes(name: str, stored: Any, wanted: Any) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        for key in stored | wanted:
            yield from _changes(f"{name}.{key}", stored.get(key), wanted.get(key))
    elif stored != wanted:
        yield f"{name.removeprefix('config.')} was {stored!r:.80}, and is now {wanted!r:.80}"
