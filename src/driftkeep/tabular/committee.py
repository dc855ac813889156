"""The committee machine on raw rows, with columns and targets standardised as they come."""

import math
from typing import Any, Self

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array, State
from driftkeep.learners.committee import OnlineCommittee

_REACH = 5.0


class CommitteeStream:
    """Answers as `Mixture` does for a regression. `settings` are those of `OnlineCommittee`."""

    changes = ()

    def __init__(self, columns: int, **settings: Any) -> None:
        self._settings = settings
        self._committee = OnlineCommittee(columns, **settings)
        self._column_moments = np.zeros((3, columns))
        self._target_moments = np.zeros((3, 1))
        # The targets' mean and deviation as they stood at each row whose label may be waiting.
        self._scales = np.zeros((2, 1))

    def predict(self, x: Array) -> Array:
        count, mean, squares = self._column_moments
        z = _standardised(x, mean, np.sqrt(squares / np.maximum(count, 1)))
        mean, deviation = self._scales[:, -1]
        return (mean + deviation * self._committee.predict(np.nan_to_num(z)))[:, None]

    def predict_then_learn(self, x: Array, y: Array, delay: int | Array) -> Array:
        assert isinstance(delay, int)
        columns, targets = self._column_moments.copy(), self._target_moments.copy()
        z = np.nan_to_num(_standardised(x, *_running_scales(x, columns)))
        own = _running_scales(y.reshape(-1, 1), targets)[:, :, 0]
        predicted = self._committee.predict_then_learn(z, _standardised(y, *own), delay)
        scales = np.hstack([self._scales, own])
        # Only labels that have been released may set the units of a prediction.
        released = np.arange(len(y)) + self._scales.shape[1] - 1 - delay
        mean, deviation = scales[:, np.maximum(released, 0)]
        self._column_moments, self._target_moments = columns, targets
        self._scales = scales[:, -delay - 1 :].copy()
        return (mean + deviation * predicted)[:, None]

    def state(self) -> State:
        return {
            "settings": self._settings,
            "committee": self._committee.state(),
            "columns": self._column_moments,
            "targets": self._target_moments,
            "scales": self._scales,
        }

    @classmethod
    def from_state(cls, state: State, columns: int) -> Self:
        stream = cls(columns, **state["settings"])
        stream._committee.restore(state["committee"])
        stream._column_moments[:], stream._target_moments[:] = state["columns"], state["targets"]
        stream._scales = np.array(state["scales"], np.float64).reshape(2, -1)
        if not stream._scales.size:
            raise ValueError("the targets have no scale")
        return stream

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(), self._column_moments.shape[1])


def _standardised(values: Array, mean: Array, deviation: Array) -> Array:
    return np.clip((values - mean) / np.where(deviation > 0, deviation, np.inf), -_REACH, _REACH)


@kernel
def _running_scales(x: Array, moments: Array) -> Array:
    """Each column's mean and deviation up to each row, by Welford's update of `moments`."""
    scales = np.empty((2, len(x), x.shape[1]))
    count, mean, squares = moments[0], moments[1], moments[2]
    for i in range(len(x)):
        for j in range(x.shape[1]):
            if abs(x[i, j]) < 1e100:
                count[j] += 1
                step = x[i, j] - mean[j]
                mean[j] += step / count[j]
                squares[j] += step * (x[i, j] - mean[j])
            scales[0, i, j], scales[1, i, j] = mean[j], math.sqrt(squares[j] / max(count[j], 1))
    return scales
