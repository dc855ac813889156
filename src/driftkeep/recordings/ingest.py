"""One pass over a table, which sorts its rows into tracks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.recordings.clock import Pace
from driftkeep.recordings.columns import Roles, Sensor
from driftkeep.recordings.files import NoSignalError
from driftkeep.recordings.labels import UNLABELLED, Vocabulary, as_text
from driftkeep.recordings.names import parse_name
from driftkeep.recordings.options import Options
from driftkeep.recordings.sheets import Sheet
from driftkeep.recordings.spool import Spool
from driftkeep.recordings.stamps import Timebase, counted_timebase, stated_in_rows, timebase
from driftkeep.recordings.track import Track
from driftkeep.recordings.units import Motion, blank_absurd


def ingest(
    sheet: Sheet, roles: Roles, options: Options, spool: Spool, vocabulary: Vocabulary
) -> tuple[list[Track], Timebase]:
    """The tracks of a table, clocked and surveyed, and what its clock is."""
    if roles.clocks:
        roles.clocks[0] = roles.clocks[0].with_order_from_all_rows(sheet)
    base = None if roles.clocks else counted_timebase(sheet, options)
    tracks = _gather(sheet, roles, spool, vocabulary)
    if not tracks:
        raise NoSignalError(f"{sheet.name} has no rows of samples")
    base = base or _timebase(sheet, roles, tracks, options, spool)
    tracks = [part for track in tracks for part in _by_sensor_rows(track, spool)]
    longest = max(tracks, key=lambda track: track.tally.rows)
    usual = Pace.of(longest.some_stamps()) or Pace(1.0)
    for track in tracks:
        _set_clock(track, base, usual, options)
        if track.tally.restarts and track.put_in_order(spool):
            _note_sorted(sheet)
            _set_clock(track, base, usual, options)
    _measure_motion(tracks)
    return tracks, base


def encode(column: pl.Series, code: Callable[[object], int]) -> Array:
    """`code` of each cell, called once for each distinct value in order of appearance."""
    starts = np.r_[0, column[1:].ne_missing(column[:-1]).arg_true().to_numpy() + 1]
    runs = column.gather(starts).cast(pl.String)
    distinct = runs.unique(maintain_order=True)
    codes = np.array([code(value) for value in distinct], np.int32)
    if len(distinct) < len(runs):
        numbers = pl.int_range(len(distinct), eager=True)
        codes = codes[runs.replace_strict(distinct, numbers, default=None).to_numpy()]
    return np.repeat(codes, np.diff(starts, append=len(column)))


class _Keys:
    """Numbers the values of a column that names things. An empty cell repeats the one above."""

    def __init__(self, column: str | None) -> None:
        self._column = column
        self._codes: dict[str, int] = {"": 0}
        self._last = 0
        self.names: list[str | None] = [None]

    def of(self, batch: pl.DataFrame) -> Array:
        if self._column is None:
            return np.zeros(len(batch), np.int32)
        codes = encode(batch[self._column], self._code)
        if not codes.all():
            filled = np.maximum.accumulate(np.arange(1, len(codes) + 1) * (codes > 0))
            codes = np.r_[self._last, codes][filled]
        self._last = codes[-1]
        return codes

    def _code(self, value: object) -> int:
        text = "" if value is None or value == "NaN" else as_text(value)
        if text not in self._codes:
            self._codes[text] = len(self.names)
            self.names.append(text)
        return self._codes[text]


def _gather(sheet: Sheet, roles: Roles, spool: Spool, vocabulary: Vocabulary) -> list[Track]:
    keys = [_Keys(column) for column in (roles.subject, roles.recording, roles.sensor)]
    tracks: dict[tuple[int, ...], Track] = {}
    for batch in _data_batches(sheet, roles):
        stamps = roles.clocks[0].read(batch) if roles.clocks else None
        values = np.empty((len(roles.values), len(batch)), np.float32)
        for row, column in zip(values, roles.values, strict=True):
            row[:] = batch[column].to_numpy()
        any_missing = blank_absurd(values)
        codes = _label_codes(sheet, batch, roles.label, vocabulary)
        for key, rows in _groups([column.of(batch) for column in keys]):
            if key not in tracks:
                subject, recording, kind = (k.names[c] for k, c in zip(keys, key, strict=True))
                sensors = _of_kind(roles.sensors, kind) if roles.sensor else roles.sensors
                tracks[key] = Track(subject, recording, sensors, vocabulary.names, sheet.file)
            track, part = tracks[key], values[:, rows]
            counted = np.arange(track.tally.rows, track.tally.rows + part.shape[1], dtype=float)
            track.add(spool, counted if stamps is None else stamps[rows], part, codes[rows])
            track.tally.missing += any_missing and int(np.isnan(part).sum())
    return [track for track in tracks.values() if track.sensors]


def _data_batches(sheet: Sheet, roles: Roles) -> Iterator[pl.DataFrame]:
    """Batches without the rows that hold no sample."""
    skipped = 2 if stated_in_rows(sheet) else 0
    measured = [*roles.values, *(roles.clocks[0].columns if roles.clocks else ())]
    for batch in sheet.batches(roles.schema):
        batch, skipped = batch[skipped:], 0
        if all(batch[column].has_nulls() for column in measured):
            batch = batch.filter(pl.any_horizontal(pl.col(measured).is_not_null()))
        if len(batch):
            yield batch


def _label_codes(
    sheet: Sheet, batch: pl.DataFrame, column: str | None, vocabulary: Vocabulary
) -> Array:
    if column is None:
        return np.full(len(batch), UNLABELLED, np.int16)
    try:
        return encode(batch[column], vocabulary.code).astype(np.int16)
    except InputError as error:
        raise InputError(f"{sheet.name}, column {column!r}: {error}") from None


def _of_kind(sensors: Sequence[Sensor], text: str | None) -> list[Sensor]:
    """The sensors of the rows that a sensor column names with `text`."""
    kind = parse_name(text or "").kind
    return [replace(sensor, kind=kind) for sensor in sensors[:1] if kind and kind != "mag"]


def _groups(keys: Sequence[Array]) -> Iterator[tuple[tuple[int, ...], slice | Array]]:
    """Each combination of keys with its rows, in order of appearance."""
    count = len(keys[0])
    starts = np.flatnonzero(np.r_[True, np.logical_or.reduce([k[1:] != k[:-1] for k in keys])])
    combinations = np.array([key[starts] for key in keys]).T
    distinct, firsts, group = np.unique(
        combinations, axis=0, return_index=True, return_inverse=True
    )
    rows: Sequence[slice | Array]
    if len(distinct) == len(starts):
        ends = np.r_[starts[1:], count]
        rows = [slice(starts[first], ends[first]) for first in firsts]
    else:
        group = np.repeat(group, np.diff(starts, append=count))
        rows = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    for index in np.argsort(firsts):
        yield tuple(distinct[index].tolist()), rows[index]


def _timebase(
    sheet: Sheet, roles: Roles, tracks: Sequence[Track], options: Options, spool: Spool
) -> Timebase:
    for track in tracks:
        steps = np.diff(track.some_stamps())
        jumbled = 2 * np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0)
        if jumbled and track.put_in_order(spool):
            _note_sorted(sheet)
    longest = max(tracks, key=lambda track: track.tally.rows)
    if base := timebase(sheet, roles.clocks, longest.some_stamps(), options):
        if not base.date_known:
            sheet.notes.append(
                f"{sheet.name}: nothing tells the day from the month, so clock times are left out; "
                "give --date-order for them"
            )
        return base
    sheet.notes.append(f"{sheet.name}: its clock is ignored, since it doesn't run at --rate")
    for track in tracks:
        first = 0
        for index, piece in enumerate(track.pieces):
            counted = np.arange(first, first := first + piece.stamps.shape[0], dtype=float)
            track.pieces[index] = piece._replace(stamps=spool.keep(counted))
    return counted_timebase(sheet, options)


def _note_sorted(sheet: Sheet) -> None:
    if (note := f"{sheet.name}: rows were out of order, and are sorted by time") not in sheet.notes:
        sheet.notes.append(note)


def _by_sensor_rows(track: Track, spool: Spool) -> list[Track]:
    """A track for each sensor, where they take turns and leave each other's cells empty."""
    if len(track.sensors) == 1 or track.tally.missing < track.tally.rows / 2:
        return [track]
    parts = []
    for sensor, rows in zip(track.sensors, sensor_rows(track.sensors), strict=True):
        part = Track(track.subject, track.recording, [sensor], track.names, track.file)
        for stamps, values, codes in (map(np.asarray, piece) for piece in track.pieces):
            if (present := np.isfinite(values[rows]).any(axis=0)).any():
                part.add(spool, stamps[present], values[rows][:, present], codes[present])
        parts += [part] if part.pieces else []
    return parts or [track]


def sensor_rows(sensors: Sequence[Sensor]) -> Iterator[slice]:
    """Where each sensor stands among the values."""
    first = 0
    for sensor in sensors:
        yield slice(first, first := first + len(sensor.columns))


def first_stamp(stamps: Array, pace: Pace) -> float:
    """The stamp of time 0: the first, unless it is a placeholder far from all that follow."""
    stamps = stamps[np.isfinite(stamps)]
    if len(stamps) > 1 and stamps[0] == 0 and stamps.max() * pace.rate > 1e9:
        stamps = stamps[stamps != 0]
    return float(stamps[0]) if len(stamps) else 0.0


def _set_clock(track: Track, base: Timebase, usual: Pace, options: Options) -> None:
    some = track.some_stamps()
    pace = (Pace.of(some) if len(some) > 8 else None) or usual
    track.pace, track.per_second = pace.in_seconds(base.per_second), base.per_second
    if not 1e-6 < track.pace.rate < 1e7:
        track.pace = usual.in_seconds(base.per_second)
    track.zero = first_stamp(some, pace)
    track.epoch, track.origin = base.epoch, base.origin(track.zero, options)
    track.survey()


def _measure_motion(tracks: Sequence[Track]) -> None:
    own: dict[Sensor, dict[Track, Motion]] = {}
    for track in tracks:
        blocks = track.blocks()
        for sensor, rows in zip(track.sensors, sensor_rows(track.sensors), strict=True):
            motion = Motion.of(blocks[rows]) if sensor.axes else Motion(np.empty((3, 0)))
            own.setdefault(sensor, {})[track] = motion
    pooled = {sensor: Motion.pooled(list(motions.values())) for sensor, motions in own.items()}
    for track in tracks:
        track.motions = [(own[sensor][track], pooled[sensor]) for sensor in track.sensors]
