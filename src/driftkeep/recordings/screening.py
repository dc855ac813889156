"""Tells the files of an export that hold the signal from those that came with them."""

from driftkeep.errors import InputError
from driftkeep.recordings.columns import Roles, assign_roles
from driftkeep.recordings.files import File, NoSignalError
from driftkeep.recordings.options import Options
from driftkeep.recordings.sensors import OTHER
from driftkeep.recordings.sheets import Sheet
from driftkeep.recordings.text import open_sheet


def screened(file: File, options: Options, alone: bool) -> tuple[Sheet, Roles]:
    """A file's table and the uses of its columns. Raises NoSignalError if it holds no signal."""
    aside = NoSignalError(f"{file} is not a signal of the body")
    if not file.is_table:
        raise aside
    doubted = file.name.is_side_file and not (alone and file.chosen)
    try:
        sheet = open_sheet(file, options)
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
