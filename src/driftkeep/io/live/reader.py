"""Reads a live stream with the same guesses as `read`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from driftkeep.errors import InputError
from driftkeep.io.files import NoSignalError
from driftkeep.io.live.feed import Arrival
from driftkeep.io.live.feeds import Feeds
from driftkeep.io.options import Options
from driftkeep.io.sheets import Sheet, polars_errors, renamed
from driftkeep.io.text.rows import Lines, RowParser, Span, head_sheet, span_in

_NAME = "the stream"
_HEAD_ROWS = 40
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
        self._lines = Lines(options.encoding)
        self._head_lines: list[str] = []
        self._head_frames: list[pl.DataFrame] = []
        self._has_header = True
        self._parser: RowParser | None = None
        self._feeds: Feeds | None = None

    @np.errstate(all="ignore")
    def feed(self, data: bytes | str) -> list[Arrival]:
        """Take CSV with its header first, JSON lines or lines of `name=value`, cut anywhere."""
        for line in self._lines.add(data):
            if self._parser:
                self._take_line(line)
                continue
            self._head_lines.append(line)
            if len(self._head_lines) % _HEAD_ROWS == 0:
                self._start_lines(must=len(self._head_lines) >= _MOST_HEAD_LINES)
        return self._collected()

    @np.errstate(all="ignore")
    def push(self, chunk: Any) -> list[Arrival]:
        """Take rows as a frame, a mapping of arrays or an array; a flat array is one row.

        A mapping of one `start`, `end` and `label` (and `subject`) labels an earlier span.
        """
        if isinstance(chunk, Mapping) and (span := span_in(chunk)):
            self._start_frames()
            self._take_span(span)
            return self._collected()
        chunk = np.atleast_2d(chunk) if isinstance(chunk, np.ndarray) else chunk
        frame, self._has_header = renamed(chunk, self._options, _NAME)
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        if self._feeds:
            self._feeds.take_frame(frame)
        elif len(frame):
            # A copy, since the caller may reuse its buffers.
            self._head_frames.append(frame.reverse().reverse())
            if sum(map(len, self._head_frames)) >= _HEAD_ROWS:
                self._start_frames()
        return self._collected()

    @np.errstate(all="ignore")
    def close(self) -> list[Arrival]:
        """End the input, and give what was still held."""
        arrivals = self.feed("\n")
        if len(self._head_lines) > 1:
            self._start_lines(must=True)
        self._start_frames()
        arrivals += self._collected()
        return arrivals + self._feeds.close() if self._feeds else arrivals

    def _collected(self) -> list[Arrival]:
        self._hand_over()
        return self._feeds.collect() if self._feeds else []

    def _start_frames(self) -> None:
        frames, self._head_frames = self._head_frames, []
        if frames:
            with polars_errors(_NAME):
                frame = pl.concat(frames, how="diagonal_relaxed")
            sheet = Sheet.of(_NAME, frame[:_HEAD_ROWS].lazy(), self._options, self._has_header)
            self._feeds = Feeds(sheet, self._options)
            self._feeds.take_frame(frame)

    def _start_lines(self, must: bool) -> None:
        """Find the table in the first lines, unless more may come and they are too few."""
        try:
            sheet = head_sheet(self._head_lines, self._options, _NAME)
            if not must and len(sheet.head) < _HEAD_ROWS // 2:
                return
            self._feeds = Feeds(sheet, self._options)
        except NoSignalError:
            if must:
                raise
            return
        self._parser = RowParser(sheet, self._feeds.splitter)
        lines, self._head_lines = self._head_lines, []
        for line in lines[sheet.first_row - 1 :]:
            self._take_line(line)

    def _take_line(self, line: str) -> None:
        assert self._parser
        try:
            span = self._parser.take(line)
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            self._skip(line, error)
            return
        if span:
            self._hand_over()
            try:
                self._take_span(span)
            except InputError as error:
                self._skip(line, error)

    def _skip(self, line: str, error: Exception) -> None:
        self.malformed += 1
        cause = error if isinstance(error, InputError) else "it is not a row of the stream's table"
        self.problem = self.problem or f"{line[:80]!r}: {cause}"

    def _hand_over(self) -> None:
        if self._parser and self._feeds:
            for part in self._parser.parts():
                self._feeds.take(part)

    def _take_span(self, span: Span) -> None:
        if self._feeds is None:
            raise InputError("a label came before any samples")
        if not self._options.ignore_labels:
            self._feeds.label(span)
