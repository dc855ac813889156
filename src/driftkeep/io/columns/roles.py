"""Decides what each column of a table is."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from driftkeep.errors import InputError
from driftkeep.io.clocks.timebase import stated_in_rows
from driftkeep.io.clocks.timestamps import Stamps, find_clocks
from driftkeep.io.columns.names import NAMING_ROLES, parse_name, role_rank
from driftkeep.io.columns.sensors import Sensor, kind_of_file, named_sensors, unnamed_sensors
from driftkeep.io.files import NoSignalError
from driftkeep.io.options import Options
from driftkeep.io.sheets import Schema, Sheet, listing
from driftkeep.limits import MAX_CHANNELS

_MOST_TURNS = 16
_COUNTERS = frozenset({"packet", "counter", "seq", "sequence"})
_LONG_KEYS = ("axis", "channel", "variable", "field", "signal", "component", "metric", "name")


@dataclass
class Roles:
    """The columns of a table by their use. `skipped` gives the reason for each that has none."""

    subject: str | None = None
    recording: str | None = None
    label: str | None = None
    sensor: str | None = None
    clocks: list[Stamps] = field(default_factory=list)
    counter: str | None = None
    """Where there is no clock, a column that numbers the packets, and so shows lost ones."""
    sensors: list[Sensor] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def values(self) -> list[str]:
        """The columns that hold the signal, sensor by sensor."""
        return [column for sensor in self.sensors for column in sensor.columns]

    @property
    def clock(self) -> str | None:
        """The column of its timestamps."""
        return self.clocks[0].columns[0] if self.clocks else None

    @property
    def measured(self) -> list[str]:
        """The columns of the signal and of its clock."""
        return [*self.values, *(self.clocks[0].columns if self.clocks else ())]

    @property
    def owners(self) -> tuple[str | None, ...]:
        """The columns that say whose a row is."""
        return self.subject, self.recording, self.sensor

    @property
    def schema(self) -> Schema:
        """How to read the columns that are used."""
        texts = filter(None, (*self.owners, self.label))
        counter = {self.counter: pl.Float64} if self.counter else {}
        clock = self.clocks[0].schema if self.clocks else counter
        return {**dict.fromkeys(texts), **clock, **dict.fromkeys(self.values, pl.Float32)}


def find_role(sheet: Sheet, role: str, free: Sequence[str]) -> str | None:
    """The column among `free` whose name best fits a role. Words are preferred to codes."""
    ranks = {c: rank for c in free if (rank := role_rank(sheet.name_of(c), role))}
    head = sheet.head
    return min(
        ranks,
        key=lambda c: (head[c].dtype.is_numeric() and head[c].count() > 0, ranks[c]),
        default=None,
    )


def assign_roles(sheet: Sheet, options: Options) -> Roles:
    """Guess each column's use, where `options` don't give it."""
    options = options.filled(sheet.stated)
    picked = _picked(sheet, options)
    if not picked and not any(sheet.name_of(column).axis for column in sheet.head.columns):
        _refuse_intervals(sheet)
        _refuse_long_table(sheet)
    roles = _naming_roles(sheet, options, picked)
    used = {*roles.owners, roles.label, *picked}
    if not stated_in_rows(sheet):
        roles.clocks = find_clocks(sheet, options, [c for c in sheet.head.columns if c not in used])
    used.update(column for stamps in roles.clocks for column in stamps.columns)
    free = [column for column in sheet.head.columns if column not in used]
    if sheet.has_header:
        roles.sensors, reasons = named_sensors(sheet, options, picked or free, bool(picked))
    else:
        numbers = _numbers_without_header(sheet, options, roles, free)
        roles.sensors, reasons = (
            unnamed_sensors(sheet, options, picked or numbers, bool(picked)),
            {},
        )
    if roles.sensor and len(roles.sensors) > 1:
        roles.sensors = [sensor for sensor in roles.sensors if len(sensor.axes) == 3][:1]
        if not roles.sensors:
            raise InputError(
                f"{sheet.name}: the column {roles.sensor!r} names each row's sensor, but it is "
                "not clear which columns are its x, y and z; give --channels"
            )
    _check(sheet, roles)
    roles.sensors = [replace(s, is_reversed=options.platform == "ios") for s in roles.sensors]
    if roles.clocks and not (roles.recording or roles.sensor or options.recording_column):
        values = roles.values
        roles.recording = _interleaving(sheet, roles, [c for c in free if c not in values])
        if roles.recording and not roles.sensors[0].kind:
            _refuse_unnamed_sensors(sheet, roles.recording, values)
    if sheet.file and not (roles.clocks or options.time_column):
        roles.counter = next(
            (c for c in free if c not in picked and _counts_packets(sheet, c)), None
        )
    otherwise = "not asked for" if picked else "no header says what it is"
    schema = roles.schema
    unused = (column for column in free if column not in schema)
    roles.skipped = {c: reasons.get(c, otherwise) for c in unused if sheet.head[c].count()}
    roles.label = roles.label if options.reads_label_column else None
    return roles


def _naming_roles(sheet: Sheet, options: Options, picked: Sequence[str]) -> Roles:
    """The columns of subjects, recordings, labels and sensors."""
    given = {role: getattr(options, f"{role}_column") for role in NAMING_ROLES}
    if not options.reads_label_column and given["label"] not in sheet.head.columns:
        given["label"] = None
    found: dict[str, Any] = {
        role: sheet.column(column, f"--{role}-column")
        for role, column in given.items()
        if column and column != "-"
    }
    free = [column for column in sheet.head.columns if column not in (*picked, *found.values())]
    for role in (role for role, column in given.items() if not column):
        fitting = (c for c in free if role_rank(sheet.name_of(c), role) and _names_rows(sheet, c))
        found[role] = find_role(sheet, role, list(fitting))
    return Roles(**found, sensor=_sensor_column(sheet, free))


def _refuse_intervals(sheet: Sheet) -> None:
    columns = sheet.head.columns
    if len(columns) < 8 and all(find_role(sheet, role, columns) for role in ("start", "end")):
        raise NoSignalError(f"{sheet.name} holds intervals, not samples; give it as --labels")


def _refuse_long_table(sheet: Sheet) -> None:
    named = {sheet.name_of(column).clean: column for column in sheet.head.columns}
    keys = [named[key] for key in _LONG_KEYS if key in named]
    if "value" in named and (key := next((k for k in keys if sheet.head[k].n_unique() > 1), None)):
        raise InputError(
            f"{sheet.name} has a row for each value, and {key!r} says whose it is; pivot it to a "
            "row for each sample and a column for each channel"
        )


def _refuse_unnamed_sensors(sheet: Sheet, column: str, axes: Sequence[str]) -> None:
    """Bare axes that take turns are devices only if all read about the same gravity."""
    turns = sheet.head.group_by(column).agg(pl.col(axes).cast(pl.Float64, strict=False).mean())
    levels = np.linalg.norm(turns.drop(column).to_numpy(), axis=1)
    if levels.max() > 3 * levels.min():
        raise InputError(
            f"{sheet.name}: the rows that {column!r} tells apart are of different sensors; write "
            "acc and gyro in that column, or give --sensor if they are all of one kind"
        )


def _check(sheet: Sheet, roles: Roles) -> None:
    if not roles.sensors:
        columns = [column.name + " is empty" * (not column.count()) for column in sheet.head]
        raise NoSignalError(
            f"{sheet.name} has no sensor channels among its columns "
            f"({listing(columns)}); name them with --channels"
        )
    if len(values := roles.values) > MAX_CHANNELS:
        raise InputError(
            f"{sheet.name} has {len(values):,} channels, and the limit is {MAX_CHANNELS}; "
            "choose some with --channels"
        )
    others = {roles.subject, roles.recording, roles.label}
    others.update(roles.clocks[0].columns if roles.clocks else ())
    if twice := others.intersection(values):
        raise InputError(f"column {twice.pop()!r} of {sheet.name} can't also be in --channels")


def _names_rows(sheet: Sheet, column: str) -> bool:
    """Whether the column could name things, as measurements can't."""
    values = sheet.head[column]
    if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary):
        return False
    if sheet.name_of(column).clean == "id" and 20 * values.n_unique() > len(values):
        return False
    return not values.dtype.is_float() or values.n_unique() < 20 or not (values % 1 > 0).any()


def _picked(sheet: Sheet, options: Options) -> list[str]:
    """The columns that --channels names, as they are written or by their canonical names."""
    bare = (kind_of_file(sheet, options) or "acc").replace("linear", "acc")
    canonical = {
        f"{name.kind or bare}_{name.axis}": column
        for column in reversed(sheet.head.columns)
        if options.channels and (name := sheet.name_of(column)).axis
    }
    picked = []
    for wanted in options.channels or ():
        try:
            picked.append(sheet.column(wanted, "--channels"))
        except InputError as error:
            if wanted in canonical:
                picked.append(canonical[wanted])
            elif not sheet.file or not (sheet.file.name.kind or sheet.file.name.is_side_file):
                raise NoSignalError(str(error)) from None
    if options.channels and not picked:
        raise NoSignalError(f"{sheet.name} has none of --channels")
    return list(dict.fromkeys(picked))


def _sensor_column(sheet: Sheet, free: Sequence[str]) -> str | None:
    """The column that says which sensor each row is from."""
    named = find_role(sheet, "sensor", free)
    for column in [named] if named else [] if sheet.has_header else free:
        if sheet.head[column].dtype == pl.String:
            kinds = [bool(parse_name(text or "").kind) for text in sheet.head[column][:400]]
            if any(kinds) and (named or np.mean(kinds) > 0.5):
                return column
    return None


def _numbers_without_header(
    sheet: Sheet, options: Options, roles: Roles, free: Sequence[str]
) -> list[str]:
    """The columns that may be the signal, once any subject and label are set apart."""
    head = sheet.head[2:] if stated_in_rows(sheet) else sheet.head
    texts = [column for column in free if head[column].dtype == pl.String]
    texts = [column for column in texts if not head[column].str.ends_with(":").all()]  # a prompt
    if len(texts) == 1 and not options.label_column:
        roles.label = texts[0]
    numeric = [c for c in free if head[c].dtype.is_numeric() and head[c].count()]
    numeric = [column for column in numeric if not (head[column].diff().drop_nulls() == 1).all()]
    while len(numeric) > 3 and _is_code(head[numeric[0]]):
        if (column := numeric.pop(0)) == head.columns[0] and not options.subject_column:
            roles.subject = column
    axes = [head.columns.index(column) for column in numeric[:3]]
    between = head.columns[axes[0] : axes[-1]] if axes and not options.channels else []
    if any(head[column].n_unique() > 2 for column in between if column in texts):
        raise InputError(
            f"{sheet.name} has no header, and words stand among its numbers; print plain rows, "
            "or pairs such as ax=0.12"
        )
    return numeric


def _counts_packets(sheet: Sheet, column: str) -> bool:
    values = sheet.head[column]
    is_named = sheet.name_of(column).has(_COUNTERS) and values.dtype.is_numeric()
    return is_named and (values.diff() == 1).sum() > 0.8 * len(values)


def _is_code(values: pl.Series) -> bool:
    return values.n_unique() <= 1 + len(values) // 100 and bool((values % 1 == 0).all())


def _interleaving(sheet: Sheet, roles: Roles, free: Sequence[str]) -> str | None:
    """A column whose values take turns, each with a rising clock of its own."""
    head, stamps = sheet.head, roles.clocks[0].read(sheet.head)
    if np.count_nonzero(np.diff(stamps) <= 0) < 0.2 * len(stamps):
        return None
    for column in free[:50]:
        if head[column].dtype.is_nested() or not 1 < head[column].n_unique() <= len(head) // 8:
            continue
        turns = head[column].cast(pl.String, strict=False).fill_null("").to_numpy()
        steps = np.diff(stamps[np.argsort(turns, kind="stable")])
        if np.mean(steps > 0) > 0.85 and head[column].n_unique() <= _MOST_TURNS:
            return column
    return None
