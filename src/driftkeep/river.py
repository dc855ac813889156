"""`Classifier` and `Regressor` for River's pipelines and evaluators. Needs the extra `river`."""

import math
from collections.abc import Mapping
from typing import Any

from driftkeep.events import Event
from driftkeep.limits import MAX_COLUMNS
from driftkeep.tabular.columns import Columns
from driftkeep.tabular.dialogue import Dialogue
from driftkeep.tabular.memory import Setup
from driftkeep.tabular.mixture import Mixture
from driftkeep.tabular.sentences import event_for
from driftkeep.tabular.targets import Classes, numeric_target

try:
    from river import base
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "This needs River: run pip install '.[river]' in driftkeep's folder"
    ) from error

__all__ = ["Classifier", "Regressor"]


class _Adapter:
    """Dicts to rows. Features may appear, vanish and come in any order."""

    def __init__(self, seed: int | None, classes: Classes | None) -> None:
        self._columns = Columns()
        self._classes = classes
        self._setup = Setup(classes is not None, seed or 0)
        self._width = 0
        self._dialogue: Dialogue | None = None

    @property
    def events(self) -> list[Event]:
        """The changes seen so far."""
        changes = self._dialogue.mixture.changes if self._dialogue else []
        labels = self._classes.labels if self._classes else None
        return [event_for(change, self._columns, labels) for change in changes]

    def _row_to_ask(self, x: Mapping[Any, Any]) -> bytes:
        row = self._columns.packed(x)
        if row is None or self._columns.width != self._width:
            return self._columns.row(x, self._width).tobytes()
        return row

    def _row_to_learn(self, x: Mapping[Any, Any]) -> tuple[Dialogue, bytes]:
        row = self._columns.packed(x)
        if self._dialogue is not None and row is not None and self._columns.width == self._width:
            return self._dialogue, row
        self._columns = self._columns.including(x)
        if self._dialogue is None:
            self._width = max(self._columns.width, 1)
            self._dialogue = Dialogue(Mixture(self._width, self._setup))
        elif self._columns.width > self._width:
            # Widening redoes the long memory, so a wide stream is given room for more.
            spare = min(self._width // 32 * 16, MAX_COLUMNS - self._columns.width)
            self._width = self._columns.width + spare
            self._dialogue.widen(self._width)
        return self._dialogue, self._columns.row(x, self._width).tobytes()


class Classifier(_Adapter, base.Classifier):
    """A mixture of time scales, as `driftkeep.Classifier.predict_then_learn` runs it.

    Each row given to `predict_one` counts as the stream's next. Once labels stop coming, the
    answers are those of the long memory, which knows every class.

    Parameters
    ----------
    seed
        Fixes the model's random choices. None counts as 0.
    """

    _classes: Classes

    def __init__(self, seed: int | None = 0) -> None:
        super().__init__(seed, Classes())
        self.seed = seed

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        """Learn one row.

        Parameters
        ----------
        x
            A dict from features' names to their values. Features may appear and vanish.
        y
            The row's label. A row whose label is None or NaN is not learned.
        """
        dialogue, row = self._row_to_learn(x)
        code = self._classes.code(y)
        if not math.isnan(code):
            dialogue.learn(row, code, len(self._classes.labels))

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """Give each class's probability for the stream's next row.

        Parameters
        ----------
        x
            As in `learn_one`.
        **kwargs
            Ignored. River's interface has them.

        Returns
        -------
        dict
            From each class to its probability. Empty before any label.
        """
        if self._dialogue is None:
            return {}
        scores = self._dialogue.scores(self._row_to_ask(x))
        return dict(zip(self._classes.labels, scores, strict=False))

    def predict_one(self, x: dict[Any, Any], **kwargs: Any) -> Any:
        """Classify the stream's next row.

        Parameters
        ----------
        x, **kwargs
            As in `predict_proba_one`.

        Returns
        -------
        label
            The likeliest class, or None before any label.
        """
        if self._dialogue is None:
            return None
        code, labels = self._dialogue.likeliest(self._row_to_ask(x)), self._classes.labels
        return labels[code] if labels else None


class Regressor(_Adapter, base.Regressor):
    """A mixture of time scales, as `driftkeep.Regressor.predict_then_learn` runs it.

    Parameters
    ----------
    seed
        Fixes the model's random choices. None counts as 0.
    """

    def __init__(self, seed: int | None = 0) -> None:
        super().__init__(seed, None)
        self.seed = seed

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        """Learn one row.

        Parameters
        ----------
        x
            A dict from features' names to their values. Features may appear and vanish.
        y
            The row's target. A row whose target is NaN is not learned.
        """
        target = numeric_target(y)
        if not math.isnan(target):
            dialogue, row = self._row_to_learn(x)
            dialogue.learn(row, target, 1)

    def predict_one(self, x: dict[Any, Any]) -> float:
        """Estimate the value of the stream's next row.

        Parameters
        ----------
        x
            As in `learn_one`.

        Returns
        -------
        float
            The value, in the targets' units. It is 0 before any target.
        """
        return self._dialogue.scores(self._row_to_ask(x))[0] if self._dialogue else 0.0
