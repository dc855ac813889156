"""Labels from a table of intervals, lined up with each recording's clock."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.clocks import dates
from driftkeep.io.clocks.timebase import EPOCH_RANGE, SPREADSHEET_RANGE
from driftkeep.io.clocks.zones import zone_of
from driftkeep.io.columns.names import UNITS, role_rank
from driftkeep.io.labels.alignment import Times, line_up
from driftkeep.io.labels.columns import span_columns, unpacked
from driftkeep.io.labels.timeline import Labeller, closed, labels_and_stops
from driftkeep.io.labels.vocabulary import UNLABELLED, Vocabulary, as_text, label_key
from driftkeep.io.options import Options
from driftkeep.io.recording import WEARER, Recording
from driftkeep.io.sheets import Sheet
from driftkeep.limits import MAX_INTERVALS

_ROW_WORDS = frozenset({"sample", "samples", "index", "idx", "row", "rows"})


class Spans:
    """The rows of a label table: start, end or duration, label, and perhaps whose they are."""

    def __init__(self, sheet: Sheet, options: Options, vocabulary: Vocabulary) -> None:
        self._may_count_rows = (given := sheet) is not (sheet := unpacked(given))
        self._sheet, self._options, self._vocabulary = sheet, options, vocabulary
        # A table may give its tiers as columns, side by side.
        side_by_side = {column.lower(): column for column in sheet.head.columns}
        tiers = [tier for tier in options.tier or () if tier.lower() not in side_by_side]
        picked = [side_by_side[tier.lower()] for tier in options.tier or () if tier not in tiers]
        self._roles = roles = span_columns(sheet, picked)
        table = _with_owners_filled(_whole(sheet), roles)
        if picked:
            table = table.with_columns(pl.concat_str(picked, separator="+", ignore_nulls=True))
        self._remarks = [
            f"the labels in {column!r} are left out; --tier chooses one column or several"
            for column in (() if picked else table.columns)
            if column not in roles.values() and _has_labels(sheet, table, column, roles)
        ]
        chosen = _in_tiers(table, tiers, sheet.name)
        if {"start", "end"} <= roles.keys() and table[roles["start"]].equals(table[roles["end"]]):
            del roles["end"]
        labels, is_log = table[roles["label"]], not roles.keys() & {"end", "duration"}
        stops = np.zeros(len(table), bool)
        if is_log and "start" in roles:
            edges = table.get_column(roles.get("edge", ""), default=None)
            labels, stops = labels_and_stops(labels, edges)
        try:
            codes = np.array([vocabulary.code(label) for label in labels])
        except InputError as error:
            raise InputError(f"{sheet.name}: {error}") from None
        timed = [roles[role] for role in ("start", "end") if role in roles]
        # Where each label lasts until the next, an empty one ends the one before.
        used = ((codes != UNLABELLED) | is_log) & chosen
        filled = pl.any_horizontal(pl.col(timed or roles["label"]).is_not_null())
        used &= table.select(filled).to_series().to_numpy()
        self._table, self._codes = table.filter(used), np.where(stops, UNLABELLED, codes)[used]
        self._stopped = np.where(stops, codes, UNLABELLED)[used]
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
        hits, clashes = np.zeros(len(self._codes), int), np.zeros(len(self._codes), bool)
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
            codes, overlap = self._codes[mine], self._options.overlap
            recording.labeller = Labeller.of(times, codes, self._vocabulary, absolute, overlap)
            clashes[np.flatnonzero(mine)[list(recording.labeller.clashes)]] = True
        if not hits.any():
            first = recordings[0]
            since = f" from {first.origin}" if first.origin else ""
            raise InputError(
                f"no interval of {self._sheet.name} falls within the signal ({first.name} of "
                f"{first.subject} lasts {first.duration:.6g} s{since}); check its times and names, "
                f"or give {'--subject, ' * ('subject' in self._owners)}--timezone or --date-order"
            )
        faults = {
            "outside every recording": (hits == 0) & (self._codes != UNLABELLED),
            "overlaps another label, and the time that they share has none; choose with --tier "
            "or --overlap": clashes,
        }
        return [
            f"{self._where(rows.argmax())}: {fault} ({rows.sum():,} in all)"
            for fault, rows in faults.items()
            if rows.any()
        ] + [f"{self._sheet.name}: {remark}" for remark in dict.fromkeys(self._remarks)]

    def _numbers_its_rows(self, recordings: Sequence[Recording]) -> bool:
        """Whether a column called id counts the intervals, and so names no subject."""
        if self._sheet.name_of(self._roles.get("subject", "")).clean != "id":
            return False
        ids = self._owners["subject"]
        return len(set(ids)) == len(ids) and all(r.subject == WEARER for r in recordings)

    def _line_up(self, recording: Recording, start: float, mine: Array) -> tuple[Array, bool]:
        codes, stopped = self._codes[mine], self._stopped[mine]
        readings = [
            replace(times, seconds=closed(_own_seconds(times, mine, recording), codes, stopped))
            for times in self._readings
        ]
        try:
            return line_up(readings, recording, start, self._options.zone, self._remarks)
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
        if not np.array_equal(found[0].seconds, found[-1].seconds, equal_nan=True):
            yield found[-1]

    def _times(self, order: str) -> Times:
        if "start" not in self._roles:
            return Times(np.tile([[0], [np.inf]], len(self._codes)), "rows")
        starts = self._column("start", order)
        ends = self._ends(starts, order)
        if starts.kind == "time":
            ends = np.where(starts.seconds[0] - ends > 12 * 3600, ends + 86400, ends)
        if (backward := ends < starts.seconds[0]).any():
            raise InputError(
                f"{self._where(backward.argmax())}: the interval ends before it starts"
            )
        by_length = starts.short and "end" not in self._roles and not np.isnan(ends).any()
        is_true = by_length and not self._column("duration", order).short
        return replace(
            starts, seconds=np.array([starts.seconds[0], ends]), has_true_lengths=is_true
        )

    def _ends(self, starts: Times, order: str) -> Array:
        """In the unit of the starts. NaN where none is given."""
        begins, ends = starts.seconds[0], np.full(len(self._codes), np.nan)
        role = next((role for role in ("end", "duration") if role in self._roles), None)
        if role is None or not (given := self._is_given(role)).any():
            return ends
        times = self._column(role, order)
        if role == "duration":
            if starts.kind == "rows" and times.kind not in ("rows", "number"):
                raise InputError(f"{self._sheet.name}: give starts and durations in one unit")
            size = 1 if times.kind == "number" else _ticks_per_second(starts)
            if times.short and not starts.short:
                in_seconds = starts.kind not in ("date", "time") or (begins % 60).any()
                size /= 60 if in_seconds else 1
                taken = "minutes and seconds" if in_seconds else "hours and minutes"
                self._remarks.append(f"its durations are taken as {taken}; h:mm:ss is clear")
            ends[given] = begins[given] + times.seconds[0] * size
        elif (starts.kind, times.kind) == ("date", "time") and starts.zone is None:
            ends[given] = begins[given] + (times.seconds[0] - begins[given]) % 86400
        else:
            ends[given] = times.seconds[0]
        return ends

    def _is_given(self, role: str) -> Array:
        return ((self._texts(role).fill_null("") != "") | (role == "start")).to_numpy()

    def _unit(self, role: str) -> str | None:
        """A unit in the name of the start or the end holds for each time that names none."""
        roles = (role, "start", "end")
        units = (self._sheet.name_of(self._roles.get(one, "")).unit for one in roles)
        return next(filter(None, units), None)

    def _column(self, role: str, order: str) -> Times:
        column = self._roles[role]
        texts = self._texts(role)
        if "date" in self._roles and role != "duration":
            texts = self._texts("date") + " " + texts
        if self._table[column].dtype == pl.Duration:
            texts = (self._table[column].dt.total_microseconds() / dates.MICRO).cast(pl.String)
        rows = np.flatnonzero(self._is_given(role))
        texts = texts.gather(rows)
        numbers = self._sheet.typed(texts.alias(column).to_frame(), share=0)[column].to_numpy()
        name = self._sheet.name_of(column)
        if np.isfinite(numbers).all():
            if size := UNITS["time"].get(self._unit(role) or ""):
                return Times(numbers[None] / size, "seconds")
            if "predicted" in self._table.columns and role != "duration":
                return Times(numbers[None], "elapsed")  # driftkeep wrote it
            counts_rows = name.has(_ROW_WORDS) and "time" not in name.words
            return Times(
                numbers[None],
                "rows" if counts_rows else "number",
                may_count_rows=self._may_count_rows,
                may_count_ms="length" in self._roles,
            )
        found = [dates.parse_moment(text or "", order) for text in texts]
        if None in found:
            unread = [n for n, moment in enumerate(found) if not moment]
            row = next((n for n in unread if not np.isfinite(numbers[n])), unread[0])
            cell = texts[row] or ""
            raise InputError(f"{self._where(rows[row])}: can't read {cell!r} as the {role}")
        stamps = list(filter(None, found))
        if len({(moment.dated, moment.zone is None) for moment in stamps}) > 1:
            raise InputError(f"column {column!r} of {self._sheet.name} mixes kinds of time")
        seconds = np.array([[moment.micros / dates.MICRO for moment in stamps]])
        short = bool(texts.str.contains(r"^\d+:\d\d$").all())
        zone = zone_of(
            (m.micros / dates.MICRO, dates.offset_at(0, m.zone)) for m in stamps if m.zone
        )
        return Times(seconds, "date" if stamps[0].dated else "time", zone, short)


def _has_labels(sheet: Sheet, table: pl.DataFrame, column: str, roles: dict[str, str]) -> bool:
    """Whether a column is named for labels, or has words only where the label is empty."""
    if table[column].dtype != pl.String:
        return False
    filled, labelled = (
        table[c].cast(pl.String).fill_null("") != "" for c in (column, roles["label"])
    )
    takes_turns = (filled & ~labelled).any() and not filled.all()
    return bool(role_rank(sheet.name_of(column), "label") or takes_turns)


def _with_owners_filled(table: pl.DataFrame, roles: dict[str, str]) -> pl.DataFrame:
    """People write a name once, above all its rows. A recording's is of one subject only."""
    within = pl.lit(0)
    for column in (roles[role] for role in ("subject", "recording") if role in roles):
        names = pl.col(column).cast(pl.String).str.strip_chars().replace("", None)
        table, within = table.with_columns(names.forward_fill().over(within)), pl.col(column)
    return table


def _own_seconds(times: Times, mine: Array, recording: Recording) -> Array:
    """A recording's rows. Times of day go on past midnight, if the recording is that long."""
    seconds = times.seconds[:, mine]
    if times.kind != "time" or not mine.any():
        return seconds
    unwrapped = seconds + 86400 * np.cumsum(np.diff(seconds[0], prepend=0) < -12 * 3600)
    return unwrapped if np.ptp(unwrapped[0]) < recording.duration + 3600 else seconds


def _ticks_per_second(starts: Times) -> float:
    """Bare numbers are seconds, unless they are dates in another unit."""
    first = starts.seconds.min() if starts.kind == "number" else 0
    if SPREADSHEET_RANGE[0] < first < SPREADSHEET_RANGE[1] and (starts.seconds % 1 > 0).any():
        return UNITS["time"]["days"]
    return next((n for n in (1e3, 1e6, 1e9) if EPOCH_RANGE[0] < first / n < EPOCH_RANGE[1]), 1)


def _whole(sheet: Sheet) -> pl.DataFrame:
    batches = []
    for batch in sheet.batches(dict.fromkeys(sheet.head.columns)):
        batches.append(batch)
        if sum(map(len, batches)) > MAX_INTERVALS:
            raise InputError(
                f"{sheet.name} has more than {MAX_INTERVALS:,} rows, which is the limit"
            )
    return pl.concat(batches)


def _in_tiers(table: pl.DataFrame, tiers: Sequence[str] | None, name: str) -> Array:
    """The rows that have one of `tiers` in any column, such as that of tiers or of labels."""
    texts = table.select(pl.col(pl.String, pl.Categorical).cast(pl.String).str.strip_chars())
    chosen = np.full(len(table), not tiers)
    for tier in tiers or ():
        hits = [(c.str.to_lowercase() == tier.lower()).fill_null(False).to_numpy() for c in texts]
        if not np.any(hits):
            raise InputError(f"--tier: no row of {name} has the tier or the label {tier!r}")
        chosen |= np.any(hits, axis=0)
    return chosen
