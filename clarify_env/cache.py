"""Rollouts on disk, drawn once however many tasks and processes ask for them."""

import asyncio
import os
import sqlite3
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

import platformdirs
from filelock import AsyncFileLock

from clarify_env.concurrency import KeyedLocks
from clarify_env.errors import StorageError
from clarify_env.responders import Request, Responder
from clarify_env.rollout import DAMAGED, Rollout, pack_rollouts, unpack_rollouts
from clarify_env.seeds import digest

FORMAT = 1
_SELECT = "SELECT packed FROM rollouts WHERE key = ?"


class RolloutCache:
    """An SQLite file of rollouts, keyed by the model's identity and everything in the request but `n`.

    Rollout i depends on `seed + i` alone, so asking for more than are stored draws only the rest.

    Args:
        folder: Defaults to `CLARIFY_CACHE_DIR`, or else the user's cache folder.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        chosen = folder or os.environ.get("CLARIFY_CACHE_DIR") or platformdirs.user_cache_dir("clarify-env")
        self.path = Path(chosen).expanduser().absolute() / "rollouts.sqlite"
        self._locks = KeyedLocks()
        self._unsaved: dict[str, list[Rollout]] = {}

    async def sample(self, responder: Responder, request: Request) -> list[Rollout]:
        """What `responder.sample(request)` gives, from disk where it can be."""
        model = await responder.describe()
        # Unset fields stay out of the key, so that a later optional field leaves today's keys valid.
        asked = {name: value for name, value in asdict(replace(request, n=0)).items() if value is not None}
        key = digest(model.name, model.identity, asked)
        async with self._locks[key]:
            stored = await self._load(key)
            if len(stored) < request.n:
                async with self._claim(key):
                    stored = self._unsaved.get(key) or await self._load(key)
                    if (missing := request.n - len(stored)) > 0:
                        rest = replace(request, n=missing, seed=request.seed + len(stored))
                        stored = self._unsaved[key] = stored + await responder.sample(rest)
                    await self._save(key)
        return stored[: request.n]

    @property
    def size(self) -> int:
        """The bytes that the cache takes."""
        with self._explained():
            return self.path.stat().st_size if self.path.exists() else 0

    def clear(self) -> None:
        """Forget every rollout and free the disk, even a full one. Running processes draw theirs again."""
        if not self.size:
            return
        # An empty file is an empty database. Deleting it would part running processes from their locks,
        # and deleting its rows would need room for a journal.
        with self._explained(), closing(self._connect()) as database:
            try:
                database.execute("BEGIN EXCLUSIVE")
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorname not in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                    raise
            os.truncate(self.path, 0)

    @asynccontextmanager
    async def _claim(self, key: str) -> AsyncIterator[None]:
        """Be the one process that draws this key. The system frees the lock of a process that dies."""
        path = self.path.parent / "locks" / key
        lock = AsyncFileLock(path, run_in_executor=False)
        with self._explained():
            await lock.acquire()
        try:
            yield
            with suppress(OSError):  # Whoever comes next finds the rollouts, and needs no lock.
                path.unlink()
        finally:
            await lock.release()

    async def _load(self, key: str) -> list[Rollout]:
        async with self._locks[self.path]:  # SQLite would have our own threads poll for each other.
            return await asyncio.to_thread(self._read, key)

    async def _save(self, key: str) -> None:
        """Commits are slow, so one takes all that are waiting. After a failure they wait for the next."""
        async with self._locks[self.path]:
            if key in self._unsaved:
                batch = self._unsaved.copy()
                await asyncio.to_thread(self._write, batch)
                for saved, rollouts in batch.items():
                    if self._unsaved[saved] is rollouts:
                        del self._unsaved[saved]

    def _read(self, key: str) -> list[Rollout]:
        if not self.size:
            return []
        with self._transaction("DEFERRED") as (database, has_table):
            row = has_table and database.execute(_SELECT, (key,)).fetchone()
        try:
            return unpack_rollouts(row[0]) if row else []
        except DAMAGED:
            return []  # Drawn again, and overwritten.

    def _write(self, batch: Mapping[str, list[Rollout]]) -> None:
        rows = [(key, pack_rollouts(rollouts)) for key, rollouts in batch.items()]
        with self._transaction("IMMEDIATE") as (database, has_table):
            if not has_table:
                database.execute("CREATE TABLE IF NOT EXISTS rollouts (key TEXT PRIMARY KEY, packed BLOB)")
                database.execute(f"PRAGMA user_version = {FORMAT}")
            database.executemany("INSERT OR REPLACE INTO rollouts VALUES (?, ?)", rows)

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[tuple[sqlite3.Connection, bool]]:
        """The database, and whether it has its table. Nobody can clear it meanwhile."""
        with self._explained(), closing(self._connect()) as database, database:
            database.execute(f"BEGIN {kind}")
            [found] = database.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise sqlite3.DatabaseError(f"its format {found} needs a newer clarify-env")
            yield database, found > 0

    def _connect(self) -> sqlite3.Connection:
        # A connection for each use is cheap, and safe across threads, forks and `clear`. The default
        # journal is kept because a write-ahead log does not work on the network file systems of clusters.
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return sqlite3.connect(self.path, timeout=120, isolation_level=None)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StorageError(
                f"Cannot use the cache {self.path}: {error}. Mend that, empty it with `clarify-env cache "
                "clear`, or choose another cache_dir."
            ) from error
