"""Decides which columns of a label table hold the start, the end, the label and the owner."""

import json
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.clocks import dates
from driftkeep.io.columns.names import mentions, unit_named
from driftkeep.io.columns.roles import find_role
from driftkeep.io.options import Options
from driftkeep.io.sheets import Sheet, frame_sheet, listing

_UPLOADED = re.compile(r"^.*/([0-9a-f]{8}-)?")
_TIMED = ("start", "end", "duration")
_OF_NO_INTERVAL = re.compile(
    r"time_offset|fps$|image_index|(observation|media|millisecond_press)_(duration|date)"
)
"""BORIS says these of the observation or its video, and Sensor Logger of a press of its button."""
_EDGES = {"start", "stop", "begin", "end", "on", "off", "point"}


def unpacked(sheet: Sheet) -> Sheet:
    """A row for each interval, where Label Studio wrote all of a file's as JSON in one cell."""
    firsts = {c.name: str(c.drop_nulls().first()) for c in sheet.head}
    packed = next((c for c, cell in firsts.items() if '"timeserieslabels"' in cell), None)
    if packed is None:
        return sheet
    upload = next((c for c, cell in firsts.items() if re.search(r"/.+\.\w+$", cell)), None)
    rows = pl.concat(sheet.batches(dict.fromkeys(filter(None, (packed, upload)))))
    try:
        spans = [
            {"start": str(span["start"]), "end": str(span["end"]), "label": str(label)}
            | {"file": _UPLOADED.sub("", row.get(upload or "") or "")}
            for row in rows.drop_nulls(packed).iter_rows(named=True)
            for span in json.loads(row[packed])
            for label in span["timeserieslabels"][:1]
        ]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{sheet.name}: column {packed!r} holds damaged JSON") from None
    return frame_sheet(pl.DataFrame(spans), Options(), sheet.name)


def span_columns(sheet: Sheet, tiers: Sequence[str] = ()) -> dict[str, str]:
    """The column of each role that the table has. "edge" says if a row starts or stops a label.

    `tiers` are the columns that the user chose for the label.
    """
    head = sheet.head
    free = [c for c in head.columns if not _numbers_rows(sheet, c) and c not in tiers]
    free = [column for column in free if not _OF_NO_INTERVAL.match(sheet.name_of(column).clean)]
    roles = _named(sheet, free) | ({"label": tiers[0]} if tiers else {})
    free = [column for column in free if column not in roles.values() and head[column].count()]
    timed = [column for column in free if _holds_times(head[column])]
    words = [column for column in free if column not in timed]
    days = [column for column in timed if sheet.name_of(column).clean in ("date", "day")]
    timed = _each_once(sheet, [column for column in timed if column not in days])
    if "start" not in roles:
        roles = _by_position(sheet, timed, words) | roles
    elif not roles.keys() & {"end", "duration"} and _are_ends(head, roles["start"], timed):
        roles["end"] = timed[0]
    elif not roles.keys() & {"end", "duration"}:
        lengths = [column for column in timed if unit_named(column) in ("min", "h")]
        roles |= {"duration": lengths[0]} if len(lengths) == 1 else {}
    days = [column for column in days if not head[column].dtype.is_numeric()]
    if days and "start" in roles and _holds_times_of_day(head[roles["start"]]):
        roles["date"] = days[0]
    edges = [c for c in words if _EDGES.issuperset(_lower(head[c]))]
    if edges and ("label" in roles or len(words) > 1):
        roles["edge"] = words.pop(words.index(edges[0]))
    if not sheet.has_header and timed and "by spaces" not in sheet.format:
        # Tiers and subjects stand before the times, and remarks after the label.
        words = [c for c in head.columns[head.columns.index(timed[0]) :] if c in words][:1] or words
    if "label" not in roles and len(words) == 1:
        roles["label"] = words[0]
    whole = not timed and roles.keys() - {"subject"} == {"recording", "label"}
    if not whole and not {"start", "label"} <= roles.keys():
        found = listing(head.columns) if sheet.has_header else "no header to name them"
        raise InputError(
            f"{sheet.name} needs the columns start, end and label, or file and label, and has "
            f"{found}. --tier names a column of labels. Labels for single samples go in a column "
            "of the signal"
        )
    return roles


def _named(sheet: Sheet, columns: Sequence[str]) -> dict[str, str]:
    roles, free = {}, list(columns)
    for role in (*_TIMED, "label", "subject", "recording"):
        named = [c for c in free if role in _TIMED and mentions(sheet.name_of(c), role)]
        named = [c for c in named if sheet.head[c].count() and _holds_times(sheet.head[c])]
        # An export may also give the start of the whole observation on every row.
        varied = [column for column in named if sheet.head[column].n_unique() > 1]
        column = find_role(sheet, role, varied) or find_role(sheet, role, free)
        if column := column or next(iter(varied or named), None):
            roles[role] = free.pop(free.index(column))
    return roles


def _by_position(sheet: Sheet, timed: Sequence[str], words: Sequence[str]) -> dict[str, str]:
    """The roles of columns of times whose names say nothing."""
    if sheet.has_header and len(timed) > 1:
        timed = [column for column in timed if sheet.head[column].n_unique() > 1] or timed
    is_coded = len(timed) == 4 and sheet.head.columns[-4:] == list(timed)
    if (len(timed) == 3 or is_coded) and words and _are_lengths(sheet.head, *timed[:3]):
        # As ELAN writes them: a tier, three times, and a label that may be a code.
        return dict(zip(("start", "end", "length", "label"), timed, strict=False))
    numbered_labels = len(timed) == 3 and not words and not sheet.has_header
    fits = len(timed) < 3 or numbered_labels
    return dict(zip(("start", "end", "label"), timed, strict=False)) if fits else {}


def _each_once(sheet: Sheet, timed: Sequence[str]) -> list[str]:
    """Without the columns that give the same moments again, on another clock or in another form."""
    head = sheet.head
    elapsed = [head[c] for c in timed[1:] if "elapsed" in sheet.name_of(c).words]
    if any(clock.is_sorted() and clock.is_unique().all() for clock in elapsed):
        return list(timed[:1])
    written = [column for column in timed if head[column].dtype == pl.String]
    return written if 1 < len(written) < len(timed) else list(timed)


def _numbers_rows(sheet: Sheet, column: str) -> bool:
    values, unnamed = sheet.head[column], sheet.has_header and column.startswith("column_")
    return unnamed and values.dtype.is_numeric() and bool((values.diff() > 0).all())


def _seconds(column: pl.Series) -> Array:
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).to_numpy()
    return dates.parse_moments(column.cast(pl.String), "dmy") / dates.MICRO


def _are_ends(head: pl.DataFrame, start: str, timed: Sequence[str]) -> bool:
    """Whether there is one more column of times, and each lies between two starts."""
    if len(timed) != 1 or len(head) < 2:
        return False
    starts, ends = _seconds(head[start]), _seconds(head[timed[0]])
    return bool((starts < ends).all() and (ends[:-1] <= starts[1:]).all())


def _are_lengths(head: pl.DataFrame, *columns: str) -> bool:
    starts, ends, lengths = (_seconds(head[column]) for column in columns)
    return np.allclose(ends - starts, lengths, atol=0.011)


def _lower(column: pl.Series) -> list[str]:
    return [str(cell).strip().lower() for cell in column.drop_nulls().unique()]


def _holds_times(column: pl.Series) -> bool:
    return column.dtype != pl.String or dates.looks_like_moment(str(column.drop_nulls()[0]))


def _holds_times_of_day(column: pl.Series) -> bool:
    moment = dates.parse_moment(str(column.drop_nulls().first()), "dmy")
    return moment is not None and not moment.dated
