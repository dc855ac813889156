"""Paths, folders and zips to the files in them."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from traceback import format_exception_only
from typing import IO, Any

from driftkeep.errors import InputError
from driftkeep.io.columns.names import WORN_AT, Name, parse_name
from driftkeep.limits import MAX_EXPANDED_BYTES, MAX_EXPANSION

_TABLE_SUFFIX = re.compile(
    r"\.(csv|tsv|tab|txt|dat|log|json|jsonl|ndjson|parquet|pq|zip|npz|xls[xmb]?|ods|cwa|gt3x|bin"
    r"|[eb]df)(\.(gz|bz2|xz))?$|\.gz$",
    re.I,
)
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
}
_WHOLE = re.compile(r"\[Content_Types]\.xml|mimetype|(log|activity)\.bin|[^/]*\.npy")
"""Members that mark a zip as one file: a workbook, an ActiGraph's, or NumPy's."""
_READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def _as_windows_1252(error: Any) -> tuple[str, int]:
    """A run of such bytes is another script, and is marked so that --encoding is asked for."""
    foreign = re.search(rb"[\xc0-\xff]{4}", error.object[max(0, error.start - 3) : error.start + 4])
    stray = error.object[error.start : error.end]
    return "\ufffd" if foreign else stray.decode("cp1252", "replace"), error.end


WESTERN = "driftkeep.windows-1252"
"""For the `errors` of any decoder: what is not UTF-8 is as Excel writes it."""
codecs.register_error(WESTERN, _as_windows_1252)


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
    holds_subjects: bool = field(default=False, compare=False)
    """Whether it is a zip whose folders may be named for subjects."""
    archive: zipfile.ZipFile | None = field(default=None, compare=False, repr=False)
    tables: Mapping[str | None, bytes] = field(default_factory=dict, compare=False, repr=False)
    """By member, the text that it and the tables beside it were rewritten as."""
    format: str = field(default="", compare=False)
    """What it was rewritten from, if it was."""

    def __reduce__(self) -> tuple[Any, ...]:
        return File, (
            self.path,
            self.member,
            self.chosen,
            self.subject,
            self.root,
            self.holds_subjects,
        )

    def __str__(self) -> str:
        return str(self.place)

    @property
    def place(self) -> PurePath:
        """Its path, with a zip taken for a folder."""
        return self.path / self.member.lstrip("/") if self.member else self.path

    @property
    def sole_subject(self) -> str | None:
        """Whose all of it is, where that is known before it is opened."""
        return None if self.holds_subjects else self.subject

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
    def may_be_paperwork(self) -> bool:
        """Whether it was only found in a folder, and is of a kind that also describes studies."""
        endings = {part.rpartition(".")[2].lower() for part in self.place.parts[-2:]}
        found = self.path != self.root
        return found and not endings.isdisjoint(("json", "xls", "xlsx", "xlsm", "ods"))

    @property
    def is_table(self) -> bool:
        """Whether the user named it, or its ending and its folder suggest a table of samples."""
        in_meta = self.place.parent.name.lower() == "meta"
        return self.chosen or (bool(_TABLE_SUFFIX.search(self.place.name)) and not in_meta)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Its bytes, unpacked."""
        with reading(self), ExitStack() as stack:
            stream: IO[bytes]
            if self.tables:
                stream = io.BytesIO(self.tables[self.member])
            elif self.archive and self.member:
                with parsing(self, "a zip"):
                    stream = stack.enter_context(self.archive.open(self.member))
            else:
                stream = stack.enter_context(self.path.open("rb"))
            unpack = _UNPACKERS.get(stream.read(3))
            stream.seek(0)
            yield unpack(stream) if unpack else stream

    def start(self) -> bytes:
        """Enough of its first bytes to tell its format."""
        with self.open() as stream:
            return stream.read(1 << 13)

    def beside(self, name: str) -> "File | None":
        """The file at the path `name` from its own folder, if there is one."""
        if not self.member:
            return File(path) if (path := self.path.parent / name).is_file() else None
        member = (PurePath(self.member).parent / name).as_posix()
        known = self.tables or (self.archive.NameToInfo if self.archive else ())
        return replace(self, member=member) if member in known else None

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
            content = stream.read()
        if content.startswith(b"PK\3\4"):
            with parsing(self, "a zip"):
                self.check_size(
                    sum(m.file_size for m in zipfile.ZipFile(io.BytesIO(content)).filelist)
                )
        return content

    def lines(self, encoding: str) -> Iterator[str]:
        """All its lines, for what is kept in memory."""
        self.check_size()
        with self.open() as stream, io.TextIOWrapper(stream, encoding, WESTERN) as text:
            yield from text


@contextmanager
def reading(what: object) -> Iterator[None]:
    """Turn a failure to read `what` into a message."""
    try:
        yield
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise InputError(f"can't read {what}: {cause}") from None


@contextmanager
def parsing(what: object, kind: str) -> Iterator[None]:
    """The same for a library's parser, whose errors are of many kinds and include Rust's panics."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        # Not `str(error)`, which fails in liac-arff if the value that it quotes has a percent sign.
        cause = format_exception_only(error)[0].partition(": ")[2].partition("\n")[0][:200]
        cause = cause.replace("<exception str() failed>", "") or type(error).__name__
        raise InputError(f"can't read {what} as {kind}; it may be damaged ({cause})") from None


def find_files(paths: Sequence[Path], subject_from: str | None = None) -> list[File]:
    """The files at and under `paths`, each once, with zips unopened."""
    found: dict[Path, File] = {}
    by_folder = subject_from == "folder" and len(paths) == 1
    for root in paths:
        with reading(root):
            root.stat()
            if not root.is_dir() and not root.is_file():
                raise InputError(f"{root} is not a file or a folder; `watch` reads from a pipe")
            for path in _walk(root) if root.is_dir() else [root]:
                subject = _subject(path, root, subject_from, len(paths) > 1)
                is_study = by_folder and path == root and path.suffix.lower() == ".zip"
                file = File(path, None, path == root, subject, root, is_study)
                found.setdefault(path.resolve(), file)
    return list(found.values())


def unzipped(file: File, stack: ExitStack) -> list[File]:
    """The members of a zip, which stays open until `stack` closes, or else the file itself."""
    if not file.chosen and file.path.suffix.lower() != ".zip":
        return [file]
    with reading(file), file.path.open("rb") as stream:
        if stream.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            return [file]
    with parsing(file, "a zip"):
        archive = stack.enter_context(zipfile.ZipFile(file.path))
    is_whole = file.path.suffix.lower() != ".zip" and any(map(_WHOLE.fullmatch, archive.namelist()))
    if is_whole:
        return [file]
    members = [
        replace(file, member=member, chosen=False, archive=archive)
        for member in sorted(archive.namelist(), key=_natural)
        if not member.endswith("/") and not any(map(_hidden, PurePath(member).parts))
    ]
    return _by_folder(members) if file.holds_subjects else members


def _by_folder(members: list[File]) -> list[File]:
    """Their subjects are the first folders that differ, unless those name places on the body."""
    folders = {own: PurePath(str(own.member)).parts[:-1] for own in members if own.is_table}
    levels = zip(*filter(None, folders.values()), strict=False)
    depth = next((n for n, level in enumerate(levels) if len(set(level)) > 1), None)
    names = {own: parts[depth] for own, parts in folders.items() if parts and depth is not None}
    if all(WORN_AT.issuperset(parse_name(name).words) for name in names.values()):
        return members
    return [replace(own, subject=names.get(own, own.subject)) for own in members]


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
