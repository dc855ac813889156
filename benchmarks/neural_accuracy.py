"""New classes on the three inertial sets, beside Avalanche on the same features and folds."""

import numpy as np

from benchmarks.harness import DATA, WINDOWS, Figure
from benchmarks.neural import run_peer
from driftkeep.evaluation import evaluate, prepare

TITLE = "New classes, beside Avalanche"
METHOD = (
    "Classes come two at a time, and each window of a person never learned is scored alone. "
    "Figures are means of four folds over people with seed 0, ± the 95% interval. Ours are those "
    "of `driftkeep evaluate FILE --window S --folds 4 --method ridge,replay`, with 2.56 s "
    "for MotionSense and 5 s for the others. Avalanche 0.6.0 runs under the interpreter named by "
    "`AVALANCHE_PYTHON`, and gets the same features, folds, class order and seed: its `Replay` "
    "with an MLP of 128 units, Adam, batch 32, 5 epochs and 200 windows kept of each class. "
    "Differences are paired by fold. The rows on `finetune` come from one split, without `--folds`."
)

FOLDS = 4
MERITS = {
    "accuracy": 1,
    "average_accuracy": 1,
    "macro_f1": 1,
    "worst_subject_accuracy": 1,
    "backward_transfer": 1,
    "forgetting": -1,
    "prequential_accuracy": 1,
}


def avalanche(examples, result):
    """Its accuracy in each run of `result`, or None if it can't be run."""
    classes, y = np.unique(examples.y, return_inverse=True)
    subjects, runs, stages = examples.origin["subject"], result.runs["replay"], []
    for run in runs:
        stage_of = {label: n for n, labels in enumerate(run.stages) for label in labels}
        stage = np.array([stage_of[label] for label in classes])[y]
        stages.append(np.where(subjects.is_in(result.split["folds"][run.fold]), -1, stage))
    tests = [np.isin(np.arange(len(y)), run.test) for run in runs]
    arrays = {"x": examples.x, "y": y, "stages": np.array(stages), "tests": np.array(tests)}
    jobs = [{"run": number, "seed": run.seed} for number, run in enumerate(runs)]
    return run_peer("accuracy", arrays, jobs)


def measure():
    for name, window in WINDOWS.items():
        examples = prepare(DATA / "wearables" / f"{name}.parquet", window=window)
        quick = {"forward_transfer": False, "prequential": False, "jobs": 1}
        result = evaluate(examples, "class", "ridge,replay", folds=FOLDS, **quick)
        yield from beside_avalanche(name, result, avalanche(examples, result))
        yield from beside_reference(name, result)
        yield from beside_finetune(name, examples)


def beside_avalanche(name, result, peer):
    for method in result.runs:
        ours, what = scores(result, method), f"{name}, `{method}`"
        if peer is None:
            yield Figure(what, level(result, ours), "Avalanche skipped: no AVALANCHE_PYTHON")
        else:
            beside = f"Avalanche's replay {level(result, peer)}"
            yield Figure(what, level(result, ours), beside, points(result, ours - peer))


def beside_reference(name, result):
    for method in result.runs:
        ours, joint = (scores(result, method, key) for key in ("accuracy", "reference_accuracy"))
        what, beside = f"{name}, `{method}` trained on all at once", f"in stages {ours.mean():.1%}"
        yield Figure(what, level(result, joint), beside, points(result, joint - ours))


def beside_finetune(name, examples):
    found = evaluate(examples, "class", "ridge,replay,finetune", reference=False, jobs=1).summary()
    others, own = found[:-1], found.row(-1, named=True)
    leads = [key for key, sign in MERITS.items() if sign * own[key] > (sign * others[key]).max()]
    yield Figure(f"{name}, merits on which `finetune` leads", ", ".join(leads) or "none")
    for key, title, style in [
        ("forward_transfer", "forward transfer (no merit), in points", "+.1f"),
        ("prequential_accuracy", "test-then-train in %", ".1f"),
    ]:
        each = [f"`{m}` {100 * value:{style}}" for m, value in others.select("method", key).rows()]
        yield Figure(f"{name}, {title}", ", ".join(each), f"`finetune` {100 * own[key]:{style}}")


def scores(result, method, measure="accuracy"):
    return result.by_run().filter(method=method)[measure].to_numpy()


def level(result, values):
    return f"{np.mean(values):.1%} ± {100 * result.margin(values):.1f}"


def points(result, gaps):
    return f"{100 * gaps.mean():+z.1f} ± {100 * result.margin(gaps):.1f} points"
