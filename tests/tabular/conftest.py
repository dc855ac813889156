import numpy as np
import pytest


@pytest.fixture
def simulated():
    """Makes a stream of three classes, 5% of them wrong, in columns of very different units."""

    def make(rows, seed=0):
        rng = np.random.default_rng(seed)
        z = rng.normal(size=(rows, 5))
        y = np.argmax(z[:, :3] + 0.5 * np.sin(2 * z[:, 1:4]), axis=1)
        wrong = rng.random(rows) < 0.05
        y[wrong] = rng.integers(0, 3, wrong.sum())
        return z * [1, 1e-4, 1e6, 10, 1] + [5, 0, 1e9, 0, 0], y

    return make


@pytest.fixture
def simulated_values():
    def make(rows, seed=0):
        rng = np.random.default_rng(seed)
        z = rng.normal(size=(rows, 4))
        return z * [1, 1e3, 1, 1], 50 + 5 * np.sin(z[:, 0]) + z[:, 1] + 0.3 * rng.normal(size=rows)

    return make
