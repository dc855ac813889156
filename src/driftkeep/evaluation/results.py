"""The runs of an evaluation, gathered into frames and plain data."""

import math
import platform
import sys
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.evaluation import measures
from driftkeep.evaluation.examples import Examples, numbered
from driftkeep.evaluation.measures import Score, mean
from driftkeep.evaluation.runs import Run
from driftkeep.evaluation.splits import Split

_LIBRARIES = ("driftkeep", "numpy", "scipy", "numba", "polars", "sklearn", "torch", "river")
_LOWER_IS_BETTER = ("rmse", "forgetting", "seconds", "bytes")
_PAIR_COLUMNS = ["method", "against", "difference", "margin", "wins", "runs"]


class Evaluation:
    """What `evaluate` found. Figures are means over the folds and seeds, and null where undefined.

    For regression, "rmse" stands wherever a name has "accuracy".
    """

    def __init__(
        self,
        runs: dict[str, list[Run]],
        settings: dict[str, Any],
        examples: Examples,
        splits: Sequence[Split],
        grouping: dict[str, dict[str, str]],
        tried: list[dict[str, Any]],
    ) -> None:
        self.runs, self.settings = runs, settings
        self.notes = [*examples.notes, *(note for split in splits for note in split.notes)]
        self.score, self.classes = Score(examples.problem.task), examples.classes
        self.is_table = examples.is_table
        self.split: dict[str, Any] = {
            "by": splits[0].kind,
            "subjects": sorted(subject for split in splits for subject in split.subjects),
            "folds": [list(split.subjects) for split in splits] if len(splits) > 1 else None,
            "examples": len(examples),
            "train": round(np.mean([split.train.sum() for split in splits])),
            "test": sum(int(split.test.sum()) for split in splits),
            "tests_strangers": splits[0].tests_strangers,
        }
        loaded = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
        self.versions = {"python": platform.python_version(), **loaded}
        self._examples, self._grouping, self._tried = examples, grouping, tried

    def summary(self) -> pl.DataFrame:
        """A row for each method, with every measure."""
        return _frame([{"method": name, **self._summary(name)} for name in self.runs])

    def by_run(self) -> pl.DataFrame:
        """A row for each method, fold and seed."""
        return self._stacked(self._runs)

    def by_seed(self) -> pl.DataFrame:
        """A row for each method and seed."""
        return self.by_run().drop("fold").group_by("method", "seed", maintain_order=True).mean()

    def margins(self, method: str | None = None) -> dict[str, float]:
        """Say how uncertain each of a method's measures is, over the folds and the seeds.

        Parameters
        ----------
        method
            The method's name. It may be left out if only one was run.

        Returns
        -------
        dict
            From each measure to half the width of its 95% interval. NaN for a single run.
        """
        rows = self._measured[self._name(method)]
        return {key: self.margin([row[key] for row in rows]) for key in rows[0]}

    def margin(self, values: ArrayLike) -> float:
        """Say how uncertain a figure of your own is, as `margins` does for the measures.

        Parameters
        ----------
        values
            The figure in each of a method's `runs`, in their order.

        Returns
        -------
        float
            Half the width of the 95% interval of their mean.
        """
        return measures.margin(np.reshape(values, (-1, len(self.settings["seeds"]))))

    def pairs(self, measure: str | None = None) -> pl.DataFrame:
        """Compare each two methods on the same folds and seeds.

        Parameters
        ----------
        measure
            A measure among the columns of `by_run`. By default the final score.

        Returns
        -------
        polars.DataFrame
            A row for each pair: the better `method`, the one `against` it, their mean `difference`,
            half the width of its 95% interval (`margin`), and in how many of the `runs` the better
            one `wins`.
        """
        measure, known = measure or self.score.name, next(iter(self._measured.values()))[0]
        if measure not in known:
            raise InputError(f"no measure {measure!r}: choose from {', '.join(known)}")
        sign = -1 if measure.endswith(_LOWER_IS_BETTER) else 1
        values = {n: np.array([row[measure] for row in self._measured[n]]) for n in self.runs}
        ranked = sorted(values, key=lambda name: -sign * float(mean(values[name])))
        rows = []
        for first, second in combinations(ranked, 2):
            gaps = values[first] - values[second]
            wins = int((sign * gaps > 0).sum())
            rows.append((first, second, float(mean(gaps)), self.margin(gaps), wins, len(gaps)))
        return pl.DataFrame(rows, _PAIR_COLUMNS, orient="row").fill_nan(None)

    def tuning(self) -> pl.DataFrame:
        """A row for each method, fold and setting tried: its score, and whether it was chosen."""
        return _frame(self._tried)

    def predictions(self, every: bool = False) -> pl.DataFrame:
        """List the final answers on the held-out data.

        Parameters
        ----------
        every
            True adds the answers after each earlier stage, the reference's and test-then-train's.

        Returns
        -------
        polars.DataFrame
            A row for each answer, with its method, fold, seed, place in the data and truth.
        """
        return pl.concat(
            frame.select(pl.lit(name).alias("method"), pl.all())
            for name, runs in self.runs.items()
            for run in runs
            for frame in run.predictions(self._examples, every)
        )

    def matrix(self, method: str | None = None) -> Array:
        """Give the score on every stage after every stage.

        Parameters
        ----------
        method
            The method's name. It may be left out if only one was run.

        Returns
        -------
        numpy.ndarray
            `[t, j]` is the score on stage j's held-out data after learning through stage t.
        """
        return mean([run.progress.matrix for run in self.runs[self._name(method)]])

    def confusion(self, method: str | None = None) -> Array:
        """Count the final answers for each true class: the sum over folds, and mean over seeds.

        Parameters
        ----------
        method
            The method's name. It may be left out if only one was run.

        Returns
        -------
        numpy.ndarray
            A row for each true class and a column for each answer, in the order of `classes`. A
            last column counts the answers that name no class.
        """
        if not self.classes:
            raise InputError("regression has no classes to confuse")
        return mean(self._confusions(self._name(method)))

    def by_class(self) -> pl.DataFrame:
        """A row for each method and class: its tested `examples`, recall, precision and F1."""
        return self._stacked(self._classes)

    def by_subject(self) -> pl.DataFrame:
        """A row for each method and subject: their held-out `examples`, and the final score."""
        return self._stacked(self._subjects)

    def by_group(self) -> pl.DataFrame:
        """Compare the groups of subjects that `evaluate` was given as `groups`.

        Returns
        -------
        polars.DataFrame
            A row for each method and group, with the mean score of its tested subjects. `gap` is
            the highest less the lowest of these means within one grouping.
        """
        return self._stacked(self._groups)

    def rolling(self) -> pl.DataFrame:
        """Follow the test-then-train score along the stream.

        Returns
        -------
        polars.DataFrame
            For each method and number of `examples` seen, the score over the latest twentieth of
            the stream. `repeat_last` is the score of repeating the last label.
        """
        return self._stacked(self._rolling)

    def to_frame(self) -> pl.DataFrame:
        """All figures in one long frame: method, measure, what it is `of`, and value."""
        score = self.score.name
        parts = [
            self.summary().select("method", pl.selectors.numeric(), of=pl.lit("all")),
            self.by_class().rename({"class": "of"}, strict=False),
            self.by_subject().select(
                "method", pl.col(score).alias(f"subject_{score}"), of="subject"
            ),
        ]
        if not (groups := self.by_group()).is_empty():
            of = pl.concat_str("grouping", "group", separator=" ")
            parts.append(groups.select("method", pl.col(score, "gap").name.prefix("group_"), of=of))
        long = [
            part.unpivot(index=["method", "of"], variable_name="measure").cast({"value": float})
            for part in parts
            if part.height
        ]
        return pl.concat(long).select("method", "measure", "of", "value")

    def to_dict(self) -> dict[str, Any]:
        """Everything as plain data for JSON, with the versions and settings to run it again."""
        return _plain(
            {
                "methods": {name: self._method_as_dict(name) for name in self.runs},
                "pairs": self.pairs().to_dicts(),
                "tuning": self._tried,
                "score": self.score.name,
                "classes": self.classes,
                "split": self.split,
                "notes": self.notes,
                "settings": self.settings,
                "versions": self.versions,
            }
        )

    def __repr__(self) -> str:
        shown = ("method", self.score.name, "backward_transfer", "forgetting", "forward_transfer")
        return f"Evaluation, stages by {self.settings['stages']}\n{self.summary().select(shown)}"

    def _name(self, method: str | None) -> str:
        if method is None and len(self.runs) == 1:
            return next(iter(self.runs))
        if method not in self.runs:
            raise InputError(f"name one of the methods that were run: {', '.join(self.runs)}")
        return method

    @cached_property
    def _measured(self) -> dict[str, list[dict[str, Any]]]:
        return {n: [run.measured(self._examples) for run in runs] for n, runs in self.runs.items()}

    def _runs(self, name: str) -> list[dict[str, Any]]:
        pairs = zip(self.runs[name], self._measured[name], strict=True)
        return [{"fold": run.fold + 1, "seed": run.seed, **row} for run, row in pairs]

    def _summary(self, name: str) -> dict[str, Any]:
        rows, first, score = self._measured[name], self.runs[name][0], self.score.name
        means = {key: float(mean([row[key] for row in rows])) for key in rows[0]}
        worst = min(self._subjects(name), key=lambda row: self.score.sign * row[score])
        return means | {
            "state_bytes": round(means["state_bytes"]),
            "worst_subject": worst["subject"],
            f"worst_subject_{score}": worst[score],
            "keeps_data": first.keeps_data,
            "growth": first.growth,
        }

    def _confusions(self, name: str) -> Array:
        """For each seed, the counts of all folds."""
        counts = np.array([run.confusion(self._examples) for run in self.runs[name]])
        return counts.reshape(-1, len(self.settings["seeds"]), *counts.shape[1:]).sum(axis=0)

    def _classes(self, name: str) -> list[dict[str, Any]]:
        if not self.classes:
            return []
        counts = self._confusions(name)
        scores = [measures.class_scores(count) for count in counts]
        means = {key: mean([each[key] for each in scores]) for key in scores[0]}
        tested = counts[0].sum(axis=1)
        return pl.DataFrame({"class": self.classes, "examples": tested, **means}).to_dicts()

    def _subjects(self, name: str) -> list[dict[str, Any]]:
        examples, seeds, scores = self._examples, len(self.settings["seeds"]), []
        for folds in (self.runs[name][first::seeds] for first in range(seeds)):
            rows = np.concatenate([run.test for run in folds])
            predicted = np.concatenate([run.progress.predicted for run in folds])
            subjects, which = numbered(examples.origin["subject"][rows])
            losses = self.score.losses(predicted, examples.y[rows])
            scores.append(self.score.by_group(losses, which, len(subjects)))
        columns = {"subject": subjects, "examples": np.bincount(which)}
        return pl.DataFrame(columns | {self.score.name: mean(scores)}).to_dicts()

    def _groups(self, name: str) -> list[dict[str, Any]]:
        scores = {row["subject"]: row[self.score.name] for row in self._subjects(name)}
        rows = []
        for grouping, group_of in self._grouping.items():
            members: dict[str, list[float]] = {}
            for subject, group in group_of.items():
                if subject in scores:
                    members.setdefault(group, []).append(scores[subject])
            means = {group: float(mean(members[group])) for group in sorted(members)}
            gap = max(means.values()) - min(means.values()) if len(means) > 1 else math.nan
            for group, value in means.items():
                row = {"grouping": grouping, "group": group, "subjects": len(members[group])}
                rows.append(row | {self.score.name: value, "gap": gap})
        return rows

    def _rolling(self, name: str) -> list[dict[str, Any]]:
        streams = [run.prequential for run in self.runs[name] if run.prequential]
        if not streams:
            return []
        columns = {
            "examples": mean([stream.seen for stream in streams]).astype(int),
            self.score.name: mean([stream.rolling for stream in streams]),
            "repeat_last": mean([stream.rolling_repeat_last for stream in streams]),
        }
        return pl.DataFrame(columns).unique("examples", maintain_order=True).to_dicts()

    def _stacked(self, rows_of: Any) -> pl.DataFrame:
        return _frame([{"method": name, **row} for name in self.runs for row in rows_of(name)])

    def _method_as_dict(self, name: str) -> dict[str, Any]:
        summary = self._summary(name)
        margins = {key: half for key, half in self.margins(name).items() if not math.isnan(half)}
        runs = zip(self.runs[name], self._runs(name), strict=True)
        return {
            "matrix": self.matrix(name),
            **summary,
            "intervals": {key: [summary[key] - h, summary[key] + h] for key, h in margins.items()},
            "classes": self._classes(name),
            "subjects": self._subjects(name),
            "groups": self._groups(name),
            "confusion": self.confusion(name) if self.classes else None,
            "rolling": self._rolling(name),
            "runs": [row | {"stages": r.stages, "matrix": r.progress.matrix} for r, row in runs],
        }


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None).fill_nan(None)


def _plain(value: Any) -> Any:
    """Lists for arrays and None for NaN or infinity, which JSON lacks."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | np.ndarray):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, np.generic):
        return _plain(value.item())
    return value if isinstance(value, str | int | None) else repr(value)
