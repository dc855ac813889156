"""Tells the files of an export that hold the signal from those that came with them."""

import io
import json
from dataclasses import replace

from driftkeep.errors import InputError
from driftkeep.io.clips import numpy_sheet
from driftkeep.io.columns.roles import Roles, assign_roles
from driftkeep.io.columns.sensors import OTHER
from driftkeep.io.files import File, NoSignalError
from driftkeep.io.options import Options
from driftkeep.io.sheets import Sheet
from driftkeep.io.text.printouts import as_table, is_printout
from driftkeep.io.text.sheet import open_sheet
from driftkeep.limits import MAX_LINE_BYTES

_FIRST_BYTES = 1 << 13


def screened(file: File, options: Options, alone: bool) -> tuple[Sheet, Roles]:
    """A file's table and the uses of its columns. Raises NoSignalError if it holds no signal."""
    aside = NoSignalError(f"{file} is not a signal of the body")
    if not file.is_table:
        raise aside
    doubted = file.name.is_side_file and not (alone and file.chosen)
    try:
        sheet = _sheet(file, options)
        roles = assign_roles(sheet, options)
    except InputError:
        if doubted:
            raise aside from None
        raise
    # A file called activity.csv may well be the signal, if its columns say so.
    if doubted and not options.channels and all(s.kind in (None, OTHER) for s in roles.sensors):
        raise aside
    return sheet, roles


def _sheet(file: File, options: Options) -> Sheet:
    with file.open() as stream:
        first = stream.read(_FIRST_BYTES)
        if first.startswith(b"\x93NUMPY") or (first[:2] == b"PK" and b".npy" in first[:200]):
            return numpy_sheet(file, options)
        if first[257:262] == b"ustar" or (file.member and first.startswith(b"PK\x03\x04")):
            outer = "the zip around it" if file.member else "it"
            raise NoSignalError(f"{file} is an archive; unpack {outer}, and give the folder")
        encoding = options.encoding or json.detect_encoding(first)
        lines = first.decode(encoding, "replace").splitlines()[:-1]
        if not is_printout(lines):
            return open_sheet(file, options)
        stream.seek(0)
        with io.TextIOWrapper(stream, encoding, "replace") as text:
            bounded = iter(lambda: text.readline(MAX_LINE_BYTES), "")
            table, left_out = as_table(lines, bounded, str(file))
    sheet = open_sheet(replace(file, content=table), replace(options, encoding=None))
    sheet.format = "printed lines"
    if left_out:
        sheet.notes.append(f"{file}: lines that name no values are left out: {left_out:,}")
    return sheet


def is_optional(file: File) -> bool:
    """Whether an export can do without this file, going by how it was found and named."""
    return not file.chosen or file.name.is_side_file or file.name.kind is not None
