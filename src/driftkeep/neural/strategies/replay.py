"""Experience replay from a class-balanced reservoir."""

from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from driftkeep.contract import Array, Source
from driftkeep.neural.buffer import Kept, ReplayBuffer
from driftkeep.neural.model import Model
from driftkeep.neural.rows import Batch, Rows
from driftkeep.neural.strategy import Strategy


class Buffered(Strategy):
    """Keeps `buffer` rows of each class, or `budget` rows in all."""

    keeps_data = True
    growth = "a fixed number of rows for each class, or in all"

    def __init__(self, buffer: int | None = None, budget: int | None = None) -> None:
        self.buffer = ReplayBuffer(buffer, budget=budget)

    def attach(self, model: Model, seed: int) -> None:
        self.buffer = ReplayBuffer(self.buffer.per_class, seed, self.buffer.budget)

    def draw(self, model: Model, size: int) -> tuple[Array, Array] | None:
        """Old rows and their `y`, if there are any."""
        if not self.buffer.shelves:
            return None
        drawn = self.buffer.draw(size)
        y = [row.label for row in drawn] if model.classifies else [row.note[0] for row in drawn]
        return inputs_of(drawn), np.array(y)

    def observe(self, model: Model, rows: Rows) -> None:
        self.buffer.add(rows.x, model.groups(rows.y), rows.sources, self.notes(model, rows))

    def notes(self, model: Model, rows: Rows) -> Array | None:
        """What to keep beside each row. A regression target comes first."""
        return None if model.classifies else rows.y[:, None]

    def relabel(self, model: Model, source: Source, output: int) -> None:
        self.buffer.relabel(source, output)


class Replay(Buffered):
    """Mixes as many old rows as new into every update.

    Chaudhry et al. (2019), "On tiny episodic memories in continual learning".
    """

    defaults: ClassVar[dict[str, Any]] = {
        # The few rows kept are soon learned by heart, and decay makes the rest of a class count.
        "weight_decay": 0.3,
        # Penalties that are strong enough to hold the past alone would only shut out the new.
        "ewc_strength": 100.0,
        "lwf_strength": 0.1,
    }

    def rehearse(self, model: Model, size: int) -> tuple[Array, Array] | None:
        return self.draw(model, size)

    def adjust(self, model: Model, batch: Batch, outputs: Tensor) -> Tensor:
        """The stage's classes crowd each batch. Their log shares, added here, are not learned.

        Ren et al. (2020), "Balanced meta-softmax for long-tailed visual recognition".
        """
        if not model.classifies:
            return outputs
        classes = outputs.shape[1]
        counts = np.bincount(batch.y.tolist()[: batch.new], minlength=classes)
        return outputs + model.tensor(counts.astype(np.float32) + batch.new / classes).log()


def inputs_of(rows: list[Kept]) -> Array:
    return np.array([row.x for row in rows])
