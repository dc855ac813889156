"""Paths, folders and zips to the files in them."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import IO, Any

from driftkeep.errors import InputError
from driftkeep.io.columns.names import WORN_AT, Name, parse_name
from driftkeep.limits import MAX_EXPANDED_BYTES, MAX_EXPANSION

_TABLE_SUFFIX = re.compile(
    r"\.(csv|tsv|tab|txt|dat|log|jsonl|ndjson|parquet|pq|zip|np[yz])(\.(gz|bz2|xz))?$|\.gz$", re.I
)
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
}
_READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


class NoSignalError(InputError):
    """The file holds no table of samples. Inside an export, such a file is skipped."""


@dataclass(frozen=True)
class File:
    """A file on disk, or the `member` of a zip. `chosen` if the user named it."""

    path: Path
    member: str | None = None
    chosen: bool = True
    subject: str | None = None
    root: PurePath = field(default=PurePath(), compare=False)
    """What the user named."""
    archive: zipfile.ZipFile | None = field(default=None, compare=False, repr=False)
    content: bytes | None = field(default=None, compare=False, repr=False)
    """What to read in place of its own bytes."""

    def __reduce__(self) -> tuple[Any, ...]:
        return File, (self.path, self.member, self.chosen, self.subject, self.root)

    def __str__(self) -> str:
        return str(self.place)

    @property
    def place(self) -> PurePath:
        """Its path, with a zip taken for a folder."""
        return self.path / self.member.lstrip("/") if self.member else self.path

    @property
    def stem(self) -> str:
        """Its name without the endings of a table."""
        return _TABLE_SUFFIX.sub("", self.place.name)

    @property
    def name(self) -> Name:
        """The words of its name."""
        return parse_name(self.stem)

    @property
    def worn_at(self) -> tuple[str, ...]:
        """The words of its folder's name, if they are only a place on the body."""
        words = parse_name(self.place.parent.name).words
        return words if WORN_AT.issuperset(words) else ()

    @property
    def is_table(self) -> bool:
        """Whether the user named it, or its ending and its folder suggest a table of samples."""
        in_meta = self.place.parent.name.lower() == "meta"
        return self.chosen or (bool(_TABLE_SUFFIX.search(self.place.name)) and not in_meta)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Its bytes, unpacked."""
        if self.content is not None:
            yield io.BytesIO(self.content)
            return
        with reading(self), ExitStack() as stack:
            with _unzipping(self):
                opened = self.archive.open(self.member) if self.archive and self.member else None
            stream: IO[bytes] = stack.enter_context(opened or self.path.open("rb"))
            unpack = _UNPACKERS.get(stream.read(3))
            stream.seek(0)
            yield unpack(stream) if unpack else stream

    @property
    def allowance(self) -> int:
        """How many bytes it may unpack to, where it is read whole."""
        return max(MAX_EXPANDED_BYTES, MAX_EXPANSION * self.path.stat().st_size)

    def check_size(self, size: int | None = None) -> None:
        """Refuse it if `size`, or else its unpacked bytes, pass the allowance."""
        if size is None:
            with self.open() as stream:
                stream.seek(self.allowance)
                size = self.allowance + len(stream.read(1))
        if size > self.allowance:
            raise InputError(
                f"{self} expands to over {MAX_EXPANSION} times its size and over "
                f"{MAX_EXPANDED_BYTES >> 20} MiB, which is the limit; save it unpacked, as CSV"
            )

    def read(self) -> bytes:
        """All its bytes."""
        self.check_size()
        with self.open() as stream:
            return stream.read()


@contextmanager
def reading(what: object) -> Iterator[None]:
    """Turn a failure to read `what` into a message."""
    try:
        yield
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise InputError(f"can't read {what}: {cause}") from None


@contextmanager
def _unzipping(what: object) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError) as error:
        raise InputError(f"can't unpack {what}: {error}") from None


def find_files(paths: Sequence[Path], subject_from: str | None = None) -> list[File]:
    """The files at and under `paths`, each once, with zips unopened."""
    found: dict[Path, File] = {}
    for root in paths:
        with reading(root):
            root.stat()
            if not root.is_dir() and not root.is_file():
                raise InputError(f"{root} is not a file or a folder; `watch` reads from a pipe")
            for path in _walk(root) if root.is_dir() else [root]:
                subject = _subject(path, root, subject_from, len(paths) > 1)
                found.setdefault(path.resolve(), File(path, None, path == root, subject, root))
    return list(found.values())


def unzipped(file: File, stack: ExitStack) -> list[File]:
    """The members of a zip, which stays open until `stack` closes, or else the file itself."""
    if not file.chosen and file.path.suffix.lower() != ".zip":
        return [file]
    with reading(file), file.path.open("rb") as stream:
        if stream.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            return [file]
        with _unzipping(file):
            archive = stack.enter_context(zipfile.ZipFile(file.path))
    members = archive.namelist()
    if members and all(member.endswith(".npy") for member in members):
        file.check_size(sum(member.file_size for member in archive.infolist()))
        return [file]
    if "[Content_Types].xml" in members or "mimetype" in members:
        raise InputError(f"{file} is a spreadsheet; save it as CSV")
    return [
        replace(file, member=member, chosen=False, archive=archive)
        for member in sorted(members, key=_natural)
        if not member.endswith("/") and not any(map(_hidden, PurePath(member).parts))
    ]


def _walk(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted((name for name in folders if not _hidden(name)), key=_natural)
        paths = (Path(folder, name) for name in sorted(names, key=_natural) if not _hidden(name))
        yield from filter(Path.is_file, paths)


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _natural(name: str) -> list[str]:
    """Sorts day2 before day10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _subject(path: Path, root: Path, subject_from: str | None, several: bool) -> str | None:
    if subject_from != "folder":
        return subject_from and File(path).stem
    if path == root:
        return path.resolve().parent.name
    first, *deeper = path.relative_to(root).parts
    return first if deeper and not several else root.resolve().name
