"""Experience replay with an asymmetric cross-entropy, ER-ACE."""

import torch
from torch import Tensor

from driftkeep.neural.model import Model
from driftkeep.neural.rows import Batch, Rows
from driftkeep.neural.strategies.replay import Replay


class ERACE(Replay):
    """Replay in which new rows compete only among their batch's classes, and spare the old ones.

    Caccia et al. (2022), "New insights on reducing abrupt representation change in online
    continual learning".
    """

    has_met_the_rows = False

    def begin_stage(self, model: Model, rows: Rows) -> None:
        # Only rehearsed rows tell new classes from old, so the buffer must hold the new ones too.
        super().observe(model, rows)
        self.has_met_the_rows = True

    def adjust(self, model: Model, batch: Batch, outputs: Tensor) -> Tensor:
        if not model.classifies:
            return outputs
        absent = torch.zeros_like(outputs, dtype=torch.bool)
        absent[: batch.new] = batch.y[: batch.new].bincount(minlength=outputs.shape[1]) == 0
        return outputs.masked_fill(absent, -torch.inf)

    def observe(self, model: Model, rows: Rows) -> None:
        if not self.has_met_the_rows:
            super().observe(model, rows)
        self.has_met_the_rows = False
