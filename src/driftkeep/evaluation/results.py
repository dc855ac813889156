"""The runs of an evaluation, gathered into frames and plain data."""

import math
import platform
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.evaluation import measures
from driftkeep.evaluation.examples import Examples, numbered
from driftkeep.evaluation.measures import Score, mean
from driftkeep.evaluation.prequential import Prequential
from driftkeep.evaluation.splits import Split
from driftkeep.evaluation.trial import Progress

_LIBRARIES = ("driftkeep", "numpy", "scipy", "numba", "polars", "sklearn", "torch", "river")


@dataclass(eq=False)
class Run:
    """One method with one seed. `stages` holds each stage's classes, subjects or other units."""

    seed: int
    stages: list[list[str]]
    progress: Progress
    keeps_data: bool | None
    growth: str
    prequential: Prequential | None = None
    reference: float = math.nan


class Evaluation:
    """What `evaluate` found. Figures are means over the seeds, and null where undefined.

    For regression, "rmse" stands wherever a name has "accuracy".
    """

    def __init__(
        self,
        runs: dict[str, list[Run]],
        settings: dict[str, Any],
        examples: Examples,
        split: Split,
        grouping: dict[str, dict[str, str]],
    ) -> None:
        self.runs, self.settings = runs, settings
        self.notes = [*examples.notes, *split.notes]
        self.score, self.classes = Score(examples.problem.task), examples.classes
        self.is_table = examples.is_table
        self.split: dict[str, Any] = {
            "by": split.kind,
            "subjects": list(split.subjects),
            "examples": len(examples),
            "train": int(split.train.sum()),
            "test": int(split.test.sum()),
        }
        loaded = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
        self.versions = {"python": platform.python_version(), **loaded}
        self._truth = examples.y[split.test]
        self._tested = numbered(examples.origin["subject"].filter(split.test))
        self._grouping = grouping

    def summary(self) -> pl.DataFrame:
        """A row for each method, with every measure."""
        return _frame([{"method": name, **self._summary(name)} for name in self.runs])

    def by_seed(self) -> pl.DataFrame:
        """A row for each method and seed."""
        rows = [{"method": name, **row} for name in self.runs for row in self._measured[name]]
        return _frame(rows)

    def margins(self, method: str | None = None) -> dict[str, float]:
        """Half the width of each measure's 95% interval over the seeds."""
        rows = self._measured[self._name(method)]
        return {key: measures.margin([r[key] for r in rows]) for key in rows[0] if key != "seed"}

    def matrix(self, method: str | None = None) -> Array:
        """`[t, j]` is the score on stage j's held-out data after learning through stage t."""
        return mean([run.progress.matrix for run in self.runs[self._name(method)]])

    def confusion(self, method: str | None = None) -> Array:
        """Final counts, true by predicted in the order of `classes`, then no answer."""
        return mean([self._confusion(run) for run in self.runs[self._name(method)]])

    def by_class(self) -> pl.DataFrame:
        """Final recall, precision and F1 of each class."""
        return self._stacked(self._classes)

    def by_subject(self) -> pl.DataFrame:
        """The final score on each subject's held-out data."""
        return self._stacked(self._subjects)

    def by_group(self) -> pl.DataFrame:
        """The mean score of each group's tested subjects, and the gap across the grouping."""
        return self._stacked(self._groups)

    def rolling(self) -> pl.DataFrame:
        """Test-then-train scores over the last twentieth of the stream, beside repeating."""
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
        return {name: [self._measure(run) for run in runs] for name, runs in self.runs.items()}

    def _measure(self, run: Run) -> dict[str, Any]:
        score, progress, stream = self.score.name, run.progress, run.prequential
        f1 = measures.class_scores(self._confusion(run))["f1"] if self.classes else [math.nan]
        return {
            "seed": run.seed,
            score: self.score.overall(progress.predicted, self._truth),
            f"average_{score}": measures.average_accuracy(progress.matrix),
            "backward_transfer": measures.backward_transfer(self.score.sign * progress.matrix),
            "forgetting": measures.forgetting(self.score.sign * progress.matrix),
            "forward_transfer": float(mean(progress.transfer)),
            "macro_f1": float(mean(f1)),
            f"reference_{score}": run.reference,
            f"prequential_{score}": stream.score if stream else math.nan,
            f"repeat_last_{score}": stream.repeat_last if stream else math.nan,
            "temporal_kappa": stream.kappa if stream else math.nan,
            "learn_seconds": progress.learn_seconds,
            "predict_seconds": progress.predict_seconds,
            "state_bytes": progress.state_bytes,
        }

    def _summary(self, name: str) -> dict[str, Any]:
        rows, first, score = self._measured[name], self.runs[name][0], self.score.name
        means = {key: float(mean([row[key] for row in rows])) for key in rows[0] if key != "seed"}
        worst = min(self._subjects(name), key=lambda row: self.score.sign * row[score])
        return means | {
            "state_bytes": round(means["state_bytes"]),
            "worst_subject": worst["subject"],
            f"worst_subject_{score}": worst[score],
            "keeps_data": first.keeps_data,
            "growth": first.growth,
        }

    def _confusion(self, run: Run) -> Array:
        if not self.classes:
            raise InputError("regression has no classes to confuse")
        return measures.confusion(run.progress.predicted, self._truth, self.classes)

    def _classes(self, name: str) -> list[dict[str, Any]]:
        if not self.classes:
            return []
        counts = [self._confusion(run) for run in self.runs[name]]
        scores = [measures.class_scores(count) for count in counts]
        means = {key: mean([each[key] for each in scores]) for key in scores[0]}
        tested = counts[0].sum(axis=1)
        return pl.DataFrame({"class": self.classes, "examples": tested, **means}).to_dicts()

    def _subjects(self, name: str) -> list[dict[str, Any]]:
        subjects, which = self._tested
        losses = [self.score.losses(run.progress.predicted, self._truth) for run in self.runs[name]]
        scores = mean([self.score.by_group(each, which, len(subjects)) for each in losses])
        columns = {"subject": subjects, "examples": np.bincount(which), self.score.name: scores}
        return pl.DataFrame(columns).to_dicts()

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
            "examples": streams[0].seen,
            self.score.name: mean([stream.rolling for stream in streams]),
            "repeat_last": mean([stream.rolling_repeat_last for stream in streams]),
        }
        return pl.DataFrame(columns).to_dicts()

    def _stacked(self, rows_of: Any) -> pl.DataFrame:
        return _frame([{"method": name, **row} for name in self.runs for row in rows_of(name)])

    def _method_as_dict(self, name: str) -> dict[str, Any]:
        summary = self._summary(name)
        margins = {key: half for key, half in self.margins(name).items() if not math.isnan(half)}
        runs = zip(self.runs[name], self._measured[name], strict=True)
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
    return value
