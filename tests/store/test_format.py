"""A saved model's sums mean something only under the features and layer that made them."""

import numpy as np
import pytest

from driftkeep import store
from driftkeep.features import Features
from driftkeep.learners.expansion import Expansion

PINNED = {1: (9.483, 4657.571)}


def probes():
    channels = [*(f"{kind}_{axis}" for kind in ("acc", "gyro") for axis in "xyz"), "pulse"]
    window = np.sin(np.arange(7 * 128).reshape(1, 7, 128) ** 1.3 / 9) + np.eye(7, 1)
    x = Features(channels, 50, 128)(window.astype(np.float32))[0]
    h = Expansion(len(x), 1216, seed=0)(np.cos(np.arange(len(x)))[None])[0]
    return x @ np.cos(np.arange(len(x))), h @ np.cos(np.arange(len(h)))


def test_features_and_layer_are_those_of_this_format_version():
    assert probes() == pytest.approx(PINNED[store.FORMAT_VERSION], abs=0.01)
