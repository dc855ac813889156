"""Labels from a table of intervals, lined up with each recording's clock."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.recordings import moments
from driftkeep.recordings.alignment import Times, line_up
from driftkeep.recordings.columns import find_role
from driftkeep.recordings.labeller import Labeller
from driftkeep.recordings.labels import UNLABELLED, Vocabulary, as_text, label_key
from driftkeep.recordings.names import UNITS
from driftkeep.recordings.options import Options
from driftkeep.recordings.recording import WEARER, Recording
from driftkeep.recordings.sheets import Sheet, listing

_ROW_WORDS = frozenset({"sample", "samples", "index", "idx", "row", "rows"})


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
        timed = [roles[role] for role in ("start", "end") if role in roles]
        # Where each label lasts until the next, an empty one ends the one before.
        used = (codes != UNLABELLED) | ("end" not in roles and "duration" not in roles)
        filled = pl.any_horizontal(pl.col(timed or roles["label"]).is_not_null())
        used &= table.select(filled).to_series().to_numpy()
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
        if self._numbers_its_rows(recordings):
            del self._owners["subject"]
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
            recording.labeller = Labeller.of(times, self._codes[mine], self._names, absolute)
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

    def _numbers_its_rows(self, recordings: Sequence[Recording]) -> bool:
        """Whether a column called id counts the intervals, and so names no subject."""
        if self._sheet.name_of(self._roles.get("subject", "")).clean != "id":
            return False
        ids = self._owners["subject"]
        return len(set(ids)) == len(ids) and all(r.subject == WEARER for r in recordings)

    def _line_up(self, recording: Recording, start: float, mine: Array) -> tuple[Array, bool]:
        readings = [replace(times, seconds=times.seconds[:, mine]) for times in self._readings]
        try:
            return line_up(readings, recording, start, self._options.zone)
        except InputError as error:
            raise InputError(f"{self._sheet.name}: {error}") from None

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
            if not (unnamed and len(set(owners)) == 1 and "start" in self._roles):
                mine &= np.isin(owners, ["", *map(label_key, known_as[role])])
        return mine

    def _read_times(self) -> Iterator[Times]:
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

    def _times(self, order: str) -> Times:
        if "start" not in self._roles:
            return Times(np.tile([[0], [np.inf]], len(self._codes)), "rows")
        starts = self._column("start", order)
        if "end" in self._roles:
            ends = self._column("end", order).seconds[0]
        elif "duration" in self._roles:
            lengths = self._column("duration", order)
            if starts.kind == "rows" and lengths.kind not in ("rows", "number"):
                raise InputError(f"{self._sheet.name}: give starts and durations in one unit")
            ends = starts.seconds[0] + lengths.seconds[0]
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

    def _column(self, role: str, order: str) -> Times:
        column = self._roles[role]
        texts = self._texts(role)
        if "date" in self._roles and role != "duration":
            texts = self._texts("date") + " " + texts
        if self._table[column].dtype == pl.Duration:
            texts = (self._table[column].dt.total_microseconds() / moments.MICRO).cast(pl.String)
        numbers = self._sheet.typed(texts.alias(column).to_frame(), share=0)[column].to_numpy()
        name = self._sheet.name_of(column)
        if np.isfinite(numbers).all():
            if size := UNITS["time"].get(name.unit or ""):
                return Times(numbers[None] / size, "seconds")
            counts_rows = name.has(_ROW_WORDS) and "time" not in name.words
            return Times(numbers[None], "rows" if counts_rows else "number")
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
        return Times(seconds, "date" if stamps[0].dated else "time", stamps[0].zone, short)


def _find_roles(sheet: Sheet) -> dict[str, str]:
    head, free = sheet.head, list(sheet.head.columns)
    roles = {}
    for role in ("start", "end", "duration", "label", "subject", "recording"):
        if column := find_role(sheet, role, free):
            roles[role] = free.pop(free.index(column))
    filled = [column for column in free if head[column].count()]
    timed = [c for c in filled if head[c].dtype != pl.String or _holds_times(head[c])]
    dates = [column for column in timed if sheet.name_of(column).clean in ("date", "day")]
    timed = [column for column in timed if column not in dates]
    words = [column for column in filled if column not in timed and column not in dates]
    # A log of annotations may give each moment on two clocks.
    elapsed = [head[c] for c in timed[1:] if "elapsed" in sheet.name_of(c).words]
    if any(clock.is_sorted() and clock.is_unique().all() for clock in elapsed):
        timed = timed[:1]
    start = roles.get("start") or next(iter(timed), None)
    if dates and start and _holds_times(head[dates[0]]) and _holds_times_of_day(head[start]):
        roles["date"] = dates[0]
    if "start" not in roles and len(timed) in (1, 2):
        roles |= zip(("start", "end"), timed, strict=False)
    if not sheet.has_header and len(timed) == 3 and not words:
        roles |= zip(("start", "end", "label"), timed, strict=True)
    if "label" not in roles and len(words) == 1:
        roles["label"] = words[0]
    whole = not timed and roles.keys() - {"subject"} == {"recording", "label"}
    if not whole and not {"start", "label"} <= roles.keys():
        raise InputError(
            f"{sheet.name} needs the columns start, end and label, or file and label, and has "
            f"{listing(head.columns)}. Labels for single samples go in a column of the signal"
        )
    return roles


def _holds_times(column: pl.Series) -> bool:
    return moments.looks_like_moment(str(column.drop_nulls()[0]))


def _holds_times_of_day(column: pl.Series) -> bool:
    moment = moments.parse_moment(str(column.drop_nulls().first()), "dmy")
    return moment is not None and not moment.dated
