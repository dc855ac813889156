import polars as pl
import pytest

import driftkeep as dk
from driftkeep.fleet import common, personal, predicting
from driftkeep.simulated import wearer

BOUTS = [("walking", 25), ("sitting", 25), ("running", 25)]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    """Shares out even these few rows, about two subjects to a batch."""
    for module, rows in ((common, 6000), (personal, 150_000), (predicting, 1500)):
        monkeypatch.setattr(module, "BATCH_ROWS", rows)


@pytest.fixture(scope="session")
def person():
    def frame(number, seed=0, bouts=BOUTS):
        made = wearer(bouts, person=number, seed=seed)
        return made.with_columns(subject=pl.lit(f"p{number}"))

    return frame


@pytest.fixture(scope="session")
def ward(tmp_path_factory, person):
    """Six subjects. One file holds three of them, and p0 has another, in which a label changes."""
    folder = tmp_path_factory.mktemp("ward")
    pl.concat([person(0), person(1), person(2)]).write_parquet(folder / "a.parquet")
    for name, number in zip("bcd", (3, 4, 5), strict=True):
        person(number).write_csv(folder / f"{name}.csv")
    renamed = person(0, seed=1).with_columns(pl.col("label").replace("running", "jogging"))
    renamed.with_columns(subject=pl.lit("P0")).write_csv(folder / "e.csv")
    return folder


@pytest.fixture(scope="session")
def learned_alone(ward):
    (model := dk.Recognizer()).learn(ward)
    return model
