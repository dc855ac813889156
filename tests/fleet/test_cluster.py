import json
import os

import polars as pl
import pytest
from dask_cluster import cluster_of
from real_data import DATA, needs_data
from states import differences
from threadpoolctl import threadpool_info

import driftkeep as dk
from driftkeep import fleet
from driftkeep._support import parallel
from driftkeep.fleet import common

pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def running():
    with cluster_of(2) as cluster:
        yield cluster


@pytest.fixture
def cluster(running):
    running.grow_to(2)
    return running


def killing_a_worker(cluster):
    """A progress function that kills one when the first batch is back."""

    def progress(seconds):
        cluster.workers[0].kill()
        cluster.workers[0].wait()

    return progress


def test_the_commands_give_what_a_local_run_gives(cli, cluster, ward, learned_alone, tmp_path):
    model, there = tmp_path / "m.dk", ("--scheduler", cluster.address)
    cli("learn", ward, "--model", model, *there)
    assert differences(dk.load(model), learned_alone) == []
    predict = ("predict", ward, "--model", model)
    assert cli(*predict, *there).stdout == cli(*predict).stdout


def test_evaluate_and_sweep_run_there_too(cli, cluster, ward):
    there = ("--scheduler", cluster.address)
    sweep = ("theory", "sweep", "--vary", "eta=.3,.6,.9", "--until", 5)
    assert cli(*sweep, *there).stdout == cli(*sweep, "--jobs", 1).stdout
    evaluate = ("evaluate", ward, "--stages", "class", "--method", "ridge", "--json")
    results = [json.loads(cli(*evaluate, *where).stdout) for where in (there, ("--jobs", 1))]
    assert results[0]["methods"]["ridge"]["matrix"] == results[1]["methods"]["ridge"]["matrix"]


def test_personal_models_survive_a_killed_worker(cluster, ward, tmp_path):
    fleet.learn_personal(fleet.Fleet(ward), tmp_path / "here")
    there = fleet.Fleet(ward, scheduler=cluster.address)
    fleet.learn_personal(there, tmp_path / "there", progress=killing_a_worker(cluster))
    assert there.failures == []
    assert len(list((tmp_path / "here").iterdir())) == 6
    for path in (tmp_path / "here").iterdir():
        assert path.read_bytes() == (tmp_path / "there" / path.name).read_bytes()


def test_a_call_is_run_again_when_its_worker_dies_during_it(cluster, tmp_path):
    def work(number):
        if number == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return number, os.getpid()

    numbers, processes = zip(*parallel.run(work, range(5), scheduler=cluster.address), strict=True)
    assert numbers == (0, 1, 2, 3, 4)
    assert (tmp_path / "died").exists()
    # The one worker that is left must get the work, with its BLAS on one thread.
    [(process, pools)] = parallel.run(
        lambda _: (os.getpid(), threadpool_info()),
        [0],
        scheduler=cluster.address,
    )
    assert os.getpid() not in (process, *processes)
    assert {pool["num_threads"] for pool in pools} == {1}


@needs_data
def test_wisdm_gives_one_model_though_a_worker_is_killed(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(common, "BATCH_ROWS", 10_000)
    table = pl.read_parquet(DATA / "wearables" / "wisdm_watch.parquet")
    table = table.filter(pl.col("time") < 30, pl.col("label").rank("dense") <= 4)
    (folder := tmp_path / "wisdm").mkdir()
    for (subject,), rows in table.group_by("subject"):
        rows.write_parquet(folder / f"{subject}.parquet")
    fleet.learn_common(fleet.Fleet(folder, jobs=1), tmp_path / "here.dk", window=5.0)
    there = fleet.Fleet(folder, scheduler=cluster.address)
    fleet.learn_common(there, tmp_path / "there.dk", None, killing_a_worker(cluster), window=5.0)
    assert len(dk.load(tmp_path / "there.dk").info()["subjects"]) == 46
    assert (tmp_path / "here.dk").read_bytes() == (tmp_path / "there.dk").read_bytes()
