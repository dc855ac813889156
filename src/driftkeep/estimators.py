"""`Classifier` and `Regressor` for feature tables, with scikit-learn's surface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from driftkeep import store
from driftkeep.contract import Array, State, Task
from driftkeep.errors import InputError
from driftkeep.events import Event
from driftkeep.tabular.checks import checked_labels, checked_table
from driftkeep.tabular.columns import Columns, names_of, values_of
from driftkeep.tabular.committee import CommitteeStream
from driftkeep.tabular.memory import Setup
from driftkeep.tabular.mixture import Mixture
from driftkeep.tabular.sentences import event_for
from driftkeep.tabular.targets import Classes, checked_delay, numeric_targets

_CHUNK_ROWS = 4_096
_SMOOTHING = 1e-3


class _TableEstimator(BaseEstimator, ABC):
    _kind: ClassVar[str]
    task: ClassVar[Task]
    seed: int
    _stream: Any
    _columns: Columns
    n_features_in_: int
    n_rows_: int
    n_labels_: int

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh, and learn the rows in order.

        Parameters
        ----------
        X, y
            As in `predict_then_learn`. At least one row must have a label or target.

        Returns
        -------
        self
            This model.
        """
        fresh = type(self)(**self.get_params()).partial_fit(X, y)
        if not fresh.n_labels_:
            raise InputError("Input y contains NaN or None only, so there is nothing to learn")
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(fresh.__dict__)
        return self

    def save(self, path: store.PathLike) -> None:
        """Write the model to a file that `driftkeep.load` opens.

        Parameters
        ----------
        path
            The file. It will hold a sample of the rows that were learned.
        """
        store.write(path, self._kind, self.state())

    @property
    def knows_labels(self) -> bool:
        """Whether it has been given any label or target yet."""
        return self.__sklearn_is_fitted__() and self.n_labels_ > 0

    def info(self) -> State:
        """Describe the model, as plain data.

        Returns
        -------
        dict
            Its `task`, `method` and `columns`, and the counts of `rows` and of `labelled` ones.
            Once it has rows, also its size in `bytes` and a classifier's `classes`.
        """
        facts: State = {"task": self.task, "method": self.get_params().get("method", "mixture")}
        if not self.__sklearn_is_fitted__():
            return facts | {"columns": [], "rows": 0, "labelled": 0}
        names = self._columns.names if self._columns.named else range(self.n_features_in_)
        facts |= {"columns": list(map(str, names)), "rows": self.n_rows_}
        facts |= {"labelled": self.n_labels_, "bytes": store.size_of(self.state())}
        return facts | (
            {"classes": self.classes_.tolist()} if self.task == "classification" else {}
        )

    @property
    def events_(self) -> list[Event]:
        """The changes seen so far. Their times are row numbers, from 0 over all rows learned."""
        check_is_fitted(self)
        return [event_for(change, self._columns, self._labels()) for change in self._stream.changes]

    def state(self) -> State:
        """All that `from_state` needs to go on as if never stopped, as plain data."""
        state: State = {"params": self.get_params()}
        if hasattr(self, "_stream"):
            state |= {"columns": self._columns.state(), "stream": self._stream.state()}
            state |= {"rows": self.n_rows_, "labelled": self.n_labels_, "labels": self._labels()}
        return state

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Rebuild a model from `state`, which is what `state()` returned."""
        model = cls(**state["params"])
        if "stream" in state:
            model._begin(Columns(**state["columns"]))
            model._stream = type(model._stream).from_state(state["stream"], model._columns.width)
            model.n_rows_, model.n_labels_ = int(state["rows"]), int(state["labelled"])
        return model

    def _begin(self, columns: Columns) -> None:
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"seed must be a whole number, 0 or more: {self.seed!r}")
        self._stream, self._columns = self._new_stream(columns.width), columns
        self.n_features_in_, self.n_rows_, self.n_labels_ = len(columns.names), 0, 0
        if columns.named:
            self.feature_names_in_ = np.array(columns.names, object)

    def _accept(self, X: Any, y: Any, delay: Any) -> tuple[Array, Array, int | Array]:
        """Rows and labels as numbers. All is checked here, so bad input teaches nothing."""
        begun = self.__sklearn_is_fitted__()
        table, labels = checked_table(X, least_rows=0 if begun else 1), checked_labels(y)
        if len(labels) != len(table):
            raise InputError(f"X has {len(table):,} rows, but y has {len(labels):,}")
        delay = checked_delay(delay, labels)
        columns = self._columns_for(table) if begun else Columns.of(table)
        accepted = columns.matrix(table, others_allowed=False), self._encode(labels), delay
        if not begun:
            self._begin(columns)
        self._columns = columns
        return accepted

    def _follow(
        self, x: Array, y: Array, delay: int | Array, read: Callable[[Array], Array]
    ) -> Array:
        answers = []
        for rows, chunk in _chunks(x):
            late = delay if isinstance(delay, int) else delay[rows]
            answers.append(read(self._stream.predict_then_learn(chunk, y[rows], late)))
            self.n_rows_ += len(chunk)
            self.n_labels_ += int(np.isfinite(y[rows]).sum())
        return np.concatenate(answers)

    def _predict(self, X: Any, read: Callable[[Array], Array]) -> Array:
        check_is_fitted(self)
        table = checked_table(X, least_rows=0)
        x = self._columns_for(table).matrix(table, others_allowed=True)
        return np.concatenate([read(self._stream.predict(chunk)) for _, chunk in _chunks(x)])

    def _columns_for(self, table: Any) -> Columns:
        columns = self._columns
        by_name = columns.named and names_of(table) is not None
        if not by_name and table.shape[1] != len(columns.names):
            raise InputError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting "
                f"{len(columns.names)} features as input"
            )
        return columns.settled_by(table)

    def _new_stream(self, columns: int) -> Any:
        return Mixture(columns, Setup(self._kind == "classifier", int(self.seed)))

    @abstractmethod
    def _encode(self, labels: Array) -> Array:
        """`labels` as the stream takes them."""

    def _labels(self) -> list[Any] | None:
        return None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_stream")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class Classifier(ClassifierMixin, _TableEstimator):
    """Learns classes from a drifting table, in one pass and in bounded memory.

    Columns may be in any units, hold text, or have gaps. New classes may come at any time, and a
    label of None, NaN or "" leaves its row unlabelled.

    `predict_then_learn` follows a stream, with a mixture of time scales. `predict` is for other
    rows: it asks only the long memory, which knows every class that was never contradicted.

    Parameters
    ----------
    seed
        Fixes the model's random choices. A whole number, 0 or more.
    """

    _kind, task = "classifier", "classification"

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    @property
    def classes_(self) -> Array:
        """The classes met so far, in the order of the columns of `predict_proba`."""
        check_is_fitted(self)
        return self._classes.in_order()[0]

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn further rows, in order.

        Parameters
        ----------
        X, y
            As in `predict_then_learn`.
        classes
            Never needed. Any that are new get a column in `predict_proba`.

        Returns
        -------
        self
            This model.
        """
        self.predict_then_learn(X, y)
        if classes is not None:
            self._encode(values_of(classes))
            self._stream.make_room(len(self._classes.labels))
        return self

    def predict_then_learn(
        self, X: Any, y: Any, delay: Any = 0, *, probabilities: bool = False
    ) -> Array:
        """Follow a stream: answer each row from the labels so far, and then learn it.

        Parameters
        ----------
        X
            The rows in order of time: an array or a frame of shape (rows, columns).
        y
            Each row's label. None, NaN or "" leaves it unlabelled.
        delay
            How many later rows are answered without a row's label: one number, or one for each row.
            Labels not yet due wait for the next call.
        probabilities
            True gives a column for each of `classes_`, in place of the class.

        Returns
        -------
        numpy.ndarray
            Each row's class or probabilities. Before any label, the class is a blank ("", or a
            negative number) and all probabilities are equal.
        """
        accepted = self._accept(X, y, delay)
        self._stream.make_room(len(self._classes.labels))
        if probabilities:
            codes = self._classes.in_order()[1]
            return self._follow(*accepted, lambda scores: _smoothed(scores[:, codes]))
        return self._classes.decode(self._follow(*accepted, _likeliest))

    def predict(self, X: Any) -> Array:
        """Classify rows that are not the stream's next. Nothing is learned.

        Parameters
        ----------
        X
            An array or a frame of shape (rows, columns). The rows' order does not matter.

        Returns
        -------
        numpy.ndarray
            The likeliest class of each row.
        """
        codes = self._taught_codes()
        return self.classes_[self._predict(X, lambda scores: scores[:, codes].argmax(axis=1))]

    def predict_proba(self, X: Any) -> Array:
        """Give the probability of each class. Nothing is learned.

        Parameters
        ----------
        X
            As in `predict`.

        Returns
        -------
        numpy.ndarray
            A row for each row of `X`, and a column for each of `classes_`.
        """
        codes = self._taught_codes()
        return self._predict(X, lambda scores: _smoothed(scores[:, codes]))

    def _taught_codes(self) -> Array:
        check_is_fitted(self)
        if not self._stream.count("told"):
            raise NotFittedError("This Classifier has not learned a label yet")
        return self._classes.in_order()[1]

    def _encode(self, labels: Array) -> Array:
        self._classes: Classes = self._classes if self.__sklearn_is_fitted__() else Classes()
        return self._classes.encode(labels)

    def _labels(self) -> list[Any]:
        return list(self._classes.labels)

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Rebuild a model from `state`, which is what `state()` returned."""
        model = super().from_state(state)
        if "stream" in state:
            model._classes = Classes(state["labels"])
            if model._stream.members.outputs != max(len(model._classes.labels), 1):
                raise InputError("the saved model's classes do not fit its weights")
        return model


class Regressor(RegressorMixin, _TableEstimator):
    """Learns a value from a drifting table, as `Classifier` learns a class.

    Parameters
    ----------
    method
        `"mixture"` mixes several time scales. `"committee"` is the online committee machine that
        `driftkeep.theory` studies, and reports no events.
    hidden
        For the committee only: the number of hidden units.
    activation
        For the committee only: `"erf"`, `"relu"`, `"tanh"`, `"leaky_relu"` or `"gelu"`.
    eta
        For the committee only: the learning rate. By default 2 / `hidden`.
    gamma
        For the committee only: the weight decay.
    seed
        Fixes the model's random choices. A whole number, 0 or more.
    """

    _kind, task = "regressor", "regression"

    def __init__(
        self,
        method: str = "mixture",
        *,
        hidden: int = 8,
        activation: str = "erf",
        eta: float | None = None,
        gamma: float = 0.0,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.hidden = hidden
        self.activation = activation
        self.eta = eta
        self.gamma = gamma
        self.seed = seed

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Learn further rows, in order.

        Parameters
        ----------
        X, y
            As in `predict_then_learn`.

        Returns
        -------
        self
            This model.
        """
        self.predict_then_learn(X, y)
        return self

    def predict_then_learn(self, X: Any, y: Any, delay: Any = 0) -> Array:
        """Follow a stream: answer each row from the targets so far, and then learn it.

        Parameters
        ----------
        X
            The rows in order of time: an array or a frame of shape (rows, columns).
        y
            Each row's target, or NaN where it has none.
        delay
            How many later rows are answered without a row's target: one number, or (not for the
            committee) one for each row. Targets not yet due wait for the next call.

        Returns
        -------
        numpy.ndarray
            Each row's value, in the units of `y`. It is 0 before any target.
        """
        if self.method == "committee" and np.ndim(delay):
            raise InputError("method='committee' takes one delay for all rows")
        return self._follow(*self._accept(X, y, delay), np.ravel)

    def predict(self, X: Any) -> Array:
        """Estimate the value of rows that are not the stream's next. Nothing is learned.

        Parameters
        ----------
        X
            An array or a frame of shape (rows, columns). The rows' order does not matter.

        Returns
        -------
        numpy.ndarray
            Each row's value, in the targets' units.
        """
        return self._predict(X, np.ravel)

    def _encode(self, labels: Array) -> Array:
        return numeric_targets(labels)

    def _new_stream(self, columns: int) -> Any:
        settings = self.get_params()
        if settings.pop("method") == "committee":
            return CommitteeStream(columns, **settings)
        if self.method != "mixture":
            raise InputError(f"method must be 'mixture' or 'committee': {self.method!r}")
        if self.get_params() != Regressor(seed=self.seed).get_params():
            raise InputError("hidden, activation, eta and gamma need method='committee'")
        return super()._new_stream(columns)


def _likeliest(scores: Array) -> Array:
    """Each row's best code, or -1 for a row that came before any label."""
    return np.where(scores.any(axis=1), scores.argmax(axis=1), -1)


def _smoothed(scores: Array) -> Array:
    """Probabilities, of which none is 0."""
    shares = scores + _SMOOTHING / max(scores.shape[1], 1)
    return shares / shares.sum(axis=1, keepdims=True)


def _chunks(x: Array) -> Iterator[tuple[slice, Array]]:
    """Pieces of `x` in the one layout that the kernels are compiled for."""
    for start in range(0, max(len(x), 1), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        yield rows, np.array(x[rows], np.float64, order="C")
