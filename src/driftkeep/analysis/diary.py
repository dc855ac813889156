"""Minutes and bouts of each activity, by local day, by hour or by recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from numbers import Real

import polars as pl

from driftkeep.analysis.local_time import MICROSECONDS, on_the_clock
from driftkeep.analysis.spans import Answered, answered_spans
from driftkeep.errors import InputError
from driftkeep.events import Event, wall_clock
from driftkeep.io import Recording
from driftkeep.pipeline.answers import NOT_WORN

VALID_HOURS = 10.0
"""The wear time that makes a day valid, unless another is given."""

_KEYS = {"day": ["day"], "hour": ["day", "hour", "utc_offset"], "recording": ["recording"]}
_MINUTE = 60 * MICROSECONDS
_LONGEST_SEAM = MICROSECONDS // 10
"""A bout goes on from one file into the next if they meet this closely."""
_BEGIN, _FINISH = pl.col("begin"), pl.col("finish")
_MINUTES = ((_FINISH - _BEGIN).sum() / _MINUTE).round(6)


@dataclass(frozen=True, eq=False)
class Diary:
    """What each subject did at each recorded moment, on their own clock. `Diary.of` makes one.

    Attributes
    ----------
    pieces
        The answered spans of time, from which `table` and `timeline` are made.
    changes
        Each drift event with its local time, or with None if that is not known.
    fixed_zones
        The zones in the data that are only an offset from UTC, and so never change their clocks.
    """

    pieces: pl.DataFrame
    changes: list[tuple[Event, datetime | None]]
    fixed_zones: frozenset[str]

    @classmethod
    def of(cls, outcome: Answered, recordings: Sequence[Recording]) -> "Diary":
        """Make a diary from a model's answers. No sample is read again.

        Parameters
        ----------
        outcome
            What `Recognizer.recognise` returned.
        recordings
            The recordings that it answered, as `read` returned them.

        Returns
        -------
        Diary
            The diary of all their subjects.
        """
        origins = {(r.subject, r.name): r.origin for r in recordings}
        names = pl.DataFrame(
            [(r.subject, r.name) for r in recordings],
            {"subject": pl.String, "recording": pl.String},
            orient="row",
        )
        pieces = on_the_clock(answered_spans(outcome, recordings), recordings)
        pieces = _with_overlaps(pieces.hstack(names[pieces["source"]]))
        changes = []
        for event in outcome.events:
            origin = origins.get((event.subject, event.recording))
            changes.append((event, origin and wall_clock(origin, event.time)))
        zones = {origin.tzinfo for origin in origins.values() if origin and origin.tzinfo}
        fixed = frozenset(str(zone) for zone in zones if zone.utcoffset(None) is not None)
        return cls(pieces.drop("source", "stretch", "confidence"), changes, fixed)

    @classmethod
    def join(cls, diaries: Sequence["Diary"]) -> "Diary":
        """Join the diaries of different subjects.

        Parameters
        ----------
        diaries
            One or more. No subject may be in two of them.

        Returns
        -------
        Diary
            The diary of all their subjects.
        """
        return cls(
            pl.concat(diary.pieces for diary in diaries),
            [change for diary in diaries for change in diary.changes],
            frozenset().union(*(diary.fixed_zones for diary in diaries)),
        )

    def table(self, by: str = "day", valid_hours: float = VALID_HOURS) -> pl.DataFrame:
        """Add the diary up into minutes and bouts of each activity.

        Parameters
        ----------
        by
            The period: `"day"`, `"hour"` or `"recording"`.
        valid_hours
            The hours of wear from which `valid_day` is true.

        Returns
        -------
        polars.DataFrame
            A row for each subject, period and activity, with its `minutes` and `bouts`, and the
            whole period's `recorded_minutes` and `wear_minutes`. Days and hours have `valid_day`.
        """
        check_summary(by, valid_hours)
        pieces = _with_periods(self.pieces) if by == "recording" else self._counted_once
        keys = ["subject", *_KEYS[by]]
        spent = pieces.group_by(*keys, "activity").agg(
            minutes=_MINUTES, bouts=pl.col("bout").n_unique().cast(pl.Int64)
        )
        # An activity that was not done gets a zero, or a mean over days would leave those out.
        table = (
            _totals(pieces, keys)
            .sort("subject", maintain_order=True)
            .join(
                spent.select(pl.col("activity").unique().sort()),
                how="cross",
                maintain_order="left_right",
            )
            .join(spent, [*keys, "activity"], "left", nulls_equal=True, maintain_order="left")
            .with_columns(pl.col("minutes", "bouts").fill_null(0))
            .select(*keys, "activity", "minutes", "bouts", "recorded_minutes", "wear_minutes")
        )
        if by == "recording":
            return table
        valid = _totals(pieces, ["subject", "day"]).select(
            "subject", "day", valid_day=pl.col("wear_minutes") >= 60 * valid_hours
        )
        return table.join(valid, ["subject", "day"], "left", maintain_order="left")

    def timeline(self) -> pl.DataFrame:
        """List what was done when. Recordings with no date are left out.

        Returns
        -------
        polars.DataFrame
            A row for each span, which lies within one hour: `subject`, its local start `clock`, its
            length in `seconds`, and `activity`.
        """
        seconds = (_FINISH - _BEGIN) / MICROSECONDS
        dated = self._counted_once.filter("dated")
        return dated.select("subject", "clock", seconds.alias("seconds"), "activity")

    @property
    def notes(self) -> list[str]:
        """What a reader of the days and hours should know about the data."""
        notes = []
        if len(undated := self.pieces.filter(~pl.col("dated"))["recording"].unique().sort()):
            notes.append(
                f"There is no date in {_some(undated)}, so that time is listed under no day."
            )
        if len(shared := self.pieces.filter(pl.col("covered") - _BEGIN > _LONGEST_SEAM)):
            minutes = shared.select((pl.min_horizontal("covered", _FINISH) - _BEGIN).sum()).item()
            notes.append(
                f"{minutes / _MINUTE:,.1f} minutes of {_some(shared['recording'].unique().sort())} "
                "are also in another recording of the same subject, and count once."
            )
        return notes

    @cached_property
    def _counted_once(self) -> pl.DataFrame:
        """In order of time, without what an earlier recording of the subject holds too."""
        pieces = self.pieces.with_columns(begin=pl.max_horizontal(_BEGIN, "covered"))
        in_time = pl.when("dated").then(_BEGIN)
        ordered = pieces.filter(_FINISH > _BEGIN).sort(
            "subject", in_time, nulls_last=True, maintain_order=True
        )
        return _with_periods(ordered)


def check_summary(by: str, valid_hours: float) -> None:
    """Raise `InputError` for settings that `Diary.table` would refuse, before any work is done.

    Parameters
    ----------
    by, valid_hours
        As in `Diary.table`.
    """
    if by not in list(_KEYS):
        raise InputError(f"a summary is by day, hour or recording, not by {by!r}")
    if not (isinstance(valid_hours, Real) and 0 <= float(valid_hours) <= 24):
        raise InputError(f"the hours of a valid day must be from 0 to 24, not {valid_hours!r}")


def _with_overlaps(pieces: pl.DataFrame) -> pl.DataFrame:
    """Adds `covered`, the moment up to which the subject's earlier stretches reach."""
    keys = ["source", "stretch"]
    stretches = (
        pieces.filter("dated")
        .group_by(*keys, "subject")
        .agg(_BEGIN.min(), _FINISH.max())
        .sort("begin", "source")
        .select(*keys, covered=_FINISH.cum_max().shift().over("subject"))
    )
    return pieces.join(stretches, keys, "left", maintain_order="left")


def _with_periods(pieces: pl.DataFrame) -> pl.DataFrame:
    clock = pl.when("dated").then(_BEGIN + pl.col("offset").fill_null(0)).cast(pl.Datetime("us"))
    activity = pl.col("activity")
    goes_on = ((_BEGIN - _FINISH.shift()).abs() <= _LONGEST_SEAM) & (activity == activity.shift())
    return pieces.with_columns(
        clock=clock,
        day=clock.dt.date(),
        hour=clock.dt.hour(),
        utc_offset=pl.col("offset") / (60 * _MINUTE),
        bout=(~goes_on).fill_null(True).cum_sum(),
    )


def _totals(pieces: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    worn = (_FINISH - _BEGIN).filter(pl.col("activity") != NOT_WORN).sum() / _MINUTE
    return pieces.group_by(keys, maintain_order=True).agg(
        recorded_minutes=_MINUTES, wear_minutes=worn.round(6)
    )


def _some(names: pl.Series) -> str:
    return ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)
