"""A method as an evaluation meets it: something that is taught and asked examples by number."""

import copy
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Protocol

import numpy as np
import polars as pl

from driftkeep.contract import Array, Source
from driftkeep.evaluation.adapters import RowLearner
from driftkeep.evaluation.examples import Examples
from driftkeep.evaluation.excerpts import Excerpt
from driftkeep.evaluation.measures import Score
from driftkeep.io import label_key
from driftkeep.recognizer import Recognizer
from driftkeep.store import size_of

_MOST_ROWS_AT_ONCE = 16_384
# A model that learns in passes has converged once its training loss has twice failed to fall.
_LEAST_FALL, _PATIENCE, _MOST_PASSES = 0.01, 2, 50


@dataclass(frozen=True)
class Asking:
    """Whether a method is told who the subject is, and whether its answers are smoothed."""

    subject_known: bool = False
    smooth: bool = False

    def name_for(self, subject: str) -> str:
        return subject if self.subject_known else f"a stranger, in place of {subject}"


class Candidate(Protocol):
    @property
    def keeps_data(self) -> bool | None: ...
    @property
    def growth(self) -> str: ...
    @property
    def state_bytes(self) -> int: ...
    def teach(self, rows: Array) -> None: ...
    def end_stage(self) -> None: ...
    def copy(self) -> "Candidate": ...

    def teach_at_once(self, rows: Array, seed: int) -> None:
        """Teach `rows` as one stage, for as long as that helps."""

    def ask(self, rows: Array, among: Collection[str] = ()) -> Array:
        """An answer for each row: the likeliest of the classes `among`, if any are given."""


@dataclass(eq=False)
class OnRecordings:
    """A recogniser. It gets the signal that the examples' windows see, through `learn`."""

    model: Recognizer
    examples: Examples
    asking: Asking

    @property
    def keeps_data(self) -> bool:
        return bool(self.model.info()["keeps_data"])

    @property
    def growth(self) -> str:
        return str(self.model.info()["growth"])

    @property
    def state_bytes(self) -> int:
        return size_of(self.model.state())

    def teach(self, rows: Array) -> None:
        if len(rows):
            self.model.learn([excerpt for _, excerpt in self._excerpts(rows)], unknown=False)

    def end_stage(self) -> None:
        """Each call to `learn` is a stage."""

    def teach_at_once(self, rows: Array, seed: int) -> None:
        self.teach(rows)

    def copy(self) -> "OnRecordings":
        return replace(self, model=copy.deepcopy(self.model))

    def ask(self, rows: Array, among: Collection[str] = ()) -> Array:
        answers = np.full(len(rows), None)
        if not len(rows) or not self.model.classes:
            return answers
        places, excerpts = zip(*self._excerpts(rows), strict=True)
        asked = [
            replace(excerpt, subject=self.asking.name_for(excerpt.subject), name=str(number))
            for number, excerpt in enumerate(excerpts)
        ]
        keys, smooth = set(map(label_key, among)), self.asking.smooth
        among = [label for label in self.model.classes if label_key(label) in keys]
        found = self.model.predict(asked, smooth, unknown=smooth, among=among)
        middle = (pl.col("start") + pl.col("end")) / 2
        found = found.select("predicted", middle=middle, number=pl.col("recording").cast(int))
        order = np.concatenate(places)
        number = np.arange(len(places)).repeat(list(map(len, places)))
        wanted = pl.DataFrame(
            {"middle": self.examples.origin["middle"][rows[order]], "number": number}
        )
        nearest = wanted.join_asof(
            found,
            on="middle",
            by="number",
            strategy="nearest",
            tolerance=self.model.window,
            check_sortedness=False,
        )
        own = {label_key(label): label for label in self.examples.classes}
        spellings = {name: own.get(label_key(name), name) for name in self.model.classes}
        answers[order] = nearest["predicted"].replace(spellings).to_numpy()
        return answers

    def _excerpts(self, rows: Array) -> Iterator[tuple[Array, Excerpt]]:
        """For each recording: the places of its examples in `rows`, and their signal.

        One whose examples are all chosen is given whole, unlabelled stretches too.
        """
        order = rows.argsort(kind="stable")
        origin, labels = self.examples.origin[rows[order]], self.examples.y[rows]
        track, start, end, in_recording = (
            origin[name].to_numpy() for name in ("track", "start", "end", "in_recording")
        )
        for own in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(track)) + 1):
            signal = self.examples.signals[track[own[0]]]
            if len(own) < in_recording[own[0]]:
                signal = signal.during(start[own], end[own], set(labels[order[own]]))
            yield order[own], signal


class OnRows:
    """A learner that gets each example's features, or its raw window."""

    def __init__(self, learner: RowLearner, examples: Examples, asking: Asking) -> None:
        self.learner, self._asking = learner, asking
        self.x = examples.windows if learner.reads == "windows" else examples.x
        self._y, self._score = examples.y, Score(examples.problem.task)
        tracks = examples.origin.select("track", "subject", "recording").unique("track")
        self._sources = {track: Source(*names) for track, *names in tracks.iter_rows()}
        self._track = examples.origin["track"].to_numpy()

    @property
    def keeps_data(self) -> bool | None:
        return self.learner.keeps_data

    @property
    def growth(self) -> str:
        return self.learner.growth

    @property
    def state_bytes(self) -> int:
        return size_of(self.learner.state())

    def teach(self, rows: Array) -> None:
        for part in _batches(rows, self._track[rows] * self.learner.heeds_source):
            self.learner.learn(self.x[part], self._y[part], self._sources[self._track[part[0]]])

    def end_stage(self) -> None:
        self.learner.end_stage()

    def teach_at_once(self, rows: Array, seed: int) -> None:
        random, best, idle = np.random.default_rng(seed), np.inf, 0
        for _ in range(_MOST_PASSES):
            for part in _batches(random.permutation(rows), np.zeros_like(rows)):
                self.learner.learn(self.x[part], self._y[part])
            self.learner.end_stage()
            if not self.learner.learns_in_passes:
                return
            loss = self._score.losses(self.ask(rows), self._y[rows]).mean()
            best, idle = (loss, 0) if loss < (1 - _LEAST_FALL) * best else (best, idle + 1)
            if idle == _PATIENCE:
                return

    def copy(self) -> "OnRows":
        twin = copy.copy(self)
        twin.learner = copy.deepcopy(self.learner)
        return twin

    def ask(self, rows: Array, among: Collection[str] = ()) -> Array:
        answers = np.empty(len(rows), object)
        track = self._track[rows] * (self._asking.subject_known and self.learner.heeds_source)
        order = np.argsort(track, kind="stable")
        for places in _batches(order, track[order]):
            subject = self._sources[self._track[rows[places[0]]]].subject
            told = subject if self._asking.subject_known else "a stranger"
            answers[places] = self._answers(self.x[rows[places]], told, among)
        return answers

    def _answers(self, x: Array, subject: str, among: Collection[str]) -> Array:
        """A learner that gives no probabilities can't be held to some classes."""
        classes = self.learner.classes if among else ()
        allowed = [column for column, label in enumerate(classes) if label in among]
        if not allowed:
            return self.learner.predict(x, subject)
        chances = self.learner.predict_proba(x, subject)[:, allowed]
        return np.array(classes, object)[allowed][chances.argmax(axis=1)]


def _batches(rows: Array, keys: Array) -> list[Array]:
    """`rows`, cut wherever its key changes and into pieces of bounded size."""
    changes = (np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist()
    cuts = sorted({*changes, *range(0, len(rows), _MOST_ROWS_AT_ONCE), len(rows)})
    return [rows[first:last] for first, last in pairwise(cuts)]
