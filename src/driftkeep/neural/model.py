"""A trunk and a head, with the losses that suit the task."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from driftkeep.contract import Array
from driftkeep.neural.heads import Head

Weights = dict[str, Tensor]

_BLOCK_ROWS = 512
_TEMPERATURE = 2.0


class Model(nn.Module):
    """The network that strategies work on. Calling it gives logits: `head(trunk(x))`.

    Parameters
    ----------
    trunk
        The module that turns each row into a vector.
    head
        The last layer, which turns that vector into an output for each class, and can grow.
    """

    classifies = True
    jitter = 0.0
    """The scale of the noise that rows get in staged training."""

    def __init__(self, trunk: nn.Module, head: Head) -> None:
        super().__init__()
        self.trunk = trunk
        self.head = head
        self.device = head.bias.device

    def move_to(self, device: torch.device) -> None:
        """Move the weights to `device`, as float32."""
        self.device = device
        self.to(device, torch.float32)

    @property
    def width(self) -> int:
        """The length of the trunk's vectors."""
        return self.head.weight.shape[1]

    def forward(self, x: Tensor) -> Tensor:
        """The outputs for the rows `x`, of shape (rows, outputs)."""
        return self.head(self.trunk(x))

    def steady(self, x: Tensor) -> Tensor:
        """The outputs for the rows `x`, without dropout or other noise, and with gradients."""
        # cuDNN's recurrent layers give no gradient outside training.
        without_cudnn = torch.backends.cudnn.flags(enabled=False) if x.is_cuda else nullcontext()
        with without_cudnn, evaluating(self):
            return self(x)

    def prepare(self, y: Array) -> None:
        """Grow the head to have an output for each class number in `y`, before training on it."""
        self.head.grow(max(y.tolist()) + 1)

    def loss(self, outputs: Tensor, y: Tensor) -> Tensor:
        """The mean negative log likelihood of the class numbers `y`, given the logits `outputs`."""
        return functional.cross_entropy(outputs, y)

    def divergence(self, outputs: Tensor, earlier: Tensor) -> Tensor:
        """Measure how far the outputs have moved, as a loss for distillation.

        Parameters
        ----------
        outputs, earlier
            The logits for the same rows, now and before. The earlier may have fewer classes.

        Returns
        -------
        torch.Tensor
            The mean Kullback–Leibler divergence at a temperature of 2, times its square.
        """
        now = functional.log_softmax(outputs[:, : earlier.shape[1]] / _TEMPERATURE, dim=1)
        before = functional.log_softmax(earlier / _TEMPERATURE, dim=1)
        return _TEMPERATURE**2 * (before.exp() * (before - now)).sum() / len(outputs)

    def answers(self, outputs: Tensor) -> Tensor:
        """Turn the logits `outputs` into probabilities, with 0 for any class that came later."""
        return functional.pad(outputs.softmax(dim=1), (0, self.head.outputs - outputs.shape[1]))

    def groups(self, y: Array) -> Array:
        """The class of each row, from its `y`. In regression all rows are of one class."""
        return y

    def tensor(self, array: Array) -> Tensor:
        """`array` as a tensor on the model's device."""
        return torch.as_tensor(array, device=self.device)

    def apply_to(self, x: Array, function: Callable[[Tensor], Tensor]) -> Array:
        """Run a function on many rows, a block at a time, without dropout or gradients.

        Parameters
        ----------
        x
            The rows, as an array.
        function
            From a tensor of rows to a tensor, such as the model itself or its `trunk`.

        Returns
        -------
        numpy.ndarray
            The results of all blocks, joined.
        """
        with frozen(self):
            blocks = np.split(x, range(_BLOCK_ROWS, len(x), _BLOCK_ROWS))
            return np.concatenate([function(self.tensor(b.copy())).cpu().numpy() for b in blocks])

    def snapshot(self) -> Weights:
        """A copy of all weights and buffers."""
        return {name: tensor.detach().clone() for name, tensor in self._tensors()}

    def as_of(self, snapshot: Weights, x: Tensor) -> Tensor:
        """Run the model with earlier weights, without dropout or gradients.

        Parameters
        ----------
        snapshot
            What `snapshot()` returned.
        x
            The rows, as a tensor.

        Returns
        -------
        torch.Tensor
            The outputs that the model would have given then.
        """
        with frozen(self):
            return functional_call(self, snapshot, x)

    def load(self, snapshot: Weights) -> None:
        """Take up `snapshot`. Weights that it lacks, and outputs newer than it, stay."""
        self.head.grow(len(snapshot["head.bias"]) // self.head.units)
        own = dict(self._tensors())
        for name, saved in snapshot.items():
            target = own[name].detach()
            (target[: len(saved)] if name.startswith("head.") else target).copy_(saved)

    def _tensors(self) -> Iterator[tuple[str, Tensor]]:
        return chain(self.named_parameters(), self.named_buffers())


class RegressionModel(Model):
    """One output in the target's units, which the head learns in standard deviations."""

    classifies = False
    count: Tensor
    mean: Tensor
    spread: Tensor

    def __init__(self, trunk: nn.Module, head: Head) -> None:
        super().__init__(trunk, head)
        head.grow(1)
        self.register_buffer("count", torch.tensor(0))
        self.register_buffer("mean", torch.tensor(0.0))
        self.register_buffer("spread", torch.tensor(0.0))

    def forward(self, x: Tensor) -> Tensor:
        return self.mean + self.spread * super().forward(x)

    def prepare(self, y: Array) -> None:
        self.count += len(y)
        share = len(y) / int(self.count)
        shift = y.mean(dtype=np.float64) - float(self.mean)
        earlier = float(self.spread) ** 2 + share * shift**2
        self.mean += share * shift
        self.spread.fill_(((1 - share) * earlier + share * y.var(dtype=np.float64)) ** 0.5)

    def loss(self, outputs: Tensor, y: Tensor) -> Tensor:
        return self.divergence(outputs, y[:, None])

    def divergence(self, outputs: Tensor, earlier: Tensor) -> Tensor:
        return ((outputs - earlier) / self.spread.where(self.spread > 0, 1.0)).square().mean() / 2

    def answers(self, outputs: Tensor) -> Tensor:
        return outputs

    def groups(self, y: Array) -> Array:
        return np.zeros(len(y), np.int64)


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Turn dropout and running statistics off for a while."""
    if not module.training:
        yield
        return
    module.eval()
    try:
        yield
    finally:
        module.train()


@contextmanager
def frozen(module: nn.Module) -> Iterator[None]:
    """Like `evaluating`, and without gradients."""
    with evaluating(module), torch.no_grad():
        yield
