"""Labels from a table of intervals, lined up with each recording's clock."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.recordings import moments
from driftkeep.recordings.columns import find_role
from driftkeep.recordings.labels import UNLABELLED, Vocabulary, as_text, label_key
from driftkeep.recordings.names import UNITS
from driftkeep.recordings.options import Options
from driftkeep.recordings.recording import Recording
from driftkeep.recordings.samples import Samples
from driftkeep.recordings.sheets import Sheet, listing
from driftkeep.recordings.stamps import EPOCH_RANGE

_NUDGE = 1e-6
"""Keeps a row that lies on a boundary from falling before it through rounding, in seconds."""
_ZONE_OFFSETS = np.arange(-12, 14.5, 0.5) * 3600


@dataclass(frozen=True, eq=False)
class Labeller:
    """Gives `codes[i]` to the rows from `edges[i - 1]` up to `edges[i]`."""

    edges: Array
    codes: Array
    names: Sequence[str]

    @classmethod
    def of(cls, times: Array, codes: Array, names: Sequence[str]) -> "Labeller":
        """From `(2, n)` starts and ends. Where different labels overlap, neither holds."""
        edges, at = np.unique(times, return_inverse=True)
        starts, ends = at.reshape(2, -1) + 1
        sums = np.zeros((3, len(edges) + 1), np.int64)
        for power, running in enumerate(sums):
            np.add.at(running, starts, codes.astype(np.int64) ** power)
            np.subtract.at(running, ends, codes.astype(np.int64) ** power)
        count, total, squares = sums.cumsum(axis=1)
        agreed = (count > 0) & (count * squares == total**2)
        return cls(edges, np.where(agreed, total // np.maximum(count, 1), UNLABELLED), names)

    def __call__(self, rows: Samples) -> Samples:
        codes = self.codes[np.searchsorted(self.edges, rows.time + _NUDGE, side="right")]
        return replace(rows, codes=codes, names=self.names)


class Spans:
    """The rows of a label table: start, end or duration, label, and perhaps whose they are."""

    def __init__(self, sheet: Sheet, options: Options, vocabulary: Vocabulary) -> None:
        self._sheet, self._options, self._names = sheet, options, vocabulary.names
        self._roles = roles = _find_roles(sheet)
        table = pl.concat(sheet.batches(dict.fromkeys(roles.values())))
        try:
            codes = np.array([vocabulary.code(label) for label in table[roles["label"]]])
        except InputError as error:
            raise InputError(f"{sheet.name}: {error}") from None
        timed = table.select(roles[role] for role in ("start", "end") if role in roles)
        used = (codes != UNLABELLED) if "end" in roles or "duration" in roles else codes > -2
        used &= timed.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        self._table, self._codes = table.filter(used), codes[used]
        self._lines = np.flatnonzero(used) + sheet.first_row
        if not len(self._table):
            raise InputError(f"{sheet.name} holds no labelled interval")
        self._owners = {
            role: np.array([label_key(as_text(v or "")) for v in self._texts(role)], object)
            for role in ("subject", "recording")
            if role in roles
        }
        self._readings = list(self._read_times())

    def label(self, recordings: Sequence[Recording], starts: Sequence[float]) -> list[str]:
        """Label the recordings, whose own clocks read `starts` at time 0. Gives notes."""
        hits = np.zeros(len(self._codes), int)
        for recording, start in zip(recordings, starts, strict=True):
            mine = self._rows_for(recording, recordings)
            times, absolute = self._line_up(recording, start, mine)
            inside = (times[1] > 0) & (times[0] <= recording.duration)
            if not absolute and (again := hits[mine] * inside).any():
                raise InputError(
                    f"{self._where(np.flatnonzero(mine)[again.argmax()])} could belong to "
                    f"{recording.name} or to an earlier recording; add a `recording` column, or "
                    "read one recording at a time"
                )
            hits[mine] += inside
            recording.labeller = Labeller.of(times, self._codes[mine], self._names)
        if not hits.any():
            first = recordings[0]
            since = f" from {first.origin}" if first.origin else ""
            raise InputError(
                f"no interval of {self._sheet.name} falls within the signal ({first.name} of "
                f"{first.subject} lasts {first.duration:.6g} s{since}); check its times and names, "
                "or give --timezone or --date-order"
            )
        outside = np.flatnonzero(hits == 0)
        if not len(outside):
            return []
        return [f"{self._where(outside[0])}: outside every recording ({len(outside):,} in all)"]

    def _texts(self, role: str) -> pl.Series:
        return self._table[self._roles[role]].cast(pl.String).str.strip_chars()

    def _where(self, row: int) -> str:
        return self._sheet.where(int(self._lines[row]))

    def _rows_for(self, recording: Recording, recordings: Sequence[Recording]) -> Array:
        mine = np.ones(len(self._codes), bool)
        files = [re.split(r"[/\\]", file)[-1] for file in recording.files]
        known_as = {
            "subject": [recording.subject],
            "recording": [
                recording.name,
                recording.track.recording or "",
                *files,
                *recording.files,
            ],
        }
        for role, owners in self._owners.items():
            # A signal that names no subject is whoever the labels are all about.
            unnamed = getattr(recording.track, role) is None and len(recordings) == 1
            if not (unnamed and len(set(owners)) == 1):
                mine &= np.isin(owners, ["", *map(label_key, known_as[role])])
        return mine

    def _read_times(self) -> Iterator["_Times"]:
        """Each way to read the times: under both orders of day and month, if both are valid."""
        orders = [self._options.date_order] if self._options.date_order else ["dmy", "mdy"]
        found, failure = [], None
        for order in orders:
            try:
                found.append(self._times(order))
            except InputError as error:
                failure = failure or error
        if not found:
            raise failure or InputError(f"can't read the times of {self._sheet.name}")
        yield found[0]
        yield from (other for other in found[1:] if (other.seconds != found[0].seconds).any())

    def _times(self, order: str) -> "_Times":
        starts = self._column("start", order)
        if "end" in self._roles:
            ends = self._column("end", order).seconds[0]
        elif "duration" in self._roles:
            ends = starts.seconds[0] + self._column("duration", order).seconds[0]
        else:
            later = np.r_[np.unique(starts.seconds), np.inf]
            ends = later[np.searchsorted(later, starts.seconds[0], side="right")]
        if starts.kind == "time":
            ends = np.where(starts.seconds[0] - ends > 12 * 3600, ends + 86400, ends)
        if (backward := ends < starts.seconds[0]).any():
            raise InputError(
                f"{self._where(backward.argmax())}: the interval ends before it starts"
            )
        return replace(starts, seconds=np.array([starts.seconds[0], ends]))

    def _column(self, role: str, order: str) -> "_Times":
        column = self._roles[role]
        texts = self._texts(role)
        if "date" in self._roles and role != "duration":
            texts = self._texts("date") + " " + texts
        if self._table[column].dtype == pl.Duration:
            texts = (self._table[column].dt.total_microseconds() / moments.MICRO).cast(pl.String)
        numbers = self._sheet.typed(texts.alias(column).to_frame(), share=0)[column].to_numpy()
        unit = self._sheet.name_of(column).unit
        if np.isfinite(numbers).all():
            size = UNITS["time"].get(unit or "")
            return _Times(numbers[None] / (size or 1), "seconds" if size else "number")
        found = [moments.parse_moment(text or "", order) for text in texts]
        if None in found:
            unread = [n for n, moment in enumerate(found) if not moment]
            row = next((n for n in unread if not np.isfinite(numbers[n])), unread[0])
            raise InputError(f"{self._where(row)}: can't read {texts[row] or ''!r} as the {role}")
        stamps = list(filter(None, found))
        if len({(moment.dated, moment.zone is None) for moment in stamps}) > 1:
            raise InputError(f"column {column!r} of {self._sheet.name} mixes kinds of time")
        seconds = np.array([[moment.micros / moments.MICRO for moment in stamps]])
        short = bool(texts.str.contains(r"^\d+:\d\d$").all())
        return _Times(seconds, "date" if stamps[0].dated else "time", stamps[0].zone, short)

    def _line_up(self, recording: Recording, start: float, mine: Array) -> tuple[Array, bool]:
        """The intervals in the recording's time under the reading that fits best."""
        ways = [
            way
            for times in self._readings
            for way in self._ways(replace(times, seconds=times.seconds[:, mine]), recording, start)
        ]
        fits = np.array([_fit(times, recording.duration) for times, _ in ways])
        if self._readings[0].kind == "date" and np.count_nonzero(fits > fits.max() / 2) > 1:
            raise InputError(
                f"{self._sheet.name} lines up with {recording.name} in more than one way; give "
                "--timezone for the times that name no zone, or --date-order"
            )
        return ways[int(np.argmax(fits >= 0.8 * fits.max()))]

    def _ways(
        self, times: "_Times", recording: Recording, start: float
    ) -> Iterator[tuple[Array, bool]]:
        """Readings of the times, the most usual first, and whether each names a date."""
        seconds, origin = times.seconds, recording.origin
        if times.kind == "date":
            if origin is None:
                raise InputError(
                    f"{self._sheet.name} gives dates, but those of {recording.name} are unknown; "
                    "give --date-order, or seconds into the recording"
                )
            yield from ((shifted, True) for shifted in self._dated(seconds, times.zone, origin))
            return
        if origin and times.kind == "time":
            midnight = origin.replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
            for day in (0, 86400):
                dated = seconds + moments.as_seconds(midnight) + day
                yield from ((shifted, True) for shifted in self._dated(dated, times.zone, origin))
        for size in (1, 1e3, 1e6, 1e9) if times.kind == "number" else (1,):
            if origin and seconds.size and EPOCH_RANGE[0] < seconds.min() / size < EPOCH_RANGE[1]:
                yield from ((shifted, True) for shifted in self._dated(seconds / size, UTC, origin))
        sizes = [1.0, 60.0] if times.short else [1.0]
        sizes += (
            [recording.track.per_second]
            if times.kind == "number" and recording.track.per_second >= 1e3
            else []
        )
        for size in sizes:
            yield seconds / size - start, False
            yield seconds / size, False

    def _dated(self, seconds: Array, zone: tzinfo | None, origin: datetime) -> Iterator[Array]:
        """Dates as seconds into a recording: one way if both zones are known, else one for each."""
        since = seconds - moments.as_seconds(origin)
        known = self._options.zone or (origin.tzinfo if origin.utcoffset() else None)
        if (zone is None) == (origin.tzinfo is None):
            yield since
        elif zone is None and known:
            yield since - np.vectorize(lambda wall: _offset(wall, known), otypes=[float])(seconds)
        elif zone is not None and (offset := zone.utcoffset(None)):
            yield since + offset.total_seconds()
        else:
            yield from (since + offset for offset in sorted(_ZONE_OFFSETS, key=abs))


@dataclass(frozen=True, eq=False)
class _Times:
    """`kind` is "number" (of no stated unit), "seconds", "time" or "date". `short` if like 1:30."""

    seconds: Array
    kind: str
    zone: tzinfo | None = None
    short: bool = False


def _offset(wall: float, zone: tzinfo) -> float:
    moment = moments.as_datetime(min(wall, 4e9), None)
    offset = moment and zone.utcoffset(moment)
    return offset.total_seconds() if offset else 0.0


def _fit(times: Array, duration: float) -> float:
    """The time that the intervals share with a recording, over the time that either takes."""
    times = np.where(np.isinf(times), np.maximum(times[0], duration), times)
    shared = float(np.diff(times.clip(0, duration), axis=0).sum())
    return shared / (duration + float(np.diff(times, axis=0).sum()) - shared or 1)


def _find_roles(sheet: Sheet) -> dict[str, str]:
    head, free = sheet.head, list(sheet.head.columns)
    roles = {}
    for role in ("start", "end", "duration", "subject", "recording", "label"):
        if column := find_role(sheet, role, free):
            roles[role] = free.pop(free.index(column))
    filled = [column for column in free if head[column].count() and head[column].dtype != pl.Null]
    timed = [c for c in filled if head[c].dtype != pl.String or _holds_times(head[c])]
    if dates := [column for column in timed if sheet.name_of(column).clean in ("date", "day")]:
        timed.remove(dates[0])
        if (
            "start" not in roles
            or not head[roles["start"]].cast(pl.String).str.contains("[-/]").any()
        ):
            roles |= {"date": dates[0]} if _holds_times(head[dates[0]]) else {}
    if "start" not in roles and len(timed) in (1, 2):
        roles |= zip(("start", "end"), timed, strict=False)
    words = [column for column in filled if column not in timed and column not in dates]
    if "label" not in roles and len(words) == 1:
        roles["label"] = words[0]
    if "start" not in roles or "label" not in roles:
        raise InputError(
            f"{sheet.name} needs the columns start, end and label, and has {listing(head.columns)}"
        )
    return roles


def _holds_times(column: pl.Series) -> bool:
    return moments.looks_like_moment(str(column.drop_nulls()[0]))
