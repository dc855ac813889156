"""Hands each subject's live rows and late labels to that subject's feed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.columns.owners import Owner, Splitter
from driftkeep.io.columns.roles import assign_roles
from driftkeep.io.columns.units import blank_absurd
from driftkeep.io.labels.vocabulary import UNLABELLED, Vocabulary, as_text, label_key
from driftkeep.io.live.feed import FEWEST_ROWS, Arrival, Feed
from driftkeep.io.options import Options
from driftkeep.io.recording import WEARER
from driftkeep.io.samples import Samples
from driftkeep.io.sheets import Sheet, listing, polars_errors
from driftkeep.io.text.records import Record
from driftkeep.io.text.rows import Span

_MOST_FAILURES = 5
"""A stream of several subjects is refused once so many feeds have failed, and none has started."""


class Feeds:
    """The feeds of all subjects in one stream. One that fails is told of, and begins afresh."""

    def __init__(self, options: Options, tell: Callable[[str], None]) -> None:
        self._options, self._tell, self._vocabulary = options, tell, Vocabulary()
        self._given_code = self._vocabulary.code(None if options.ignore_labels else options.label)
        self._feeds: dict[Owner, Feed] = {}
        self.current: dict[str, Owner] = {}
        self._rows: dict[tuple[Splitter, Owner], list[list[Any]]] = {}
        self._arrivals: list[Arrival] = []
        self._failures: list[InputError] = []
        self._started = False

    def table(self, sheet: Sheet) -> Splitter:
        """What takes apart the rows of a table that begins as `sheet` does."""
        if (roles := assign_roles(sheet, self._options)).sensor:
            raise InputError("a live stream needs all its sensors on each line")
        if roles.skipped:
            self._tell(f"columns left out: {listing(list(roles.skipped))}")
        return Splitter(sheet, roles, self._options, self._vocabulary)

    def take_row(self, table: Splitter, record: Record) -> None:
        """Keep a row until the next `collect` or `label`."""
        owner, *row = table.split_row(record)
        self._rows.setdefault((table, owner), []).append(row)

    def take_frame(self, table: Splitter, frame: pl.DataFrame) -> None:
        """Take rows of any subjects."""
        table.meet(frame.columns)
        if lacking := [column for column in table.roles.measured if column not in frame]:
            raise InputError(f"the chunk lacks columns that earlier ones had: {', '.join(lacking)}")
        with polars_errors(table.sheet.name):
            for part in table.split(frame) if len(frame) else ():
                self._take(table, *part[:4])

    def label(self, span: Span) -> None:
        """Take a label for part of a subject's latest recording."""
        named = span.subject and not self._options.subject
        keys = [label_key(as_text(span.subject))] if named else list(self.current)
        if len(keys) != 1 or self.current.get(keys[0]) not in self._feeds:
            raise InputError("the label must name a subject that has sent samples")
        self._arrivals += self._feeds[self.current[keys[0]]].label(span)

    def hand_over(self) -> None:
        """Give the rows that were kept to their feeds."""
        kept, self._rows = self._rows, {}
        for (table, owner), rows in kept.items():
            stamps, values, codes = zip(*rows, strict=True)
            blank_absurd(by_column := np.array(values, np.float32).T)
            times = np.array(stamps, float) if table.roles.clocks else None
            self._take(table, owner, times, by_column, np.array(codes, np.int16))

    def collect(self, last: bool = False) -> list[Arrival]:
        """What has come since the last call. With `last`, also what the feeds still held."""
        self.hand_over()
        for owner, feed in list(self._feeds.items()) if last else ():
            self._run(owner, feed.close)
        if last and self._failures and not self._started:
            raise self._failures[0]
        arrivals, self._arrivals = self._arrivals, []
        return arrivals

    def _take(
        self, table: Splitter, owner: Owner, stamps: Array | None, values: Array, codes: Array
    ) -> None:
        subject = self._subject(owner)
        if owner not in self._feeds:
            self._feeds[owner] = Feed(subject, owner.recording or "live", table, self._tell)
        feed, key = self._feeds[owner], label_key(subject)
        before, self.current[key] = self.current.get(key, owner), owner
        if (earlier := self._feeds.get(before, feed)) is not feed and earlier.rows >= FEWEST_ROWS:
            self._run(before, earlier.hurry)
        if self._given_code != UNLABELLED:
            codes = np.full_like(codes, self._given_code)
        stamps = np.array(
            range(feed.rows, feed.rows + len(codes)) if stamps is None else stamps, float
        )
        self._run(
            owner, partial(feed.take, Samples(stamps, values.T, codes, self._vocabulary.names))
        )

    def _subject(self, owner: Owner) -> str:
        return as_text(self._options.subject or owner.subject or WEARER)

    def _run(self, owner: Owner, step: Callable[[], list[Arrival]]) -> None:
        try:
            self._arrivals += step()
            self._started |= self._feeds[owner].stream is not None
        except InputError as error:
            self._failures = [*self._failures, error][:_MOST_FAILURES]
            hopeless = not owner.subject or len(self._failures) == _MOST_FAILURES
            if hopeless and not self._started:
                raise
            rows = self._feeds.pop(owner).rows
            self._tell(f"passing over {rows:,} rows of {self._subject(owner)}: {error}")
