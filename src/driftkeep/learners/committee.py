"""A soft committee machine that learns one row at a time, with weight decay.

The output is a plain sum of hidden units, and only their input weights learn (Saad and Solla
1995). `driftkeep.theory` simulates and solves the very same update.
"""

import math

import numpy as np
from numpy.polynomial.hermite_e import hermevander

from driftkeep._support.compiled import inlined, kernel
from driftkeep._support.vectors import dot
from driftkeep.contract import Array, State
from driftkeep.errors import InputError
from driftkeep.limits import MAX_HIDDEN

ERF, RELU, TANH, LEAKY_RELU, GELU = range(5)
ACTIVATIONS = {"erf": ERF, "relu": RELU, "tanh": TANH, "leaky_relu": LEAKY_RELU, "gelu": GELU}
_LEAK = 0.1
_MEAN_OF_A_UNIT = {
    RELU: 1 / math.sqrt(2 * math.pi),
    LEAKY_RELU: (1 - _LEAK) / math.sqrt(2 * math.pi),
    GELU: 1 / math.sqrt(4 * math.pi),
}


class OnlineCommittee:
    """Regression on finite, standardised rows and targets.

    Each of `hidden` units follows w ← (1 − γ/N) w + (η/N) (target − output) g′(w·x) x, where
    x is the row with a constant appended and N its length. `eta` defaults to 2 / `hidden`,
    since the largest stable rate falls as units are added.
    """

    def __init__(
        self,
        features: int,
        *,
        hidden: int = 8,
        activation: str = "erf",
        eta: float | None = None,
        gamma: float = 0.0,
        seed: int = 0,
    ) -> None:
        inputs = features + 1
        if not (isinstance(hidden, int | np.integer) and 1 <= hidden <= MAX_HIDDEN):
            raise InputError(f"hidden must be a whole number from 1 to {MAX_HIDDEN}: {hidden!r}")
        eta = 2 / hidden if eta is None else eta
        if not (isinstance(eta, int | float | np.number) and 0 < eta < math.inf):
            raise InputError(f"eta must be a number above 0: {eta!r}")
        if not (isinstance(gamma, int | float | np.number) and 0 <= gamma < inputs):
            raise InputError(f"gamma must be at least 0 and below {inputs}: {gamma!r}")
        self._activation = activation_code(activation)
        self._rate = float(eta) / inputs
        self._shrink = 1 - float(gamma) / inputs
        # Units like ReLU sum to a positive output, so their mean at the start stands for 0.
        self._offset = hidden * _MEAN_OF_A_UNIT.get(self._activation, 0.0)
        self._weights = _paired_weights(hidden, inputs, np.random.default_rng(seed))
        self._waiting_x = np.empty((0, inputs))
        self._waiting_y = np.empty(0)

    def predict(self, x: Array) -> Array:
        """Values for rows `(n, features)`, with nothing learned."""
        return self._run(self._weights, _as_inputs(x), np.full(len(x), np.nan), 0, 0)

    def predict_then_learn(self, x: Array, y: Array, delay: int = 0) -> Array:
        """Predict each row from the labels more than `delay` rows before it. NaN is no label."""
        rows = np.concatenate([self._waiting_x, _as_inputs(x)])
        targets = np.concatenate([self._waiting_y, np.asarray(y, np.float64) + self._offset])
        weights = self._weights.copy()
        predicted = self._run(weights, rows, targets, len(self._waiting_y), int(delay))
        if not np.abs(weights).max() < 1e6:
            raise InputError("The committee's weights ran away on these rows. Use a smaller eta.")
        learned = max(0, len(rows) - delay)
        self._weights = weights
        self._waiting_x, self._waiting_y = rows[learned:].copy(), targets[learned:].copy()
        return predicted

    def state(self) -> State:
        """The weights, and the rows whose labels are still to come."""
        return {
            "weights": self._weights,
            "waiting_x": self._waiting_x,
            "waiting_y": self._waiting_y,
        }

    def restore(self, state: State) -> None:
        """Take up `state`, on a committee built with the same settings."""
        weights, x, y = (
            np.array(state[name], np.float64, order="C")
            for name in ("weights", "waiting_x", "waiting_y")
        )
        if weights.shape != self._weights.shape or x.shape != (*y.shape, weights.shape[1]):
            raise InputError("The saved committee does not fit its own settings.")
        self._weights, self._waiting_x, self._waiting_y = weights, x, y

    def _run(self, weights: Array, rows: Array, targets: Array, first: int, delay: int) -> Array:
        if rows.shape[1] != weights.shape[1] or targets.shape != (len(rows),):
            raise InputError(f"Expected {weights.shape[1] - 1} features and one target a row.")
        rule = self._activation, self._rate, self._shrink
        return _follow(weights, rows, targets, first, delay, *rule) - self._offset


def activation_code(name: str) -> int:
    """What kernels call the activation `name`."""
    key = str(name).lower().replace("-", "_").replace(" ", "_")
    if key not in ACTIVATIONS:
        raise InputError(f"activation must be one of {', '.join(ACTIVATIONS)}: {name!r}")
    return ACTIVATIONS[key]


def _paired_weights(hidden: int, inputs: int, rng: np.random.Generator) -> Array:
    """Random weights of about unit length in opposite pairs, so that the output starts flat."""
    half = rng.standard_normal((hidden // 2, inputs)) / math.sqrt(inputs)
    return np.concatenate([half, -half, np.zeros((hidden % 2, inputs))])


def _as_inputs(x: Array) -> Array:
    """Append the constant, and shorten outlying rows, whose step would overshoot."""
    rows = np.ones((len(x), x.shape[1] + 1))
    rows[:, :-1] = x
    mean_square = np.einsum("ij,ij->i", rows, rows) / rows.shape[1]
    rows /= np.sqrt(np.maximum(mean_square / 4, 1))[:, None]
    return rows


_CELLS_PER_UNIT = 64
_ERF_REACH = 8.5


def _erf_series() -> Array:
    """Six Taylor coefficients of erf(x/√2) around each point of a grid."""
    x = np.linspace(-_ERF_REACH, _ERF_REACH, round(2 * _ERF_REACH * _CELLS_PER_UNIT) + 1)
    slope = math.sqrt(2 / math.pi) * np.exp(-x * x / 2)
    derivatives = hermevander(-x, 4) * slope[:, None]
    values = [math.erf(point / math.sqrt(2)) for point in x]
    return np.ascontiguousarray(np.column_stack([values, derivatives / [1, 2, 6, 24, 120]]))


_SERIES = _erf_series()


@inlined
def activate(activation: int, x: float) -> tuple[float, float]:
    """g(x) and g′(x)."""
    if activation == ERF:
        return _erf(x)
    if activation == RELU:
        return max(x, 0.0), 1.0 if x >= 0 else 0.0
    return _other_activation(activation, x)


@kernel
def _other_activation(activation: int, x: float) -> tuple[float, float]:
    if activation == LEAKY_RELU:
        return (x, 1.0) if x >= 0 else (_LEAK * x, _LEAK)
    if activation == TANH:
        value = math.tanh(x)
        return value, 1 - value * value
    value, slope = _erf(x)
    return x * (1 + value) / 2, (1 + value + x * slope) / 2


@inlined
def _erf(x: float) -> tuple[float, float]:
    """erf(x/√2) and its slope, good to 1e-14 and 1e-11, and far quicker than erf and exp."""
    if not abs(x) < _ERF_REACH:
        return math.copysign(1.0, x), 0.0
    cell = np.uint32((x + _ERF_REACH) * _CELLS_PER_UNIT + 0.5)
    t = x - (cell / _CELLS_PER_UNIT - _ERF_REACH)
    value, slope = _SERIES[cell, 5], 0.0
    for power in range(4, -1, -1):
        slope = slope * t + value
        value = value * t + _SERIES[cell, power]
    return value, slope


@kernel
def _respond(weights: Array, x: Array, activation: int, slopes: Array) -> float:
    """The committee's output for `x`. Each unit's g′ is left in `slopes`."""
    output = 0.0
    for i in range(len(weights)):
        value, slopes[i] = activate(activation, dot(weights[i], x))
        output += value
    return output


@kernel
def learn_one(
    weights: Array,
    x: Array,
    target: float,
    activation: int,
    rate: float,
    shrink: float,
    slopes: Array,
) -> float:
    """One gradient step with weight decay, in place. Returns the output before it."""
    output = _respond(weights, x, activation, slopes)
    for i in range(len(weights)):
        pull = rate * (target - output) * slopes[i]
        for j in range(len(x)):
            weights[i, j] = shrink * weights[i, j] + pull * x[j]
    return output


@kernel
def _follow(
    weights: Array,
    rows: Array,
    targets: Array,
    first: int,
    delay: int,
    activation: int,
    rate: float,
    shrink: float,
) -> Array:
    """Predict the rows from `first` on, learning every row once it is `delay` rows old."""
    predicted = np.empty(len(rows) - first)
    slopes = np.empty(len(weights))
    for now in range(len(rows)):
        if now >= first:
            predicted[now - first] = _respond(weights, rows[now], activation, slopes)
        due = now - delay
        if due >= 0 and not math.isnan(targets[due]):
            learn_one(weights, rows[due], targets[due], activation, rate, shrink, slopes)
    return predicted
