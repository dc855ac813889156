"""Joins the tracks of different sensors that were recorded together."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from driftkeep.contract import Array
from driftkeep.io.clocks.mending import Pace, longest_step
from driftkeep.io.clocks.track import Track
from driftkeep.io.columns.names import FAST_BODY, SLOW_BODY, parse_name
from driftkeep.io.files import File
from driftkeep.io.labels.vocabulary import UNLABELLED
from driftkeep.io.samples import Samples
from driftkeep.io.spool import Spool

_MOST_TO_COMPARE = 200
_SHARES = 256
_VERSIONS = frozenset({"total", "uncalibrated", "uncal", "raw", "with", "including"})


def session_of(file: File) -> tuple[tuple[str, ...], ...]:
    """A file's folder and name without the words for sensors: what one export's files share."""
    folder = file.place.parent
    folder = folder.parent if file.worn_at or parse_name(folder.name).kind_alone else folder
    words = parse_name(re.sub(r"(?i)[\d.]+ ?hz|[()\[\]{}]", " ", file.stem)).place + file.worn_at
    return folder.parts, tuple(word for word in words if word not in FAST_BODY | SLOW_BODY)


def recorded_together(tracks: Sequence[Track]) -> list[list[Track]]:
    """Groups of tracks that overlap in time: those named alike, and then any lone partners."""
    folders: dict[object, dict[object, list[list[Track]]]] = {}
    sessions = {file: session_of(file) for file in {track.file for track in tracks} if file}
    for track in tracks:
        folder, name = sessions[track.file] if track.file else (track.sensors[0].source, ())
        named = folders.setdefault((folder, track.subject, track.recording), {})
        groups = named.setdefault(name, [])
        if partner := next((group for group in groups if _belong(group, [track], True)), None):
            partner.append(track)
        else:
            groups.append([track])
    result = [
        group
        for named in folders.values()
        for group in _with_partners([group for groups in named.values() for group in groups])
    ]
    position = {track: index for index, track in enumerate(tracks)}
    return sorted(result, key=lambda group: min(position[track] for track in group))


def _with_partners(groups: list[list[Track]]) -> list[list[Track]]:
    """Join groups where all that could belong to one also belong to each other."""
    if not 1 < len(groups) <= _MOST_TO_COMPARE:
        return groups
    partners = {index: {index} for index in range(len(groups))}
    for one, other in combinations(partners, 2):
        if _belong(groups[one], groups[other], False):
            partners[one].add(other)
            partners[other].add(one)
    joined = []
    for index, circle in partners.items():
        if any(partners[other] != circle for other in circle):
            joined.append(groups[index])
        elif index == min(circle):
            joined.append([track for other in sorted(circle) for track in groups[other]])
    return joined


def _belong(one: Sequence[Track], other: Sequence[Track], named_alike: bool) -> bool:
    first, second = one[0], other[0]
    both_dated = first.epoch is not None and second.epoch is not None
    twice = _sensors(one, both_dated) & _sensors(other, both_dated)
    if twice and not (named_alike and _are_versions(*one, *other)):
        return False
    begin = _offset(second, first)
    shared = min(first.tally.duration, begin + second.tally.duration) - max(0, begin)
    durations = first.tally.duration, second.tally.duration
    # Clocks that start at zero always overlap, so strangers must also end together.
    return shared > (0.5 * min(durations) if both_dated or named_alike else 0.8 * max(durations))


def _sensors(tracks: Sequence[Track], dated: bool) -> set[object]:
    """Without dates, left.csv and right.csv may as well be two gestures as two wrists."""
    return {
        (replace(sensor, place=()) if sensor.placed_by_file and not dated else sensor).identity
        for track in tracks
        for sensor in track.sensors
    }


def _are_versions(*tracks: Track) -> bool:
    """Whether the files' names set them apart as one sensor's total, raw or plain reading."""
    names = [track.file.name for track in tracks if track.file]
    distinct = len({track.file.stem for track in tracks if track.file}) == len(tracks)
    return distinct and any(name.has(_VERSIONS) for name in names)


def _offset(track: Track, lead: Track) -> float:
    """The time in `lead` at which `track` starts."""
    dated = track.epoch is not None and lead.epoch is not None
    apart = (track.zero * (lead.per_second / track.per_second) - lead.zero) / lead.per_second
    return apart + ((track.epoch or 0) - (lead.epoch or 0) if dated else 0)


def lead_of(tracks: Sequence[Track]) -> Track:
    """The track whose clock the others are read on: the accelerometer's, unless one is faster."""
    if len(tracks) == 1:
        return tracks[0]
    fastest = max(track.pace.rate for track in tracks)
    fast = [track for track in tracks if 1.5 * track.pace.rate > fastest]
    return min(fast, key=lambda track: track.sensors[0].kind not in (None, "acc", "linear"))


def merged(tracks: Sequence[Track], spool: Spool) -> Track:
    """One track with the columns of all, interpolated at the times of the lead."""
    lead = lead_of(tracks)
    result = replace(
        lead, pieces=[], late=None, tally=replace(lead.tally), pace=Pace(lead.pace.rate)
    )
    followers = {track: _Follower(track, lead) for track in tracks if track is not lead}
    for rows in lead.chunks():
        parts = [followers[t].at(rows.time) if t is not lead else rows for t in tracks]
        codes = rows.codes
        for part in parts:
            codes = np.where(codes == UNLABELLED, part.codes, codes)
        result.add(spool, rows.time, np.concatenate([part.values.T for part in parts]), codes)
    result.tally.rows = lead.tally.rows
    result.tally.missing = sum(track.tally.missing for track in tracks)
    result.zero, result.per_second = 0.0, 1.0
    return result


class _Follower:
    """Reads one track at the rising times of another."""

    def __init__(self, track: Track, lead: Track) -> None:
        self._chunks: Iterator[Samples] = track.chunks()
        self._offset = _offset(track, lead)
        self._gap = longest_step(track.pace.rate)
        self._columns = sum(len(sensor.columns) for sensor in track.sensors)
        self._rows = Samples(
            np.empty(0), np.empty((0, self._columns), np.float32), np.empty(0, np.int16)
        )

    def at(self, time: Array) -> Samples:
        """Its rows at `time`, missing in its gaps and beyond its ends."""
        time = time - self._offset
        while not len(self._rows) or self._rows.time[-1] < time[-1]:
            if (chunk := next(self._chunks, None)) is None:
                break
            needed = max(0, int(np.searchsorted(self._rows.time, time[0])) - 1)
            self._rows = Samples.join([self._rows[needed:], chunk])
        return interpolated(self._rows, time, self._gap)


def interpolated(rows: Samples, time: Array, gap: float) -> Samples:
    """`rows` at other times, missing in steps longer than `gap` and beyond the ends."""
    after = np.searchsorted(rows.time[:-1], time)
    before = np.maximum(after - 1, 0)
    span = rows.time[after] - rows.time[before]
    share = (time - rows.time[before]) / np.where(span > 0, span, np.inf)
    # Rounded shares give the same bits wherever an export was cut, so that fingerprints match.
    share = (np.floor(share.clip(0, 1) * _SHARES + 0.4321) / _SHARES).astype(np.float32)
    values = rows.values.T[:, before] * (1 - share) + rows.values.T[:, after] * share
    nearest = np.minimum(np.abs(rows.time[after] - time), np.abs(time - rows.time[before]))
    covered = (rows.time[before] <= time) & (time <= rows.time[after]) & (span <= gap)
    values[:, ~covered & (nearest > gap / 10)] = np.nan
    return Samples(time, values.T, rows.codes[after])
