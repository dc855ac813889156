"""What the trainer asks of a strategy."""

from typing import Any, ClassVar

from torch import Tensor

from driftkeep.contract import Array, Source
from driftkeep.neural.model import Model
from driftkeep.neural.rows import Batch, Rows


class Strategy:
    """A way to fight forgetting. Override what it needs; the rest does nothing.

    Its constructor's arguments become options of the method. Its attributes are saved with the
    model: numbers, text, arrays, tensors and a `ReplayBuffer`, in lists, tuples and dicts.
    """

    keeps_data: ClassVar[bool] = False
    """Whether it holds rows of users' data."""
    growth: ClassVar[str] = ""
    """What it adds to the model's size as time goes on, as a phrase for people."""
    defaults: ClassVar[dict[str, Any]] = {}
    """The options that it wants, of the method or of a partner, unless the user says otherwise."""

    def attach(self, model: Model, seed: int) -> None:
        """Meet the model, once, before anything is learned or restored."""

    def wants_subjects_apart(self) -> bool:
        """Whether each subject's rows should now be a stage of their own."""
        return False

    def begin_stage(self, model: Model, rows: Rows) -> None:
        """Get ready for a stage. Online, `rows` is only its first batch."""

    def rehearse(self, model: Model, size: int) -> tuple[Array, Array] | None:
        """Rows and their `y`, to train on beside `size` new ones."""
        return None

    def adjust(self, model: Model, batch: Batch, outputs: Tensor) -> Tensor:
        """The outputs as the task's loss should see them."""
        return outputs

    def penalty(self, model: Model, batch: Batch, outputs: Tensor) -> Tensor | None:
        """A term to add to the loss."""
        return None

    def correct_gradients(self, model: Model, batch: Batch) -> None:
        """Change the weights' `grad` in place, before the optimiser reads it."""

    def observe(self, model: Model, rows: Rows) -> None:
        """See each row once, after it was trained on."""

    def end_stage(self, model: Model, rows: Rows) -> None:
        """Consolidate, given all rows of the stage."""

    def relabel(self, model: Model, source: Source, output: int) -> None:
        """Make the rows that it keeps of `source` teach `output`."""

    def answer(self, model: Model, x: Tensor, subject: str) -> Tensor | None:
        """A column for each of the head's outputs, in place of the model's own answer."""
        return None
