"""How fast files become windows, and in how much memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.device_files import cwa_blocks, cwa_header, gt3x_records, write_gt3x
from benchmarks.harness import Figure, best_time, peak_mebibytes
from driftkeep import Recognizer
from driftkeep.io import LiveReader, read
from driftkeep.simulated import wearer
from driftkeep.windows import Layout, Windower, windows

TITLE = "Reading"
METHOD = (
    "A simulated day is 4.32 million labelled rows of six axes at 50 Hz. The peer is Polars "
    "loading the same clean file, with date-times parsed where it has them. Memory is the peak "
    "resident size of a new process that reads the file and cuts all its windows. The "
    "simulated week is 60 million rows of three axes, in the layouts that actfast can read."
)

DAY = 24 * 3600 * 50
CHANNELS = [f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz"]


def simulated(rows, channels=CHANNELS):
    values = np.random.default_rng(0).standard_normal((len(channels), rows), np.float32) / 5
    values[1::3] += 1
    labels = pl.Series(["walking", "sitting", "running"]).gather(np.arange(rows) // 3000 % 3)
    columns = dict(zip(channels, values.round(3), strict=True))
    return pl.DataFrame({"time": np.arange(rows) / 50, "label": labels, **columns})


def count_windows(path):
    data = read(path)
    layout = Layout.for_data(data)
    return sum(len(batch) for recording in data for batch in windows(recording, layout))


def in_new_process(path, clock, job=count_windows):
    """Seconds from the file to its last window, and the peak resident size in MiB."""
    command = [sys.executable, "-m", "benchmarks.reading", path, clock.__name__, job.__name__]
    printed = subprocess.run(
        command, capture_output=True, check=True, cwd=Path(__file__).parents[1]
    )
    return map(float, printed.stdout.split())


def beside_polars(what, ours, theirs, clock):
    ours, theirs = best_time(ours, clock=clock), best_time(theirs, clock=clock)
    times = f"{ours * 1e3:,.0f} ms", f"Polars {theirs * 1e3:,.1f} ms"
    return Figure(what, *times, f"{ours / theirs:.1f}× the time")


def speeds(folder, day, clock):
    dated = day.with_columns((1.7e12 + pl.col("time") * 1e3).round().cast(pl.Datetime("ms")))
    wide = simulated(DAY // 8, [f"s{n}_acc_{axis}" for n in range(15) for axis in "xyz"])
    path = folder / "table.csv"
    for what, frame in {
        "A day of CSV": day,
        "A day of CSV with date-times": dated,
        "Three hours of CSV, 45 channels": wide,
        "A minute of CSV": day[:3000],
    }.items():
        frame.write_csv(path)
        dates = frame is dated
        peer = lambda dates=dates: pl.read_csv(path, try_parse_dates=dates)  # noqa: E731
        yield beside_polars(what, lambda: read(path), peer, clock)
    path = folder / "table.parquet"
    clips = day[: DAY // 4].with_columns(
        recording=pl.int_range(pl.len()) // 200, time=pl.int_range(pl.len()) % 200 / 50
    )
    for what, frame in {
        "A day of Parquet": day,
        "5,400 short recordings in Parquet": clips,
    }.items():
        frame.write_parquet(path)
        ours, peer = lambda: count_windows(path), lambda: pl.read_parquet(path)
        yield beside_polars(f"{what}, to windows", ours, peer, clock)


def growth(folder, day, clock):
    for ending in ("parquet", "csv"):
        measured = []
        for days in (1, 10):
            path = folder / f"days.{ending}"
            parts = [day.lazy().with_columns(pl.col("time") + 86400 * n) for n in range(days)]
            getattr(pl.concat(parts), f"sink_{ending}")(path)
            with path.open("r+b") as file:
                os.fsync(file.fileno())  # Else writing the input out competes with reading it.
            measured.append(list(in_new_process(path, clock)))
            path.unlink()
        (one, small), (ten, large) = measured
        name = {"parquet": "Parquet", "csv": "CSV"}[ending]
        yield Figure(
            f"Ten days of {name}, to windows",
            f"{ten:.1f} s",
            f"one day {one:.2f} s",
            f"{ten / one:.1f}×",
        )
        yield Figure(
            f"Ten days of {name}, memory",
            f"{large:.0f} MiB",
            f"one day {small:.0f} MiB",
            f"{large / small:.2f}×",
        )


def write_week(path, days=7):
    """An AX3's or an ActiGraph's file at 100 Hz, in which one hour is repeated."""
    counts = (simulated(360_000).select(CHANNELS[:3]).to_numpy() * 256).astype(int)
    hours = range(24 * days)
    if path.suffix == ".gt3x":
        parts = (gt3x_records(counts, first=3600 * hour, packed=True) for hour in hours)
        write_gt3x(path, parts, 86400 * days)
        return
    with path.open("wb") as file:
        file.write(cwa_header())
        file.writelines(cwa_blocks(counts, first=3000 * hour) for hour in hours)


def summarise(path):
    model = Recognizer()
    model.learn(wearer([("walking", 60), ("sitting", 60)]).drop("^gyro.*$"))
    return model.summarise(read(path), by="day")


def devices(folder, clock):
    import actfast

    for path in (folder / "week.cwa", folder / "week.gt3x"):
        write_week(path)
        ours = best_time(lambda p=path: sum(map(len, read(p)[0].chunks())), 2, clock)
        theirs = best_time(lambda p=path: actfast.read(p), 2, clock)
        times = f"{ours:.1f} s", f"actfast {theirs:.1f} s", f"{ours / theirs:.1f}× the time"
        yield Figure(f"A week at 100 Hz as `{path.suffix}`, to its last sample", *times)
        seconds, peak = in_new_process(path, clock, summarise)
        yield Figure("The same through `summarise`", f"{seconds:.0f} s, {peak:.0f} MiB")
        path.unlink()


def live(day, clock):
    lines = day[:30_000].write_csv().splitlines(keepends=True)
    reader, layout = LiveReader(), Layout(CHANNELS, 50, 2.56, 1.28)
    windower, waits = Windower(layout, CHANNELS, 50), []
    for line in lines:
        began = clock()
        closed = sum(len(windower.push(arrival.samples)) for arrival in reader.feed(line))
        waits.append((clock() - began, closed))
    seconds, closed = np.array(waits[1000:]).T
    yield Figure("A live CSV line, read and pushed", f"{seconds.mean() * 1e6:.0f} µs")
    slowest = np.quantile(seconds[closed > 0], 0.99)
    yield Figure("A live line that closes a window, 99th percentile", f"{slowest * 1e6:.0f} µs")


def measure(clock=time.perf_counter):
    day = simulated(DAY)
    with tempfile.TemporaryDirectory() as folder:
        yield from speeds(Path(folder), day, clock)
        yield from growth(Path(folder), day, clock)
        yield from devices(Path(folder), clock)
    yield from live(day, clock)


if __name__ == "__main__":
    count_windows(simulated(300))
    job, clock = globals()[sys.argv[3]], getattr(time, sys.argv[2])
    seconds = best_time(lambda: job(sys.argv[1]), repeats=1, clock=clock)
    print(seconds, peak_mebibytes())
