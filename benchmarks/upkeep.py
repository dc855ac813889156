"""The commands beside `learn` and `predict`: `inspect`, `info`, `merge` and `forget`."""

import tempfile
from pathlib import Path

import polars as pl

import driftkeep as dk
from benchmarks import days
from benchmarks.harness import Figure, best_time, command_time

TITLE = "Looking, merging and forgetting"
METHOD = (
    "Two Parquet files of different people, each a minute or a day as above, teach a model each. "
    "The two are merged, and the second file is forgotten again. *Python* includes opening and "
    "saving the models; *command* adds start-up. No peer merges or forgets, so the limit is the "
    "other way to that model: learning the data again."
)


def learn(data, model):
    recognizer = dk.Recognizer()
    recognizer.learn(data)
    recognizer.save(model)


def forget(data, model, out):
    recognizer = dk.load(model)
    recognizer.forget(data)
    recognizer.save(out)


def figures(size, rows, folder):
    files, models = ([folder / f"{n}.{ending}" for n in "ab"] for ending in ("parquet", "dk"))
    for number, (file, model) in enumerate(zip(files, models, strict=True)):
        days.day(number, rows).write_parquet(file)
        learning = best_time(lambda file=file, model=model: learn(file, model), 1)
    both, less, merged = (folder / f"{name}-{rows}.dk" for name in ("both", "less", "merged"))
    again = ("learning one file", learning)
    jobs = {
        "inspect": (
            lambda: dk.read(files[0]).summary(),
            [files[0]],
            ("Polars", best_time(lambda: pl.read_parquet(files[0]))),
        ),
        "info": (lambda: dk.load(models[0]).info(), ["--model", models[0]], again),
        "merge": (
            lambda: dk.load(models[0]).merge(dk.load(models[1])).save(both),
            [*models, "--out", merged],
            again,
        ),
        "forget": (lambda: forget(files[1], both, less), [files[1], "--model", merged], again),
    }
    for name, (work, arguments, (beside, limit)) in jobs.items():
        ours, command = best_time(work, 2), command_time(name, *arguments)
        yield Figure(
            f"`{name}`, {size}",
            f"Python {ours:.3f} s; command {command:.1f} s",
            f"{beside}: {limit:.3f} s",
            f"{ours / limit:.2f}× the time",
        )


def measure():
    with tempfile.TemporaryDirectory() as scratch:
        yield from figures("a minute", 60 * days.RATE, Path(scratch))
        yield from figures("a day", days.DAY, Path(scratch))
