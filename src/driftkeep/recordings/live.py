"""Reads a live stream with the same guesses as `read`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from driftkeep.errors import InputError
from driftkeep.recordings.columns import Roles, assign_roles
from driftkeep.recordings.feed import Arrival, Feed
from driftkeep.recordings.files import NoSignalError
from driftkeep.recordings.labels import UNLABELLED, Vocabulary, as_text, label_key
from driftkeep.recordings.lines import Lines, Record, as_number, as_time, parse_json, span_fields
from driftkeep.recordings.moments import Moment, parse_moment
from driftkeep.recordings.names import parse_name, role_rank
from driftkeep.recordings.options import Options
from driftkeep.recordings.recording import WEARER
from driftkeep.recordings.samples import Samples
from driftkeep.recordings.sheets import Sheet, frame_sheet, polars_errors, renamed
from driftkeep.recordings.split import Owner, Part, Splitter
from driftkeep.recordings.text import TextSheet
from driftkeep.recordings.units import blank_absurd

_NAME = "the stream"
_HEAD_LINES = 40
_MOST_HEAD_LINES = 400


class LiveReader:
    """Turns text or chunks of rows into each subject's samples and late labels, in order.

    Takes the keywords of `read`. The first two seconds of a stream are held to find its rate and
    units. `malformed` counts the lines that were skipped, and `problem` describes the first.

    >>> reader = LiveReader()
    >>> lines = [f"{n / 50},0,1,0\\n" for n in range(150)]
    >>> rows, span = reader.feed("time,x,y,z\\n" + "".join(lines) + "oops\\n0,3,walking\\n")
    >>> len(rows.samples), span.label, reader.malformed
    (150, 'walking', 1)
    """

    def __init__(self, **keywords: Any) -> None:
        self._options = options = Options(**keywords)
        if options.labels is not None:
            raise InputError("a live stream takes its labels in a column, or in lines of their own")
        self.malformed = 0
        self.problem: str | None = None
        self._vocabulary = Vocabulary()
        self._given_code = self._vocabulary.code(None if options.ignore_labels else options.label)
        self._lines = Lines(options.encoding)
        self._head_lines: list[str] = []
        self._head_frames: list[pl.DataFrame] = []
        self._sheet: Sheet | None = None
        self._roles = Roles()
        self._splitter = Splitter(_NAME, self._roles, self._vocabulary)
        self._rows: dict[Owner, list[tuple[float, list[float], int]]] = {}
        self._feeds: dict[Owner, Feed] = {}
        self._current: dict[str, Feed] = {}
        self._arrivals: list[Arrival] = []

    def feed(self, data: bytes | str) -> list[Arrival]:
        """Take CSV with its header first, or JSON lines, cut anywhere."""
        for line in self._lines.add(data):
            if self._sheet:
                self._take_line(line)
                continue
            self._head_lines.append(line)
            if len(self._head_lines) % _HEAD_LINES == 0:
                self._start_lines(must=len(self._head_lines) >= _MOST_HEAD_LINES)
        return self._collected()

    def push(self, chunk: Any) -> list[Arrival]:
        """Take rows as a frame, a mapping of arrays or an array; a flat array is one row.

        A mapping of one `start`, `end` and `label` (and `subject`) labels an earlier span.
        """
        if isinstance(chunk, Mapping) and (fields := span_fields(chunk)):
            self._start_frames()
            self._take_span(*fields)
            return self._collected()
        chunk = np.atleast_2d(chunk) if isinstance(chunk, np.ndarray) else chunk
        frame, self._has_header = renamed(chunk, self._options, _NAME)
        if self._sheet:
            self._take_frame(frame.collect() if isinstance(frame, pl.LazyFrame) else frame)
        else:
            self._head_frames.append(frame.lazy().collect())
            if sum(map(len, self._head_frames)) >= _HEAD_LINES:
                self._start_frames()
        return self._collected()

    def close(self) -> list[Arrival]:
        """End the input, and give what was still held."""
        self._arrivals = self.feed("\n")
        if len(self._head_lines) > 1:
            self._start_lines(must=True)
        self._start_frames()
        self._hand_over()
        for feed in self._feeds.values():
            self._arrivals += feed.close()
        return self._collected()

    def _collected(self) -> list[Arrival]:
        self._hand_over()
        arrivals, self._arrivals = self._arrivals, []
        return arrivals

    def _adopt(self, sheet: Sheet) -> None:
        roles = assign_roles(sheet, self._options)
        if roles.sensor:
            raise InputError("a live stream needs all sensors on each line")
        self._sheet, self._roles = sheet, roles
        self._splitter = Splitter(_NAME, roles, self._vocabulary)
        self._measured = [(column, sheet.decimals.get(column, ".")) for column in roles.values]
        self._columns, self._met = sheet.head.columns, set(sheet.head.columns)

    def _meet(self, columns: Iterable[str]) -> None:
        """Labels and names may first appear long after the stream began."""
        for column in set(columns) - self._met if len(self._met) < _MOST_HEAD_LINES else ():
            self._met.add(column)
            for role in ("subject", "recording", "label"):
                wanted = role != "label" or self._options.reads_label_column
                if (
                    wanted
                    and not getattr(self._roles, role)
                    and role_rank(parse_name(column), role)
                ):
                    setattr(self._roles, role, column)

    def _start_frames(self) -> None:
        frames, self._head_frames = self._head_frames, []
        if sum(map(len, frames)):
            with polars_errors(_NAME):
                frame = pl.concat(frames, how="diagonal_relaxed")
            self._adopt(
                Sheet.of(_NAME, frame[:_HEAD_LINES].lazy(), self._options, self._has_header)
            )
            self._take_frame(frame)

    def _take_frame(self, frame: pl.DataFrame) -> None:
        self._meet(frame.columns)
        if lacking := [column for column in self._roles.measured if column not in frame]:
            raise InputError(f"the chunk lacks columns that earlier ones had: {', '.join(lacking)}")
        with polars_errors(_NAME):
            for part in self._splitter.split(frame) if len(frame) else ():
                self._take_part(part)

    def _start_lines(self, must: bool) -> None:
        lines = self._head_lines
        records = [record for line in lines if (record := _sample_record(line))]
        try:
            if 2 * len(records) > sum(not line.lstrip().startswith("{") for line in lines):
                keys = dict.fromkeys(key for record in records for key in record)
                table = {key: np.array([r.get(key) for r in records], object) for key in keys}
                sheet = frame_sheet(table, self._options, _NAME)
            else:
                table_lines = ("" if line.lstrip().startswith("{") else line for line in lines)
                sheet = TextSheet(
                    _NAME, "\n".join(table_lines).encode(errors="replace"), self._options
                )
            if not must and len(sheet.head) < _HEAD_LINES // 2:
                return
            self._adopt(sheet)
        except NoSignalError:
            if must:
                raise
            return
        self._head_lines = []
        for line in lines[sheet.first_row - 1 :]:
            self._take_line(line)

    def _take_line(self, line: str) -> None:
        try:
            row, span = self._parse(line)
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            self._skip(line, error)
            return
        if row:
            self._rows.setdefault(row[0], []).append(row[1:])
        elif span:
            self._hand_over()
            try:
                self._take_span(*span)
            except ValueError as error:
                self._skip(line, error)

    def _skip(self, line: str, error: Exception) -> None:
        self.malformed += 1
        cause = error if isinstance(error, InputError) else "it is not a row of the stream's table"
        self.problem = self.problem or f"{line[:80]!r}: {cause}"

    def _parse(self, line: str) -> tuple[Any, Sequence[Any] | None]:
        """A line as a row of samples, or as the fields of a label."""
        if not isinstance(self._sheet, TextSheet) or line.lstrip().startswith("{"):
            record = parse_json(line)
            if fields := span_fields(record):
                return None, fields
            self._meet(record)
            return self._row(record), None
        cells = self._sheet.dialect.split(line)
        try:
            if any(cells[len(self._columns) :]):
                raise ValueError("too many cells")
            return self._row(dict(zip(self._columns, cells, strict=False))), None
        except (ValueError, KeyError):
            if cells == self._sheet.dialect.header:
                return None, None
            # A row that was cut short after its label must not pass for a span.
            cut_short = self._columns[2:3] in ([self._roles.label], [self._roles.subject])
            cut_short &= (
                self._roles.clocks[0].columns != (self._columns[0],) if self._roles.clocks else True
            )
            if len(cells) in (3, 4) and any(map(str.isalpha, cells[2])) and not cut_short:
                return None, cells
            raise

    def _row(self, record: Record) -> tuple[Owner, float, list[float], int]:
        roles = self._roles
        values = [as_number(record[column], mark) for column, mark in self._measured]
        stamp = self._stamp(record) if roles.clocks else 0.0
        code = self._vocabulary.code(record.get(roles.label)) if roles.label else UNLABELLED
        subjects, recordings, _ = self._splitter.keys
        owner = Owner(
            subjects.name(record.get(roles.subject)) if roles.subject else None,
            recordings.name(record.get(roles.recording)) if roles.recording else None,
        )
        return owner, stamp, values, code

    def _stamp(self, record: Record) -> float:
        assert self._sheet
        clock = self._roles.clocks[0]
        if clock.numeric:
            return as_number(
                record[clock.columns[0]], self._sheet.decimals.get(clock.columns[0], ".")
            )
        moment = parse_moment(" ".join(record[c] for c in clock.columns), clock.order or "mdy")
        if moment is None:
            raise ValueError("no time")
        return moment.micros

    def _hand_over(self) -> None:
        """Pass the rows parsed so far to their feeds."""
        rows, self._rows = self._rows, {}
        for owner, parsed in rows.items():
            stamps, values, codes = zip(*parsed, strict=True)
            with np.errstate(over="ignore"):
                by_column = np.array(values, np.float32).T
            blank_absurd(by_column)
            times = np.array(stamps, float) if self._roles.clocks else None
            self._take_part(Part(owner, times, by_column, np.array(codes, np.int16)))

    def _take_part(self, part: Part) -> None:
        assert self._sheet
        subject = as_text(self._options.subject or part.owner.subject or WEARER)
        if (feed := self._feeds.get(part.owner)) is None:
            name = part.owner.recording or "live"
            feed = self._feeds[part.owner] = Feed(
                subject, name, self._sheet, self._roles, self._options
            )
        earlier = self._current.setdefault(label_key(subject), feed)
        if earlier is not feed:
            self._arrivals += earlier.hurry() if earlier.rows >= _HEAD_LINES else []
            self._current[label_key(subject)] = feed
        codes = (
            part.codes
            if self._given_code == UNLABELLED
            else np.full_like(part.codes, self._given_code)
        )
        stamps = (
            np.arange(feed.rows, feed.rows + len(codes), dtype=float)
            if part.stamps is None
            else np.array(part.stamps)
        )
        self._arrivals += feed.take(Samples(stamps, part.values.T, codes, self._vocabulary.names))

    def _take_span(self, start: Any, end: Any, label: Any, subject: Any = None) -> None:
        if self._options.ignore_labels:
            return
        if subject:
            feed = self._current.get(label_key(as_text(subject)))
        else:
            feed = next(iter(self._current.values())) if len(self._current) == 1 else None
        if feed is None:
            raise InputError("the label is for no subject that has sent samples")
        order = (self._roles.clocks[0].order if self._roles.clocks else None) or "mdy"
        try:
            first, last = as_time(start, order), as_time(end, order)
        except ValueError:
            raise InputError("the label's start and end are not times") from None
        if isinstance(first, Moment) != isinstance(last, Moment) or not _position(
            first
        ) < _position(last):
            raise InputError("the label doesn't end after it starts")
        if (code := self._vocabulary.code(label)) == UNLABELLED:
            raise InputError("the label names no activity")
        self._arrivals += feed.label(first, last, self._vocabulary.names[code])


def _position(when: float | Moment) -> float:
    return when.micros if isinstance(when, Moment) else when


def _sample_record(line: str) -> Record | None:
    try:
        record = parse_json(line)
    except ValueError:
        return None
    return None if span_fields(record) else record
