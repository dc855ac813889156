"""Compiles the kernels that learning needs last, in a second process on a first run.

Numba compiles one kernel at a time in a process. By the time the command has compiled those that
read and describe windows, it finds these in the cache.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from driftkeep._support.compiled import is_cached
from driftkeep.calibration.rig import Rig
from driftkeep.drift import wear
from driftkeep.drift.novelty import Novelty
from driftkeep.features import Features, kernels
from driftkeep.learners.expansion import Expansion
from driftkeep.learners.predictor import Predictor
from driftkeep.memory.moments import Moments


@contextmanager
def second_compiler() -> Iterator[None]:
    if is_cached(kernels.derive) or (os.cpu_count() or 1) < 2:
        yield
        return
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as helper:
        try:
            yield
        finally:
            helper.kill()


def run_last_kernels() -> None:
    """With the types that learning gives them, the last one first."""
    channels, rows = ("acc_x", "acc_y", "acc_z"), np.ones((2, 4), np.float32)
    moments = Moments.of(rows, 2.0)
    moments.joined(moments).distance(moments)
    layer, points = Expansion(4, 4, 0), np.ones((2, 2), np.float32)
    predictor = Predictor("ab", layer, rows, points[0], points, np.arange(2), np.ones(2), 2, 1.0)
    predictor.probabilities(predictor.project(rows))
    features, samples = Features(channels, 50, 16), np.ones((2, 3, 16), np.float32)
    Novelty(features, (), 1)(np.ones((2, features.size), np.float32))
    wear.Stillness()(wear.levels(samples, np.arange(3)), 1.0)
    Rig(channels).poses(samples)


if __name__ == "__main__":
    run_last_kernels()
