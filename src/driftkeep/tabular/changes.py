"""Say what changed in a feature table, and mend the long memory to suit."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from driftkeep.contract import Array, State
from driftkeep.events import Kind
from driftkeep.tabular.alarms import (
    BATCH,
    WORST,
    WORTH_TELLING,
    Rise,
    Tally,
    moved_columns,
    stirring,
)
from driftkeep.tabular.comparison import (
    Gap,
    gap_in_the_overlap,
    gap_within_classes,
    mean_of,
    shortfall,
)
from driftkeep.tabular.memory import Memory, Setup
from driftkeep.tabular.rows import Rows
from driftkeep.tabular.scaling import Scaling, fit_scaling

_CONTEXTS = 4
_CONTEXT_ROWS = 2_048
_PROBES = 256
_EXPECTED = 0.1
"""The share of rows for which the past must answer a class, for its absence to count."""
_LEAK = 0.3
"""The share of a new region's errors that may show in the overlap, whose edge is not sharp."""
_LOOK_EVERY = 1_024
_ONE_CHANGE_LABELS = 2_048
_CLEARLY, _PROBABLY = 3.0, 2.0
"""Standard errors by which one loss exceeds another."""


class Change(NamedTuple):
    """A verdict in row numbers. Its evidence gives columns and classes by their places."""

    kind: Kind
    start: int
    noticed: int
    evidence: dict[str, Any]


class Context(NamedTuple):
    """An earlier meaning: rows that taught it, and the loss that was usual under it."""

    rows: Rows
    loss: float


class Watch:
    """Turns alarms into verdicts, and keeps the meanings that were given up."""

    def __init__(self, setup: Setup) -> None:
        self.changes: list[Change] = []
        self.undecided = False
        """Whether the last review saw errors rise, too lately to say why."""
        self._setup = setup
        self._tally = Tally()
        self._contexts: list[Context] = []
        self._steady_from = 0

    def review(
        self, latest: Rows, losses: Array, told: int, scaling: Scaling, whole: Callable[[], Memory]
    ) -> Rows | None:
        """Look over the `latest` rows, which end at label number `told`.

        Returns the rows that the long memory should now hold, where it needs mending.
        """
        self.undecided = False
        uncounted = told - int(self._tally.rows.sum())
        if uncounted < BATCH:
            return None
        whole_batches = slice(len(latest) - uncounted % BATCH)
        latest, losses = latest[whole_batches], losses[whole_batches]
        self._count(latest, losses, uncounted // BATCH * BATCH)
        rise = self._tally.rise()
        # A move that does no harm can wait, and looking for one costs more than all the rest.
        if not rise and told > len(latest) + BATCH and told % _LOOK_EVERY >= uncounted:
            return None
        steady = latest[np.searchsorted(latest.number, self._steady_from) :]
        known = None if rise is None else int(np.searchsorted(steady.number, rise.start))
        z, groups = scaling.standardised(steady.x), steady.groups(self._setup.classify)
        start, moved = moved_columns(z, groups, known)
        if len(moved):
            return self._moved(steady[:start], steady[start:], moved, whole)
        if rise is None:
            return None
        if (latest.number >= rise.start).sum() < _PROBES and stirring(z):
            self.undecided = True
            return None
        return self._contradicted(rise, latest, losses, whole())

    def widen(self, columns: int) -> None:
        self._contexts = [Context(rows.widened(columns), loss) for rows, loss in self._contexts]

    def _count(self, latest: Rows, losses: Array, new: int) -> None:
        self._tally.add(latest[-new:], losses[-new:], self._setup.classify)
        for code in self._tally.newcomers():
            start = int(self._tally.first_number[code])
            self._record("new_class", start, latest, label=int(code))

    def _moved(
        self, before: Rows, after: Rows, columns: Array, whole: Callable[[], Memory]
    ) -> Rows | None:
        start = int(after.number[0])
        self._steady_from = start + 1
        hurt = len(before) and self._tally.excess_since(start) > 2 * WORTH_TELLING
        rows = self._recalibrated(before, after, columns, whole()) if hurt else None
        self._record("virtual", start, after, columns=columns.tolist(), recalibrated=bool(rows))
        # Where the move hurts, the memory's scaling must at least be redone to cover both regions.
        return rows or (whole().sample if hurt else None)

    def _recalibrated(
        self, before: Rows, after: Rows, columns: Array, memory: Memory
    ) -> Rows | None:
        """The past restated in the new units, if undoing the columns' move mends the errors."""
        old, since = _split(memory.sample, after.number[0])
        after = _past_doubt(after, after)
        then, now = fit_scaling(before.x[:, columns]), fit_scaling(after.x[:, columns])
        past = self._model_of(old, memory.scaling)
        undone, usual = past.losses(_restated(after, columns, now, then)), self._usual(after)
        loss = past.losses(after).mean()
        if not _mends(undone.mean(), loss, usual):
            return None
        # Far from its rows a model may err without bound, and then almost anything mends it.
        if shortfall(undone, Memory.of(after, self._setup)).exceeds(_CLEARLY):
            return None
        restated = _restated(old, columns, then, now)
        gap = self._gap_in_the_overlap(past, after)
        if gap.exceeds(_CLEARLY):
            self._contexts = [
                Context(_restated(rows, columns, then, now), loss) for rows, loss in self._contexts
            ]
        elif gap.is_below(loss - usual, _PROBABLY):
            return None
        else:
            # A rule that repeats itself looks like new units, so the past also stays as it was.
            past_twice = old + restated
            restated = replace(past_twice, weight=past_twice.weight / 2)
        self._tally.start_over()
        return restated + _split(since, after.number[0])[1]

    def _contradicted(self, rise: Rise, latest: Rows, losses: Array, memory: Memory) -> Rows | None:
        """The loss has risen. On familiar input that is a new meaning, or an old one come back."""
        start = rise.start
        old, since = _split(memory.sample, start)
        first = np.searchsorted(latest.number, start)
        after, (earlier, losses) = latest[first:], np.split(losses, [first])
        past = self._model_of(old, memory.scaling) if len(old) >= _PROBES else None
        if past is None or not self._contradicts(past, after, rise):
            # More rows may yet settle it, until the rise is older than the latest rows.
            if first == 0:
                self._tally.history = self._tally.history[:0]
            return None
        usual, loss = self._usual(after), float(losses.mean())
        if len(earlier) >= _PROBES:
            # The tally has by now taken in some losses from after the change.
            usual = min(usual, float(earlier[-_PROBES:].mean()))
        recalled = self._recall(after, losses)
        if recalled or not self._goes_on(start, latest, usual):
            self._record("recalled" if recalled else "real", start, after, usual=usual, loss=loss)
            given_up = old.thinned(_CONTEXT_ROWS, *self._setup)
            self._contexts = [*self._contexts, Context(given_up, usual)][-_CONTEXTS:]
        self._tally.start_over()
        kept = old[~self._overruled(old, after, past)]
        return (recalled or old[:0]) + kept + _past_doubt(since, after)

    def _model_of(self, rows: Rows, scaling: Scaling) -> Memory:
        return Memory.of(rows.thinned(_CONTEXT_ROWS, *self._setup), self._setup, scaling)

    def _contradicts(self, past: Memory, after: Rows, rise: Rise) -> bool:
        """Whether no new mix of classes, added noise or new region explains the errors."""
        classify = self._setup.classify
        known = after[np.isin(after.groups(classify), past.sample.groups(classify))]
        if len(known) < BATCH:
            return False
        if not (rise.within_classes or gap_within_classes(past, known).exceeds(_CLEARLY)):
            return False
        behind = shortfall(past.losses(known), Memory.of(known, self._setup))
        least = max(WORTH_TELLING * self._unit(known), _LEAK * behind.size)
        return behind.exceeds(_PROBABLY) and self._gap_in_the_overlap(past, known).exceeds(
            _CLEARLY, least
        )

    def _gap_in_the_overlap(self, past: Memory, after: Rows) -> Gap:
        return gap_in_the_overlap(past, after, WORST * self._unit(after))

    def _unit(self, rows: Rows) -> float:
        return self._tally.unit(self._usual(rows), self._setup.classify)

    def _recall(self, after: Rows, losses: Array) -> Rows | None:
        """Take out a context that fits the latest rows as it once did, and as a new model would."""
        models = [Memory.of(rows, self._setup) for rows, _ in self._contexts]
        fits, least = [each.losses(after) for each in models], WORTH_TELLING / 2 * self._unit(after)
        for place in np.argsort([fit.mean() for fit in fits]):
            # The first rows may be from before the change, where the present memory did better.
            first = np.cumsum(fits[place] - losses)[: len(after) // 2].argmax() + 1
            fit, model = fits[place][first:], models[place]
            once = np.average(model.held_out_losses(), weights=model.sample.weight)
            if mean_of(fit - min(once, self._contexts[place].loss)).exceeds(_PROBABLY, least):
                continue
            if not shortfall(fit, Memory.of(after[first:], self._setup)).exceeds(_PROBABLY, least):
                return self._contexts.pop(place).rows
        return None

    def _goes_on(self, start: int, latest: Rows, usual: float) -> bool:
        """Whether this is the last change still under way: soon after it, and never settled."""
        last = next((each for each in reversed(self.changes) if "loss" in each.evidence), None)
        if last is None or _mends(usual, last.evidence["loss"], last.evidence["usual"]):
            return False
        rows_per_label = (np.ptp(latest.number) + 1) / len(latest)
        return bool(start - last.noticed < _ONE_CHANGE_LABELS * rows_per_label)

    def _overruled(self, old: Rows, after: Rows, past: Memory) -> Array:
        """Which old rows lie in a region labelled since, and have a class seen or missed there."""
        expected = np.bincount(past.ridge_scores(after.x).argmax(axis=1)) > _EXPECTED * len(after)
        classes = np.append(after.groups(self._setup.classify), np.flatnonzero(expected))
        met = np.isin(old.groups(self._setup.classify), classes)
        covered = met & _covered(old, after, past.scaling)
        # A few rows left over are the edge of the same region, not another one.
        return met if covered.sum() > 0.9 * met.sum() else covered

    def _usual(self, rows: Rows) -> float:
        groups = rows.groups(self._setup.classify)
        return float(self._tally.expected(groups).mean())

    def _record(self, kind: Kind, start: int, latest: Rows, **evidence: Any) -> None:
        self.changes.append(Change(kind, start, int(latest.number[-1]), evidence))

    def state(self) -> State:
        return {
            "changes": [list(change) for change in self.changes],
            "tally": self._tally.state(),
            "contexts": [{"rows": rows.state(), "loss": loss} for rows, loss in self._contexts],
            "steady_from": self._steady_from,
        }

    @classmethod
    def from_state(cls, state: State, setup: Setup, columns: int) -> Self:
        watch = cls(setup)
        watch.changes = [Change(*change) for change in state["changes"]]
        watch._tally = Tally.from_state(state["tally"])
        watch._contexts = [
            Context(Rows.from_state(context["rows"], columns), float(context["loss"]))
            for context in state["contexts"]
        ]
        watch._steady_from = int(state["steady_from"])
        return watch


def _split(rows: Rows, start: int) -> tuple[Rows, Rows]:
    return rows[rows.number < start], rows[rows.number >= start]


def _past_doubt(since: Rows, after: Rows) -> Rows:
    """A change is placed to the nearest batch, so its first rows may be from before it."""
    return since[since.number >= after.number[:BATCH].max()]


def _mends(mended: float, loss: float, usual: float) -> bool:
    return bool(loss > usual and mended - usual < 0.25 * (loss - usual))


def _restated(rows: Rows, columns: Array, source: Scaling, target: Scaling) -> Rows:
    """`rows` with `columns` taken from one centre and spread to another."""
    varying = (source.gain > 0) & (target.gain > 0)
    stretch = np.divide(source.gain, target.gain, out=np.ones(len(columns)), where=varying)
    x = rows.x.copy()
    x[:, columns] = (x[:, columns] - source.centre) * stretch + target.centre
    return rows.with_x(x)


def _covered(rows: Rows, others: Rows, scaling: Scaling) -> Array:
    """Which of `rows` lie about as near to some of `others` as those lie to one another."""
    marks = scaling.points(others.x[:: max(1, len(others) // _PROBES)])
    among = _squared_distances(marks, marks)
    np.fill_diagonal(among, np.inf)
    reach = 2 * np.quantile(among.min(axis=1), 0.98) + 1e-3
    return _squared_distances(scaling.points(rows.x), marks).min(axis=1) <= reach


def _squared_distances(a: Array, b: Array) -> Array:
    """As one product, since passes over the result would cost more than it does."""
    left = np.column_stack([-2 * a, (a**2).sum(axis=1), np.ones(len(a), a.dtype)])
    return left @ np.column_stack([b, np.ones(len(b), b.dtype), (b**2).sum(axis=1)]).T
