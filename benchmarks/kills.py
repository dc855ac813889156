"""Kills `learn` at random moments. Each time the old model or the new one must open."""

import contextlib
import io
import multiprocessing
import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from threadpoolctl import threadpool_limits

import driftkeep as dk
from benchmarks.harness import Figure
from driftkeep.cli.app import app
from driftkeep.simulated import wearer

TITLE = "Kills"
METHOD = (
    "`learn` teaches a saved model a simulated activity and gets SIGKILL: half the time at a "
    "random moment of its run, and half the time within 10 ms of beginning to write. The clock "
    "starts once the libraries are loaded. The file must then open and be, byte for byte, the "
    "old model or that of a run left alone."
)
KILLS, SHARES = 200, 2


def learn(file, model):
    with contextlib.redirect_stdout(io.StringIO()), threadpool_limits(1):
        app(["learn", str(file), "--model", str(model)], standalone_mode=False)


def start(file, model):
    """A copy of a process that has loaded everything, so that a kill costs no start-up."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__spec__.name, "driftkeep.recognizer", "numba.cpython.unicode"])
    process = context.Process(target=learn, args=(file, model))
    process.start()
    return process


def kills(count, folder, seed=0):
    """How many kills left the old model or the new one, and how many cut a write short."""
    first, second, model = folder / "first.csv", folder / "second.csv", folder / "me.dk"
    draft, dice, found = folder / ".me.dk.draft", random.Random(seed), Counter()
    wearer([("walking", 10), ("sitting", 10)]).write_csv(first)
    wearer([("running", 10)]).write_csv(second)
    start(first, model).join()
    old, began = model.read_bytes(), time.perf_counter()
    start(second, model).join()
    new, seconds = model.read_bytes(), time.perf_counter() - began
    assert old != new
    while found["kills"] < count:
        model.write_bytes(old)
        draft.unlink(missing_ok=True)
        process, aimed = start(second, model), found["kills"] % 2
        while aimed and process.is_alive() and not draft.exists():
            time.sleep(0.0005)
        time.sleep(dice.uniform(0, 0.01 if aimed else seconds))
        process.kill()
        process.join()
        if process.exitcode < 0:
            dk.load(model)
            state = {old: "old", new: "new"}.get(model.read_bytes(), "neither")
            found.update(["kills", state, *["mid-write"] * draft.exists()])
        else:
            assert process.exitcode == 0
    return found


def share_of_kills(count, seed):
    with tempfile.TemporaryDirectory() as folder:
        return kills(count, Path(folder), seed)


def measure():
    # joblib's workers can't start a fork server.
    with ProcessPoolExecutor(SHARES, multiprocessing.get_context("spawn")) as pool:
        found = sum(pool.map(share_of_kills, [KILLS // SHARES] * SHARES, range(SHARES)), Counter())
    yield Figure(
        f"Whole models after {KILLS} kills of `learn`",
        f"{found['old'] + found['new']} of {found['kills']}",
        f"{found['old']} old, {found['new']} new; {found['mid-write']} kills came mid-write",
    )


if __name__ == "__main__":
    for figure in measure():
        print(figure)
