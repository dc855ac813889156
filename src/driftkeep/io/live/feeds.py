"""Hands each subject's live rows and late labels to that subject's feed."""

from contextlib import suppress

import numpy as np
import polars as pl

from driftkeep.errors import InputError
from driftkeep.io.clocks.dates import Moment, parse_moment
from driftkeep.io.columns.owners import Owner, Part, Splitter
from driftkeep.io.columns.roles import assign_roles
from driftkeep.io.labels.vocabulary import UNLABELLED, Vocabulary, as_text, label_key
from driftkeep.io.live.feed import FEWEST_ROWS, Arrival, Feed, When
from driftkeep.io.options import Options
from driftkeep.io.recording import WEARER
from driftkeep.io.samples import Samples
from driftkeep.io.sheets import Sheet, polars_errors
from driftkeep.io.text.rows import Span, as_number


class Feeds:
    """The feeds of all subjects in one stream, whose table begins as `sheet` does."""

    def __init__(self, sheet: Sheet, options: Options) -> None:
        self._sheet, self._options, self._roles = sheet, options, assign_roles(sheet, options)
        if self._roles.sensor:
            raise InputError("a live stream needs all its sensors on each line")
        self._vocabulary = Vocabulary()
        self._given_code = self._vocabulary.code(None if options.ignore_labels else options.label)
        self.splitter = Splitter(sheet, self._roles, options, self._vocabulary)
        self._feeds: dict[Owner, tuple[str, Feed]] = {}
        self._current: dict[str, Feed] = {}
        self._arrivals: list[Arrival] = []

    def collect(self) -> list[Arrival]:
        """What has come since the last call."""
        arrivals, self._arrivals = self._arrivals, []
        return arrivals

    def close(self) -> list[Arrival]:
        """What the feeds still held."""
        return [arrival for _, feed in self._feeds.values() for arrival in feed.close()]

    def take_frame(self, frame: pl.DataFrame) -> None:
        """Take rows of any subjects."""
        self.splitter.meet(frame.columns)
        if lacking := [column for column in self._roles.measured if column not in frame]:
            raise InputError(f"the chunk lacks columns that earlier ones had: {', '.join(lacking)}")
        with polars_errors(self._sheet.name):
            for part in self.splitter.split(frame) if len(frame) else ():
                self.take(part)

    def take(self, part: Part) -> None:
        """Take rows of one subject."""
        key, feed = self._feeds.get(part.owner) or self._new_feed(part.owner)
        earlier, self._current[key] = self._current.get(key, feed), feed
        if earlier is not feed and earlier.rows >= FEWEST_ROWS:
            self._arrivals += earlier.hurry()
        codes = part.codes
        if self._given_code != UNLABELLED:
            codes = np.full_like(codes, self._given_code)
        counted = range(feed.rows, feed.rows + len(codes))
        stamps = np.array(counted if part.stamps is None else part.stamps, float)
        self._arrivals += feed.take(Samples(stamps, part.values.T, codes, self._vocabulary.names))

    def _new_feed(self, owner: Owner) -> tuple[str, Feed]:
        subject = as_text(self._options.subject or owner.subject or WEARER)
        feed = Feed(subject, owner.recording or "live", self._sheet, self._roles, self._options)
        return self._feeds.setdefault(owner, (label_key(subject), feed))

    def label(self, span: Span) -> None:
        """Take a label for part of a subject's latest recording."""
        keys = [label_key(as_text(span.subject))] if span.subject else list(self._current)
        if len(keys) != 1 or keys[0] not in self._current:
            raise InputError("the label must name a subject that has sent samples")
        start, end = self._when(span.start), self._when(span.end)
        ends = [when.micros if isinstance(when, Moment) else when for when in (start, end)]
        if type(start) is not type(end) or not ends[0] < ends[1]:
            raise InputError("the label doesn't end after it starts")
        if (code := self._vocabulary.code(span.label)) == UNLABELLED:
            raise InputError("the label names no activity")
        self._arrivals += self._current[keys[0]].label(start, end, self._vocabulary.names[code])

    def _when(self, cell: object) -> When:
        order = self._roles.clocks[0].order if self._roles.clocks else None
        with suppress(ValueError, OverflowError):
            return parse_moment(str(cell), order or "mdy") or as_number(cell)
        raise InputError("the label's start and end are not times")
