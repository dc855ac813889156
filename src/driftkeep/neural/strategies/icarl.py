"""Incremental classifier and representation learning, iCaRL."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from driftkeep.contract import Array, Source
from driftkeep.errors import InputError
from driftkeep.neural.buffer import Kept, Shelf
from driftkeep.neural.model import Model
from driftkeep.neural.rows import Rows
from driftkeep.neural.strategies.lwf import LwF
from driftkeep.neural.strategies.replay import Replay, inputs_of

# Turns cosines into probabilities. It does not change which class wins.
_SHARPNESS = 30.0


class ICaRL(Replay, LwF):
    """Replays rows chosen by herding, distils, and answers with the nearest class mean.

    While an online stage is open the means are out of date, and the head answers.
    Rebuffi et al. (2017), "iCaRL: incremental classifier and representation learning".
    """

    def __init__(
        self, buffer: int | None = None, strength: float = 0.1, budget: int | None = None
    ) -> None:
        Replay.__init__(self, buffer, budget)
        LwF.__init__(self, strength)
        self.means: dict[int, Tensor] = {}

    def attach(self, model: Model, seed: int) -> None:
        if not model.classifies:
            raise InputError("icarl answers with class means, so it can't do regression")
        super().attach(model, seed)

    def observe(self, model: Model, rows: Rows) -> None:
        self.means = {}

    def end_stage(self, model: Model, rows: Rows) -> None:
        super().end_stage(model, rows)
        labels = np.unique(rows.y).tolist()
        room = self.buffer.room(len({*labels, *self.buffer.shelves}))
        for label in labels:
            self._choose_exemplars(model, label, rows[rows.y == label], room)
        for shelf in self.buffer.shelves.values():
            del shelf.rows[room:]  # Herding put the best first.
        self._find_means(model)

    def relabel(self, model: Model, source: Source, output: int) -> None:
        super().relabel(model, source, output)
        if self.means:
            self._find_means(model)

    def answer(self, model: Model, x: Tensor, subject: str) -> Tensor | None:
        if not self.means:
            return None
        scores = x.new_full((len(x), model.head.outputs), -torch.inf)
        means = torch.stack(list(self.means.values()))
        scores[:, list(self.means)] = functional.normalize(model.trunk(x)) @ means.T
        return (_SHARPNESS * scores).softmax(dim=1)

    def _choose_exemplars(self, model: Model, label: int, rows: Rows, room: int) -> None:
        old = self.buffer.shelves.get(label, Shelf())
        new = [Kept(x, label, source) for x, source in zip(rows.x, rows.sources, strict=True)]
        candidates = old.rows + new
        vectors = _directions(model, candidates)
        weights = np.ones(len(candidates), np.float32)
        weights[: len(old.rows)] = old.seen / max(len(old.rows), 1)
        chosen = herd(vectors, np.average(vectors, 0, weights), room)
        kept = [candidates[index]._replace(x=candidates[index].x.copy()) for index in chosen]
        self.buffer.shelves[label] = Shelf(kept, old.seen + len(new))

    def _find_means(self, model: Model) -> None:
        self.means = {}
        for label, shelf in self.buffer.shelves.items():
            mean = model.tensor(_directions(model, shelf.rows).mean(axis=0))
            self.means[int(label)] = functional.normalize(mean, dim=0)


def herd(vectors: Array, mean: Array, size: int) -> list[int]:
    """Pick rows one by one, each time the one that brings their average nearest to `mean`."""
    costs = np.square(vectors).sum(axis=1) / 2
    missing, chosen = mean.copy(), []
    for _ in range(min(size, len(vectors))):
        chosen.append(int((costs - vectors @ missing).argmin()))
        costs[chosen[-1]] = np.inf
        missing += mean - vectors[chosen[-1]]
    return chosen


def _directions(model: Model, rows: list[Kept]) -> Array:
    return model.apply_to(inputs_of(rows), lambda x: functional.normalize(model.trunk(x)))
