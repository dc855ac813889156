"""Run every method on every fold with every seed."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from driftkeep._support import parallel
from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.evaluation import tuning
from driftkeep.evaluation.candidates import Asking
from driftkeep.evaluation.examples import Examples, numbered
from driftkeep.evaluation.groups import read_groups
from driftkeep.evaluation.methods import Method, described, name_methods
from driftkeep.evaluation.preparation import prepare
from driftkeep.evaluation.prequential import Feedback, predict_then_learn, usual_block
from driftkeep.evaluation.results import Evaluation
from driftkeep.evaluation.runs import Run
from driftkeep.evaluation.splits import Split, plan_splits, validation_split
from driftkeep.evaluation.stages import Staging, column_named, plan_stages
from driftkeep.evaluation.trial import Course, learn_stages
from driftkeep.limits import MAX_SEEDS
from driftkeep.recognizer import Recognizer


def evaluate(
    data: Any,
    stages: str | ArrayLike | None = None,
    methods: Any = "ridge",
    seeds: int | Iterable[int] = 1,
    *,
    folds: int | None = None,
    tune: Mapping[str, Any] | None = None,
    network: Any = None,
    subject_known: bool = False,
    smooth: bool = False,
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

    A stage is a part of the data that is learned before the next. An example is a labelled window,
    or a row of a table. docs/evaluation.md defines the measures.

    Parameters
    ----------
    data
        Anything that `driftkeep.read` takes or returns, a feature table with `target`, or the
        `Examples` from `prepare`, which are then not read again.
    stages
        `"class"` (the default for recordings), `"subject"`, `"recording"`, `"time"` (the default
        for tables), a column's name, or a value for each example.
    methods
        One method, a list, or a dict from names to methods. A method is a name with any options, as
        in `"replay:network=cnn"`; a `Strategy`, its class, or a list that joins some; an untaught
        `Recognizer`, scikit-learn `partial_fit` model or River model; or a function from
        `(problem, seed)` to a new learner.
    seeds
        How many, from 0, or which. Seeds other than 0 also shuffle classes and subjects.
    folds
        Cross-validate over the subjects, in this many folds.
    tune
        A dict from options to the values to try. The best are chosen on part of the training data.
    network
        A name or a `torch.nn.Module`, for every neural method.
    subject_known
        True tells every method whose data it is asked about.
    smooth
        True scores `predict` with its defaults, and not each window's own best guess.
    stage_count
        The number of stages. By default two classes, one subject, recording or value, or a fifth of
        the time make a stage.
    held_out
        The subjects to test on, or a mask over the examples. By default every fourth subject where
        the stages allow, else the last quarter of each stage and class.
    groups
        A file or frame with a row for each subject, to compare groups by its columns.
    forward_transfer
        False skips measuring how much the earlier stages help to learn the next.
    prequential
        False skips test-then-train, in which each example is answered before it is learned.
    reference
        False skips the model that learns all stages at once, for comparison.
    label_delay
        In test-then-train, labels come this many examples late.
    label_share
        In test-then-train, the share of examples that get a label.
    block
        In test-then-train, how many examples are answered at a time. By default one row of a table,
        or up to a twentieth of the windows and at least 8.
    jobs, scheduler
        The number of local processes (all cores by default), or the address of a Dask scheduler.
    on_progress
        A function that is called after each run, with that run's share of all the work.
    **preparing
        The keywords of `prepare`, such as `window`, `hop` and `target`.

    Returns
    -------
    Evaluation
        Every measure of every method. Begin with its `summary()`.

    Raises
    ------
    InputError
        For unusable data or settings. It is a `LeakError` if tested samples would also be learned.
    """
    seeds, named = _listed(seeds), name_methods(methods)
    examples = _examples(data, column_named(stages), preparing, named.values())
    staging = plan_stages(examples, stages, stage_count)
    block = usual_block(examples, staging) if block is None else block
    plan = _Plan(
        forward_transfer, reference, prequential, Feedback(label_delay, label_share, block)
    )
    splits = plan_splits(examples, staging, held_out, folds)
    grouping = (
        {} if groups is None else read_groups(groups, numbered(examples.origin["subject"])[0])
    )
    compared = _methods(named, examples, Asking(subject_known, smooth), network)
    grid = tuning.checked_grid({} if tune is None else tune, compared)

    attempts = [
        tuning.Attempt(variant, fold, seeds[0], course)
        for fold, split in enumerate(splits if grid else ())
        for course in _courses(
            examples, staging, [validation_split(examples, staging, split)], seeds[0]
        )
        for method in compared
        for variant in tuning.variants(method, grid)
    ]
    count = len(attempts) + len(compared) * len(splits) * len(seeds)

    def done(function: Callable[[Any], Any], items: list[Any]) -> Iterator[tuple[Any, Any]]:
        for pair in zip(items, parallel.run(function, items, jobs, scheduler), strict=True):
            yield pair
            if on_progress:
                on_progress(1 / count)

    tried, chosen = _choose(list(done(tuning.Attempt.score, attempts)), grid)
    courses = {seed: _courses(examples, staging, splits, seed) for seed in seeds}
    work = [
        _Job(
            plan,
            chosen.get((method.name, fold), method),
            fold,
            seed,
            courses[seed][fold],
            bool(folds),
        )
        for method in compared
        for fold in range(len(splits))
        for seed in seeds
    ]
    runs: dict[str, list[Run]] = {name: [] for name in named}
    for job, run in done(_run, work):
        runs[job.method.name].append(run)
    settings = {
        "stages": staging.kind,
        "methods": list(map(described, named.values())),
        "seeds": seeds,
        "folds": folds,
        "tune": grid or None,
        "network": None if network is None else str(network),
        "subject_known": subject_known,
        "smooth": smooth,
        **examples.settings,
        "stage_count": stage_count,
        "held_out": None if folds else list(splits[0].subjects) or None,
        "groups": str(groups) if isinstance(groups, str | os.PathLike) else None,
        "forward_transfer": forward_transfer,
        "prequential": prequential,
        "reference": reference,
        "label_delay": label_delay,
        "label_share": label_share,
        "block": block,
    }
    return Evaluation(runs, settings, examples, splits, grouping, tried)


@dataclass(frozen=True, eq=False)
class _Plan:
    forward_transfer: bool
    reference: bool
    prequential: bool
    feedback: Feedback


@dataclass(frozen=True, eq=False)
class _Job:
    plan: _Plan
    method: Method
    fold: int
    seed: int
    course: Course
    is_one_of_folds: bool


def _run(job: _Job) -> Run:
    plan, course, seed, build = job.plan, job.course, job.seed, job.method.build
    model = build(seed)
    progress = learn_stages(course, model, plan.forward_transfer)
    size = (model.state_bytes, model.keeps_data, model.growth)
    run = Run(job.fold, seed, course.units, course.test, course.stage[course.test], progress, *size)
    if plan.prequential:
        rows = course.train if job.is_one_of_folds else np.flatnonzero(course.stage >= 0)
        follower = build(seed, "online")
        run.prequential = predict_then_learn(course, rows, follower, plan.feedback, seed)
    if plan.reference:
        model = build(seed, "at once")
        model.teach_at_once(course.train, seed)
        run.reference = course.score.packed(model.ask(course.test))
    return run


def _methods(
    named: dict[str, Any], examples: Examples, asking: Asking, network: Any
) -> list[Method]:
    methods = [Method(name, given, examples, asking) for name, given in named.items()]
    if network is not None:
        if not any(method.takes("network") for method in methods):
            raise InputError("a network needs a neural method, such as replay")
        options = {"network": network}
        methods = [replace(m, options=options) if m.takes("network") else m for m in methods]
    for method in methods:
        method.build(0)  # It finds a mistake early, and computes the features that runs share.
    return methods


def _courses(
    examples: Examples, staging: Staging, splits: Sequence[Split], seed: int
) -> list[Course]:
    """One for each split, all with as many stages."""
    stagings = [
        staging.among(split.train) if split.tests_strangers else staging for split in splits
    ]
    count, courses = min(each.count for each in stagings), []
    for split, own in zip(splits, stagings, strict=True):
        rows = np.flatnonzero(split.train), np.flatnonzero(split.test)
        drawn = replace(own, count=count).draw(seed)
        courses.append(Course(examples, *rows, *drawn, by_class=staging.kind == "class"))
    return courses


def _choose(
    scored: list[tuple[tuning.Attempt, float]], grid: dict[str, list[Any]]
) -> tuple[list[dict[str, Any]], dict[tuple[str, int], Method]]:
    """A row for each attempt, and each method's first best variant in each fold."""
    best: dict[tuple[str, int], Method] = {}
    for attempt, _ in sorted(scored, key=lambda pair: -pair[0].course.score.sign * pair[1]):
        best.setdefault((attempt.method.name, attempt.fold), attempt.method)
    rows = [
        {
            "method": attempt.method.name,
            "fold": attempt.fold + 1,
            "options": ", ".join(
                f"{k}={v}" for k, v in attempt.method.options.items() if k in grid
            ),
            f"validation_{attempt.course.score.name}": score,
            "chosen": best[attempt.method.name, attempt.fold] is attempt.method,
        }
        for attempt, score in scored
    ]
    return rows, best


def _examples(
    data: Any, column: str | None, options: dict[str, Any], methods: Iterable[Any]
) -> Examples:
    if not isinstance(data, Examples):
        windows = {method.window for method in methods if isinstance(method, Recognizer)}
        if len(windows) == 1 and options.get("window") is None and not options.get("target"):
            options = options | {"window": windows.pop()}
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
