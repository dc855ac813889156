"""How well a model's answers match the labels: by time, by bout, and at their worst."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from driftkeep.analysis.labelled import with_labels
from driftkeep.analysis.spans import Answered, answered_spans
from driftkeep.errors import InputError
from driftkeep.events import Event, wall_clock
from driftkeep.io import Recording, label_key
from driftkeep.pipeline.answers import NOT_WORN, UNKNOWN

NearestTaught = Callable[[Recording, float, float], tuple[str, str, str] | None]
"""From a stretch's start and end in seconds to a taught segment's subject, recording and label."""

SHORT_SECONDS = 5.0
"""A bout that is shorter than this is a short event."""
TRACED_MISTAKES = 10
"""This many of the worst mistakes are traced to the taught segment that they look most like."""

_LABEL, _PREDICTED, _SECONDS = pl.col("label"), pl.col("predicted"), pl.col("seconds")
_IS_RIGHT = (_LABEL == _PREDICTED).fill_null(False)
_RESEMBLES = ("resembles_subject", "resembles_recording", "resembles_label")


@dataclass(frozen=True, eq=False)
class Score:
    """What `Recognizer.score` gives. Time with no label counts for nothing.

    Attributes
    ----------
    spans
        All recorded time, with a new row wherever the label or the answer changes.
    events
        The changes of the sensor that were noticed.
    learned_share
        The share of the data's windows that the model had learned. Above 0, the score flatters it.
    untaught
        The labels in the data that the model does not know.
    """

    spans: pl.DataFrame = field(repr=False)
    events: list[Event]
    learned_share: float
    untaught: list[str]
    _mistakes: pl.DataFrame = field(repr=False)

    def __repr__(self) -> str:
        return f"<Score: accuracy {self.accuracy:.1%}, macro F1 {self.macro_f1:.1%}>"

    @property
    def labelled_seconds(self) -> float:
        """The time that was scored."""
        return float(self._labelled["seconds"].sum())

    @property
    def accuracy(self) -> float:
        """The fraction of labelled time that has the right answer."""
        return float(self._labelled.filter(_IS_RIGHT)["seconds"].sum()) / self.labelled_seconds

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the labels in the data, as a fraction. A rare one counts as any other."""
        return float(self.by_class().select(pl.mean("f1")).item())

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures should know."""
        notes = []
        if self.learned_share:
            share = f"{self.learned_share:.0%}" if self.learned_share >= 0.01 else "under 1%"
            notes.append(
                f"The model has already learned {share} of this data, which flatters the score. "
                "For a fair one, use recordings that it has not learned."
            )
        if self.untaught:
            names = ", ".join(map(repr, self.untaught[:5]))
            more = f" and {len(self.untaught) - 5:,} more" * (len(self.untaught) > 5)
            notes.append(f"The model was never taught {names}{more}, so that time counts as wrong.")
        return notes

    def by_class(self) -> pl.DataFrame:
        """A row for each activity: its labelled `seconds`, `recall`, `precision`, `f1` and bouts.

        A labelled bout is `found` if it gets the right answer at any moment. An answered bout is
        `invented` if it is right at no moment, and lies mostly in labelled time. The last three
        columns count only bouts of under 5 s. A figure that is not defined is null.
        """
        right, answered = pl.col("right"), pl.col("answered")
        truth = _runs(self.spans, "label").drop_nulls("label")
        answers = _runs(self.spans, "predicted").filter(~_PREDICTED.is_in([UNKNOWN, NOT_WORN]))
        is_short, is_found = _SECONDS < SHORT_SECONDS, right > 0
        is_invented = ~is_found & (pl.col("labelled") > _SECONDS / 2)
        labelled = truth.group_by("label").agg(
            _SECONDS.sum(),
            right.sum(),
            bouts=pl.len(),
            found=is_found.sum(),
            short_bouts=is_short.sum(),
            short_found=(is_short & is_found).sum(),
        )
        said = self._labelled.group_by(label=_PREDICTED).agg(answered=_SECONDS.sum())
        made_up = answers.group_by(label=_PREDICTED).agg(
            invented=is_invented.sum(), short_invented=(is_short & is_invented).sum()
        )
        counts = ["bouts", "found", "invented", "short_bouts", "short_found", "short_invented"]
        return (
            labelled.join(said, "label", "full", coalesce=True)
            .join(made_up, "label", "left")
            .fill_null(0)
            .filter((_SECONDS > 0) | ~_LABEL.is_in([UNKNOWN, NOT_WORN]))
            .select(
                "label",
                _SECONDS.round(6),
                (right / _SECONDS).fill_nan(None).alias("recall"),
                (right / answered).fill_nan(None).alias("precision"),
                pl.when(_SECONDS > 0).then(2 * right / (_SECONDS + answered)).alias("f1"),
                pl.col(counts).cast(pl.Int64),
            )
            .sort("label")
        )

    def by_subject(self) -> pl.DataFrame:
        """A row for each subject: their labelled `seconds`, and the `accuracy` in them."""
        accuracy = _SECONDS.filter(_IS_RIGHT).sum() / _SECONDS.sum()
        subjects = self._labelled.group_by("subject")
        return subjects.agg(_SECONDS.sum().round(6), accuracy=accuracy).sort("subject")

    def confusion(self) -> pl.DataFrame:
        """A row for each `label` and answer that met: the `seconds`, and the label's `share`."""
        pairs = self._labelled.group_by("label", "predicted").agg(_SECONDS.sum().round(6))
        shares = pairs.with_columns(share=_SECONDS / _SECONDS.sum().over("label"))
        return shares.sort("label", "predicted")

    def mistakes(self) -> pl.DataFrame:
        """Each stretch in which one label was answered wrongly throughout, the longest first.

        `start` and `end` are seconds into the recording, and `predicted` is the commonest answer.
        The first ten name the taught segment that they look most like, in `resembles_subject`,
        `resembles_recording` and `resembles_label`.
        """
        return self._mistakes

    @property
    def _labelled(self) -> pl.DataFrame:
        return self.spans.drop_nulls("label")


def score(
    outcome: Answered,
    recordings: Sequence[Recording],
    classes: Sequence[str],
    learned_share: float,
    nearest_taught: NearestTaught,
) -> Score:
    """Compare answers with labels. `Recognizer.score` is the usual way to call this.

    Parameters
    ----------
    outcome
        What `Recognizer.recognise` returned.
    recordings
        The recordings that it answered, with their labels.
    classes
        The labels that the model knows.
    learned_share
        The share of the recordings' windows that the model has learned.
    nearest_taught
        A function from a recording and a stretch's start and end, in seconds, to the subject,
        recording and label of the taught segment that is most like it, or to None.

    Returns
    -------
    Score
        The accuracy, the F1 of each activity, the confusion and the worst mistakes.
    """
    known = [*classes, NOT_WORN]
    spans = with_labels(answered_spans(outcome, recordings), recordings, known)
    if spans["label"].is_null().all():
        raise InputError(
            "the data has no labels to score against; give --labels, --label or --label-column"
        )
    sources = pl.DataFrame(
        [(r.subject, r.name, r.origin and r.origin.replace(tzinfo=None)) for r in recordings],
        {"subject": pl.String, "recording": pl.String, "origin": pl.Datetime("us")},
        orient="row",
    )
    spans = spans.hstack(sources[spans["source"]]).rename({"activity": "predicted"})
    spans = spans.with_columns(seconds=pl.col("end") - pl.col("start"))
    untaught = set(spans["label"].drop_nulls().unique()) - set(known)
    mistakes = _mistakes(spans, recordings, nearest_taught)
    return Score(spans, outcome.events, learned_share, sorted(untaught, key=label_key), mistakes)


def _run_number(*columns: str | pl.Expr) -> pl.Expr:
    """Numbers the unbroken runs of spans that agree in `columns`."""
    breaks = (pl.col("start") != pl.col("end").shift()).fill_null(True).cum_sum()
    return pl.struct("source", "stretch", breaks, *columns).rle_id()


def _runs(spans: pl.DataFrame, column: str) -> pl.DataFrame:
    """The bouts of the labels or of the answers, with their seconds: all, right and labelled."""
    return spans.group_by(run=_run_number(column)).agg(
        pl.first(column),
        _SECONDS.sum(),
        right=_SECONDS.filter(_IS_RIGHT).sum(),
        labelled=_SECONDS.filter(_LABEL.is_not_null()).sum(),
    )


def _mistakes(
    spans: pl.DataFrame, recordings: Sequence[Recording], nearest_taught: NearestTaught
) -> pl.DataFrame:
    wrong = (
        spans.with_columns(run=_run_number("label", _IS_RIGHT.alias("is_right")))
        .filter(_LABEL != _PREDICTED)
        .with_columns(weight=_SECONDS.sum().over("run", "predicted"))
        .group_by("run", maintain_order=True)
        .agg(
            pl.first("source", "subject", "recording", "start"),
            pl.last("end"),
            _SECONDS.sum().round(6),
            _LABEL.first(),
            _PREDICTED.get(pl.col("weight").arg_max()),
        )
        .sort("seconds", descending=True, maintain_order=True)
    )
    stretches = [(recordings[n], *times) for n, *times in wrong["source", "start", "end"].rows()]
    clock = [r.origin and wall_clock(r.origin, start) for r, start, _ in stretches]
    nearest = [nearest_taught(*stretch) for stretch in stretches[:TRACED_MISTAKES]]
    nearest += [None] * (len(stretches) - len(nearest))
    resembles = [taught or (None,) * 3 for taught in nearest]
    return (
        wrong.drop("run", "source")
        .with_columns(start_time=pl.Series(clock, dtype=pl.Datetime("ms")))
        .hstack(pl.DataFrame(resembles, dict.fromkeys(_RESEMBLES, pl.String), orient="row"))
    )
