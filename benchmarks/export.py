"""Exports: agreement with Python, size on a Cortex-M4F beside emlearn, and teaching there."""

import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl

import driftkeep as dk
from benchmarks import cohorts, export_board
from benchmarks.cohorts import KEYS, LABEL, TIME
from benchmarks.export_peer import best_forest
from benchmarks.harness import DATA, Figure
from driftkeep.features import find_sensors
from driftkeep.io import longest_step
from driftkeep.windows import Windows, windows
from driftkeep.windows.resample import DENSE, resample

TITLE = "Exports"
METHOD = (
    "Every fourth person is held out; for EMG, with 0.25 s windows, every fourth day. Each stretch "
    "with no gap is resampled to the model's rate, and given to both sides. Python is "
    "`predict(smooth=False, unknown=False)`, and accuracy is by labelled time. Sizes are of a "
    "Cortex-M4F build at `-O2`, with the stack. Instructions are counted by QEMU, for the slowest "
    "answer with smoothing and teaching on. emlearn's forest gets 11 statistics of each channel "
    "and size, and the channels' correlations, and learns the same windows. It is the best on the "
    "held-out windows of 10, 30 and 100 trees that may fill the same flash."
)
SETS = ("motionsense", "hawthorne", "tug_watch", "emg_30_days")
ALONE = {"smooth": False, "unknown": False}
LESSON_SECONDS = 30


def fold(name):
    """The model, its training table, the held-out table, and the subject to export."""
    if name != "emg_30_days":
        return cohorts.cohort(name), *cohorts.split(name), None
    frame = pl.read_parquet(DATA / "wearables" / f"{name}.parquet")
    held_out = pl.col("recording").str.extract(r"day(\d+)").cast(int) % 4 == 0
    taught = frame.filter(~held_out)
    return cohorts.taught(taught, window=0.25), taught, frame.filter(held_out), frame["subject"][0]


def gapless(frame, layout):
    """Each stretch with no gap as a recording of its own, at the model's rate."""
    stretches, rate = [], layout.rate
    gap = (TIME.diff() > longest_step(rate)).fill_null(False)
    for rows in frame.partition_by(KEYS):
        for number, own in enumerate(rows.with_columns(part=gap.cum_sum()).partition_by("part")):
            place = (own["time"] - own["time"][0]).to_numpy().astype(float) * rate
            if place[-1] < layout.shortest_clip:
                continue
            values = np.array(own.select(layout.channels).to_numpy().T, np.float32, order="C")
            dense = len(place) > DENSE * place[-1]
            grid = resample(place, values, 0, usually_dense=dense, complete=True)
            points = np.arange(grid.shape[1])
            known = own.select(*KEYS, LABEL)[place[:-1].searchsorted(points)]
            stretches.append(
                known.with_columns(
                    *map(pl.Series, layout.channels, grid),
                    recording=pl.col("recording") + f" part {number}",
                    time=points / rate,
                )
            )
    return stretches


class Device:
    """An export to C, with its example program built."""

    def __init__(self, model, folder, subject=None):
        self.folder, self.layout = Path(tempfile.mkdtemp(dir=folder)), model.memory.layout
        model.export(self.folder, "c", subject)
        sources = sorted(self.folder.glob("*.c"))
        subprocess.run(["cc", "-O2", *sources, "-lm", "-o", self.folder / "example"], check=True)

    def run(self, stretches, *options):
        columns = [*self.layout.channels, *["label"] * ("--teach" in options)]
        text = "end\n".join(
            own.select(columns).write_csv(include_header=False) for own in stretches
        )
        command = [self.folder / "example", *options]
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
        return pl.read_csv(io.StringIO(done.stdout), schema_overrides={"predicted": pl.String})

    def taught(self, stretches):
        """The options with which it answers as one that was taught these alone."""
        (wearer := self.folder / "wearer.bin").unlink(missing_ok=True)
        self.run(stretches, "--teach", "--wearer", wearer)
        return "--wearer", wearer


def accuracy(rows, predicted, frame):
    """Of the `predicted` labels for the windows of `rows`, in percent."""
    said = rows.with_columns(predicted=pl.Series(predicted))
    return 100 * cohorts.answered(said, frame)["right"].mean()


def in_order(rows, stretches):
    order = pl.concat([own.select(KEYS).head(1) for own in stretches])
    return order.join(rows, on=KEYS, maintain_order="left_right")


def cut(recordings, model):
    """The windows that the model is asked."""
    layout, per_hop = model.memory.layout, model.per_hop()
    batch = Windows.join([own for r in recordings for own in windows(r, layout, per_hop=per_hop)])
    return batch[batch.asked]


def one_set(name, folder):
    """Yields its figures, and gives the C's errors, alone and smoothed, and the forest's."""
    model, taught, held_out, subject = fold(name)
    layout = model.memory.layout
    frame = pl.concat(stretches := gapless(held_out, layout))
    mended = in_order(model.predict(frame, **ALONE), stretches)["predicted"].to_numpy()
    device = Device(model, folder, subject)
    classes = np.array(model.export(folder / "model.onnx", "onnx", subject).classes)
    model.recalibrate = False
    rows = in_order(model.predict(frame, **ALONE), stretches)
    python, runtime = (
        rows["predicted"].to_numpy(),
        onnxruntime.InferenceSession(folder / "model.onnx"),
    )
    inputs = ({"samples": own.select(layout.channels).to_numpy()} for own in stretches)
    said = {
        "ONNX": classes[np.vstack([runtime.run(None, own)[0] for own in inputs]).argmax(axis=1)],
        "C": device.run(stretches, "--no-unknown")["predicted"].to_numpy(),
    }
    for form, own in said.items():
        yield Figure(
            f"{name}, {form}: Python's label in {len(rows):,} windows, with `recalibrate` on and "
            "off; accuracy",
            f"{np.mean(own == mended):.2%}, {np.mean(own == python):.2%}; "
            f"{accuracy(rows, own, frame):.1f}%",
            f"Python {accuracy(rows, mended, frame):.1f}%, {accuracy(rows, python, frame):.1f}%",
        )
    unknown = in_order(model.predict(frame, smooth=False), stretches)["predicted"] == "unknown"
    its = device.run(stretches)["predicted"] == "unknown"
    yield Figure(f"{name}, C: `unknown`", f"{its.mean():.2%}", f"Python {unknown.mean():.2%}")

    recordings = {(own.subject, own.name): own for own in dk.read(frame)}
    asked = cut([recordings[own.select(KEYS).row(0)] for own in stretches], model)
    smoothed = device.run(stretches, "--no-unknown", "--smooth", "5")["predicted"].to_numpy()
    ours = [100 * np.mean((own != asked.labels)[asked.labelled]) for own in (said["C"], smoothed)]
    cost = export_board.cost(device.folder, np.hstack(asked.samples[:: len(asked) // 80]).T)
    assert export_board.self_test(device.folder) == 0
    triads = sum(bool(s.acc) + bool(s.gyro) for s in find_sensors(layout.channels))
    both = (own[own.labelled] for own in (cut(dk.read(taught), model), asked))
    theirs, trees, their_cost = best_forest(device.folder, *both, cost.flash, triads)
    yield Figure(
        f"{name}, C: wrong windows; flash, RAM, instructions an answer",
        f"{ours[0]:.1f}%; {_spelled(cost)}",
        f"emlearn, {trees} trees: {theirs:.1f}%; {_spelled(their_cost)}",
        f"{ours[0] / theirs:.2f}",
    )
    return *ours, theirs


def lessons(stretches, rate, chosen):
    """Each person's stretches: the first seconds of each `chosen` activity, and all the rest."""
    number = pl.int_range(pl.len()).over("label")
    for own in pl.concat(stretches).partition_by("subject"):
        parts = own.with_columns(early=chosen & (number < LESSON_SECONDS * rate))
        yield (
            parts.filter(early=early).drop("early").partition_by(KEYS) for early in (True, False)
        )


def new_wearers(folder):
    model, scores = cohorts.cohort("wisdm_watch"), []
    device, layout = Device(model, folder), model.memory.layout
    stretches = gapless(cohorts.split("wisdm_watch")[1], layout)
    for lesson, rest in lessons(stretches, layout.rate, LABEL.is_not_null()):
        (personal := cohorts.copy(model)).learn(pl.concat(lesson))
        rows = in_order(personal.predict(frame := pl.concat(rest), **ALONE), rest)
        before, after = (
            device.run(rest, "--no-unknown", *own) for own in ((), device.taught(lesson))
        )
        scores.append([accuracy(rows, own["predicted"], frame) for own in (before, after, rows)])
    before, after, python = np.mean(scores, axis=0)
    worst = min(after - python for _, after, python in scores)
    yield Figure(
        f"{len(scores)} new WISDM wearers, before and after teaching 30 s of each activity",
        f"{before:.1f}% to {after:.1f}% on the device",
        f"the same teaching in Python: {python:.1f}%",
        f"{after - python:+.1f} points; the worst wearer {worst:+.1f}",
    )


def new_class(folder):
    taught, held_out = cohorts.split("motionsense")
    model, right = cohorts.taught(taught.filter(LABEL != "jogging")), {}
    device, layout = Device(model, folder), model.memory.layout
    for lesson, rest in lessons(gapless(held_out, layout), layout.rate, LABEL == "jogging"):
        for when, options in (("before", ()), ("after", device.taught(lesson))):
            for own in rest:
                label = own["label"][0]
                said = device.run([own], *options)["predicted"] == label
                right.setdefault((when, label == "jogging"), []).extend(said)
    share = {key: np.mean(each) for key, each in right.items()}
    yield Figure(
        "MotionSense's jogging, left out and then taught for 30 s on the device, with `unknown` on",
        f"{share['after', True]:.1%}",
        f"other classes: {share['before', False]:.1%} before, {share['after', False]:.1%} after",
    )


def _spelled(cost):
    return (
        f"{cost.flash / 1024:.0f} KiB, {cost.ram / 1024:.1f} KiB, {cost.instructions / 1e6:.2f} M"
    )


def measure():
    with tempfile.TemporaryDirectory() as temporary:
        folder, errors = Path(temporary), []
        for name in SETS:
            errors.append((yield from one_set(name, folder)))
        alone, smoothed, theirs = np.mean(errors, axis=0)
        for how, ours in (("each alone", alone), ("the C's smoothed over 5 s", smoothed)):
            yield Figure(
                f"Wrong windows, the mean of those sets: {how}",
                f"{ours:.1f}%",
                f"emlearn, which has no smoothing: {theirs:.1f}%",
                f"{ours / theirs:.2f}",
            )
        yield from new_wearers(folder)
        yield from new_class(folder)
