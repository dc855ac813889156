"""Writes the table of docs/which-method.md: `python -m benchmarks.neural_table`."""

import argparse
import re
from pathlib import Path

import polars as pl

from benchmarks.harness import DATA, WINDOWS, held_out
from driftkeep.evaluation import evaluate, prepare
from driftkeep.neural.strategies import STRATEGIES

PAGE = Path(__file__).parents[1] / "docs" / "which-method.md"
METHODS = ["ridge", *STRATEGIES, "replay:online"]
STAGES = {"class": "New classes", "subject": "New people"}
PEOPLE = 8
ONLY_STAGES = {"forward_transfer": False, "prequential": False, "jobs": 1}


def examples_of(name, stages):
    frame = pl.read_parquet(DATA / "wearables" / f"{name}.parquet")
    if stages == "subject":
        # The defaults were chosen without the held-out people, so as many as possible are those.
        everyone = sorted(frame["subject"].unique())
        people = list(dict.fromkeys(held_out(everyone) + everyone))[:PEOPLE]
        frame = frame.filter(pl.col("subject").is_in(people))
    return prepare(frame, window=WINDOWS[name])


def column(name, stages, seeds):
    """A cell for each method, and last for `replay` trained on all at once."""
    examples, cells = examples_of(name, stages), []
    for method in METHODS:
        result = evaluate(
            examples, stages, method, seeds, reference=method == "replay", **ONLY_STAGES
        )
        found = result.summary().row(0, named=True)
        cells.append(f"{100 * found['accuracy']:.1f} ({100 * found['backward_transfer']:+z.1f})")
        if method == "replay":
            joint = f"{100 * found['reference_accuracy']:.1f}"
        print(stages, name, method, cells[-1], flush=True)
    return [*cells, joint]


def table(stages, seeds):
    titles = [*(f"`{method}`" for method in METHODS), "`replay`, all at once"]
    columns = [column(name, stages, seeds) for name in WINDOWS]
    rows = [[STAGES[stages], *WINDOWS], ["---"] + ["--:"] * len(WINDOWS)]
    rows += zip(titles, *columns, strict=True)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="runs of each method to average")
    measured = "\n".join(table(stages, parser.parse_args().seeds) for stages in STAGES)
    between_marks = re.compile(r"(?<=<!-- table -->\n).*(?=<!-- end -->)", re.DOTALL)
    PAGE.write_text(between_marks.sub(lambda _: measured, PAGE.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
