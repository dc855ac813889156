"""The drift and the learning rates at which a committee machine changes its behaviour."""

import math

import numpy as np
from scipy.optimize import brentq

from driftkeep.errors import InputError
from driftkeep.theory.committee import Committee
from driftkeep.theory.model import Model
from driftkeep.theory.questions import whole_curve

_NUDGE = 1e-5


def critical_delta(machine: Committee) -> float:
    """Find the drift above which students that treat all teachers alike stay that way.

    Parameters
    ----------
    machine
        A `Committee` with at least two teacher units. Its η, γ and noise count; its start does not.

    Returns
    -------
    float
        That `delta`. It is 0 if the students don't specialise even without drift.
    """
    _require_committee(machine, "the critical delta")
    if machine.M < 2 or machine.eta == 0:
        raise InputError("specialising takes at least two teachers, and an eta above 0")
    # Teachers alike, students not quite: they may settle on lengths of their own.
    lengths = np.linspace(0.4, 0.5, machine.K)
    start = {"R": np.zeros_like(machine.R), "Q": 0.1 + np.diag(lengths), "start": None}

    def growth(delta: float) -> float:
        return _growth_of_specialisation(machine.replace(delta=delta, **start))

    low, high = 0.0, machine.eta / 16
    while growth(high) > 0:
        low, high = high, 2 * high
    if low == 0:
        low = 1e-7 * machine.eta
        if growth(low) <= 0:
            return 0.0
    return brentq(growth, low, high, rtol=1e-7)


def critical_eta(machine: Committee) -> float:
    """Find the learning rate above which perfect students are unstable, with no drift or decay.

    Near them, the overlaps E of the students' small errors obey dE/dα = −η(GE + EG) + η²T(E), where
    G and T are second and fourth moments of g′ on independent fields.

    Parameters
    ----------
    machine
        A `Committee` with K = M. Only that number and its activation count.

    Returns
    -------
    float
        That `eta`.
    """
    _require_committee(machine, "the critical eta")
    K = machine.K
    if K != machine.M:
        raise InputError(
            "the critical eta is for as many students as teachers: "
            "for others, ask at which eta the weights run away"
        )
    m1, m2, m3, m4 = (
        (2 / math.pi) ** (power / 2) / math.sqrt(1 + power) if machine.activation == "erf" else 0.5
        for power in (1, 2, 3, 4)
    )
    # By symmetry, E is a mix of the identity and the matrix of ones.
    one, two, three, four = (math.perm(K, count) for count in (1, 2, 3, 4))
    squares = one * m4 + two * m2**2
    mixed = squares + 2 * two * m3 * m1 + three * m2 * m1**2
    ones = one * m4 + two * (4 * m3 * m1 + 3 * m2**2) + 6 * three * m2 * m1**2 + four * m1**4
    total = one * m2 + two * m1**2
    damping = 2 * np.array([[K * m2, total], [total, K * total]])
    scatter = np.array([[squares, mixed], [mixed, ones]])
    return float(1 / np.linalg.eigvals(np.linalg.pinv(damping) @ scatter).real.max())


def runaway_eta(model: Model, until: float = 400) -> float:
    """Find the lowest learning rate at which the weights run away, for N → ∞.

    Parameters
    ----------
    model
        A `Committee` or an `LVQ`.
    until
        The time α by which they must have done so. For erf they grow slowly, so this matters.

    Returns
    -------
    float
        That `eta`, or inf if they do not run away even at 512.
    """

    def runs_away(eta: float) -> bool:
        return bool(whole_curve(model.replace(eta=eta), until, points=2).divergence)

    low, high = 0.0, 1.0
    while not runs_away(high):
        low, high = high, 2 * high
        if high > 1000:
            return math.inf
    while high - low > 2e-4 * high and high > 1e-6:
        middle = (low + high) / 2
        low, high = (low, middle) if runs_away(middle) else (middle, high)
    return (low + high) / 2


def _require_committee(model: Model, question: str) -> None:
    if not isinstance(model, Committee):
        raise InputError(f"{question} is a question about committee machines")
    model.require_equations()


def _growth_of_specialisation(machine: Committee) -> float:
    """The fastest rate at which R_i1 − R_i2 grows, once the rest has settled."""
    settled = whole_curve(machine, points=2)
    if settled.divergence:
        raise InputError(f"the weights run away at eta = {machine.eta:g}: ask with a smaller one")
    R, Q = settled.R[-1], settled.Q[-1]
    response = np.empty((machine.K, machine.K))
    for student in range(machine.K):
        nudge = np.zeros_like(R)
        nudge[student, :2] = _NUDGE, -_NUDGE
        slopes = machine.slopes(R + nudge, Q)[0]
        response[student] = (slopes[:, 0] - slopes[:, 1]) / (2 * _NUDGE)
    return float(np.linalg.eigvals(response).real.max())
