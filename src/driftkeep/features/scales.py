"""One fixed curve, centre and scale for each kind of statistic.

Nothing is fitted to a user's data: a first hour of sitting would set the scales for good.
"""

from typing import Literal, NamedTuple


class Scale(NamedTuple):
    """A feature is `(curve(statistic / knee) - centre) / spread`.

    `signed` ones change with the signal's sign, `sized` ones with its unit, and `fast` ones
    when the sensor is sampled more slowly.
    """

    curve: Literal["none", "log", "asinh"]
    centre: float
    spread: float
    knee: float = 1.0
    signed: bool = False
    sized: bool = False
    fast: bool = False


_LEVEL = Scale("asinh", 0.0, 0.45, signed=True, sized=True)

TIME = {
    "mean": _LEVEL,
    "spread": Scale("asinh", 0.5, 0.5, knee=0.3, sized=True),
    "log spread": Scale("log", -2.3, 1.5, sized=True),
    "log jerk": Scale("log", -2.8, 1.4, sized=True, fast=True),
    "jerk over spread": Scale("log", -0.5, 0.4, fast=True),
    "bend over jerk": Scale("log", 0.1, 0.25, fast=True),
    "skew": Scale("asinh", 0.0, 0.6, signed=True),
    "skew of jerk": Scale("asinh", 0.0, 0.5, signed=True, fast=True),
    "kurtosis": Scale("log", 1.3, 0.5),
    "kurtosis of jerk": Scale("log", 1.6, 0.6, fast=True),
    "evenness of jerk": Scale("none", 0.75, 0.12, fast=True),
    "zero crossings": Scale("none", 0.42, 0.13, fast=True),
    "slow change": Scale("log", -3.4, 1.3, sized=True),
    "quartile range": Scale("log", -2.1, 1.5, sized=True),
    **{f"quartile {number}": _LEVEL._replace(spread=0.9) for number in range(5)},
}
SPECTRUM = {
    "concentration": Scale("log", -2.1, 0.7),
    "mean pitch": Scale("none", 0.6, 0.65, fast=True),
    "peak pitch": Scale("none", 0.3, 0.9),
}
BAND = Scale("log", -3.0, 1.3)
FINE_BAND = Scale("none", 0.16, 0.12)
CORRELATION = Scale("none", 0.0, 0.6, signed=True)
CORRELATION_SIZE = Scale("none", 0.35, 0.35)
LEAD = Scale("none", 0.0, 0.45, signed=True, fast=True)
UP = Scale("none", 0.0, 0.3, signed=True)
UP_SIZE = Scale("none", 0.5, 0.15)
BALANCE = Scale("none", 0.0, 0.25)

# The shape of a window: these describe each of its eight parts.
COURSE = Scale("none", 0.0, 0.5, signed=True)
RISE = Scale("asinh", 0.0, 0.7, knee=0.1, sized=True)
SWAY = Scale("asinh", 0.7, 0.7, knee=0.1, sized=True)
ENVELOPE = Scale("log", 0.0, 0.5)
