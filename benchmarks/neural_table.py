"""Writes the table of docs/which-method.md: `python -m benchmarks.neural_table`."""

import argparse
import os
import platform
import re
from pathlib import Path

import torch

from benchmarks.harness import WINDOWS
from benchmarks.neural_accuracy import runs
from driftkeep.neural.strategies import STRATEGIES

PAGE = Path(__file__).parents[1] / "docs" / "which-method.md"
METHODS = ["ridge", *STRATEGIES, "replay+ewc", "replay:online"]
COMPARED = {"class": [*METHODS, "replay:cnn"], "subject": METHODS}
STAGES = {"class": "classes", "subject": "people"}
HEADINGS = ["New", "Data", "Method", "Accuracy %", "Backward", "Forward", "CPU s", "Size MB"]


def row(name, stages, method, measured):
    means = {key: values.mean() for key, values in measured.items()}
    return [
        STAGES[stages],
        name,
        f"`{method}`",
        f"{100 * means['accuracy']:.1f} ± {100 * measured['accuracy'].std(ddof=1):.1f}",
        f"{100 * means['backward_transfer']:+z.1f}",
        f"{100 * means['forward_transfer']:+z.1f}",
        f"{means['seconds']:.1f}",
        f"{means['state_bytes'] / 1e6:.1f}",
    ]


def table(cache):
    rows = [HEADINGS, ["---"] * 3 + ["--:"] * 5]
    cases = [(name, by, method) for by in STAGES for name in WINDOWS for method in COMPARED[by]]
    for case, measured in runs(cases, cache):
        rows.append(row(*case, measured))
        print(*rows[-1], flush=True)
    machine = (
        f"Measured on one thread of a {os.cpu_count()}-core {platform.machine()} "
        f"{platform.system()} machine, with PyTorch {torch.__version__}."
    )
    return "\n".join([*(f"| {' | '.join(cells)} |" for cells in rows), "", machine])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="a folder of finished runs, to resume from")
    cache = parser.parse_args().cache
    if cache:
        cache.mkdir(parents=True, exist_ok=True)
    measured = table(cache)
    between_marks = re.compile(r"(?<=<!-- table -->\n).*(?=<!-- end -->)", re.DOTALL)
    page = between_marks.sub(lambda _: measured + "\n", PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
