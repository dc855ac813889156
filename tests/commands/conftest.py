import shutil
from datetime import datetime

import pytest

import driftkeep as dk
from driftkeep.simulated import wearer


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    bouts = [("walking", 40), ("sitting", 20), ("running", 40)]
    wearer(bouts).write_csv(folder / "march.csv")
    wearer(bouts, seed=1, start=datetime(2026, 4, 1, 9)).write_csv(folder / "april.csv")
    wearer([("cycling", 30)], seed=2).drop("label").write_csv(folder / "ride.csv")
    model = dk.Recognizer()
    model.learn(folder / "march.csv")
    model.save(folder / "me.dk")
    return folder


@pytest.fixture(autouse=True)
def home(originals, tmp_path, monkeypatch):
    """The working folder: simulated march.csv, april.csv and ride.csv; me.dk has learned March."""
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "home"))
    return tmp_path / "home"
