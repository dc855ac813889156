"""What the recogniser and the evaluator ask of a learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Task = Literal["classification", "regression"]
Array = NDArray[Any]

State = dict[str, Any]
"""Plain data: dicts with string keys, lists, JSON scalars and numeric arrays, nested freely."""


@dataclass(frozen=True)
class Problem:
    """The shape of a learner's input. `channels` and `length` are 0 for a feature table."""

    features: int
    task: Task = "classification"
    channels: int = 0
    length: int = 0


class Source(NamedTuple):
    """Where some rows came from. `part` tells apart groups of rows within one recording."""

    subject: str = ""
    recording: str = ""
    part: str = ""


UNNAMED = Source()


class Learner(Protocol):
    """Learns rows and predicts. It answers before its first label and takes new ones at any time.

    Rows are finite float32 of about unit scale: `(n, features)` where `reads` is "features",
    `(n, channels, length)` in g and rad/s where it is "windows". No method alters its input,
    and predicting leaves `state()` as it was.
    """

    reads: Literal["features", "windows"]

    @property
    def keeps_data(self) -> bool:
        """Whether the state holds rows of users' data."""

    @property
    def growth(self) -> str:
        """How the state's size grows, as a phrase for people."""

    @property
    def online(self) -> bool:
        """Whether rows count as they come, and not only from `end_stage`."""

    @property
    def classes(self) -> Sequence[str]:
        """The columns of `predict_proba`."""

    def learn(self, x: Array, y: Array, source: Source = UNNAMED) -> None:
        """Take rows with their labels (strings) or targets. They may count from `end_stage`."""

    def end_stage(self) -> None:
        """Finish with all rows so far."""

    def keep_up(self, with_stream: bool) -> None:
        """A live stream begins or ends. It has no end of a stage to wait for."""

    def relabel(self, source: Source, label: str) -> None:
        """From now on, whatever is kept of the rows of `source` teaches `label`."""

    def predict_proba(self, x: Array, subject: str = "") -> NDArray[np.float64]:
        """Probabilities, `(n, len(classes))`."""

    def predict(self, x: Array, subject: str = "") -> Array:
        """Labels as objects (None before the first label), or values."""

    def state(self) -> State:
        """All that is needed to go on as if never stopped."""

    def restore(self, state: State) -> None:
        """Take up `state`, on a new learner built with the same settings."""
