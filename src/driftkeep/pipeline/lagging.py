"""Smooths a live stream's answers, which then come a fixed time late."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.pipeline.answers import Answers, best_guess
from driftkeep.pipeline.smoothing import Chain, smooth_novelty
from driftkeep.windows import Layout

_PAST_WINDOWS = 32
"""Earlier windows say next to nothing that these don't."""


class _Window(NamedTuple):
    answer: Answers
    chances: dict[str, float]
    trust: float
    not_worn: Array


class LaggedSmoother:
    """Each window is answered once `lag` seconds of later ones have closed.

    `chain` gives the smoothing model for some labels, a hop in seconds and a window's weight.
    """

    def __init__(
        self,
        lag: float,
        layout: Layout,
        unknown: bool,
        chain: Callable[[Sequence[str], float, float], Chain],
    ) -> None:
        self._lag, self._layout, self._unknown, self._chain = lag, layout, unknown, chain
        self._past: deque[_Window] = deque(maxlen=_PAST_WINDOWS)
        self._waiting: deque[_Window] = deque()
        self._hop = layout.hop

    def push(
        self,
        answers: Answers,
        labels: Sequence[str],
        chances: Array,
        trust: float,
        not_worn: Array,
        hop: float,
    ) -> Answers:
        """Take unsmoothed answers with their probabilities, and give those that are now due."""
        due, self._hop = [], hop
        for row, own in enumerate(chances.tolist()):
            rows = slice(row, row + 1)
            window = _Window(
                answers.only(rows), dict(zip(labels, own, strict=True)), trust, not_worn[rows]
            )
            self._waiting.append(window)
            while (
                self._waiting
                and self._waiting[0].answer.end[0] + self._lag <= answers.end[row] + 1e-6
            ):
                due.append(self._release())
        return Answers.join(due)

    def flush(self) -> Answers:
        return Answers.join([self._release() for _ in range(len(self._waiting))])

    def _release(self) -> Answers:
        around, row = [*self._past, *self._waiting], len(self._past)
        self._past.append(window := self._waiting.popleft())
        labels, known = list(window.chances), Answers.join([own.answer for own in around])
        layout, rows = self._layout, slice(row, row + 1)
        hop, weight = self._hop, layout.window_weight * self._hop / layout.hop
        opens = known.start > np.roll(known.end, 1) + layout.reach
        chances = np.array([[own.chances.get(label, 0.0) for label in labels] for own in around])
        smoothed = self._chain(labels, hop, weight).smooth(chances, opens)
        predicted, confidence = best_guess(labels, chances[rows], smoothed[rows])
        answer = window.answer._replace(
            predicted=predicted,
            confidence=window.trust * confidence,
            novelty=smooth_novelty(known.novelty, opens, hop, weight)[rows],
        )
        return answer.qualified(window.not_worn) if self._unknown else answer
