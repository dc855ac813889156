"""Dark experience replay, DER++."""

import numpy as np
from torch import Tensor

from driftkeep.contract import Array
from driftkeep.neural import checks
from driftkeep.neural.model import Model
from driftkeep.neural.rows import Batch, Rows
from driftkeep.neural.strategies.replay import Replay, inputs_of


class DERpp(Replay):
    """Replay that also pulls a second draw of old rows back to the outputs stored with them.

    Buzzega et al. (2020), "Dark experience for general continual learning".
    """

    growth = "a fixed number of rows for each class or in all, each with its outputs"

    def __init__(
        self, buffer: int | None = None, strength: float = 0.1, budget: int | None = None
    ) -> None:
        super().__init__(buffer, budget)
        self.strength = checks.amount("derpp's strength", strength)

    def notes(self, model: Model, rows: Rows) -> Array:
        outputs = model.apply_to(rows.x, model)
        return outputs if model.classifies else np.column_stack([rows.y, outputs])

    def penalty(self, model: Model, batch: Batch, outputs: Tensor) -> Tensor | None:
        if not self.strength or not self.buffer.shelves:
            return None
        drawn = self.buffer.draw(max(batch.new, 2))
        now = model(model.tensor(inputs_of(drawn)))
        if not model.classifies:
            before = np.array([row.note[1:] for row in drawn])
            return self.strength * model.divergence(now, model.tensor(before))
        # Classes that came after a row, and all those of a relabelled row, have no logit to match.
        stored = now.detach().cpu().numpy().copy()
        for logits, row in zip(stored, drawn, strict=True):
            logits[: len(row.note)] = row.note
        return self.strength * (now - model.tensor(stored)).square().mean()
