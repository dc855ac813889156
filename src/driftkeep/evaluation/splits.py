"""Which examples are held out, and the proof that none of their samples is learned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.evaluation.examples import Examples, numbered, whereabouts
from driftkeep.evaluation.stages import Staging
from driftkeep.io import label_key

_ONE_IN = 4
_TOUCH = 1e-6
"""Seconds by which two windows may seem to overlap through rounding alone."""


class LeakError(InputError):
    """A split in which some raw sample is both learned and tested on."""


@dataclass(frozen=True, eq=False)
class Split:
    """Masks over the examples. `subjects` are those held out whole, if any."""

    kind: str
    train: Array
    test: Array
    subjects: Sequence[str] = ()
    notes: Sequence[str] = ()


def plan_split(
    examples: Examples, staging: Staging, held_out: Sequence[str] | Array | None
) -> Split:
    """Hold out the given subjects or examples, else choose. A split that leaks is refused."""
    if held_out is None:
        split = _every_fourth_subject(examples, staging) or _last_quarters(examples, staging)
    elif (chosen := np.atleast_1d(held_out)).dtype != bool:
        split = _whole_subjects(examples, [str(subject) for subject in chosen])
    elif chosen.shape == (len(examples),):
        split = Split("given", ~chosen, chosen)
    else:
        raise InputError(f"held_out has {len(chosen):,} values for {len(examples):,} examples")
    _refuse_overlap(examples.origin, split)
    split = _without_copies(examples.origin, split)
    if not _covered(staging, split):
        raise InputError(
            f"no stage by {staging.kind} has data both to learn and to test on: the split leaves "
            f"{split.train.sum():,} to learn and {split.test.sum():,} to test on in all; "
            "give more data, or change --stages, --held-out or --window"
        )
    return split


def _covered(staging: Staging, split: Split) -> float:
    """The share of the staging's parts that are both learned and tested."""
    both = np.intersect1d(staging.part[split.train], staging.part[split.test])
    return len(both) / (staging.part.max() + 1)


def _refuse_overlap(origin: pl.DataFrame, split: Split) -> None:
    if (shared := split.test & _near(origin, split.train, gap=0)).any():
        raise LeakError(
            f"the split leaks: {shared.sum():,} of {split.test.sum():,} held-out windows overlap "
            f"windows that are learned, first in {whereabouts(origin, shared)}; "
            "hold out whole subjects or stretches"
        )


def _without_copies(origin: pl.DataFrame, split: Split) -> Split:
    """Test on no copy of a learned window, whatever its name, label, clock or cut.

    Public data sets hold a few. A subject with many is no new person, and is refused.
    """
    marks = origin["mark"].to_numpy()
    copied = split.test & (marks != 0) & np.isin(marks, marks[split.train])
    if not copied.any():
        return split
    _, subject = numbered(origin["subject"])
    share = np.bincount(subject, copied) / np.maximum(np.bincount(subject, split.test), 1)
    worst = copied & (subject == share.argmax())
    twin = split.train & (marks == marks[worst.argmax()])
    found = (
        f"{copied.sum():,} held-out windows are copies of windows that are learned, as "
        f"{whereabouts(origin, worst)} is of {whereabouts(origin, twin)}"
    )
    if share.max() > 1 / _ONE_IN:
        raise LeakError(f"the split leaks: {found}; remove one copy")
    test = split.test & ~_near(origin, copied, gap=0)
    return replace(split, test=test, notes=[f"{found}. They are left out of the test."])


def _whole_subjects(examples: Examples, subjects: Sequence[str]) -> Split:
    known = examples.origin["subject"]
    spelling = {label_key(name): name for name in known.unique()}
    subjects = [spelling.get(label_key(name), name) for name in subjects]
    if unknown := sorted(set(subjects) - set(spelling.values())):
        some = ", ".join(known.unique(maintain_order=True).head(10))
        raise InputError(f"no subject is called {', '.join(unknown)}; the data have {some}")
    test = known.is_in(list(subjects)).to_numpy()
    return Split("subject", ~test, test, subjects)


def _every_fourth_subject(examples: Examples, staging: Staging) -> Split | None:
    """None where that would leave over a quarter of the parts unlearned or untested."""
    subjects = sorted(examples.origin["subject"].unique())
    split = _whole_subjects(examples, subjects[_ONE_IN - 1 :: _ONE_IN] or subjects[-1:])
    return split if _covered(staging, split) >= 1 - 1 / _ONE_IN else None


def _last_quarters(examples: Examples, staging: Staging) -> Split:
    """The end of each subject's share of each part and class, a window apart from the rest."""
    has_classes = examples.problem.task == "classification"
    label = pl.Series(examples.y.tolist()) if has_classes else 0
    is_late = pl.int_range(pl.len()) >= pl.len() - (pl.len() + _ONE_IN // 2) // _ONE_IN
    frame = examples.origin.with_columns(part=staging.part, label=label)
    test = frame.select(is_late.over("part", "subject", "label")).to_series().to_numpy()
    window = frame["end"][0] - frame["start"][0]
    return Split("time", ~_near(frame, test, gap=window), test)


def _near(origin: pl.DataFrame, chosen: Array, gap: float) -> Array:
    """Whether each window lies less than `gap` from a chosen one of the same recording."""
    start, end, is_chosen = pl.col("start"), pl.col("end"), pl.col("chosen")
    since = start - pl.when(is_chosen).then(end).forward_fill().over("track")
    until = pl.when(is_chosen).then(start).backward_fill().over("track") - end
    is_near = (pl.min_horizontal(since, until) < gap - _TOUCH).fill_null(False)
    return origin.with_columns(chosen=chosen).select(is_near).to_series().to_numpy()


def last_overlap(origin: pl.DataFrame, place: Array) -> Array:
    """For each window, the latest `place` among itself and the windows that overlap it."""
    track, start, end = (origin[name].to_numpy() for name in ("track", "start", "end"))
    latest = place.copy()
    for step in range(1, len(place)):
        same_track = track[step:] == track[:-step]
        early = np.flatnonzero(same_track & (start[step:] < end[:-step] - _TOUCH))
        if not len(early):
            break
        latest[early] = np.maximum(latest[early], place[early + step])
        latest[early + step] = np.maximum(latest[early + step], place[early])
    return latest
