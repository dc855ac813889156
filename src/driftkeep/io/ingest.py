"""One pass over a table, which sorts its rows into tracks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from driftkeep._support.threads import ahead
from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.clocks.dates import MICRO
from driftkeep.io.clocks.mending import Pace, Tally, longest_step, with_pauses
from driftkeep.io.clocks.timebase import (
    Timebase,
    counted_timebase,
    first_stamp,
    stated_in_rows,
    timebase,
)
from driftkeep.io.clocks.track import Track
from driftkeep.io.clocks.zones import is_ambiguous, zone_of
from driftkeep.io.columns.motion import Motion, measure, sensor_rows, turn_per_g
from driftkeep.io.columns.names import parse_name
from driftkeep.io.columns.owners import NO_OFFSET, Owner, Part, Splitter
from driftkeep.io.columns.roles import Roles
from driftkeep.io.columns.sensors import Sensor
from driftkeep.io.files import NoSignalError
from driftkeep.io.labels.late import saved_labeller
from driftkeep.io.labels.vocabulary import Vocabulary, as_text, label_key
from driftkeep.io.options import Options
from driftkeep.io.recording import WEARER
from driftkeep.io.sheets import Sheet, listing
from driftkeep.io.spool import Spool
from driftkeep.io.text.rows import Span

_FEWEST_IN_BURST = 16
_MOST_OFFSETS = 64
_OTHER_UNIT = 15
_Late = dict[Track, list[tuple[Span, float, int]]]
"""The late labels of each track, with its last stamp and the number of its pieces above each."""


def ingest(
    sheet: Sheet, roles: Roles, options: Options, spool: Spool, vocabulary: Vocabulary
) -> tuple[list[Track], Timebase]:
    """The tracks of a table, clocked and surveyed, and what its clock is."""
    options = options.filled(sheet.stated)
    if roles.clocks:
        roles.clocks[0] = roles.clocks[0].with_order_from_all_rows(sheet)
    base = None if roles.clocks else _stated_timebase(sheet, roles, options)
    tracks, late = _gather(sheet, Splitter(sheet, roles, options, vocabulary), spool)
    if not tracks:
        raise NoSignalError(f"{sheet.name} has no rows of samples")
    for track in tracks if roles.counter else ():
        # Several sensors or people may share one counter.
        (track.number_rows if tracks[1:] else track.follow_counter)(spool)
    base = base or _timebase(sheet, roles, tracks, options, spool)
    if began := sheet.began:
        base = replace(base, epoch=began.micros / MICRO, zone=began.zone)
    _check_filled(sheet, tracks)
    if options.zone and base.epoch is not None and not (base.zone or began or base.counts_rows):
        for track in tracks:
            track.follow_zone(spool, options.zone, base.per_second, base.epoch)
    parents = {part: track for track in tracks for part in _by_sensor_rows(track, sheet, spool)}
    tracks = list(parents)
    longest = max(tracks, key=lambda track: track.tally.rows)
    usual = longest.pace_of(longest.some_stamps()) or Pace(1.0)
    for track in tracks:
        track.is_written = bool(roles.clocks) and not roles.clocks[0].numeric
        _set_clock(track, base, usual, options)
        if not track.tally.restarts:
            continue
        # Dates give the true order. A clock without them may have been reset.
        seam = base.per_second * longest_step(track.pace.rate) if base.epoch is None else np.inf
        if track.put_in_order(spool, seam):
            _note_sorted(sheet)
            _set_clock(track, base, usual, options)
    if 2 * sum(t.tally.backward for t in tracks) > sum(t.tally.rows for t in tracks):
        raise InputError(
            f"time steps backward in most rows of {sheet.name}; if they are of several devices or "
            "trials, give --recording-column, else --time-column or --rate"
        )
    for track in tracks:
        sheet.notes += _on_summer_time(track, base) if not began else ()
        if sheet.holds:
            track.find_idle()
        if (spans := late.get(parents[track])) and options.reads_label_column:
            track.late = saved_labeller(track, spans, base, options, vocabulary)
    _measure_motion(tracks)
    return tracks, base


def _on_summer_time(track: Track, base: Timebase) -> Iterator[str]:
    """Where local times with no offset leave it open which of autumn's two hours is meant."""
    if base.zone or not (origin := track.origin):
        return
    source = track.sensors[0].source
    if track.tally.set_back:
        yield (
            f"{source}: its clock goes back an hour, so later clock times are an hour ahead, and a "
            "label in that hour holds both times; if summer time ended, give --timezone"
        )
    elif not track.was_local and is_ambiguous(origin):
        yield (
            f"{source} begins at {origin:%H:%M}, which comes twice as summer time ends, and the "
            "first is taken; for the second, give --timezone as an offset, such as +01:00"
        )


def _stated_timebase(sheet: Sheet, roles: Roles, options: Options) -> Timebase:
    try:
        return counted_timebase(sheet, options)
    except InputError as error:
        if any(sensor.axes for sensor in roles.sensors):
            raise
        # Numbers with neither axes nor a clock are more likely a list of subjects or settings.
        raise NoSignalError(str(error)) from None


def _gather(sheet: Sheet, splitter: Splitter, spool: Spool) -> tuple[list[Track], _Late]:
    roles, names = splitter.roles, splitter.vocabulary.names
    tracks: dict[Owner, Track] = {}
    late: _Late = {}
    latest: dict[str | None, Track] = {}
    blanks: list[int] = []
    for batch in ahead(_parts(splitter, blanks), "split"):
        if isinstance(batch, Span):
            whose = not splitter.options.subject and label_key(as_text(batch.subject or ""))
            named = [
                t for name, t in latest.items() if not whose or whose == label_key(name or WEARER)
            ]
            if len(named) != 1:
                sheet.notes.append(
                    f"{sheet.name}: a late label must name a subject with rows above"
                )
                continue
            for track in tracks.values():
                if (track.subject, track.recording) == (named[0].subject, named[0].recording):
                    late.setdefault(track, []).append((batch, track.last_stamp, len(track.pieces)))
            continue
        for owner, stamps, values, codes, offsets in batch:
            if owner not in tracks:
                sensors = _of_kind(roles.sensors, owner.sensor) if roles.sensor else roles.sensors
                tracks[owner] = Track(*owner[:2], sensors, names, sheet.file, sheet=sheet)
            if stamps is not None and len(sheet.pauses):
                stamps, tracks[owner].pauses = with_pauses(stamps, sheet.pauses), sheet.pauses
            tracks[owner].add(spool, stamps, values, codes)
            if offsets is not None and stamps is not None:
                _note_offsets(tracks[owner], stamps, offsets)
            latest[owner.subject] = tracks[owner]
    is_whole = roles.clocks or late or splitter.options.labels_table is not None
    if not is_whole and not sheet.cuts and len(tracks) == 1:
        _find_bursts(sheet, blanks, sum(track.tally.rows for track in tracks.values()))
    if others := {str(owner.sensor) for owner, track in tracks.items() if not track.sensors}:
        sheet.notes.append(f"{sheet.name}: the rows of {listing(sorted(others))} are left out")
    return [track for track in tracks.values() if track.sensors], late


def _note_offsets(track: Track, stamps: Array, offsets: Array) -> None:
    (rows,) = np.nonzero((offsets != NO_OFFSET) & np.isfinite(stamps))
    last = track.offsets[-1][1] if track.offsets else NO_OFFSET
    rows = rows[np.diff(offsets[rows], prepend=last) != 0][: _MOST_OFFSETS - len(track.offsets)]
    track.offsets += zip((stamps[rows] / MICRO).tolist(), offsets[rows].tolist(), strict=True)


def _check_filled(sheet: Sheet, tracks: Sequence[Track]) -> None:
    """An empty column would leave no whole row, and so no window. An empty sensor is left out."""
    if any(track.tally.missing < track.tally.rows for track in tracks):
        return
    values = (np.asarray(piece.values) for track in tracks for piece in track.pieces)
    filled, sensors = (
        np.any([np.isfinite(part).any(axis=1) for part in values], 0),
        tracks[0].sensors,
    )
    for sensor, rows in zip(sensors, sensor_rows(sensors), strict=True):
        if empty := list(compress(sensor.columns, ~filled[rows])):
            found = f"{sheet.name} has no values in {listing(empty)}"
            if filled[rows].any() or not filled.any():
                raise InputError(f"{found}; fill them in, or choose other columns with --channels")
            sheet.notes.append(f"{found}, which are left out")


def _find_bursts(sheet: Sheet, blanks: Sequence[int], rows: int) -> None:
    """Without a clock, empty lines at even distances part the captures of a gesture."""
    edges = np.unique([0, *blanks, rows])
    lengths = np.diff(edges)
    if len(lengths) < 2 or (usual := int(np.median(lengths))) < _FEWEST_IN_BURST:
        return
    if np.mean(lengths == usual) > 0.6:
        sheet.cuts = edges[1:-1].tolist()
        sheet.notes.append(f"{sheet.name}: empty lines part it into {len(lengths):,} clips")
    else:
        sheet.notes.append(
            f"{sheet.name}: the rows on both sides of {len(lengths) - 1:,} empty lines are joined; "
            "if they are separate captures, number them in a `recording` column"
        )


def _parts(splitter: Splitter, blanks: list[int]) -> Iterator[list[Part] | Span]:
    """Batches without the rows that hold no sample. `blanks` gets the count of rows above each."""
    sheet, roles = splitter.sheet, splitter.roles
    skipped, rows = 2 if stated_in_rows(sheet) else 0, 0
    for batch in ahead(sheet.stream(roles.schema, roles.clock), "parse"):
        if isinstance(batch, Span):
            yield batch
            continue
        batch, skipped = batch[skipped:], 0
        if all(batch[column].has_nulls() for column in roles.measured):
            filled = batch.select(pl.any_horizontal(pl.col(roles.measured).is_not_null()))[:, 0]
            blanks.extend([] if roles.clocks else (rows + filled.cum_sum().filter(~filled)))
            batch = batch.filter(filled)
        if len(batch):
            rows += len(batch)
            yield list(splitter.split(batch))


def _of_kind(sensors: Sequence[Sensor], text: str | None) -> list[Sensor]:
    """The sensors of the rows that a sensor column names with `text`."""
    kind = parse_name(text or "").kind
    return [replace(sensor, kind=kind) for sensor in sensors if kind and kind != "mag"]


def _timebase(
    sheet: Sheet, roles: Roles, tracks: Sequence[Track], options: Options, spool: Spool
) -> Timebase:
    for track in tracks:
        if _is_jumbled(track) and track.put_in_order(spool):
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
        track.number_rows(spool)
    return counted_timebase(sheet, options)


def _is_jumbled(track: Track) -> bool:
    if track.widest_step < np.inf:
        return False
    steps = np.diff(track.some_stamps())
    return bool(2 * np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0))


def _note_sorted(sheet: Sheet) -> None:
    if (note := f"{sheet.name}: rows were out of order, and are sorted by time") not in sheet.notes:
        sheet.notes.append(note)


def _by_sensor_rows(track: Track, sheet: Sheet, spool: Spool) -> list[Track]:
    """A track for each sensor, where they take turns and leave each other's cells empty."""
    if sheet.cuts or len(track.sensors) == 1 or track.tally.missing < track.tally.rows / 2:
        return [track]
    parts = []
    for sensor, rows in zip(track.sensors, sensor_rows(track.sensors), strict=True):
        part = replace(track, sensors=[sensor], pieces=[], tally=Tally())
        for stamps, values, codes in (map(np.asarray, piece) for piece in track.pieces):
            if (present := np.isfinite(values[rows]).any(axis=0)).any():
                part.add(spool, stamps[present], values[rows][:, present], codes[present])
        parts += [part] if part.pieces else []
    return parts or [track]


def _set_clock(track: Track, base: Timebase, usual: Pace, options: Options) -> None:
    some = track.some_stamps()
    pace = (track.pace_of(some) if len(some) > 8 else None) or usual
    track.pace, track.per_second = pace.in_seconds(base.per_second), base.per_second
    if not 1e-6 < track.pace.rate < 1e7:
        track.pace = usual.in_seconds(base.per_second)
    track.zero = first_stamp(some, pace)
    if track.offsets:
        base = replace(base, zone=zone_of(track.offsets))
    track.epoch, track.origin = base.epoch, base.origin(track.zero, options)
    track.survey()


def _measure_motion(tracks: Sequence[Track]) -> None:
    own: dict[Sensor, dict[Track, list[Array]]] = {}
    for track in tracks:
        for piece in track.pieces:
            measures = measure(track.sensors, np.asarray(piece.values), track.pace.rate)
            for sensor, blocks in zip(track.sensors, measures, strict=True):
                own.setdefault(sensor, {}).setdefault(track, []).append(blocks)
    subjects: dict[str | None, list[Track]] = {}
    for track in tracks:
        subjects.setdefault(track.subject, []).append(track)

    def pools(members: Sequence[Track]) -> dict[Sensor, Motion]:
        sensors = dict.fromkeys(sensor for track in members for sensor in track.sensors)
        return {s: Motion([part for t in members for part in own[s].get(t, ())]) for s in sensors}

    has_gyro = len(subjects) > 1 and any(sensor.kind == "gyro" for sensor in own)
    each = {name: pools(members) for name, members in subjects.items()} if has_gyro else {}
    turns = list(filter(None, map(turn_per_g, each.values())))
    # Subjects who differ so much wore devices with different units.
    if not turns or max(turns) < _OTHER_UNIT * min(turns):
        each = dict.fromkeys(subjects, pools(tracks))
    for track in tracks:
        track.motions = [(Motion(own[s][track]), each[track.subject][s]) for s in track.sensors]
