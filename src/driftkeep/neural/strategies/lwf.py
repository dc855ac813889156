"""Learning without forgetting."""

from torch import Tensor

from driftkeep.neural import checks
from driftkeep.neural.model import Model, Weights, evaluating
from driftkeep.neural.rows import Batch, Rows
from driftkeep.neural.strategy import Strategy


class LwF(Strategy):
    """Keeps the outputs on new rows near those of the model as the last stage left it.

    Li and Hoiem (2016), "Learning without forgetting".
    """

    def __init__(self, strength: float = 3.0) -> None:
        self.strength = checks.amount("the strength of distillation", strength)
        self.teacher: Weights = {}

    def penalty(self, model: Model, batch: Batch, outputs: Tensor) -> Tensor | None:
        if not self.teacher:
            return None
        # Held to the teacher through dropout, even an unchanged model would be pushed away from it.
        with evaluating(model):
            now, before = model.steady(batch.x), model.as_of(self.teacher, batch.x)
        return self.strength * model.divergence(now, before)

    def end_stage(self, model: Model, rows: Rows) -> None:
        self.teacher = model.snapshot()
