"""The trunks that turn a row into a vector, for a head to read."""

import copy
from typing import Literal

import torch
from torch import Tensor, nn

from driftkeep.contract import Problem
from driftkeep.errors import InputError

Reads = Literal["features", "windows"]


class Erf(nn.Module):
    def forward(self, fields: Tensor) -> Tensor:
        return torch.erf(fields * 0.5**0.5)


ACTIVATIONS: dict[str, type[nn.Module]] = {"relu": nn.ReLU, "erf": Erf}


class DropHalf(nn.Module):
    """`nn.Dropout(0.5)` with eight choices from each random number, where it draws one for each."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        numbers = x.new_empty(x.numel() // 8 + 1, dtype=torch.int64).random_()
        zero_or_two = numbers.view(torch.uint8)[: x.numel()] & 2
        return x * zero_or_two.view(x.shape)


def mlp(inputs: int, width: int, layers: int, activation: str) -> nn.Sequential:
    trunk = nn.Sequential()
    for layer in range(layers):
        trunk.extend([nn.Linear(width if layer else inputs, width), ACTIVATIONS[activation]()])
    return trunk


class CNN(nn.Module):
    """Three strided convolutions over a window's movement, pooled, and joined by its posture.

    It keeps no batch statistics, which would drift towards the latest stage.
    """

    def __init__(self, channels: int, width: int, layers: int, activation: str) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            nn.Conv1d(channels, 32, 5, stride=2, padding=2),
            nn.ReLU(),
            nn.Conv1d(32, 48, 5, stride=2, padding=2),
            nn.ReLU(),
            nn.Conv1d(48, 64, 3, stride=2, padding=1),
            nn.ReLU(),
        )
        self.norm = nn.Sequential(nn.LayerNorm(128), nn.Dropout(0.2))
        self.top = mlp(128 + channels, width, layers, activation)

    def forward(self, windows: Tensor) -> Tensor:
        if self.training:
            windows = _worn_otherwise(_at_another_pace(windows))
        posture = windows.mean(dim=2)
        movement = 5 * (windows - posture[:, :, None])
        # Compressed, so that a tremor and a jump both show.
        maps = self.convolutions(movement * (1 + movement.abs()).rsqrt())
        pooled = self.norm(torch.cat([maps.mean(dim=2), maps.amax(dim=2)], dim=1))
        return self.top(torch.cat([pooled, (3 * posture).asinh()], dim=1))


def _at_another_pace(windows: Tensor) -> Tensor:
    """A random three quarters of each window, up to a fifth faster or slower."""
    rows, channels, length = windows.shape
    pace, start = torch.rand(2, rows, 1, 1, device=windows.device, dtype=windows.dtype)
    steps = (0.8 + 0.4 * pace) * torch.arange(max(length * 3 // 4, 1), device=windows.device)
    places = (steps + start * (length - 1 - steps[:, :, -1:])).expand(-1, channels, -1)
    before = windows.gather(2, places.long())
    after = windows.gather(2, places.ceil().long().clamp(max=length - 1))
    return before.lerp(after, places.frac())


def _worn_otherwise(windows: Tensor) -> Tensor:
    """Each window with its sensors tilted and rescaled a little, if channels come in threes."""
    axes = 1 if windows.shape[1] % 3 else 3
    change = 0.25 * windows.new_empty(len(windows), 1, axes, axes).normal_()
    return windows + (change @ windows.unflatten(1, (-1, axes))).flatten(1, 2)


def row_shape(problem: Problem, reads: Reads) -> tuple[int, ...]:
    if reads == "features":
        return (problem.features,)
    if not problem.channels:
        raise InputError("this network reads raw windows, and a feature table has none")
    return (problem.channels, problem.length)


def width_of(trunk: nn.Module, shape: tuple[int, ...]) -> int:
    """The length of the vector that `trunk` makes of a row. This also sizes lazy modules."""
    rows = 3 if shape[0] == 2 else 2  # Or a convolution could take the rows for channels.
    with torch.no_grad():
        vectors = trunk.eval()(torch.zeros(rows, *shape, dtype=torch.float32))
    if not isinstance(vectors, Tensor) or vectors.ndim != 2 or len(vectors) != rows:
        raise ValueError("it does not return one vector for each row")
    return vectors.shape[1]


def adopt(module: nn.Module, problem: Problem, reads: Reads | None) -> tuple[nn.Module, Reads]:
    """A copy of the user's `module`, and the first kind of row that it can read."""
    kinds: list[Reads] = ["features", "windows"] if problem.channels else ["features"]
    faults = []
    for kind in [reads] if reads else kinds:
        trunk, shape = copy.deepcopy(module).float().cpu(), row_shape(problem, kind)
        try:
            width_of(trunk, shape)
        except Exception as error:
            faults.append(f"{kind} of shape (rows, {', '.join(map(str, shape))}): {error}")
        else:
            for weight in trunk.parameters():
                weight.data = weight.data.contiguous()  # As fused optimisers expect.
            return trunk, kind
    raise InputError(f"the network {type(module).__name__} can't read {'; nor '.join(faults)}")


def outline(trunk: nn.Module) -> list[str]:
    """The kinds of layer and the shapes of their weights, which tell one network from another."""
    layers = [type(module).__name__ for module in trunk.modules()]
    return layers + [f"{name} {list(weight.shape)}" for name, weight in trunk.named_parameters()]
