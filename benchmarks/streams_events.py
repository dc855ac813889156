"""Which changes the estimators name in simulated tables, and what they keep."""

from collections import Counter
from functools import cache

import numpy as np
from river.datasets import synth

import driftkeep as dk
from benchmarks.harness import Figure

TITLE = "Feature tables: events"
METHOD = (
    "All streams are simulated. In a shifted stream the rule stays, and the columns move after "
    "5,000 of 10,000 rows; `predict` is then scored on new rows from the old region, beside a "
    "model of the same rows shuffled. River's generators give 5,000 rows of each concept, and a "
    "change counts as named if a `real` or `recalled` event is noticed before the next one."
)

ROWS = 5_000
RULES = {
    "sine": lambda x: x[:, 1] > np.sin(2 * x[:, 0]),
    "plane": lambda x: x[:, 0] + x[:, 1] - x[:, 2] > 1,
    "product": lambda x: x[:, 0] * x[:, 1] > 0.3,
    "ring": lambda x: np.abs(np.hypot(x[:, 0], x[:, 1]) - 2) < 0.8,
    "chequers": lambda x: (np.floor(x[:, 0] / 1.5) + (x[:, 1] > 0)) % 2 > 0,
    "handover": lambda x: np.where(x[:, 0] < 2, x[:, 1], x[:, 2]) > 0,
}
SHIFTS = {
    **{f"by {by:g}": lambda x, by=by: x + np.array([by, 0, 0, 0]) for by in (1, 2.5, np.pi, -4, 8)},
    "two columns": lambda x: x + np.array([2, -1, 0, 0]),
    "spread": lambda x: x * [3, 1, 1, 1],
    "ramp": lambda x: x + np.outer(np.linspace(0, 4, len(x)), [1, 0, 0, 0]),
}
GENERATORS = {
    "Agrawal": (range(10), lambda concept, seed: synth.Agrawal(concept, seed=seed)),
    "STAGGER": (range(3), lambda concept, seed: synth.STAGGER(concept, seed=seed)),
    "Sine": (range(4), lambda concept, seed: synth.Sine(concept, seed=seed)),
    "SEA": (range(4), lambda concept, seed: synth.SEA(concept, seed=seed)),
    "SEA, 10% noise": (range(4), lambda concept, seed: synth.SEA(concept, 0.1, seed=seed)),
}


def shifted(rule, shift, seed):
    """The events, and the points by which the old region trails the same rows shuffled."""
    rng = np.random.default_rng(seed)
    before, after, old = rng.normal(size=(3, ROWS, 4))
    x = np.vstack([before, shift(after)])
    y = rule(x) ^ (rng.random(len(x)) < 0.05 * (seed % 2))
    order = rng.permutation(len(x))
    model, shuffled = dk.Classifier().fit(x, y), dk.Classifier().fit(x[order], y[order])
    lost = shuffled.score(old, rule(old)) - model.score(old, rule(old))
    return [event.kind for event in model.events_], 100 * lost


@cache
def concept_rows(name, concept, seed):
    rows = list(GENERATORS[name][1](concept, seed).take(ROWS))
    return np.array([list(x.values()) for x, _ in rows]), np.array([int(y) for _, y in rows])


def verdicts(name, concepts, seed):
    """The kinds of event noticed during each of `concepts`, and the test-then-train accuracy."""
    parts = [concept_rows(name, each, 100 * seed + place) for place, each in enumerate(concepts)]
    x, y = map(np.concatenate, zip(*parts, strict=True))
    model = dk.Classifier()
    accuracy = np.mean(model.predict_then_learn(x, y) == y)
    during = [[] for _ in concepts]
    for event in model.events_:
        during[int(event.noticed) // ROWS].append(event.kind)
    return during, 100 * accuracy


def shifts(seeds=range(2)):
    cases = [(rule, shift) for rule in RULES.values() for shift in SHIFTS.values()]
    kinds, lost = zip(*(shifted(*case, seed) for case in cases for seed in seeds), strict=True)
    wrong = sum(bool({"real", "recalled"} & set(each)) for each in kinds)
    yield Figure("Shifted streams called `real` or `recalled`", f"{wrong} of {len(kinds)}")
    yield Figure(
        "Points lost on the old region, against the same rows shuffled",
        f"mean {np.mean(lost):.1f}, worst {max(lost):.1f}",
        f"over a point: {sum(each > 1 for each in lost)} of {len(lost)}",
    )


def changes(name, seeds=range(3)):
    concepts = list(GENERATORS[name][0])
    runs = [verdicts(name, concepts, seed) for seed in seeds]
    later = [kinds for during, _ in runs for kinds in during[1:]]
    named = sum(bool({"real", "recalled"} & set(kinds)) for kinds in later)
    told = Counter(kind for kinds in later for kind in kinds)
    yield Figure(
        f"{name}, no concept recurring: changes named",
        f"{named} of {len(later)}, accuracy {np.mean([accuracy for _, accuracy in runs]):.1f}%",
        ", ".join(f"{count} `{kind}`" for kind, count in sorted(told.items())),
    )
    back = [verdicts(name, [concepts[0], concepts[2], concepts[0]], seed)[0][2] for seed in seeds]
    recalled = sum(kinds == ["recalled"] for kinds in back)
    yield Figure(f"{name}, the first concept returns: `recalled`", f"{recalled} of {len(back)}")


def stationary(seed=0):
    cases = [(name, each) for name, (concepts, _) in GENERATORS.items() for each in concepts]
    events = sum(
        len(kinds) for name, each in cases for kinds in verdicts(name, [each] * 3, seed)[0]
    )
    return Figure(f"Events in {len(cases)} stationary streams of {3 * ROWS:,} rows", str(events))


def measure():
    yield from shifts()
    for name in GENERATORS:
        yield from changes(name)
    yield stationary()
