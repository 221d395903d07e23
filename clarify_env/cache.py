"""Rollouts on disk, drawn once however many tasks and processes ask for them."""

import asyncio
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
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


class RolloutCache:
    """An SQLite file of rollouts, keyed by the model's identity and everything in the request but `n`.

    Rollout i depends on `seed + i` alone, so asking for more than are stored draws only the rest.

    Args:
        folder: Defaults to `CLARIFY_CACHE_DIR`, or else the user's cache folder.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        chosen = folder or os.environ.get("CLARIFY_CACHE_DIR") or platformdirs.user_cache_dir("clarify-env")
        self.path = Path(chosen).expanduser().absolute() / "rollouts.sqlite"
        self._drawing = KeyedLocks()

    async def sample(self, responder: Responder, request: Request) -> list[Rollout]:
        """What `responder.sample(request)` gives, from disk where it can be."""
        model = await responder.describe()
        # Unset fields stay out of the key, so that a later optional field leaves today's keys valid.
        asked = {name: value for name, value in asdict(replace(request, n=0)).items() if value is not None}
        key = digest(model.name, model.identity, asked)
        async with self._drawing[key]:
            stored = await asyncio.to_thread(self._read, key)
            if len(stored) < request.n:
                # The system frees this lock when its process dies, so a kill leaves nobody waiting.
                lock = self.path.parent / "locks" / key
                async with AsyncFileLock(lock, run_in_executor=False):
                    stored = await asyncio.to_thread(self._read, key)
                    if (missing := request.n - len(stored)) > 0:
                        rest = replace(request, n=missing, seed=request.seed + len(stored))
                        stored += await responder.sample(rest)
                        await asyncio.to_thread(self._write, key, stored)
                    with suppress(OSError):  # Whoever comes next finds the rollouts, and needs no lock.
                        lock.unlink()
        return stored[: request.n]

    def _read(self, key: str) -> list[Rollout]:
        with self._database() as database:
            row = database.execute("SELECT packed FROM rollouts WHERE key = ?", (key,)).fetchone()
        try:
            return unpack_rollouts(row[0]) if row else []
        except DAMAGED:
            return []  # Drawn again, and overwritten.

    def _write(self, key: str, rollouts: list[Rollout]) -> None:
        packed = pack_rollouts(rollouts)
        with self._database() as database:
            database.execute("INSERT OR REPLACE INTO rollouts VALUES (?, ?)", (key, packed))

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        # A connection for each use is cheap, and safe across threads and forks. The default journal
        # is kept because a write-ahead log does not work on the network file systems of clusters.
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=120, isolation_level=None)) as database:
                [found] = database.execute("PRAGMA user_version").fetchone()
                if found > FORMAT:
                    raise sqlite3.DatabaseError(f"its format {found} needs a newer clarify-env")
                if found == 0:
                    database.execute(
                        "CREATE TABLE IF NOT EXISTS rollouts (key TEXT PRIMARY KEY, packed BLOB)"
                    )
                    database.execute(f"PRAGMA user_version = {FORMAT}")
                yield database
        except (sqlite3.Error, OSError) as error:
            raise StorageError(
                f"Cannot use the cache {self.path}: {error}. Mend that, or choose another cache_dir."
            ) from error
