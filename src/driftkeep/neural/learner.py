"""The learner contract, on top of one trainer for each member."""

import copy
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from driftkeep.contract import UNNAMED, Array, Problem, Source, State
from driftkeep.errors import InputError
from driftkeep.neural.labels import Labels
from driftkeep.neural.migration import up_to_date
from driftkeep.neural.networks import outline, row_shape
from driftkeep.neural.rows import Rows
from driftkeep.neural.session import reseed, session
from driftkeep.neural.settings import Settings
from driftkeep.neural.strategy import Strategy
from driftkeep.neural.trainer import Trainer


class NeuralLearner:
    """See `contract.Learner`. Members train apart, from their own seeds, and answer together."""

    def __init__(
        self, problem: Problem, strategies: list[Strategy], settings: Settings, seed: int
    ) -> None:
        self._problem, self._settings, self._seed = problem, settings, seed
        self._strategies = strategies
        self._device = settings.usable_device()
        self._labels = Labels()
        self.members = self._new_members()
        phrases = dict.fromkeys(strategy.growth for strategy in strategies if strategy.growth)
        base = "one output for each class" if problem.task == "classification" else "fixed"
        self.growth = "; ".join(phrases) or base

    @property
    def keeps_data(self) -> bool:
        """Every method holds the rows of a stage until it ends."""
        return bool(self.members[0].held) or any(s.keeps_data for s in self._strategies)

    @property
    def online(self) -> bool:
        return self.members[0].settings.online

    @property
    def classes(self) -> list[str]:
        return self._labels.classes(self.members[0].model.head.outputs)

    def learn(self, x: Array, y: Array, source: Source = UNNAMED) -> None:
        x, y = self._checked(x).copy(), np.asarray(y, dtype=object)
        if y.shape != (len(x),):
            raise InputError(f"{len(x)} rows need as many labels, not an array of shape {y.shape}")
        if not len(x):
            return
        if self._problem.task == "regression":
            y = _finite(y, "targets")
        elif any(label is None or label != label for label in y):
            raise InputError("a row to learn has no label")
        else:
            y = self._labels.encode(y, source)
        with self._session():
            for member in self.members:
                member.take(Rows.of(x, y, source))

    def end_stage(self) -> None:
        with self._session():
            for member in self.members:
                member.end_stage()

    def keep_up(self, with_stream: bool) -> None:
        """A stream has no end to wait for, so train online in one, unless `interval` says when."""
        settings = self._settings
        if with_stream and not settings.interval:
            settings = replace(settings, online=True, epochs=None, converge=False)
        if settings.online != self.online:
            self.end_stage()
            for member in self.members:
                member.pace(settings)

    def relabel(self, source: Source, label: str) -> None:
        if self._labels.knows(source):
            output = self._labels.move(source, label)
            with self._session():
                for member in self.members:
                    member.relabel(source, output)

    def predict_proba(self, x: Array, subject: str = "") -> NDArray[np.float64]:
        if self._problem.task == "regression":
            raise InputError("a regression model gives values, not probabilities")
        probabilities = self._labels.fold(self._answers(x, subject))
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, x: Array, subject: str = "") -> Array:
        if self._problem.task == "regression":
            return self._answers(x, subject)[:, 0]
        probabilities = self.predict_proba(x, subject)
        if not self.classes:
            return np.full(len(probabilities), None, dtype=object)
        return np.array(self.classes, dtype=object)[probabilities.argmax(axis=1)]

    def state(self) -> State:
        members = [member.state() for member in self.members]
        return {"made_with": self._made_with(), "labels": self._labels.state(), "members": members}

    def restore(self, state: State) -> None:
        members, labels = self._new_members(), Labels()
        try:
            state = up_to_date(state)
            self._refuse_other_parts(state["made_with"])
            labels.restore(state["labels"])
            with self._session():
                for member, saved in zip(members, state["members"], strict=True):
                    member.restore(saved)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
            raise InputError(f"the saved network is damaged ({error!r})") from error
        self.members, self._labels = members, labels

    def _new_members(self) -> list[Trainer]:
        size = self._settings.members
        with self._session():
            return [self._new_member((self._seed * size + n) % 2**32) for n in range(size)]

    def _new_member(self, seed: int) -> Trainer:
        reseed(self._device, seed, -1)
        model, self.reads = self._settings.build(self._problem)
        self._outline = outline(model.trunk)
        self._shape = row_shape(self._problem, self.reads)
        strategies = copy.deepcopy(self._strategies)
        for strategy in strategies:
            strategy.attach(model, seed)
        model.eval().move_to(self._device)
        return Trainer(model, strategies, self._settings, seed, int(np.prod(self._shape)))

    def _answers(self, x: Array, subject: str) -> Array:
        x = self._checked(x)
        outputs = self.members[0].model.head.outputs
        if not len(x) or not self.members[0].updates:
            return np.zeros((len(x), outputs))
        with self._session():
            answers = [m.model.apply_to(x, partial(_answer, m, subject)) for m in self.members]
        return np.array(answers, np.float64).mean(axis=0)

    def _checked(self, x: Array) -> Array:
        x = _finite(x, "rows")
        if x.shape[1:] != self._shape:
            wanted = ", ".join(map(str, self._shape))
            raise InputError(
                f"the network reads {self.reads} of shape (n, {wanted}), not {x.shape}"
            )
        return x

    def _session(self) -> AbstractContextManager[None]:
        return session(self._device, one_thread=self._settings.built_in)

    def _made_with(self) -> State:
        network, optimiser = self._settings.network, self._settings.optimiser
        return {
            "network": network if isinstance(network, str) else type(network).__name__,
            "built_in": self._settings.built_in,
            "outline": self._outline,
            "optimiser": optimiser if isinstance(optimiser, str) else "your own",
            "strategies": [type(strategy).__name__ for strategy in self._strategies],
        }

    def _refuse_other_parts(self, saved: State) -> None:
        own = self._made_with()
        if not saved["built_in"] and (own["built_in"] or saved["outline"] != own["outline"]):
            unlike = "" if own["built_in"] else ", with other layers than the one given"
            raise InputError(
                f"the model was made with your own network, a {saved['network']}{unlike}: "
                "pass the same kind of module as network=..."
            )
        if saved["strategies"] != own["strategies"]:
            raise InputError(
                f"the model was made with the strategies {', '.join(saved['strategies'])}, "
                f"not {', '.join(own['strategies'])}: pass the same ones as method=..."
            )
        if saved["optimiser"] != own["optimiser"]:
            raise InputError(
                f"the model was made with {saved['optimiser']} as its optimiser: "
                "pass the same one as optimiser=..."
            )
        if saved != own:
            raise InputError(
                f"the model was made with the network {saved['network']}, of another size or kind "
                "than this one: give it the same options"
            )


def _answer(member: Trainer, subject: str, x: Tensor) -> Tensor:
    for strategy in member.strategies:
        if (answer := strategy.answer(member.model, x, subject)) is not None:
            return answer
    return member.model.answers(member.model(x))


def _finite(values: Array, what: str) -> Array:
    if type(values) is not np.ndarray or values.dtype != np.float32:
        try:
            with np.errstate(over="ignore"):
                values = np.asarray(values, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"{what} must be numbers: {error}") from error
    if not np.isfinite(values).all():
        raise InputError(f"{what} must be finite, with no missing values")
    return values
