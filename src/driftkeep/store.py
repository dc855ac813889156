"""The model file: one safetensors file with a format version and a checksum."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import safetensors

from driftkeep._support.drafts import drafted
from driftkeep._support.packing import Pools, pack, unpack
from driftkeep.contract import Array, State
from driftkeep.errors import InputError
from driftkeep.limits import MAX_MODEL_BYTES

FORMAT_VERSION = 2
PathLike = str | os.PathLike[str]

_ENTRY = "driftkeep"


def write(path: PathLike, kind: str, state: State) -> None:
    """Replace `path` atomically and durably: a kill or a full disk leaves the old file."""
    pools = pack({"kind": kind, "state": state})
    header = _header(pools)
    if (size := len(header) + _size(pools)) > MAX_MODEL_BYTES:
        raise InputError(f"{path}: not saved, since {_too_large(size)}")
    with locked(path):
        try:
            _replace(Path(path).resolve(), chain([header], *pools.values()))
        except OSError as error:
            raise InputError(f"{path}: not saved ({error.strerror}); it is as it was") from error


def read(path: PathLike) -> tuple[str, State, int]:
    """The kind of model in `path`, its state, and the format that it was saved in."""
    entry, tensors = _open(Path(path))
    pools = {name: [tensor] for name, tensor in tensors.items()}
    try:
        header = json.loads(entry)
        version, checksum = header["version"], header["checksum"]
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path}: saved in format {version} by a newer driftkeep, or altered; "
                f"this one reads formats up to {FORMAT_VERSION}"
            )
        if version not in range(1, FORMAT_VERSION + 1) or checksum != _checksum(pools):
            raise InputError(f"{path}: its checksum is wrong, so it was altered or damaged")
        content = unpack(tensors)
        return content["kind"], content["state"], version
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: its header was altered or damaged") from error


def delete(path: Path) -> None:
    """Remove a model, with any draft of it that a kill left behind."""
    with locked(path):
        _draft_of(path.resolve()).unlink(missing_ok=True)
        path.resolve().unlink()


@contextmanager
def locked(path: PathLike, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Keep other writers of `path` waiting. Hold it from load to save, or an update can be lost."""
    from filelock import FileLock, Timeout

    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"{path}: the folder {target.parent} does not exist")
    lock = FileLock(target.with_name(f".{target.name}.lock"), is_singleton=True)
    try:
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            on_wait()
            lock.acquire()
    except OSError as error:
        raise InputError(f"{path}: can't write there ({error.strerror})") from error
    try:
        yield
    finally:
        # Its name may be a person's. Whoever waits on it notices that it has gone, and starts anew.
        if lock.lock_counter == 1:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
        lock.release()


def is_model(path: Path) -> bool:
    """Whether `path` is a model file, judged by how it begins."""
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(64)[8:].startswith(f'{{"__metadata__":{{"{_ENTRY}"'.encode())


def size_of(state: State) -> int:
    """About the bytes that `state` takes in a file."""
    return _size(pack(state))


def _open(path: Path) -> tuple[str, dict[str, Array]]:
    try:
        if path.is_dir():
            raise InputError(f"{path}: a folder, not a model file")
        size = path.stat().st_size
        if size == 0:
            raise InputError(f"{path}: the model file is empty")
        if size > MAX_MODEL_BYTES:
            raise InputError(f"{path}: not opened, since {_too_large(size)}")
        with safetensors.safe_open(path, framework="numpy") as file:
            entry = (file.metadata() or {}).get(_ENTRY)
            if entry is None:
                raise InputError(f"{path}: a safetensors file, but altered or no driftkeep model")
            names = file.keys()
            return entry, {name: file.get_tensor(name) for name in names}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: can't open the model ({error.strerror or error})") from error
    except (safetensors.SafetensorError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path}: truncated, damaged or not a model file ({error})") from error


def _size(pools: Pools) -> int:
    return sum(part.nbytes for parts in pools.values() for part in parts)


def _header(pools: Pools) -> bytes:
    """What safetensors puts before its tensors. Its own writer would need a copy of each pool."""
    entry = json.dumps({"version": FORMAT_VERSION, "checksum": _checksum(pools)})
    fields: State = {"__metadata__": {_ENTRY: entry}}
    end = 0
    for name, parts in pools.items():
        kind, count = parts[0].dtype, sum(map(len, parts))
        fields[name] = {
            "dtype": "BOOL" if kind.kind == "b" else f"{kind.kind.upper()}{8 * kind.itemsize}",
            "shape": [count],
            "data_offsets": [end, end := end + count * kind.itemsize],
        }
    text = json.dumps(fields, separators=(",", ":")).encode()
    return len(text).to_bytes(8, "little") + text


def _too_large(size: int) -> str:
    return f"{size >> 20:,} MiB is over the limit of {MAX_MODEL_BYTES >> 20:,} MiB for a model"


def _draft_of(path: Path) -> Path:
    # Writers hold the lock, so one name serves, and kills leave at most one draft.
    return path.with_name(f".{path.name}.draft")


def _replace(path: Path, content: Iterable[Any]) -> None:
    draft = _draft_of(path)
    draft.unlink(missing_ok=True)
    with drafted(path, draft, private=True) as file:
        file.writelines(content)
        file.flush()
        os.fsync(file.fileno())
    # The model is replaced by now. Windows, and some file systems, can't flush a folder.
    with suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _checksum(pools: Pools) -> str:
    digest = hashlib.sha256()
    for name, parts in sorted(pools.items()):
        digest.update(f"{name} {parts[0].dtype.str} {sum(map(len, parts))}".encode())
        for part in parts:
            digest.update(part.data)
    return digest.hexdigest()
