"""Finds the signal among a table's columns, and says why each other column is none."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from driftkeep.io.columns import names
from driftkeep.io.columns.names import UNITS, Name, parse_name
from driftkeep.io.options import Options
from driftkeep.io.sheets import HEAD_ROWS, Sheet

OTHER = "other"

_AXES = ("x", "y", "z")
_RAW_G = 1500
"""Gravity reads more than this only in the counts of a 16-bit chip."""
_CANONICAL = re.compile(r"(\w+_)?(acc|gyro|mag)_[xyz]")
_G_AXIS = re.compile(r"g_?[xyz]|[xyz]g")
_RESERVED = ("subject", "recording", "time", "label")
_BARE = frozenset({"x", "y", "z", "axis", "value", "values", "data", "raw", "sensor", "attr"})
_BARE_OR_WORN = _BARE | names.WORN_AT | {"#"}
_NOT_AXES = names.SURROUNDINGS | names.LOCATION | {"bias", "accuracy"}
_NOT_MOTION = "not body motion"
_NOT_CHANNELS = {
    "location": names.LOCATION,
    "derived": names.DERIVED,
    "bookkeeping": names.BOOKKEEPING,
    _NOT_MOTION: names.SURROUNDINGS,
}


@dataclass(frozen=True)
class Sensor:
    """The axes of one inertial sensor, or a single channel of the kind "other".

    `kind` is None where only the signal can tell. `place` holds the words that tell it from others.
    """

    source: str
    kind: str | None
    columns: tuple[str, ...]
    axes: tuple[str, ...] = ()
    place: tuple[str, ...] = ()
    unit: str | None = None
    canonical: bool = False
    placed_by_file: bool = False
    is_reversed: bool = False
    """Whether acceleration has the sign that iOS gives it."""

    @property
    def moves(self) -> bool:
        """Whether it measures acceleration or rotation."""
        return self.kind not in (OTHER, "mag")

    @property
    def identity(self) -> tuple[str, tuple[str, ...]]:
        """What two files share if they hold the same sensor."""
        return self.kind or "acc", self.place


def kind_of_file(sheet: Sheet, options: Options) -> str | None:
    """The sensor that bare axes belong to, by the user's word or the name of the file."""
    if options.sensor or not sheet.file:
        return options.sensor
    return sheet.file.name.kind or parse_name(sheet.file.place.parent.name).kind_alone


def named_sensors(
    sheet: Sheet, options: Options, columns: Sequence[str], picked: bool
) -> tuple[list[Sensor], dict[str, str]]:
    """The sensors among columns with a header, and the reason for leaving out each other.

    A device's own names come with many readings of its surroundings, so beside them only body
    signals count. Under canonical names, whatever varies like a signal is one.
    """
    inertial = _inertial(sheet, options, columns, picked)
    selective = not picked and any(s.moves and not s.canonical for s in inertial)
    inertial = _counts_apart(sheet, options, [s for s in inertial if s.moves or not selective])
    taken = {column for sensor in inertial for column in sensor.columns}
    rest = {column: sheet.name_of(column) for column in columns if column not in taken}
    families = Counter(map(_family, rest.values()))
    others, skipped = {}, {}
    for column, name in rest.items():
        reason = None if picked else _why_not(sheet, column, inertial, families[_family(name)] > 1)
        if reason or (selective and not name.has(names.FAST_BODY)) or name.clean in others:
            skipped[column] = reason or (
                "the name is taken" if name.clean in others else _NOT_MOTION
            )
        else:
            others[name.clean] = _single(sheet, column, name.clean or column)
    return [*inertial, *others.values()], skipped


def unnamed_sensors(
    sheet: Sheet, options: Options, columns: Sequence[str], picked: bool
) -> list[Sensor]:
    """The sensors among columns without a header: acceleration, then perhaps rotation."""
    if sheet.file and sheet.file.name.has(names.FAST_BODY):
        word = next(word for word in sheet.file.name.words if word in names.FAST_BODY)
        return [_single(sheet, column, f"{word}_{n}") for n, column in enumerate(columns, 1)]
    if picked and len(columns) not in (3, 6):
        return [_single(sheet, column, column) for column in columns]
    if len(columns) < 3:
        return []
    kind = kind_of_file(sheet, options) or ("acc" if options.acc_unit else None)
    worn = _worn_at(sheet)
    first = Sensor(sheet.name, kind, tuple(columns[:3]), _AXES, worn, placed_by_file=bool(worn))
    sensors = [first]
    turning = [sheet.head[c].cast(pl.Float64, strict=False).to_numpy() for c in columns[3:6]]
    swings = all((axis < 0).any() and (axis > 0).any() for axis in turning)
    if len(turning) == 3 and kind != "gyro" and (swings or options.gyro_unit or picked):
        sensors.append(replace(first, kind="gyro", columns=tuple(columns[3:6])))
    return _counts_apart(sheet, options, sensors)


def _counts_apart(sheet: Sheet, options: Options, sensors: list[Sensor]) -> list[Sensor]:
    """A gyroscope beside raw acceleration is raw too, and nothing shows the size of its counts."""
    raw = [s for s in sensors if not s.unit and _is_whole(sheet, s)]
    turning = [sensor for sensor in raw if sensor.kind == "gyro" and not options.gyro_unit]
    pushed = [sensor for sensor in raw if sensor.kind in ("acc", None)]
    if not turning or all(_size(sheet, sensor) < _RAW_G for sensor in pushed):
        return sensors
    sheet.notes.append(
        f"{sheet.name}: rotation stays in the chip's counts; for rad/s give its range, as in "
        "--gyro-unit raw250 for 250 deg/s"
    )
    return [sensor for sensor in sensors if sensor not in turning] + [
        _single(sheet, column, "_".join((*sensor.place, "gyro_counts", axis)))
        for sensor in turning
        for column, axis in zip(sensor.columns, sensor.axes, strict=True)
    ]


def _is_whole(sheet: Sheet, sensor: Sensor) -> bool:
    values = sheet.head[sensor.columns[0]]
    numbers = values.to_numpy()[:50] if values.dtype.is_numeric() else np.empty(0)
    return bool((numbers % 1 == 0).any() and not (numbers % 1 > 0).any())


def _worn_at(sheet: Sheet) -> tuple[str, ...]:
    """The place on the body that the file is named for."""
    words = sheet.file.name.words + sheet.file.worn_at if sheet.file else ()
    return sheet.worn_at or tuple(dict.fromkeys(word for word in words if word in names.WORN_AT))


def _single(sheet: Sheet, column: str, channel: str) -> Sensor:
    return Sensor(sheet.name, OTHER, (column,), place=(channel + "_" * (channel in _RESERVED),))


def _family(name: Name) -> tuple[str, ...]:
    """What numbered channels such as ch1 and ch2 share."""
    return tuple("#" if word.isdigit() else word for word in name.words)


def _inertial(sheet: Sheet, options: Options, columns: Sequence[str], picked: bool) -> list[Sensor]:
    groups: dict[tuple[str, ...], dict[str, str]] = {}
    for column in columns:
        name = sheet.name_of(column)
        is_axis = name.kind or _kind_by_unit(name) or _BARE_OR_WORN.issuperset(_family(name))
        if name.axis and is_axis and not name.has(_NOT_AXES):
            others = tuple(word for word in name.words if word != name.axis)
            others += ("g",) if _G_AXIS.fullmatch(name.clean) else ()
            groups.setdefault(others, {}).setdefault(name.axis, column)
    sensors = [_triaxial(sheet, options, by_axis) for by_axis in groups.values()]
    sensors = [_if_g_is_gravity(sheet, options, sensor, sensors) for sensor in sensors]
    sensors = sensors or _numbered(sheet, options, columns)
    sensors = _without_positions(sheet, sensors)
    if picked:
        return sensors
    has_acc = any(sensor.kind in ("acc", "linear") for sensor in sensors)
    sensors = [s for s in sensors if s.kind or (len(s.axes) == 3 and not has_acc)]
    # Loggers leave the columns of a sensor that is switched off empty.
    running = [s for s in sensors if any(sheet.head[column].count() for column in s.columns)]
    return running if running and len(sheet.head) < HEAD_ROWS else sensors


def _if_g_is_gravity(
    sheet: Sheet, options: Options, sensor: Sensor, sensors: Sequence[Sensor]
) -> Sensor:
    """The g of gx is for the gyroscope, unless there is another or no accelerometer."""
    kinds = [other.kind for other in sensors if other is not sensor]
    has_acc = any(kind in ("acc", "linear", None) for kind in kinds)
    if (has_acc and "gyro" not in kinds) or sensor.unit or kind_of_file(sheet, options) == "gyro":
        return sensor
    if not _G_AXIS.fullmatch(sheet.name_of(sensor.columns[0]).clean):
        return sensor
    level = np.linalg.norm(np.nan_to_num(_axes(sheet, sensor)[:, :100]).mean(axis=1))
    holds_gravity = _weighs_1_g(sheet, sensor) and level > 0.7 * _size(sheet, sensor)
    return replace(sensor, kind="gravity" if has_acc else "acc") if holds_gravity else sensor


def _numbered(sheet: Sheet, options: Options, columns: Sequence[str]) -> list[Sensor]:
    """Sensors whose three axes have numbers, as in acc_0, if gravity shows them to be axes."""
    families: dict[tuple[str, ...], list[str]] = {}
    for column in columns:
        families.setdefault(_family(sheet.name_of(column)), []).append(column)
    sensors = []
    for family, members in families.items():
        if len(members) == 3 and family.count("#") == 1:
            members.sort(key=lambda column: (len(column), column))
            sensor = _triaxial(sheet, options, dict(zip(_AXES, members, strict=True)))
            sensors += [replace(sensor, place=sensor.place[:-1])] if sensor.kind else []
    in_own_file = len(sensors) == 1 and kind_of_file(sheet, options)
    return sensors if in_own_file or any(_weighs_1_g(sheet, s) for s in sensors) else []


def _without_positions(sheet: Sheet, sensors: list[Sensor]) -> list[Sensor]:
    """Columns like thigh_x or x1 are acceleration only if all such triples hold gravity."""
    bare = [s for s in sensors if s.kind or _BARE.issuperset(sheet.name_of(s.columns[0]).words)]
    weighed = [sensor for sensor in sensors if sensor not in bare and len(sensor.axes) == 3]
    return bare + weighed if all(_weighs_1_g(sheet, sensor) for sensor in weighed) else bare


def _weighs_1_g(sheet: Sheet, sensor: Sensor) -> bool:
    size = _size(sheet, sensor)
    return len(sensor.axes) == 3 and any(0.85 < size / g < 1.2 for g in (1, UNITS["acc"]["m/s2"]))


def _size(sheet: Sheet, sensor: Sensor) -> float:
    return float(np.median(np.nan_to_num(_norm(sheet, sensor))))


def _axes(sheet: Sheet, sensor: Sensor) -> np.ndarray:
    return np.array([sheet.head[c].cast(pl.Float64, strict=False) for c in sensor.columns])


def _norm(sheet: Sheet, sensor: Sensor) -> np.ndarray:
    return np.linalg.norm(_axes(sheet, sensor), axis=0)


def _triaxial(sheet: Sheet, options: Options, by_axis: dict[str, str]) -> Sensor:
    axes, columns = zip(*sorted(by_axis.items()), strict=True)
    name = sheet.name_of(columns[0])
    kind = name.kind or kind_of_file(sheet, options) or _kind_by_unit(name)
    if kind == "gyro" and _kind_by_unit(name) == "acc":
        kind = "acc"
    canonical = all(_CANONICAL.fullmatch(sheet.name_of(column).clean) for column in columns)
    worn = () if name.place else _worn_at(sheet)
    place = name.place or worn
    return Sensor(sheet.name, kind, columns, axes, place, name.unit, canonical, bool(worn))


def _kind_by_unit(name: Name) -> str | None:
    return next((kind for kind in ("acc", "gyro") if name.unit in UNITS[kind]), None)


def _why_not(sheet: Sheet, column: str, inertial: Sequence[Sensor], numbered: bool) -> str | None:
    """Why a column that is no inertial axis is no channel either."""
    name, values = sheet.name_of(column), sheet.head[column]
    if not values.dtype.is_numeric():
        return "not numbers"
    if name.is_time or name.clean.startswith("column_") or name.has(names.BOOKKEEPING):
        return "bookkeeping"
    if name.has(names.FAST_BODY):
        return None
    if name.kind in ("acc", "linear", "gyro") and inertial:
        return "derived"
    if reason := next((why for why, words in _NOT_CHANNELS.items() if name.has(words)), None):
        return reason
    numbers = values.cast(pl.Float64).to_numpy()
    if np.isfinite(numbers).mean() < 0.5:
        return "mostly empty"
    if numbered or name.has(names.SLOW_BODY):
        return None
    return _why_no_signal(numbers) or ("derived" if _is_norm(sheet, numbers, inertial) else None)


def _why_no_signal(numbers: np.ndarray) -> str | None:
    steps = np.diff(numbers[np.isfinite(numbers)])
    if np.count_nonzero(steps) < 0.1 * len(steps):
        return "too steady to be a signal"
    usual = np.median(steps) if len(steps) > 20 else 0
    return "a counter" if usual and np.isclose(steps, usual, rtol=0.2).mean() > 0.95 else None


def _is_norm(sheet: Sheet, numbers: np.ndarray, inertial: Sequence[Sensor]) -> bool:
    return any(np.isclose(_norm(sheet, s), numbers, rtol=0.02).mean() > 0.9 for s in inertial)
