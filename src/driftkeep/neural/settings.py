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

NETWORKS = ("mlp", "cnn", "committee")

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
    online: bool = False
    epochs: int | None = None
    batch: int | None = None
    interval: int | None = None
    learning_rate: float = 0.002
    weight_decay: float = 0.0
    device: Any = "cpu"

    def __post_init__(self) -> None:
        if self.built_in:
            checks.choice("network, if not a torch.nn.Module,", self.network, NETWORKS)
        for name, most in _COUNT_LIMITS.items():
            if getattr(self, name) != getattr(Settings, name):
                checks.count(name, getattr(self, name), most)
        checks.amount("learning_rate", self.learning_rate)
        checks.amount("weight_decay", self.weight_decay)
        checks.choice("online", self.online, [True, False])
        if self.activation is not None:
            checks.choice("activation", self.activation, ACTIVATIONS)
        if self.reads is not None:
            checks.choice("reads", self.reads, ["features", "windows"])
            if self.built_in:
                raise InputError("reads is an option for a network of your own")
        if self.online and self.epochs not in (None, 1):
            raise InputError("online learning makes one pass, so it takes no epochs")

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
        kind = Model if problem.task == "classification" else RegressionModel
        return kind(trunk, head), reads
