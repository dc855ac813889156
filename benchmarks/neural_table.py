"""Writes the table of docs/which-method.md: `python -m benchmarks.neural_table`."""

import argparse
import re
from pathlib import Path

from benchmarks.harness import DATA, WINDOWS
from driftkeep.evaluation import evaluate, prepare
from driftkeep.neural.strategies import STRATEGIES

PAGE = Path(__file__).parents[1] / "docs" / "which-method.md"
METHODS = ["ridge", *STRATEGIES, "replay:online"]
STAGES = {"class": "New classes", "subject": "New people"}
ONLY_STAGES = {"forward_transfer": False, "prequential": False, "jobs": 1}


def column(examples, stages, seeds):
    """A cell for each method, and last for `replay` trained on all at once."""
    cells = []
    for method in METHODS:
        is_replay = method == "replay"
        result = evaluate(examples, stages, method, seeds, reference=is_replay, **ONLY_STAGES)
        found = result.summary().row(0, named=True)
        cells.append(f"{100 * found['accuracy']:.1f} ({100 * found['backward_transfer']:+z.1f})")
        if is_replay:
            joint = f"{100 * found['reference_accuracy']:.1f}"
        print(stages, method, cells[-1], flush=True)
    return [*cells, joint]


def table(names, seeds):
    columns = {}
    for name in names:
        examples = prepare(DATA / "wearables" / f"{name}.parquet", window=WINDOWS[name])
        columns |= {f"{title}, {name}": column(examples, by, seeds) for by, title in STAGES.items()}
    titles = [*(f"`{method}`" for method in METHODS), "`replay`, all at once"]
    rows = [["Method", *columns], ["---"] + ["--:"] * len(columns)]
    rows += zip(titles, *columns.values(), strict=True)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=WINDOWS, default=["dsads_arm"])
    parser.add_argument("--seeds", type=int, default=1, help="runs of each method to average")
    arguments = parser.parse_args()
    measured = table(arguments.sets, arguments.seeds)
    between_marks = re.compile(r"(?<=<!-- table -->\n).*(?=<!-- end -->)", re.DOTALL)
    PAGE.write_text(between_marks.sub(lambda _: measured, PAGE.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
