"""Run every method with every seed."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from driftkeep._support import parallel
from driftkeep.contract import Array, Source
from driftkeep.errors import InputError
from driftkeep.evaluation.examples import Examples, numbered
from driftkeep.evaluation.groups import read_groups
from driftkeep.evaluation.measures import Score
from driftkeep.evaluation.methods import Method, name_methods
from driftkeep.evaluation.preparation import prepare
from driftkeep.evaluation.prequential import Feedback, predict_then_learn, usual_block
from driftkeep.evaluation.results import Evaluation, Run
from driftkeep.evaluation.splits import plan_split
from driftkeep.evaluation.stages import column_named, plan_stages
from driftkeep.evaluation.trial import Course, learn_at_once, learn_stages
from driftkeep.limits import MAX_SEEDS


def evaluate(
    data: Any,
    stages: str | ArrayLike | None = None,
    methods: Any = "ridge",
    seeds: int | Iterable[int] = 1,
    *,
    stage_count: int | None = None,
    held_out: Sequence[str] | Array | None = None,
    groups: Any = None,
    forward_transfer: bool = True,
    prequential: bool = True,
    reference: bool = True,
    label_delay: int = 0,
    label_share: float = 1.0,
    block: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[float], None] | None = None,
    **preparing: Any,
) -> Evaluation:
    """Teach `data` to each method in stages, and measure what it gains and loses.

    Args:
        data: anything that `driftkeep.read` takes or gives, a feature table with `target`, or
            the `Examples` from `prepare`, whose features are then not computed again.
        stages: "class" (the default for recordings), "subject", "recording", "time" (the
            default for tables), a column's name, or a value for each example.
        methods: one method, a list, or a dict from names to methods. A method is a name with
            any options, as in "replay:network=cnn"; an unfitted scikit-learn `partial_fit` model
            or River model; or a function from `(problem, seed)` to a new learner.
        seeds: how many, from 0, or which. Seeds other than 0 also shuffle classes and subjects.
        stage_count: by default two classes, one subject, recording or value, or a fifth of the
            time make a stage.
        held_out: the subjects to test on, or a mask over the examples. By default every fourth
            subject where the stages allow, else the last quarter of each stage and class.
        groups: a file or frame with a row for each subject, to compare groups by its columns.
        forward_transfer, prequential, reference: measures that cost extra training.
        label_delay, label_share, block: in test-then-train, labels come this many examples
            late, for this share of them, after blocks of this many (1 row, or 8 windows).
        jobs, scheduler: local processes (all cores by default), or a Dask scheduler's address.
        on_progress: called with the share of the work that each finished run was.
        preparing: the keywords of `prepare`, such as `window`, `hop` and `target`.

    Raises:
        InputError: for unusable data or settings; as `LeakError`, for a split that leaks.
    """
    seeds = _listed(seeds)
    named = name_methods(methods)
    examples = _examples(data, column_named(stages), preparing)
    block = usual_block(examples.is_table) if block is None else block
    feedback = Feedback(label_delay, label_share, block)
    staging = plan_stages(examples, stages, stage_count)
    split = plan_split(examples, staging, held_out)
    subjects, _ = numbered(examples.origin["subject"])
    grouping = {} if groups is None else read_groups(groups, subjects)

    plan = _Plan(
        np.flatnonzero(split.train),
        np.flatnonzero(split.test),
        examples.origin.select("track", "start", "end", "mark"),
        forward_transfer,
        feedback if prequential else None,
        reference,
    )
    work = []
    for name, given in named.items():
        method = Method(name, given, examples.problem, examples.classes, examples.names)
        x = examples.windows if method.build(0).reads == "windows" else examples.x
        for seed in seeds:
            stage, units = staging.draw(seed)
            work.append(_Job(plan, method, seed, _course(examples, x, stage, len(units)), units))

    runs: dict[str, list[Run]] = {name: [] for name in named}
    for job, run in zip(work, parallel.run(_run, work, jobs, scheduler), strict=True):
        runs[job.method.name].append(run)
        if on_progress:
            on_progress(1 / len(work))
    settings = {
        "stages": staging.kind,
        "methods": [given if isinstance(given, str) else repr(given) for given in named.values()],
        "seeds": seeds,
        **examples.settings,
        "stage_count": stage_count,
        "held_out": list(split.subjects) or None,
        "groups": str(groups) if isinstance(groups, str | os.PathLike) else None,
        "forward_transfer": forward_transfer,
        "prequential": prequential,
        "reference": reference,
        "label_delay": label_delay,
        "label_share": label_share,
        "block": block,
    }
    return Evaluation(runs, settings, examples, split, grouping)


@dataclass(frozen=True, eq=False)
class _Plan:
    train: Array
    test: Array
    origin: pl.DataFrame
    forward_transfer: bool
    feedback: Feedback | None
    reference: bool


@dataclass(frozen=True, eq=False)
class _Job:
    plan: _Plan
    method: Method
    seed: int
    course: Course
    units: list[list[str]]


def _run(job: _Job) -> Run:
    plan, course, seed, build = job.plan, job.course, job.seed, job.method.build
    learner = build(seed)
    progress = learn_stages(course, learner, plan.train, plan.test, plan.forward_transfer)
    run = Run(seed, job.units, progress, learner.keeps_data, learner.growth)
    if plan.feedback:
        follower = build(seed, online=True)
        run.prequential = predict_then_learn(course, follower, plan.origin, plan.feedback, seed)
    if plan.reference:
        run.reference = learn_at_once(course, build(seed), plan.train, plan.test, seed)
    return run


def _course(examples: Examples, x: Array, stage: Array, stages: int) -> Course:
    origin = examples.origin
    tracks = origin.select("track", "subject", "recording").unique("track")
    sources = {track: Source(*names) for track, *names in tracks.iter_rows()}
    track, (_, subject) = origin["track"].to_numpy(), numbered(origin["subject"])
    return Course(
        x, examples.y, Score(examples.problem.task), sources, track, subject, stage, stages
    )


def _examples(data: Any, column: str | None, options: dict[str, Any]) -> Examples:
    if not isinstance(data, Examples):
        return prepare(data, column=column, **options)
    for name, value in options.items():
        if value not in (None, data.settings.get(name)):
            raise InputError(f"these examples are prepared already: give {name} to `prepare`")
    return data


def _listed(seeds: int | Iterable[int]) -> list[int]:
    chosen = range(min(seeds, MAX_SEEDS + 1)) if not isinstance(seeds, Iterable) else seeds
    listed = list(dict.fromkeys(map(int, chosen)))
    if not 1 <= len(listed) <= MAX_SEEDS or min(listed) < 0:
        raise InputError(f"give 1 to {MAX_SEEDS:,} seeds, none negative, not {seeds}")
    return listed
