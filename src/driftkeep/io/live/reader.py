"""Reads a live stream with the same guesses as `read`."""

import codecs
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from driftkeep.errors import InputError
from driftkeep.io.columns.owners import Splitter
from driftkeep.io.devices.sensor_logger import NO_PLATFORM, SENSORS, is_pushed, pushed_readings
from driftkeep.io.files import WESTERN, NoSignalError
from driftkeep.io.live.feed import Arrival
from driftkeep.io.live.feeds import Feeds
from driftkeep.io.live.phones import Phone
from driftkeep.io.options import Options
from driftkeep.io.sheets import Sheet, frame_sheet, polars_errors, renamed
from driftkeep.io.text.printouts import is_json, record_in, unwrapped
from driftkeep.io.text.records import samples_in
from driftkeep.io.text.rows import RowParser, Span, span_in
from driftkeep.io.text.sheet import TextSheet
from driftkeep.limits import MAX_LINE_BYTES

_NOT_A_ROW = (ValueError, KeyError, TypeError, OverflowError, RecursionError)
_NAME = "the stream"
_HEAD_ROWS = 40
_MOST_HEAD_LINES = 400


class LiveReader:
    """Turns text or chunks of rows into each subject's samples and late labels, in order.

    Takes the keywords of `read`. The first two seconds of a stream are held to find its rate and
    units. `malformed` counts the lines that were skipped, and `problem` describes the first.
    `notices` gives a sentence on each other thing that was passed over.

    >>> reader = LiveReader()
    >>> lines = [f"{n / 50},0,1,0\\n" for n in range(150)]
    >>> rows, span = reader.feed("time,x,y,z\\n" + "".join(lines) + "oops\\n0,3,walking\\n")
    >>> len(rows.samples), span.label, reader.malformed
    (150, 'walking', 1)
    """

    def __init__(self, **keywords: Any) -> None:
        self._options = options = Options(**keywords)
        if options.labels is not None or options.label_from:
            raise InputError("a live stream takes its labels in a column, or in lines of their own")
        self.malformed = 0
        self.problem: str | None = None
        self._notices: list[str] = []
        self._feeds = Feeds(options, self._notices.append)
        self._decoder = codecs.getincrementaldecoder(options.encoding or "utf-8")(WESTERN)
        self._unfinished = ""
        self._head_lines: list[str] = []
        self._head_frames: list[pl.DataFrame] = []
        self._has_header = True
        self._parser = RowParser()
        self._table: Splitter | None = None
        self._phones: dict[tuple[str, str], Phone] = {}
        self._phone_tables: dict[tuple[str, ...], Splitter] = {}

    @property
    def subjects(self) -> int:
        """How many have sent rows so far."""
        return len(self._feeds.current)

    def notices(self) -> list[str]:
        """The sentences since the last call."""
        notices, self._notices[:] = list(dict.fromkeys(self._notices)), []
        return notices

    @np.errstate(all="ignore")
    def feed(self, data: bytes | str) -> list[Arrival]:
        """Take lines, cut anywhere: CSV, JSON, `name=value`, or messages of Sensor Logger."""
        text = self._unfinished + (data if isinstance(data, str) else self._decoder.decode(data))
        text = text.replace("\0", "").replace("\ufeff", "").replace("\r", "\n")
        *lines, unfinished = text.split("\n")
        self._unfinished = unfinished[: MAX_LINE_BYTES + 1]
        for line in filter(str.strip, lines):
            line = unwrapped(line) if len(line) <= MAX_LINE_BYTES else "\ufffd"
            if self._table or self._phones or is_pushed(line):
                self._take_line(line)
                continue
            self._head_lines.append(line)
            if len(self._head_lines) % _HEAD_ROWS == 0:
                self._start_lines(must=len(self._head_lines) >= _MOST_HEAD_LINES)
        return self._feeds.collect()

    @np.errstate(all="ignore")
    def push(self, chunk: Any) -> list[Arrival]:
        """Take rows as a frame, a mapping of arrays or an array; a flat array is one row.

        A mapping of one `start`, `end` and `label` (and `subject`) labels an earlier span. One
        with a list as its `payload` is a message of Sensor Logger.
        """
        if isinstance(chunk, Mapping) and isinstance(chunk.get("payload"), list):
            return self.feed(json.dumps({"payload": [], **chunk}, default=str) + "\n")
        if isinstance(chunk, Mapping) and (span := span_in(chunk)):
            self._start_frames()
            self._take_span(span)
            return self._feeds.collect()
        chunk = np.atleast_2d(chunk) if isinstance(chunk, np.ndarray) else chunk
        frame, self._has_header = renamed(chunk, self._options, _NAME)
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        if self._table:
            self._feeds.take_frame(self._table, frame)
        elif len(frame):
            # A copy, since the caller may reuse its buffers.
            self._head_frames.append(frame.reverse().reverse())
            if sum(map(len, self._head_frames)) >= _HEAD_ROWS:
                self._start_frames()
        return self._feeds.collect()

    @np.errstate(all="ignore")
    def close(self) -> list[Arrival]:
        """End the input, and give what was still held."""
        arrivals = self.feed("\n")
        if len(self._head_lines) > 1 and not self._phones:
            self._start_lines(must=True)
        self._start_frames()
        for key in self._phones:
            self._take_rows_of(key, last=True)
        return arrivals + self._feeds.collect(last=True)

    def _start_frames(self) -> None:
        frames, self._head_frames = self._head_frames, []
        if frames:
            with polars_errors(_NAME):
                frame = pl.concat(frames, how="diagonal_relaxed")
            sheet = Sheet.of(_NAME, frame[:_HEAD_ROWS].lazy(), self._options, self._has_header)
            self._table = self._feeds.table(sheet)
            self._feeds.take_frame(self._table, frame)

    def _start_lines(self, must: bool) -> None:
        """Find the table in the first lines, unless more may come and they are too few."""
        try:
            sheet = self._head_sheet()
            if not must and len(sheet.head) < _HEAD_ROWS // 2:
                return
            self._table = self._feeds.table(sheet)
        except NoSignalError:
            if must:
                raise
            return
        self._parser = sheet.parser(self._table.roles.clock)
        lines, self._head_lines = self._head_lines, []
        for line in lines[sheet.first_row - 1 :]:
            self._take_line(line)

    def _head_sheet(self) -> Sheet:
        records = [r for r in map(record_in, self._head_lines) if r and not span_in(r)]
        texts = ["" if is_json(line) else line for line in self._head_lines]
        if 2 * len(records) <= sum(not record_in(text) for text in texts if text):
            return TextSheet(_NAME, "\n".join(texts).encode(errors="replace"), self._options)
        records = [sample for record in records for sample in samples_in(record)]
        keys = dict.fromkeys(key for record in records for key in record)
        table = {key: np.array([record.get(key) for record in records], object) for key in keys}
        return frame_sheet(table, self._options, _NAME)

    def _take_line(self, line: str) -> None:
        parsed = key = None
        try:
            if is_pushed(line):
                key = self._take_message(json.loads(line))
            elif not isinstance(parsed := self._parser.parse(line), Span | None):
                if not self._table:
                    raise ValueError("no message")
                self._table.meet(parsed)
                for sample in samples_in(parsed):
                    self._feeds.take_row(self._table, sample)
        except _NOT_A_ROW as error:
            self._skip(line, error)
        if key:
            self._take_rows_of(key)
        elif isinstance(parsed, Span):
            self._feeds.hand_over()
            try:
                self._take_span(parsed)
            except InputError as error:
                self._skip(line, error)

    def _skip(self, line: str, error: Exception) -> None:
        self.malformed += 1
        cause = error if isinstance(error, InputError) else "it is not a row of the stream's table"
        if self.problem and isinstance(error, InputError):
            self._notices.append(f"skipped {line[:80]!r}: {cause}")
        self.problem = self.problem or f"{line[:80]!r}: {cause}"

    def _take_span(self, span: Span) -> None:
        if not self._options.ignore_labels:
            self._feeds.label(span)

    def _take_message(self, message: Any) -> tuple[str, str]:
        device, session, readings = pushed_readings(message)
        if (key := (device, session)) not in self._phones:
            self._phones[key] = Phone()
            if readings and all(sensor not in SENSORS for sensor, _ in readings):
                self._notices.append(
                    f"{device} must send the phone's own accelerometer or gyroscope"
                )
        self._phones[key].add(readings)
        return key

    def _take_rows_of(self, key: tuple[str, str], last: bool = False) -> None:
        if (frame := self._phones[key].rows(last)) is None:
            return
        frame = frame.with_columns(subject=pl.lit(key[0]), recording=pl.lit(key[1]))
        if (sensors := tuple(self._phones[key].sensors)) not in self._phone_tables:
            self._phone_tables[sensors] = self._feeds.table(frame_sheet(frame, Options(), _NAME))
            if "Accelerometer" in sensors and not self._options.platform:
                self._notices.append(NO_PLATFORM)
        self._feeds.take_frame(self._phone_tables[sensors], frame)
