"""A checkpoint's files, identified by what they hold."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import platformdirs

from clarify_env.seeds import digest

_SUFFIXES = {".safetensors", ".bin", ".pt", ".gguf", ".json", ".jinja", ".model"}
_LARGE_BYTES = 2**24
_HASH_LENGTH = 64


def files_fingerprint(checkpoint: Path) -> str:
    """A value that changes with the weights, tokenizer or template of a folder or file, and nothing else."""
    listed = sorted(checkpoint.iterdir()) if checkpoint.is_dir() else [checkpoint]
    files = [path for path in listed if path.suffix in _SUFFIXES and path.is_file()]
    with ThreadPoolExecutor() as pool:
        return digest([path.name for path in files], list(pool.map(_remembered_hash, files)))


def state_folder(name: str) -> Path:
    """Where to keep what is learned about models. It outlives any cache."""
    return platformdirs.user_state_path("clarify-env") / name


def _remembered_hash(path: Path) -> str:
    """Gigabytes are read once. A copy can keep a file's size and mtime, but any write moves its ctime."""
    status = path.stat()
    if status.st_size < _LARGE_BYTES:
        return _hash(path)
    stamp = digest(str(path.resolve()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    note = state_folder("file-hashes") / stamp
    with suppress(OSError):
        if len(known := note.read_text()) == _HASH_LENGTH:  # not torn by a kill or a full disk
            return known
    value = _hash(path)
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(value)
    return value


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
