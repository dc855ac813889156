"""Which examples are held out, and the proof that none of their samples is learned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.evaluation.examples import Examples, numbered, whereabouts
from driftkeep.evaluation.excerpts import TOUCH
from driftkeep.evaluation.stages import Staging
from driftkeep.io import label_key

_ONE_IN = 4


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
    tests_strangers: bool = False
    """Whether the held-out subjects belong to no stage, so that all stages are tested on them."""


def plan_splits(
    examples: Examples, staging: Staging, held_out: Sequence[str] | Array | None, folds: int | None
) -> list[Split]:
    """Hold out each fold, or the given subjects or examples, else choose. Leaks are refused."""
    everything = np.ones(len(examples), bool)
    if folds is not None:
        if held_out is not None:
            raise InputError("--folds holds out every subject in turn, so it takes no --held-out")
        splits = [_whole_subjects(examples, each, everything) for each in _folds(examples, folds)]
    elif held_out is None:
        split = _every_fourth_subject(examples, everything)
        if _covered(staging, split) < 1 - 1 / _ONE_IN:
            split = _last_quarters(examples, staging, everything)
        splits = [split]
    elif (chosen := np.atleast_1d(held_out)).dtype != bool:
        splits = [_whole_subjects(examples, [str(subject) for subject in chosen], everything)]
    elif chosen.shape in [(len(examples),), (len(examples.signals),)]:
        test = chosen if len(chosen) == len(examples) else chosen[examples.origin["track"]]
        splits = [Split("given", ~test, test)]
    else:
        raise InputError(f"held_out has {len(chosen):,} values for {len(examples):,} examples")
    return [_checked(examples, staging, split) for split in splits]


def validation_split(examples: Examples, staging: Staging, outer: Split) -> Split:
    """The examples that `outer` learns, split again: by subject if it is, and has several."""
    split = _every_fourth_subject(examples, outer.train)
    if outer.kind != "subject" or not split.train.any():
        split = _last_quarters(examples, staging, outer.train)
    return _checked(examples, staging, split)


def _checked(examples: Examples, staging: Staging, split: Split) -> Split:
    _refuse_overlap(examples, split)
    split = _without_copies(examples.origin, split)
    split = replace(split, test=split.test & examples.origin["asked"].to_numpy())
    if _covered(staging, split):
        return split
    if (
        split.kind == "subject"
        and staging.kind != "class"
        and split.train.any()
        and split.test.any()
    ):
        return replace(split, tests_strangers=True)
    raise InputError(
        f"no stage by {staging.kind} has data both to learn and to test on: the split leaves "
        f"{split.train.sum():,} to learn and {split.test.sum():,} to test on in all; "
        "give more data, or change --stages, --held-out or --window"
    )


def _folds(examples: Examples, folds: int) -> list[list[str]]:
    """The subjects in sorted order, dealt out in turn."""
    subjects = sorted(examples.origin["subject"].unique())
    if len(subjects) < 2:
        raise InputError(
            "--folds needs several subjects, and the data have one; "
            "--subject-column or --subject-from says who is who"
        )
    if not isinstance(folds, int | np.integer) or not 2 <= folds <= len(subjects):
        raise InputError(f"--folds must be 2 to {len(subjects)}, the subjects' number, not {folds}")
    return [subjects[fold::folds] for fold in range(folds)]


def _covered(staging: Staging, split: Split) -> float:
    """The share of the staging's parts that are both learned and tested."""
    both = np.intersect1d(staging.part[split.train], staging.part[split.test])
    return len(both) / (staging.part.max() + 1)


def _refuse_overlap(examples: Examples, split: Split) -> None:
    if (shared := split.test & _touching(examples, split.train, gap=0)).any():
        raise LeakError(
            f"the split leaks: {shared.sum():,} of {split.test.sum():,} held-out windows overlap "
            f"windows that are learned, first in {whereabouts(examples.origin, shared)}; "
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


def _whole_subjects(examples: Examples, subjects: Sequence[str], pool: Array) -> Split:
    known = examples.origin["subject"]
    spelling = {label_key(name): name for name in known.unique()}
    subjects = [spelling.get(label_key(name), name) for name in subjects]
    if unknown := sorted(set(subjects) - set(spelling.values())):
        some = ", ".join(known.unique(maintain_order=True).head(10))
        raise InputError(f"no subject is called {', '.join(unknown)}; the data have {some}")
    test = known.is_in(list(subjects)).to_numpy()
    return Split("subject", pool & ~test, pool & test, subjects)


def _every_fourth_subject(examples: Examples, pool: Array) -> Split:
    subjects = sorted(examples.origin["subject"].filter(pool).unique())
    return _whole_subjects(examples, subjects[_ONE_IN - 1 :: _ONE_IN] or subjects[-1:], pool)


def _last_quarters(examples: Examples, staging: Staging, pool: Array) -> Split:
    """The end of each subject's share of each part and class, a window apart from the rest."""
    has_classes = examples.problem.task == "classification"
    label = pl.Series(examples.y.tolist()) if has_classes else 0
    is_late = pl.int_range(pl.len()) >= pl.len() - (pl.len() + _ONE_IN // 2) // _ONE_IN
    frame = examples.origin.with_columns(part=staging.part, label=label, pool=pool)
    is_late = is_late.over("part", "subject", "label", "pool", "asked") & pl.col("asked")
    test = pool & frame.select(is_late).to_series().to_numpy()
    window = (frame["end"] - frame["start"]).to_numpy().max()
    return Split("time", pool & ~_touching(examples, test, gap=window), test)


def _touching(examples: Examples, chosen: Array, gap: float) -> Array:
    return _near(examples.origin, chosen, gap) | (examples.most_among_overlaps(chosen) > 0)


def _near(origin: pl.DataFrame, chosen: Array, gap: float) -> Array:
    """Whether each window lies less than `gap` from a chosen one of the same recording."""
    start, end, is_chosen = pl.col("start"), pl.col("end"), pl.col("chosen")
    since = start - pl.when(is_chosen).then(end).forward_fill().over("track")
    until = pl.when(is_chosen).then(start).backward_fill().over("track") - end
    is_near = (pl.min_horizontal(since, until) < gap - TOUCH).fill_null(False)
    return origin.with_columns(chosen=chosen).select(is_near).to_series().to_numpy()


def last_overlap(examples: Examples, place: Array) -> Array:
    """For each window, the latest `place` among itself and the windows that overlap it."""
    track, start, end = (examples.origin[name].to_numpy() for name in ("track", "start", "end"))
    latest = np.maximum(place, examples.most_among_overlaps(place))
    for step in range(1, len(place)):
        same_track = track[step:] == track[:-step]
        early = np.flatnonzero(same_track & (start[step:] < end[:-step] - TOUCH))
        if not len(early):
            break
        latest[early] = np.maximum(latest[early], place[early + step])
        latest[early + step] = np.maximum(latest[early + step], place[early])
    return latest
