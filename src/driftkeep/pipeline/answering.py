"""Answers the windows that are being learned, each from what was taught before its tick."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.drift import wear
from driftkeep.pipeline.answers import Answers, best_guess
from driftkeep.pipeline.derived import Answerer
from driftkeep.pipeline.following import Follower
from driftkeep.pipeline.lagging import LaggedSmoother
from driftkeep.pipeline.measuring import Measured
from driftkeep.pipeline.session import Session

_WINDOWS_AHEAD = 128


class _Guesses(NamedTuple):
    """One answerer's word on the windows from `first` on. `mistakes` is a running count."""

    answerer: Answerer
    trust: float
    first: int
    chances: Array
    predicted: Array
    confidence: Array
    mistakes: list[int]


class Answering:
    """For one recording. Call `begin` with a batch, `reach` before each review, and then `end`.

    An answerer mostly outlasts many ticks. So it guesses ahead, and its guesses stand while it
    does. `smoother`, if it is set, delays and smooths the answers.
    """

    def __init__(self, session: Session, follower: Follower) -> None:
        self._session, self._follower, self._stillness = session, follower, wear.Stillness()
        self._guesses: _Guesses | None = None
        self.smoother: LaggedSmoother | None = None

    def begin(self, batch: Measured, hop: float) -> None:
        self._batch, self._hop = batch.where(batch.asked), hop
        self._asked_before = list(accumulate(batch.asked.tolist(), initial=0))
        self._novelty, self._done = np.empty(len(self._batch)), 0
        self._answers: list[Answers] = []

    def reach(self, window: int, trust: float) -> None:
        """Answer the batch up to this window, with this share of the usual confidence."""
        first, end = self._done, self._asked_before[window]
        if first == end:
            return
        session, subject, guesses = self._session, self._follower.subject, self._guesses
        answerer = session.answerer(subject, self._batch.view)
        if not (
            guesses
            and guesses.answerer is answerer
            and guesses.trust == trust
            and end - guesses.first <= len(guesses.predicted)
        ):
            self._settle()
            last = max(end, first + _WINDOWS_AHEAD * self._may_guess_ahead(answerer))
            guesses = self._guesses = self._guess(answerer, trust, slice(first, last))
        counts = guesses.mistakes
        session.mistakes[subject.name] += (
            counts[end - guesses.first] - counts[first - guesses.first]
        )
        self._novelty[first:end] = session.latest.novelty(self._batch.steady[first:end])
        self._done, self._follower.answerer = end, answerer
        if not self._may_guess_ahead(answerer):
            self._settle()

    def end(self) -> list[Answers]:
        """The batch's answers, as far as they were reached and are due."""
        self._settle()
        del self._batch
        return self._answers

    def _may_guess_ahead(self, answerer: Answerer) -> bool:
        """Smoothing and `not_worn` depend on more than the answerer, so they go tick by tick."""
        soon_still = self._stillness.seconds + _WINDOWS_AHEAD * self._hop >= wear.SECONDS
        return answerer is self._follower.answerer and not (self.smoother or soon_still)

    def _guess(self, answerer: Answerer, trust: float, rows: slice) -> _Guesses:
        part = self._batch[rows]
        coordinates = answerer.project(part.x, part.calibrated(self._session.memory))
        chances = answerer.probabilities(coordinates)
        predicted, confidence = best_guess(answerer.labels, chances)
        wrong = (part.labels != predicted) & part.labels.astype(bool)
        mistakes = list(accumulate(wrong.tolist(), initial=0))
        return _Guesses(answerer, trust, rows.start, chances, predicted, confidence, mistakes)

    def _settle(self) -> None:
        """Make answers of the guesses that were reached, and drop the rest."""
        if (guesses := self._guesses) is None:
            return
        self._guesses, batch, count = None, self._batch, self._done - guesses.first
        rows, trust = slice(guesses.first, self._done), guesses.trust
        said = (guesses.predicted[:count], trust * guesses.confidence[:count], self._novelty[rows])
        answers = Answers(batch.start[rows], batch.end[rows], batch.labels[rows], *said)
        not_worn = self._stillness(batch.levels[rows], self._hop) >= wear.SECONDS
        if np.count_nonzero(not_worn):
            not_worn &= ~np.isin(answers.predicted, self._follower.subject.still_labels())
        if self.smoother:
            chances = (guesses.answerer.labels, guesses.chances)
            answers = self.smoother.push(answers, *chances, trust, not_worn, self._hop)
        elif self._session.manner.unknown:
            answers = answers.qualified(not_worn)
        self._answers.append(answers)
