"""From a table's sensors to canonical channels in g and rad/s."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.columns.motion import LEVEL, PEAK, SPREAD, Motion, sensor_rows
from driftkeep.io.columns.names import UNITS
from driftkeep.io.columns.sensors import OTHER, Sensor
from driftkeep.io.options import Options

FASTEST_TURN = 40.0
"""No body-worn gyroscope reads more rad/s than this."""
_TURN_PER_G = 20.0
"""Limbs turn by about 3 rad/s, or 170 deg/s, for each g by which their acceleration varies."""
_SWUNG_GRAVITY = 0.2
"""Wide swings can shrink the mean of gravity to this many g, so that there is no telling."""
_MOVING_G = 0.05
_BY_NAME = "g, as is usual under this name"
_BY_SIZE = "from the size of the signal"
_LARGEST_VALUE = 1e15


@dataclass(frozen=True, eq=False)
class Reading:
    """A sensor of one recording: its rows among the values, how it moves there and in its file."""

    sensor: Sensor
    rows: range
    own: Motion
    pooled: Motion

    @property
    def one_g(self) -> float | None:
        """What gravity reads here."""
        return self.own.one_g_among(self.pooled)


@dataclass
class Recipe:
    """Each channel as a sum of scaled rows of the raw values, and the reasons in words."""

    terms: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    gravity: bool | None = None
    reasons: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unused: list[Sensor] = field(default_factory=list)
    dead: list[Sensor] = field(default_factory=list)
    """Those of the unused that read only 0."""
    doubtful: bool = False
    """Whether more rows could well show another unit."""
    guessed_units: dict[str, str] = field(default_factory=dict)
    """For each sensor whose unit neither the user nor gravity gave, the one taken."""

    def apply(self, values: Array) -> Array:
        """`(rows, channels)` from `(rows, raw columns)`."""
        rows, sizes, sums = self._plan
        result = np.divide(values.T[rows], sizes, order="C")
        for channel, row, size in sums:
            result[channel] += values[:, row] / np.float32(size)
        return result.T

    @cached_property
    def _plan(self) -> tuple[slice | Array, Array, list[tuple[int, int, float]]]:
        """Each channel's first term as arrays, and the few further terms."""
        rows, sizes = zip(*(terms[0] for terms in self.terms.values()), strict=True)
        sums = [(n, *term) for n, terms in enumerate(self.terms.values()) for term in terms[1:]]
        in_order = rows == tuple(range(len(rows)))
        return (
            slice(len(rows)) if in_order else np.array(rows),
            np.array(sizes, np.float32)[:, None],
            sums,
        )

    def add(self, name: str, parts: Sequence[tuple[Reading, float]], why: str) -> None:
        """Make a sensor's channels from one reading, or from the sum of two."""
        for index, axis in enumerate(parts[0][0].sensor.axes):
            self.terms[f"{name}_{axis}"] = [(reading.rows[index], size) for reading, size in parts]
        columns = " plus ".join(", ".join(reading.sensor.columns) for reading, _ in parts)
        self.reasons.append(f"{name} from {columns}: {why}")


def blank_absurd(values: Array) -> None:
    """Make infinite and absurdly large values missing, in place."""
    if not -_LARGEST_VALUE < values.min() <= values.max() < _LARGEST_VALUE:
        values[~(np.abs(values) < _LARGEST_VALUE)] = np.nan


def make_recipe(
    sensors: Sequence[Sensor],
    motions: Sequence[tuple[Motion, Motion]],
    options: Options,
    whole: bool = False,
) -> Recipe:
    """Choose among the sensors of one recording, and find their units from how each moves.

    `whole` says that no more rows will come.
    """
    readings = [
        Reading(sensor, range(rows.start, rows.stop), *motion)
        for sensor, rows, motion in zip(sensors, sensor_rows(sensors), motions, strict=True)
    ]
    recipe = Recipe()
    inertial = [_identified(reading) for reading in readings if reading.sensor.kind != OTHER]
    shaken = None
    for prefix, here in _by_prefix(inertial).items():
        shaken = _add_acceleration(recipe, prefix, here, options) or shaken
        for kind in ("gyro", "mag"):
            if reading := next((r for r in here if r.sensor.kind == kind), None):
                is_dead = (
                    kind == "gyro"
                    and shaken
                    and shaken[0] > _MOVING_G
                    and not reading.pooled.blocks.size
                )
                if is_dead and whole and not options.channels:
                    recipe.dead.append(reading.sensor)
                    continue
                recipe.doubtful |= bool(is_dead)
                size, why = _gyro_unit(reading, shaken, options) if kind == "gyro" else (1, "as is")
                recipe.add(prefix + kind, [(reading, size)], why)
                if kind == "gyro" and not options.gyro_unit:
                    recipe.guessed_units[prefix + kind] = why.partition(",")[0]
    for reading in readings:
        if reading.sensor.kind == OTHER:
            recipe.terms.setdefault(reading.sensor.place[0], [(reading.rows[0], 1.0)])
    used = {row for terms in recipe.terms.values() for row, _ in terms}
    recipe.unused = [reading.sensor for reading in readings if reading.rows[0] not in used]
    if not recipe.terms:
        raise InputError(
            f"{readings[0].sensor.source} holds only the direction of gravity; "
            "add the accelerometer's file, or give --sensor"
        )
    return recipe


def _by_prefix(inertial: Sequence[Reading]) -> dict[str, list[Reading]]:
    """The readings under the words that tell sensors of one kind apart."""
    shared = set.intersection(*(set(r.sensor.place) for r in inertial)) if inertial else set()
    kinds = {(r.sensor.kind in ("gyro", "mag") and r.sensor.kind, r.sensor.place) for r in inertial}
    if len(kinds) == len(dict(kinds)):  # With one sensor of each kind, none needs a prefix.
        shared = {word for reading in inertial for word in reading.sensor.place}
    places: dict[str, list[Reading]] = {}
    for reading in inertial:
        prefix = "".join(f"{word}_" for word in reading.sensor.place if word not in shared)
        places.setdefault(prefix, []).append(reading)
    return places


def _identified(reading: Reading) -> Reading:
    sensor = reading.sensor
    if sensor.kind == "linear" and reading.pooled.is_steady:
        # Words such as "body" and "user" may also say where the sensor was worn.
        return replace(reading, sensor=replace(sensor, kind="acc"))
    if sensor.kind:
        return reading
    # Unnamed columns can have the length of some count of gravity by chance.
    unnamed = sensor.columns[0].startswith("column_")
    _refuse_offset(reading)
    if not reading.one_g or (unnamed and reading.one_g not in UNITS["acc"].values()):
        raise InputError(
            f"{sensor.source}: nothing says which sensor {', '.join(sensor.columns)} come from, "
            + (
                f"though they could hold gravity at {reading.one_g:,.0f} counts; if so, give "
                "--sensor acc, "
                if reading.one_g
                else "and they hold no gravity; give --sensor with --acc-unit or --gyro-unit, "
            )
            + "or name the columns with --columns"
        )
    return replace(reading, sensor=replace(sensor, kind="acc"))


def _refuse_offset(reading: Reading) -> None:
    if reading.pooled.has_offset:
        raise InputError(
            f"{reading.sensor.source}: {', '.join(reading.sensor.columns)} all stay near "
            f"{reading.pooled.quantile(LEVEL, 0.5) / 3**0.5:.4g}, which looks like an offset; take "
            "off what each reads at 0 g, or give --acc-unit if there is none"
        )


def _add_acceleration(
    recipe: Recipe, prefix: str, readings: Sequence[Reading], options: Options
) -> tuple[float, int] | None:
    """Add total acceleration if there is a way to. Gives its spread in g and its moving blocks."""
    candidates = [r for r in readings if r.sensor.kind in ("acc", "linear")]
    if not candidates:
        return None
    chosen = next((r for r in candidates if r.sensor.kind == "acc" and r.one_g), candidates[0])
    pull = next((r for r in readings if r.sensor.kind == "gravity" and r.one_g), None)
    size, why = _acc_unit(chosen, pull, options)
    gravity, sign = _holds_gravity(chosen, size), -1 if chosen.sensor.is_reversed else 1
    recipe.doubtful |= why == _BY_NAME and gravity is not False
    recipe.doubtful |= size > 10 and "gravity" in why and not chosen.pooled.is_steady
    if not (options.acc_unit or chosen.one_g or pull):
        recipe.guessed_units[prefix + "acc"] = why.partition(",")[0]
    parts = [(chosen, sign * size)]
    same_axes = pull and pull.sensor.axes == chosen.sensor.axes
    if not gravity and len(chosen.rows) == 3 and pull and pull.one_g and same_axes:
        parts.append((pull, sign * pull.one_g))
        gravity = True
    if why == _BY_NAME and chosen.sensor.canonical and not gravity and chosen.pooled.blocks.size:
        recipe.notes.append(
            f"{chosen.sensor.source}: no gravity shows the unit of {prefix}acc, so it is taken as "
            "g; if it is m/s2, give --acc-unit"
        )
    gravity = gravity if options.gravity is None else options.gravity
    recipe.gravity = gravity if recipe.gravity is None else recipe.gravity
    state = {True: ", with gravity", False: ", gravity-free", None: ""}[gravity]
    recipe.add(prefix + "acc", parts, why + state + ", with iOS's sign reversed" * (sign < 0))
    moving = chosen.pooled.moving(_MOVING_G * size)
    return chosen.pooled.quantile(SPREAD, 0.75, moving) / size, moving


def _holds_gravity(reading: Reading, size: float) -> bool | None:
    if not reading.pooled.blocks.size or (reading.sensor.kind == "acc" and len(reading.rows) < 3):
        return None
    if reading.sensor.kind == "linear" or reading.pooled.is_weightless:
        return False
    share = (reading.one_g or reading.pooled.quantile(LEVEL, 0.5)) / size
    return True if share > 0.75 else None if share > _SWUNG_GRAVITY else False


def _acc_unit(reading: Reading, pull: Reading | None, options: Options) -> tuple[float, str]:
    sensor, sizes = reading.sensor, UNITS["acc"]
    one_g = reading.one_g if sensor.kind == "acc" else None
    if options.acc_unit:
        return sizes[options.acc_unit], f"{options.acc_unit}, as given"
    if sensor.unit in sizes:
        ratio = one_g / sizes[sensor.unit] if one_g else 1
        if ratio > 5 or (ratio < 0.2 and reading.pooled.is_steady):
            raise InputError(
                f"{sensor.source}: the header of {sensor.columns[0]!r} says {sensor.unit}, but "
                f"gravity reads about {one_g:.4g}; give --acc-unit"
            )
        return sizes[sensor.unit], f"{sensor.unit}, from the header"
    if not pull:
        _refuse_offset(reading)
    if one_g := one_g or (pull.one_g if pull else None):
        unit = next((unit for unit in sizes if sizes[unit] == one_g), f"1/{one_g:g} g")
        return one_g, f"{unit}, from the size of gravity"
    by_convention = sensor.canonical or "useracc" in "".join(sensor.columns).lower()
    peak = reading.pooled.quantile(PEAK, 0.9, reading.pooled.moving(2 * _MOVING_G))
    if (by_convention and peak < 16) or not reading.pooled.blocks.size:
        return 1.0, _BY_NAME
    if sensor.kind == "acc" and len(reading.rows) == 3 and (rest := reading.pooled.at_rest):
        raise InputError(
            f"{sensor.source}: {', '.join(sensor.columns)} read about {rest:.4g} at rest, which is "
            "1 g in no known unit; divide them by what 1 g reads, or give --acc-unit"
        )
    raise InputError(
        f"{sensor.source}: {', '.join(sensor.columns)} give no unit, and hold no gravity to tell "
        "it by; give --acc-unit (g, m/s2 or mg)"
    )


def _gyro_unit(
    reading: Reading, shaken: tuple[float, int] | None, options: Options
) -> tuple[float, str]:
    sensor, sizes = reading.sensor, UNITS["gyro"]
    if options.gyro_unit:
        return sizes[options.gyro_unit], f"{options.gyro_unit}, as given"
    if sensor.unit in sizes:
        return sizes[sensor.unit], f"{sensor.unit}, from the header"
    # The accelerometer tells for how long the wearer moved, and a gyroscope's faults can't.
    spread, moving = shaken or (0.0, reading.pooled.moving(FASTEST_TURN / 4))
    peak = reading.pooled.quantile(PEAK, 0.9, moving or None)
    if peak > 2 * FASTEST_TURN * sizes["deg/s"]:
        raise InputError(
            f"{sensor.source}: {', '.join(sensor.columns)} reach {peak:.0f}, too much for rad/s "
            "or deg/s; give --gyro-unit"
        )
    # The canonical names mean rad/s, so it takes more to overrule them.
    bound = _TURN_PER_G * (2 if sensor.canonical else 1)
    lively = spread and reading.pooled.quantile(SPREAD, 0.75, moving) > bound * spread
    unit = "deg/s" if peak > FASTEST_TURN or lively else "rad/s"
    return sizes[unit], f"{unit}, {_BY_SIZE}"
