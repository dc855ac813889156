"""A saved model's numbers mean something only under the code that made them.

If one of these fails, give that part a new version name, and keep the old one working.
"""

import numpy as np
import pytest
from people import taught

import driftkeep as dk
from driftkeep import store
from driftkeep.calibration import pose
from driftkeep.calibration.rig import Rig
from driftkeep.features import Features
from driftkeep.features.extractor import VERSIONS
from driftkeep.io import Samples
from driftkeep.learners.expansion import Expansion
from driftkeep.windows import Layout, Windower, fingerprints

CHANNELS = (*(f"{kind}_{axis}" for kind in ("acc", "gyro") for axis in "xyz"), "pulse")
WINDOW = (np.sin(np.arange(7 * 128).reshape(1, 7, 128) ** 1.3 / 9) + np.eye(7, 1)).astype("f4")
PINNED = {
    "statistics 1": 9.483,
    "statistics and shape 1": 0.444,
    "pose 1": -0.348,
    "winnowing 1": (94360977780311733, 2536505344),
}


def probe(vector):
    return pytest.approx(vector @ np.cos(np.arange(len(vector))), abs=0.01)


@pytest.mark.parametrize("version", VERSIONS)
def test_features_are_those_of_their_version(version):
    assert probe(Features(CHANNELS, 50, 128, version)(WINDOW)[0]) == PINNED[version]


def test_poses_are_those_of_their_version():
    assert probe(Rig(CHANNELS).poses(WINDOW)[0]) == PINNED[pose.VERSION]


def test_fingerprints_are_those_of_their_version():
    windower = Windower(Layout(CHANNELS, 50, 2.56, 1.28), CHANNELS, 50)
    cut = windower.push(Samples.of(np.arange(128) / 50, np.arange(7 * 128).reshape(128, 7) % 97))
    found = (cut.fingerprints[0], fingerprints.checksums(cut.samples)[0])
    assert found == PINNED[fingerprints.VERSION]


def test_a_seed_gives_the_layer_that_format_1_did_not_save():
    size = Features(CHANNELS, 50, 128, VERSIONS[0]).size
    assert probe(Expansion(size, 1216, seed=0)(np.cos(np.arange(size))[None])[0]) == 4657.571


def test_numbers_that_a_later_version_made_are_refused_by_name():
    state = taught().state()
    state["memory"]["made_by"]["features"] = "wavelets 3"
    with pytest.raises(dk.InputError, match="'wavelets 3'"):
        dk.Recognizer.from_state(state)


def test_forged_sums_with_a_valid_checksum_are_refused_when_the_model_is_opened(tmp_path):
    state = taught().state()
    state["memory"]["learner"]["moments"][0]["products"] //= 2
    store.write(tmp_path / "forged.dk", "recognizer", state)
    with pytest.raises(dk.InputError, match="not those of any windows"):
        dk.load(tmp_path / "forged.dk")
