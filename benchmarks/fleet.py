"""How a fleet's cost grows with its subjects, and falls with its workers."""

import shutil
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks.harness import DATA, WINDOWS, Figure
from driftkeep import fleet
from tests.dask_cluster import cluster_of

TITLE = "Fleets"
METHOD = (
    "WISDM's 46 watch wearers, about an hour each at 20 Hz, as one Parquet file each; the 460 are "
    "the same people under ten names each. A real Dask scheduler and workers of one thread share "
    "this machine with the client, and have done one small job before. Times run from finding the "
    "files to the last saved model. The estimate for 100,000 is the cost at 460, multiplied out."
)


def write_fleet(folder, copies):
    folder.mkdir()
    table = pl.read_parquet(DATA / "wearables" / "wisdm_watch.parquet")
    for (subject,), rows in table.group_by("subject"):
        for name in (f"{subject}-{copy}" for copy in range(copies)):
            rows.with_columns(subject=pl.lit(name)).write_parquet(folder / f"{name}.parquet")
    return sorted(folder.iterdir())


def seconds_to(learn, files, out, scheduler, **more):
    began = time.perf_counter()
    subjects = fleet.Fleet(files, None if scheduler else 1, scheduler)
    learn(subjects, out, window=WINDOWS["wisdm_watch"], **more)
    assert not subjects.failures, subjects.failures
    return time.perf_counter() - began


def timed_on(cluster, workers, files, out):
    """Seconds for one common model, and for personal ones."""
    cluster.grow_to(workers)
    out.mkdir()
    seconds_to(fleet.learn_personal, files[:6], out / "warm", cluster.address)
    shutil.rmtree(out / "warm")
    common = seconds_to(fleet.learn_common, files, out / "common.dk", cluster.address)
    return common, seconds_to(fleet.learn_personal, files, out, cluster.address)


def measure():
    with tempfile.TemporaryDirectory() as name, cluster_of(1) as cluster:
        folder, address = Path(name), cluster.address
        few, many = write_fleet(folder / "46", 1), write_fleet(folder / "460", 10)
        one, two = (timed_on(cluster, n, few, folder / f"on {n}") for n in (1, 2))
        for kind, slow, fast in zip(("One common model", "Personal models"), one, two, strict=True):
            beside = f"{slow:.1f} s on one"
            yield Figure(f"{kind}, two workers", f"{fast:.1f} s", beside, f"{slow / fast:.2f}")

        small = two[0] / len(few)
        large = seconds_to(fleet.learn_common, many, folder / "460.dk", address) / len(many)
        yield Figure(
            "Cost of a subject among 460, two workers",
            f"{large:.3f} s",
            f"{small:.3f} s among 46",
            f"{large / small:.2f}",
        )
        again = seconds_to(fleet.learn_common, few, folder / "on 2" / "common.dk", address)
        beside = f"{two[0]:.1f} s at first"
        yield Figure("A rerun with nothing left", f"{again:.1f} s", beside, f"{again / two[0]:.2f}")
        size = (folder / "460.dk").stat().st_size - (folder / "on 2" / "common.dk").stat().st_size
        yield Figure("A common model's growth", f"{size / (460 - 46) / 1000:.0f} kB a subject")
        yield Figure(
            "Estimate for 100,000 subjects",
            f"{2 * large * 100_000 / 3600:.1f} core-hours",
            f"{2 * two[1] / len(few) * 100_000 / 3600:.1f} as personal models",
        )

        def kill(seconds):
            cluster.workers[0].kill()

        seconds_to(fleet.learn_common, few, folder / "killed.dk", address, progress=kill)
        seconds_to(fleet.learn_common, few, folder / "local.dk", None)
        same = (folder / "killed.dk").read_bytes() == (folder / "local.dk").read_bytes()
        yield Figure(
            "With a worker killed midway, beside a local run",
            "the same file, byte for byte" if same else "a different model",
        )


if __name__ == "__main__":
    for figure in measure():
        print(figure, flush=True)
