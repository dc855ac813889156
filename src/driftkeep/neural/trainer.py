"""The one training loop. Strategies are asked for things; they never change the loop."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from driftkeep.contract import Array, Source, State
from driftkeep.errors import InputError
from driftkeep.neural.jitter import jittered
from driftkeep.neural.model import Model
from driftkeep.neural.optimiser import Optimiser
from driftkeep.neural.plain import from_plain, to_plain
from driftkeep.neural.rows import Batch, Rows
from driftkeep.neural.session import reseed
from driftkeep.neural.settings import Settings
from driftkeep.neural.strategy import Strategy

_STAGED_BATCH, _ONLINE_BATCH = 32, 10
_ONLINE_INTERVAL = 1_000
_MAX_STAGE_BYTES = 256 << 20
_ROW_OVERHEAD_BYTES = 512
# A small stage gets more than the usual passes, until it has had enough updates to be learned.
_EPOCHS, _MAX_EPOCHS, _ENOUGH_UPDATES = 5, 100, 300
# Training has converged once the loss has not fallen by this much for some rounds of passes.
_LEAST_FALL, _PATIENCE, _MOST_ROUNDS = 0.005, 2, 100


class Trainer:
    """Trains a model stage by stage: in several passes once a stage ends, or online in one."""

    def __init__(
        self, model: Model, strategies: list[Strategy], settings: Settings, seed: int, values: int
    ) -> None:
        """`values` is the number of values in a row."""
        self.model, self.strategies, self.seed = model, strategies, seed
        self.device = model.device
        self._most_rows = _MAX_STAGE_BYTES // (4 * values + _ROW_OVERHEAD_BYTES)
        self.pace(settings)
        self.optimiser = Optimiser(
            settings.optimiser, settings.learning_rate, settings.weight_decay
        )
        self.updates = 0
        self.held = 0
        """The number of rows in the open stage: those `trained` on, and those `waiting`."""
        self.trained: list[Rows] = []
        self.waiting: list[Rows] = []

    def pace(self, settings: Settings) -> None:
        """Train as `settings` say from now on. No stage may be open."""
        self.settings, online = settings, settings.online
        self.batch = settings.batch or (_ONLINE_BATCH if online else _STAGED_BATCH)
        self.interval = settings.interval or (_ONLINE_INTERVAL if online else self._most_rows)

    def take(self, rows: Rows) -> None:
        """Add rows of one source to the open stage. The interval ends it, however rows are cut."""
        if self.settings.online and self._another_subject_is_due(rows):
            self.end_stage()
        rest: Rows | None = rows
        while rest:
            fitting, rest = rest.cut(self.interval - self.held)
            self.waiting.append(fitting)
            self.held += len(fitting)
            if self.held == self.interval:
                self.end_stage()
            elif self.settings.online:
                self._train_online(finish=False)

    def end_stage(self) -> None:
        if not self.held:
            return
        if self.settings.online:
            self._train_online(finish=True)
            self._consolidate(Rows.join(self.trained))
        else:
            self.waiting = [Rows.join(self.waiting)]
            for rows in self._split(self.waiting[0]):
                self._train(rows, opens_stage=True)
                self._consolidate(rows)
        self.trained, self.waiting, self.held = [], [], 0

    def _train_online(self, finish: bool) -> None:
        rows = Rows.join(self.waiting) if self.waiting else None
        while rows and (finish or len(rows) >= self.batch):
            batch, rows = rows.cut(self.batch)
            self._train(batch, opens_stage=not self.trained)
            self.trained.append(batch)
            self.waiting = [rows] if rows else []

    def _train(self, rows: Rows, opens_stage: bool) -> None:
        model = self.model
        reseed(self.device, self.seed, self.updates)
        if opens_stage:
            for strategy in self.strategies:
                strategy.begin_stage(model, rows)
        model.prepare(rows.y)
        if opens_stage or not self.optimiser.follows(model.head.weight):
            self.optimiser.follow(model)
        if not model.training:
            model.train()
        if self.settings.online:
            self._update(rows.x, rows.y)
        else:
            if self.settings.converge:
                self._converge(rows)
            self._make_passes(rows, self._passes(len(rows)))
        for strategy in self.strategies:
            strategy.observe(model, rows)

    def _make_passes(self, rows: Rows, passes: int) -> None:
        """Train at a rate that falls to nothing as the stage ends."""
        updates = passes * math.ceil(len(rows) / self.batch)
        for done, (x, y) in enumerate(self._batches(rows, passes)):
            self._update(x, y, 1 - done / updates)

    def _converge(self, rows: Rows) -> None:
        """Train at a steady rate until the mean loss stops falling."""
        passes = math.ceil(_ENOUGH_UPDATES / math.ceil(len(rows) / self.batch))
        best, idle = math.inf, 0
        for _ in range(_MOST_ROUNDS):
            loss = np.mean([float(self._update(x, y)) for x, y in self._batches(rows, passes)])
            best, idle = (float(loss), 0) if loss < best - _LEAST_FALL else (best, idle + 1)
            if idle == _PATIENCE:
                return

    def _batches(self, rows: Rows, passes: int) -> Iterator[tuple[Array, Array]]:
        """Shuffled batches of even size."""
        for _ in range(passes):
            order = torch.randperm(len(rows)).numpy()
            for chosen in np.array_split(order, math.ceil(len(rows) / self.batch)):
                yield rows.x[chosen], rows.y[chosen]

    def _update(self, x: Array, y: Array, share_of_rate: float = 1.0) -> Tensor:
        model, new = self.model, len(y)
        parts = [(x, y)]
        parts += filter(None, (strategy.rehearse(model, new) for strategy in self.strategies))
        if len(parts) == new == 1:
            parts, new = parts * 2, 2  # The same gradient, and batch norm refuses a single row.
        x, y = (np.concatenate(column) for column in zip(*parts, strict=True))
        if model.jitter and not self.settings.online:
            x = jittered(x, y, model.jitter)
        batch = Batch(model.tensor(x), model.tensor(y), new)

        outputs = adjusted = model(batch.x)
        for strategy in self.strategies:
            adjusted = strategy.adjust(model, batch, adjusted)
        loss = model.loss(adjusted, batch.y)
        for strategy in self.strategies:
            if (penalty := strategy.penalty(model, batch, outputs)) is not None:
                loss = loss + penalty
        loss.backward()
        for strategy in self.strategies:
            strategy.correct_gradients(model, batch)
        self.optimiser.step(share_of_rate)
        self.updates += 1
        return loss.detach()

    def _consolidate(self, rows: Rows) -> None:
        self.model.eval()
        if not all(weight.isfinite().all() for weight in self.model.parameters()):
            raise InputError("training diverged: lower learning_rate, or scale the input down")
        reseed(self.device, self.seed, self.updates)
        for strategy in self.strategies:
            strategy.end_stage(self.model, rows)

    def _passes(self, rows: int) -> int:
        needed = math.ceil(_ENOUGH_UPDATES / math.ceil(rows / self.batch))
        return self.settings.epochs or min(max(needed, _EPOCHS), _MAX_EPOCHS)

    def _split(self, rows: Rows) -> list[Rows]:
        if not self._subjects_apart():
            return [rows]
        subjects = rows.subjects
        return [rows[subjects == subject] for subject in dict.fromkeys(subjects)]

    def _another_subject_is_due(self, rows: Rows) -> bool:
        if not self.held or not self._subjects_apart():
            return False
        return (self.waiting or self.trained)[-1].sources[-1].subject != rows.sources[0].subject

    def _subjects_apart(self) -> bool:
        return any(strategy.wants_subjects_apart() for strategy in self.strategies)

    def relabel(self, source: Source, output: int) -> None:
        self.trained = [rows.relabelled(source, output) for rows in self.trained]
        self.waiting = [rows.relabelled(source, output) for rows in self.waiting]
        if self.updates:
            reseed(self.device, self.seed, self.updates)
            self.model.head.grow(output + 1)
            for strategy in self.strategies:
                strategy.relabel(self.model, source, output)

    def state(self) -> State:
        return {
            "updates": self.updates,
            "weights": to_plain(self.model.snapshot()),
            "optimiser": to_plain(self.optimiser.kept),
            "strategies": [_attributes(strategy) for strategy in self.strategies],
            "trained": [Rows.join(self.trained).state()] if self.trained else [],
            "waiting": [Rows.join(self.waiting).state()] if self.waiting else [],
        }

    def restore(self, state: State) -> None:
        self.updates = int(state["updates"])
        self.model.load(from_plain(state["weights"], self.device))
        self.optimiser.restore(from_plain(state["optimiser"], self.device))
        for strategy, attributes in zip(self.strategies, state["strategies"], strict=True):
            vars(strategy).update({k: from_plain(v, self.device) for k, v in attributes.items()})
        self.trained = [Rows.from_state(rows) for rows in state["trained"]]
        self.waiting = [Rows.from_state(rows) for rows in state["waiting"]]
        self.held = sum(map(len, self.trained + self.waiting))


def _attributes(strategy: Strategy) -> State:
    attributes = {}
    for name, value in vars(strategy).items():
        try:
            attributes[name] = to_plain(value)
        except TypeError as error:
            raise InputError(
                f"{type(strategy).__name__}.{name} can't be saved: {error}. Keep numbers, text, "
                "arrays and tensors, and model.snapshot() in place of a copy of the model"
            ) from error
    return attributes
