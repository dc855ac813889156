"""Borrows PyTorch's process-wide settings, and gives them back as they were."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

_LOCK = threading.RLock()
# Seeds that are this far apart give learners unrelated streams for as many updates.
_SEED_STRIDE = 2_654_435_761


@contextmanager
def session(device: torch.device, one_thread: bool) -> Iterator[None]:
    """Inside, the random generators are ours to `reseed`, and gradients are on.

    `one_thread` suits small networks, where waking other threads costs more than it saves.
    """
    kind = device.type
    forked = nullcontext() if kind == "cpu" else torch.random.fork_rng([device], device_type=kind)
    # Entering the mode costs a hundredth of a small update, even where it changes nothing.
    is_on = torch.is_grad_enabled() and not torch.is_inference_mode_enabled()
    with _LOCK, forked, nullcontext() if is_on else torch.inference_mode(False):
        random = torch.get_rng_state()
        threads = torch.get_num_threads() if one_thread else 1
        try:
            if threads > 1:
                torch.set_num_threads(1)
            yield
        finally:
            torch.set_rng_state(random)
            if threads > 1:
                torch.set_num_threads(threads)


def reseed(device: torch.device, seed: int, updates: int) -> None:
    """Make what follows depend on these numbers alone, so there is no random state to save."""
    mixed = (seed * _SEED_STRIDE + updates) % 2**32
    torch.default_generator.manual_seed(mixed)
    if device.type != "cpu":
        state = torch.Generator(device).manual_seed(mixed).get_state()
        torch.get_device_module(device).set_rng_state(state, device)
