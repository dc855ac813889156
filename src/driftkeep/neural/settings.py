"""The options that are not a strategy's own, and the model that they describe."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from driftkeep.contract import Problem
from driftkeep.errors import InputError
from driftkeep.limits import MAX_HIDDEN
from driftkeep.neural import checks, networks
from driftkeep.neural.heads import CommitteeHead, Head
from driftkeep.neural.model import Model, RegressionModel
from driftkeep.neural.networks import ACTIVATIONS, Reads
from driftkeep.neural.optimiser import OPTIMISERS, Maker

NETWORKS = ("mlp", "cnn", "committee")

_JITTER = 0.6
_COUNT_LIMITS = {
    "width": MAX_HIDDEN,
    "layers": 16,
    "units": 256,
    "members": 64,
    "epochs": 10_000,
    "batch": 65_536,
    "interval": 100_000_000,
}


@dataclass(frozen=True)
class Settings:
    """Described in docs/neural.md. None stands for a default that depends on the others."""

    network: str | nn.Module = "mlp"
    reads: Reads | None = None
    width: int = 128
    layers: int = 1
    activation: str | None = None
    units: int = 8
    members: int = 1
    jitter: float | None = None
    online: bool = False
    epochs: int | None = None
    batch: int | None = None
    interval: int | None = None
    converge: bool = False
    optimiser: str | Maker = "adamw"
    learning_rate: float | None = None
    weight_decay: float = 0.0
    device: Any = "cpu"

    def __post_init__(self) -> None:
        if self.built_in:
            checks.choice("network, if not a torch.nn.Module,", self.network, NETWORKS)
        for name, most in _COUNT_LIMITS.items():
            if getattr(self, name) != getattr(Settings, name):
                checks.count(name, getattr(self, name), most)
        if not callable(self.optimiser):
            checks.choice("optimiser, if not a class of torch.optim,", self.optimiser, OPTIMISERS)
        if self.learning_rate is not None:
            checks.amount("learning_rate", self.learning_rate)
        if self.jitter is not None:
            checks.amount("jitter", self.jitter)
        checks.choice("converge", self.converge, [True, False])
        checks.amount("weight_decay", self.weight_decay)
        checks.choice("online", self.online, [True, False])
        if self.activation is not None:
            checks.choice("activation", self.activation, ACTIVATIONS)
        if self.reads is not None:
            checks.choice("reads", self.reads, ["features", "windows"])
            if self.built_in:
                raise InputError("reads is an option for a network of your own")
        if self.online and (self.converge or self.epochs not in (None, 1)):
            raise InputError("online learning makes one pass: it takes no epochs, nor converge")

    @property
    def built_in(self) -> bool:
        return not isinstance(self.network, nn.Module)

    def usable_device(self) -> torch.device:
        try:
            return torch.zeros(1, device=self.device).device
        except (RuntimeError, AssertionError, TypeError, ImportError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"the device {self.device!r} can't be used: {reason}") from error

    def build(self, problem: Problem) -> tuple[Model, Reads]:
        """A new model on the CPU, and the kind of row that it reads."""
        committee = self.network == "committee"
        activation = self.activation or ("erf" if committee else "relu")
        reads: Reads = "features"
        if isinstance(self.network, nn.Module):
            trunk, reads = networks.adopt(self.network, problem, self.reads)
        elif self.network == "cnn":
            reads = "windows"
            channels, _ = networks.row_shape(problem, reads)
            trunk = networks.CNN(channels, self.width, self.layers, activation)
        else:
            # A committee's last hidden layer is in its head, where each output has its own units.
            trunk = networks.mlp(problem.features, self.width, self.layers - committee, activation)
            # Our features say each thing many times over, which a table's few columns may not.
            if problem.channels and not committee:
                trunk.insert(0, networks.DropHalf())
        width = networks.width_of(trunk.float(), networks.row_shape(problem, reads))
        head = CommitteeHead(width, self.units, activation) if committee else Head(width)
        if problem.task == "regression":
            if self.jitter:
                raise InputError("jitter is an option for classes, and this target is a number")
            return RegressionModel(trunk, head), reads
        model = Model(trunk, head)
        usual = _JITTER if self.network == "mlp" and problem.channels else 0.0
        model.jitter = float(usual if self.jitter is None else self.jitter)
        return model, reads
