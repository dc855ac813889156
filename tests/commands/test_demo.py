import json
import shlex

import numpy as np
import pytest

from driftkeep.simulated import turned, wearer


def test_the_story_is_measured_and_spares_the_user_s_files(cli, home):
    (home / "driftkeep-demo").mkdir()
    own = (home / "march.csv").rename("driftkeep-demo/march.csv")
    before = own.read_bytes()
    facts = json.loads(cli("demo", "--json", "--report", "demo.html").stdout)
    kinds = [[event["kind"] for event in month["events"]] for month in facts["months"]]
    assert kinds[:4] == [["new_class"] * 4, [], ["new_class"], ["virtual"]]
    assert kinds[4:] == [["new_class", "real"], ["recalled"]]
    assert all(month.get("before", 0) < 0.9 < month["accuracy"] for month in facts["months"])
    assert (facts["folder"], own.read_bytes()) == ("driftkeep-demo-2", before)
    assert "simulated" in (home / "demo.html").read_text()


def test_the_commands_that_it_suggests_run(cli, home):
    said = cli("demo").stdout
    suggested = [shlex.split(line) for line in said.splitlines() if line.startswith("  driftkeep")]
    outputs = [cli(*words[1:]).stdout for words in suggested]
    assert "simulated" in said
    assert "cycling" in outputs[-1]
    assert (home / "driftkeep-demo" / "june.html").exists()


def test_the_seed_changes_the_noise_and_the_person_the_style():
    def spread(**who):
        return wearer([("walking", 300)], **who).drop("time", "label").std().to_numpy()

    assert not np.array_equal(spread(), spread(seed=1))
    assert spread(seed=1) == pytest.approx(spread(), rel=0.03)
    assert spread(person=1) != pytest.approx(spread(), rel=0.1)


def test_a_mirror_treats_rotation_as_a_pseudo_vector():
    frame = wearer([("walking", 2)])
    ratios = (turned(frame, np.diag([-1, 1, 1]), since=1)[:, 2:] / frame[:, 2:]).to_numpy()
    assert (ratios[:50] == 1).all()
    assert (ratios[50:] == [-1, 1, 1, 1, -1, -1]).all()
