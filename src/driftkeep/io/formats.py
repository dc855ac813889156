"""Opens a file by what it holds, and tells an export's signal from the files that came with it."""

import os
import re
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from driftkeep.errors import InputError
from driftkeep.io.clips import numpy_sheet
from driftkeep.io.columns.roles import Roles, assign_roles
from driftkeep.io.columns.sensors import OTHER
from driftkeep.io.devices.actigraph import gt3x_sheet
from driftkeep.io.devices.axivity import cwa_sheet
from driftkeep.io.devices.edf import EdfSheet
from driftkeep.io.devices.exports import describe
from driftkeep.io.devices.geneactiv import geneactiv_sheet
from driftkeep.io.files import File, NoSignalError, find_files
from driftkeep.io.options import Options
from driftkeep.io.sheets import Sheet, frame_sheet, parquet_sheet
from driftkeep.io.text.documents import as_document
from driftkeep.io.text.sheet import text_sheet

_OPENERS: dict[bytes, Any] = {
    rb"PAR1": parquet_sheet,
    rb"MD\xfc\x03": cwa_sheet,
    rb"Device Identity\s": geneactiv_sheet,
    rb"(0 {7}|\xffBIOSEMI)[^\n]{160}(\d\d\D\d\d\D..){2}": EdfSheet,
    rb"\x93NUMPY|PK\x03\x04.{26}[^/]{1,100}\.npy": numpy_sheet,
}
"""By a file's first bytes."""


def tables_in(file: File, options: Options, notes: list[str]) -> list[File]:
    """The file, or the text tables that it is rewritten as. Several are like members of a zip."""
    document = file.is_table and not _opener(file) and as_document(file, options.encoding)
    if not document:
        return [file]
    notes += document.notes
    tables = document.tables or {"": b""}
    if list(tables) == [""] or (len(tables) == 1 and document.format == "a workbook"):
        return [replace(file, format=document.format, tables={file.member: tables.popitem()[1]})]
    members: dict[str | None, bytes] = {
        PurePosixPath(f"{file.member or '.'}/{name[:200]}.csv").as_posix(): text
        for name, text in tables.items()
    }
    inner = replace(file, format=document.format, tables=members, chosen=False)
    return [replace(inner, member=member) for member in members]


def _opener(file: File) -> Any:
    first = file.start()
    if first.startswith(b"PK\3\4") and ".gt3x" in file.place.name.lower():
        return gt3x_sheet
    return next((way for start, way in _OPENERS.items() if re.match(start, first, re.S)), None)


def open_sheet(file: File, options: Options) -> Sheet:
    """The table in one of the files that `tables_in` gives."""
    if opener := _opener(file):
        return opener(file, options)
    if (first := file.start())[257:262] == b"ustar" or first.startswith(b"PK\3\4"):
        outer = "the zip around it" if file.member else "it"
        raise NoSignalError(f"{file} is an archive; unpack {outer}, and give the file or folder")
    if file.format:
        options = replace(options, encoding=None)
    if file.format not in ("", "printed lines"):
        options = replace(options, separator="\t")
    sheet = text_sheet(file, options)
    sheet.format = file.format or sheet.format
    return sheet


def single_sheet(source: Any, options: Options, name: str) -> Sheet:
    """The one table in a file, or in a frame that messages call `name`, to be read whole."""
    if not isinstance(source, str | os.PathLike):
        return frame_sheet(source, options, name)
    files = [table for file in find_files([Path(source)]) for table in tables_in(file, options, [])]
    if len(files) != 1:
        raise InputError(f"{source} holds {len(files)} tables, and one is needed; save it alone")
    files[0].check_size()
    return open_sheet(files[0], options)


def screened(file: File, options: Options, alone: bool) -> tuple[Sheet, Roles]:
    """`with_roles` of a file's first table."""
    return with_roles(tables_in(file, options, [])[0], options, alone)


def with_roles(file: File, options: Options, alone: bool) -> tuple[Sheet, Roles]:
    """A table and the uses of its columns. Raises NoSignalError if it holds no signal."""
    aside = NoSignalError(f"{file} is not a signal of the body")
    if not file.is_table:
        unknown = NoSignalError(f"{file} has no ending that is looked for in a folder; name it")
        raise aside if file.name.is_side_file or file.place.parent.name == "meta" else unknown
    doubted = file.name.is_side_file and not (alone and file.chosen)
    try:
        sheet = open_sheet(file, options)
        describe(sheet, options)
        roles = assign_roles(sheet, options)
    except InputError:
        if doubted:
            raise aside from None
        raise
    # A file called activity.csv may well be the signal, if its columns say so.
    if doubted and not options.channels and all(s.kind in (None, OTHER) for s in roles.sensors):
        raise aside
    return sheet, roles


def is_optional(file: File) -> bool:
    """Whether an export can do without this file, going by how it was found and named."""
    return not file.chosen or file.name.is_side_file or file.name.kind is not None
