"""Decides what each column of a table is."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from driftkeep.errors import InputError
from driftkeep.limits import MAX_CHANNELS
from driftkeep.recordings import names
from driftkeep.recordings.files import NoSignalError
from driftkeep.recordings.names import UNITS, Name, parse_name, role_rank
from driftkeep.recordings.options import Options
from driftkeep.recordings.sheets import Schema, Sheet, listing
from driftkeep.recordings.stamps import Stamps, find_clocks, stated_in_rows

OTHER = "other"
_CANONICAL = re.compile(r"(\w+_)?(acc|gyro|mag)_[xyz]")
_NOT_CHANNELS = {
    "location": names.LOCATION,
    "derived": names.DERIVED,
    "bookkeeping": names.BOOKKEEPING,
    "not body motion": names.SURROUNDINGS,
}


@dataclass(frozen=True)
class Sensor:
    """The axes of one inertial sensor, or a single channel of the kind "other".

    `kind` is None where only the signal can tell. `place` holds the words that tell it from others.
    """

    kind: str | None
    columns: tuple[str, ...]
    axes: tuple[str, ...] = ()
    place: tuple[str, ...] = ()
    unit: str | None = None
    canonical: bool = False
    source: str = ""


@dataclass
class Roles:
    """The columns of a table by their use. `skipped` gives the reason for each that has none."""

    subject: str | None = None
    recording: str | None = None
    label: str | None = None
    sensor: str | None = None
    clocks: list[Stamps] = field(default_factory=list)
    sensors: list[Sensor] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def values(self) -> list[str]:
        """The columns that hold the signal, sensor by sensor."""
        return [column for sensor in self.sensors for column in sensor.columns]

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
        clock = self.clocks[0].schema if self.clocks else {}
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
    roles = Roles()
    picked = _picked(sheet, options)
    if not picked and len(sheet.head.columns) < 8 and _holds_intervals(sheet):
        raise NoSignalError(f"{sheet.name} holds intervals, not samples; give it as --labels")
    free = [column for column in sheet.head.columns if column not in picked]
    for role in ("subject", "recording", "label"):
        given = getattr(options, f"{role}_column")
        if given and given != "-" and (role != "label" or options.reads_label_column):
            setattr(roles, role, sheet.column(given, f"--{role}-column"))
    free = [
        column for column in free if column not in (roles.subject, roles.recording, roles.label)
    ]
    roles.sensor = _sensor_column(sheet, free)
    for role in ("subject", "recording", "label"):
        if not getattr(options, f"{role}_column"):
            setattr(roles, role, find_role(sheet, role, [c for c in free if _names_rows(sheet, c)]))
    used = {roles.subject, roles.recording, roles.label, roles.sensor}
    if not stated_in_rows(sheet):
        roles.clocks = find_clocks(sheet, options, [c for c in free if c not in used])
    used.update(column for stamps in roles.clocks for column in stamps.columns)
    free = [column for column in free if column not in used]
    if not sheet.has_header:
        _guess_without_header(sheet, options, roles, free, picked)
    else:
        roles.sensors = _sensors(sheet, options, picked or free, bool(picked), roles)
    if not options.reads_label_column:
        roles.label = None
    _check(sheet, roles)
    taken = used | {*roles.values, *roles.schema}
    unused = (c for c in sheet.head.columns if c not in taken and sheet.head[c].count())
    roles.skipped = {column: roles.skipped.get(column, "not asked for") for column in unused}
    return roles


def _holds_intervals(sheet: Sheet) -> bool:
    columns = sheet.head.columns
    has_axes = any(sheet.name_of(column).axis for column in columns)
    return not has_axes and all(find_role(sheet, role, columns) for role in ("start", "end"))


def _check(sheet: Sheet, roles: Roles) -> None:
    if not roles.sensors:
        raise NoSignalError(
            f"{sheet.name} has no sensor channels among its columns "
            f"({listing(sheet.head.columns)}); name them with --channels"
        )
    if len(roles.values) > MAX_CHANNELS:
        raise InputError(
            f"{sheet.name} has {len(roles.values):,} channels, and the limit is {MAX_CHANNELS}; "
            "choose some with --channels"
        )
    others = {roles.subject, roles.recording, roles.label}
    others.update(roles.clocks[0].columns if roles.clocks else ())
    if twice := others.intersection(roles.values):
        raise InputError(f"column {twice.pop()!r} of {sheet.name} can't also be in --channels")


def _names_rows(sheet: Sheet, column: str) -> bool:
    """Whether the column could name things, as measurements can't."""
    values = sheet.head[column]
    if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary):
        return False
    return not values.dtype.is_float() or values.n_unique() < 20 or not (values % 1 > 0).any()


def _picked(sheet: Sheet, options: Options) -> list[str]:
    """The columns that --channels names, as they are written or by their canonical names."""
    canonical = {
        f"{name.kind or _kind_of_file(sheet, options) or 'acc'}_{name.axis}": column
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
            elif not sheet.file or not (sheet.file.name.kind or sheet.file.is_aside):
                raise NoSignalError(str(error)) from None
    if options.channels and not picked:
        raise NoSignalError(f"{sheet.name} has none of --channels")
    return list(dict.fromkeys(picked))


def _sensor_column(sheet: Sheet, free: Sequence[str]) -> str | None:
    """The column that says which sensor each row is from."""
    column = find_role(sheet, "sensor", free)
    if column is None or sheet.head[column].dtype != pl.String:
        return None
    kinds = (parse_name(text).kind for text in sheet.head[column].drop_nulls().unique())
    return column if any(kinds) else None


def _kind_of_file(sheet: Sheet, options: Options) -> str | None:
    if options.sensor or not sheet.file:
        return options.sensor
    return sheet.file.name.kind or parse_name(sheet.file.place.parent.name).kind_alone


def _sensors(
    sheet: Sheet, options: Options, columns: Sequence[str], picked: bool, roles: Roles
) -> list[Sensor]:
    numeric = [column for column in columns if sheet.head[column].dtype.is_numeric()]
    inertial = _inertial(sheet, options, columns, picked)
    canonical = all(sensor.canonical for sensor in inertial)
    if not canonical and not picked and any(sensor.kind != "mag" for sensor in inertial):
        roles.skipped |= {
            c: "not body motion" for s in inertial if s.kind == "mag" for c in s.columns
        }
        inertial = [sensor for sensor in inertial if sensor.kind != "mag"]
    taken = {column for sensor in inertial for column in sensor.columns} | set(roles.skipped)
    families = Counter(_family(sheet.name_of(column)) for column in numeric)
    others: dict[str, Sensor] = {}
    for column in (column for column in columns if column not in taken):
        name = sheet.name_of(column)
        reason = None if picked else _why_not(sheet, column, inertial, families[_family(name)] > 1)
        if not reason and not picked and not canonical and not name.has(names.FAST_BODY):
            reason = "not body motion"
        if reason or name.clean in others:
            roles.skipped[column] = reason or "the name is taken"
        else:
            place = (name.clean or column,)
            others[name.clean] = Sensor(OTHER, (column,), place=place, source=sheet.name)
    return inertial + list(others.values())


def _family(name: Name) -> tuple[str, ...] | None:
    """What numbered channels such as ch1 and ch2 share."""
    return tuple("#" if word.isdigit() else word for word in name.words)


def _inertial(sheet: Sheet, options: Options, columns: Sequence[str], picked: bool) -> list[Sensor]:
    groups: dict[tuple[str | None, tuple[str, ...]], dict[str, str]] = {}
    for column in columns:
        name = sheet.name_of(column)
        aside = name.has(names.SURROUNDINGS | names.LOCATION | {"bias", "accuracy"})
        named = name.kind or (not name.place and "rotation" not in name.words)
        if name.axis and named and not aside:
            spelt = tuple(word for word in name.words if word != name.axis)
            groups.setdefault((name.kind, spelt), {}).setdefault(name.axis, column)
    sensors = []
    for (kind, _), by_axis in groups.items():
        axes, group = zip(*sorted(by_axis.items()), strict=True)
        if not picked and ((kind is None and len(axes) < 3) or _all_empty(sheet, group, groups)):
            continue
        name = sheet.name_of(group[0])
        by_unit = next((k for k in ("acc", "gyro") if name.unit in UNITS[k]), None)
        of_file = _kind_of_file(sheet, options)
        if kind is None or (kind == "acc" and options.sensor == "linear"):
            kind = of_file or by_unit
        elif kind == "gyro" and by_unit == "acc":
            kind = "acc"
        canonical = all(_CANONICAL.fullmatch(sheet.name_of(c).clean) for c in group)
        sensors.append(Sensor(kind, group, axes, name.place, name.unit, canonical, sheet.name))
    return sensors


def _all_empty(sheet: Sheet, columns: Sequence[str], groups: dict) -> bool:
    """Whether a sensor was switched off, as loggers show by leaving its columns empty."""
    return (
        len(groups) > 1
        and len(sheet.head) < 2000
        and not any(sheet.head[c].count() for c in columns)
    )


def _why_not(sheet: Sheet, column: str, inertial: Sequence[Sensor], numbered: bool) -> str | None:
    """Why a column that is no inertial axis is no channel either."""
    name, values = sheet.name_of(column), sheet.head[column]
    if not values.dtype.is_numeric():
        return "not numbers"
    if name.has(names.FAST_BODY) and not name.has(names.BOOKKEEPING) and not name.is_time:
        return None
    if name.is_time or name.clean.startswith("column_") or name.kind in ("acc", "linear", "gyro"):
        return "derived" if name.kind else "bookkeeping"
    if reason := next((why for why, words in _NOT_CHANNELS.items() if name.has(words)), None):
        return reason
    numbers = values.cast(pl.Float64).to_numpy()
    if np.isfinite(numbers).mean() < 0.5:
        return "mostly empty"
    if numbered or name.has(names.SLOW_BODY):
        return None
    steps = np.diff(numbers[np.isfinite(numbers)])
    if np.count_nonzero(steps) < 0.1 * len(steps):
        return "too steady to be a signal"
    if len(steps) > 20 and np.count_nonzero(steps < 0) < 0.01 * len(steps):
        return "a counter"
    for sensor in inertial:
        axes = sheet.head.select(pl.col(sensor.columns).cast(pl.Float64, strict=False)).to_numpy()
        if np.isclose(np.linalg.norm(axes, axis=1), numbers, rtol=0.02).mean() > 0.9:
            return "derived"
    return None


def _guess_without_header(
    sheet: Sheet, options: Options, roles: Roles, free: Sequence[str], picked: Sequence[str]
) -> None:
    """The usual order: subject, label and time, then acceleration, then perhaps rotation."""
    head = sheet.head[2:] if stated_in_rows(sheet) else sheet.head
    texts = [column for column in free if head[column].dtype == pl.String]
    if len(texts) == 1 and not options.label_column:
        roles.label = texts[0]
    numeric = [
        column for column in free if head[column].dtype.is_numeric() and head[column].count()
    ]
    leading = head.columns[0] in numeric and head[:, 0].n_unique() <= 1 + len(head) // 100
    if leading and len(numeric) > 3 and not options.subject_column:
        roles.subject = numeric.pop(0)
    numeric = list(picked) or [c for c in numeric if not (head[c].diff().drop_nulls() == 1).all()]
    kind = _kind_of_file(sheet, options) or ("acc" if options.acc_unit else None)
    if len(numeric) < 3:
        stem = sheet.file.name if sheet.file else parse_name("")
        if picked or stem.has(names.FAST_BODY):
            roles.sensors = [
                Sensor(
                    OTHER,
                    (c,),
                    place=(f"{stem.clean}_{n}" if not picked else c,),
                    source=sheet.name,
                )
                for n, c in enumerate(numeric, 1)
            ]
        return
    first = Sensor(kind, tuple(numeric[:3]), tuple("xyz"), source=sheet.name)
    roles.sensors = [first]
    turning = [head[column].cast(pl.Float64).drop_nulls().to_numpy() for column in numeric[3:6]]
    swings = all(len(axis) and axis.min() < 0 < axis.max() for axis in turning)
    if len(turning) == 3 and kind in (None, "acc") and (swings or options.gyro_unit or picked):
        roles.sensors.append(replace(first, kind="gyro", columns=tuple(numeric[3:6])))
    roles.skipped = dict.fromkeys(free, "no header says what it is")
