"""What the trainer asks of a strategy."""

from typing import Any, ClassVar

from torch import Tensor

from driftkeep.contract import Array, Source
from driftkeep.neural.model import Model
from driftkeep.neural.rows import Batch, Rows


class Strategy:
    """A way to fight forgetting. Override the methods that it needs; the rest do nothing.

    The trainer calls them with the `Model` that it trains. A stage is a run of rows that are
    learned together, and an update is one step of the optimiser.

    The constructor's arguments become options of the method. Attributes are saved with the model:
    numbers, text, arrays, tensors and a `ReplayBuffer`, in lists, tuples and dicts.
    """

    keeps_data: ClassVar[bool] = False
    """Whether it holds rows of users' data."""
    growth: ClassVar[str] = ""
    """What it adds to the model's size as time goes on, as a phrase for people."""
    defaults: ClassVar[dict[str, Any]] = {}
    """The options that it wants, of the method or of a partner, unless the user says otherwise."""

    def attach(self, model: Model, seed: int) -> None:
        """Look at or change the network, once, before anything is learned or restored.

        Parameters
        ----------
        model
            The network.
        seed
            For any random numbers of the strategy's own.
        """

    def wants_subjects_apart(self) -> bool:
        """Whether each subject's rows should now be a stage of their own."""
        return False

    def begin_stage(self, model: Model, rows: Rows) -> None:
        """Get ready for a stage, before its first update.

        Parameters
        ----------
        model
            The network.
        rows
            The stage's rows. Online, only its first batch.
        """

    def rehearse(self, model: Model, size: int) -> tuple[Array, Array] | None:
        """Add earlier rows to an update's batch.

        Parameters
        ----------
        model
            The network.
        size
            The number of new rows in the batch.

        Returns
        -------
        tuple or None
            The arrays `x` and `y` to add, as in `Rows`, or None to add nothing.
        """
        return None

    def adjust(self, model: Model, batch: Batch, outputs: Tensor) -> Tensor:
        """Change the outputs before the task's loss is taken of them.

        Parameters
        ----------
        model, batch
            The network, and the rows of this update.
        outputs
            The network's outputs for the batch, as any earlier strategy has adjusted them.

        Returns
        -------
        torch.Tensor
            The outputs that the loss should see.
        """
        return outputs

    def penalty(self, model: Model, batch: Batch, outputs: Tensor) -> Tensor | None:
        """Add a term to an update's loss.

        Parameters
        ----------
        model, batch
            The network, and the rows of this update.
        outputs
            The network's outputs for the batch, not adjusted.

        Returns
        -------
        torch.Tensor or None
            A scalar to add, or None to add nothing.
        """
        return None

    def correct_gradients(self, model: Model, batch: Batch) -> None:
        """Change the weights' `grad` in place, before the optimiser reads it.

        Parameters
        ----------
        model, batch
            The network, and the rows of this update.
        """

    def observe(self, model: Model, rows: Rows) -> None:
        """See each row once, after it was trained on, as to fill a buffer.

        Parameters
        ----------
        model, rows
            The network, and the rows that it has just learned.
        """

    def end_stage(self, model: Model, rows: Rows) -> None:
        """Note what later stages must protect, once a stage is learned.

        Parameters
        ----------
        model, rows
            The network, and all rows of the stage.
        """

    def relabel(self, model: Model, source: Source, output: int) -> None:
        """Correct any rows that the strategy keeps, after their meaning has changed.

        Parameters
        ----------
        model
            The network.
        source
            The `Source` whose rows are to be corrected.
        output
            The number of the output that they should teach from now on.
        """

    def answer(self, model: Model, x: Tensor, subject: str) -> Tensor | None:
        """Answer in the network's place, when predicting.

        Parameters
        ----------
        model, x
            The network, and the rows to answer.
        subject
            Whose rows they are.

        Returns
        -------
        torch.Tensor or None
            A column for each of the head's outputs, as from `model.answers`. None leaves the answer
            to the next strategy, or to the network.
        """
        return None
