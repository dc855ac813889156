"""Where learning ends up, how long it stalls on the way, and which settings serve it best."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.limits import MAX_ALPHA
from driftkeep.theory import checks
from driftkeep.theory.curves import Curves, DivergenceWarning
from driftkeep.theory.equations import integrate
from driftkeep.theory.model import Model

_FOREVER = 1e5
"""η·α by which learning counts as settled."""
_TOLERANCE = 1e-10
_UNSPECIALISED = 0.02
_PLATEAU_BAND = 0.05
_OVERFLOW = 1e9


class Optimum(NamedTuple):
    value: float
    error: float


def final_error(model: Model, until: float | None = None, window: float = 0.0) -> float:
    """Compute the error at which learning ends, for N → ∞.

    Parameters
    ----------
    model
        A `Committee` or an `LVQ`.
    until
        The time α at which to take the error. By default once learning has settled, which it never
        does under a schedule or switches.
    window
        The span of α before that time over which to average the error.

    Returns
    -------
    float
        The generalisation error, or NaN if it overflows.
    """
    curves = _ending(model, until, window)
    if curves.divergence:
        warnings.warn(curves.divergence, DivergenceWarning, stacklevel=2)
    return float(curves.error.mean())


def plateau_length(model: Model, until: float | None = None) -> float:
    """Compute how long the error stalls before the students specialise, for N → ∞.

    The plateau begins when the error is within 5% of its level where it is flattest, and ends when
    specialisation is halfway to its final value.

    Parameters
    ----------
    model, until
        As in `final_error`.

    Returns
    -------
    float
        A span of α. It is inf if the students never specialise, and NaN if the weights run away.
    """
    return plateau_of(whole_curve(model, until))


def best_eta(model: Model, until: float | None = None, window: float = 0.0) -> Optimum:
    """Find the learning rate with the lowest `final_error`, between 0.01 and 10.

    Parameters
    ----------
    model, until, window
        As in `final_error`. A model with no drift and no decay needs `until`.

    Returns
    -------
    Optimum
        The pair of `value`, the learning rate, and its `error`.
    """
    if until is None and model.delta == model.gamma == 0 and not model.drift.varies:
        raise InputError(
            "without drift or decay, any small enough eta does best in the end: "
            "give a delta, or a time `until` by which the error counts"
        )
    return _best(model, "eta", np.geomspace(0.01, 10, 16), until, window)


def best_gamma(model: Model, until: float | None = None, window: float = 0.0) -> Optimum:
    """Find the weight decay with the lowest `final_error`.

    Parameters
    ----------
    model, until, window
        As in `final_error`.

    Returns
    -------
    Optimum
        The pair of `value`, the weight decay, and its `error`.
    """
    candidates = max(model.eta, model.delta) * np.geomspace(1e-4, 3, 12)
    return _best(model, "gamma", np.append(0, candidates), until, window)


def whole_curve(model: Model, until: float | None = None, points: int = 3000) -> Curves:
    """The curves up to `until` or until settled, at times that grow by a constant factor."""
    last = _horizon(model, until)
    return integrate(model, np.geomspace(last * 1e-7, last, points), _TOLERANCE)


def plateau_of(curves: Curves) -> float:
    """See `plateau_length`."""
    specialisation = curves.specialisation.mean(axis=-1)
    if np.isfinite(curves.diverged_at):
        return math.nan
    if curves.R.shape[-1] > 1 and specialisation[-1] < _UNSPECIALISED:
        return math.inf
    end = int(np.argmax(specialisation >= specialisation[-1] / 2))
    if end < 2:
        return 0.0
    alphas, error = curves.alphas[: end + 1], curves.error[: end + 1]
    level = error[np.abs(np.gradient(np.log(error), alphas)).argmin()]
    begin = np.argmax(np.abs(error / level - 1) <= _PLATEAU_BAND)
    return float(alphas[end] - alphas[begin])


def _horizon(model: Model, until: float | None) -> float:
    if until is not None:
        return checks.positive("until", until, MAX_ALPHA)
    if model.scheduled or len(model.teachers.times):
        raise InputError("learning never settles under a schedule or switches: give a time `until`")
    return min(_FOREVER / (model.eta or 1), MAX_ALPHA)


def _ending(model: Model, until: float | None, window: float) -> Curves:
    last = _horizon(model, until)
    window = checks.number("window", window, high=last)
    return integrate(model, np.linspace(last - window, last, 151 if window else 1), _TOLERANCE)


def _best(
    model: Model, setting: str, candidates: Array, until: float | None, window: float
) -> Optimum:
    """Scan, then refine every dip: learning with and without specialising have one each."""
    tried: dict[float, float] = {}

    def error_at(value: float) -> float:
        error = _ending(model.replace(**{setting: float(value)}), until, window).error.mean()
        tried[float(value)] = float(np.nan_to_num(error, nan=_OVERFLOW))
        return tried[float(value)]

    errors = [error_at(value) for value in candidates]
    if min(errors) == _OVERFLOW:
        raise InputError(f"learning diverges at every {setting} tried")
    for place, error in enumerate(errors):
        before, after = max(place - 1, 0), min(place + 1, len(errors) - 1)
        if error <= min(errors[before], errors[after], 1.5 * min(errors)):
            bounds = candidates[before], candidates[after]
            minimize_scalar(error_at, bounds=bounds, options={"xatol": 5e-4 * bounds[1]})
    return Optimum(*min(tried.items(), key=lambda trial: trial[1]))
