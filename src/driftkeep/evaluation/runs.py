"""What one method gave with one fold and one seed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.evaluation import measures
from driftkeep.evaluation.examples import Examples
from driftkeep.evaluation.measures import Score, mean
from driftkeep.evaluation.prequential import Prequential
from driftkeep.evaluation.trial import Progress


@dataclass(eq=False)
class Run:
    """`stages` holds each stage's classes, subjects or other units. Folds count from 0."""

    fold: int
    seed: int
    stages: list[list[str]]
    test: Array
    """The held-out examples, by number."""
    test_stage: Array
    progress: Progress
    state_bytes: int
    keeps_data: bool | None
    growth: str
    prequential: Prequential | None = None
    reference: pl.Series | None = None
    """The answers on `test` of a model that learned all at once."""

    def confusion(self, examples: Examples) -> Array:
        return measures.confusion(self.progress.predicted, examples.y[self.test], examples.classes)

    def measured(self, examples: Examples) -> dict[str, Any]:
        score, progress, stream = Score(examples.problem.task), self.progress, self.prequential
        name, truth, at_once = score.name, examples.y[self.test], math.nan
        f1 = measures.class_scores(self.confusion(examples))["f1"] if examples.classes else [np.nan]
        if self.reference is not None:
            at_once = score.overall(self.reference.to_numpy(), truth)
        return {
            name: score.overall(progress.predicted, truth),
            f"average_{name}": measures.average_accuracy(progress.matrix),
            "backward_transfer": measures.backward_transfer(score.sign * progress.matrix),
            "forgetting": measures.forgetting(score.sign * progress.matrix),
            "forward_transfer": float(mean(progress.transfer)),
            "macro_f1": float(mean(f1)),
            f"reference_{name}": at_once,
            f"prequential_{name}": stream.score if stream else math.nan,
            f"repeat_last_{name}": stream.repeat_last if stream else math.nan,
            "temporal_kappa": stream.kappa if stream else math.nan,
            "learn_seconds": progress.learn_seconds,
            "predict_seconds": progress.predict_seconds,
            "state_bytes": self.state_bytes,
        }

    def predictions(self, examples: Examples, every: bool) -> Iterator[pl.DataFrame]:
        """The final answers with their truth; with `every`, all others too."""
        answers = self.progress.answers
        parts: list[tuple[str, int | None, Array, Array, pl.Series]] = [
            ("held_out", learned, self.test, self.test_stage, answers[learned - 1])
            for learned in range(1 if every else len(answers), len(answers) + 1)
        ]
        if every and self.reference is not None:
            parts.append(("reference", None, self.test, self.test_stage, self.reference))
        if every and (stream := self.prequential):
            parts.append(("test_then_train", None, stream.rows, stream.stage, stream.answers))
        kind = pl.String if examples.classes else pl.Float64
        for test, learned, rows, stage, predicted in parts:
            yield examples.origin[rows].select(
                pl.lit(self.fold + 1).alias("fold"),
                pl.lit(self.seed).alias("seed"),
                pl.lit(test).alias("test"),
                pl.lit(learned, pl.Int32).alias("after_stage"),
                "subject",
                "recording",
                pl.col("start", "end").round(6),
                stage=pl.Series(stage + 1).replace(0, None),
                truth=pl.Series(examples.y[rows].tolist(), dtype=kind),
                predicted=predicted.cast(kind),
            )
