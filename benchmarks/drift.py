"""Real recordings with injected changes of each kind, and with none."""

from collections import Counter, defaultdict

import numpy as np
import polars as pl

import driftkeep as dk
from benchmarks import injections as inject
from benchmarks.harness import Figure
from benchmarks.people import (
    LABEL,
    NAMES,
    TIME,
    accuracy,
    copy,
    joined,
    part,
    population,
    scored,
    spliced,
    split,
)
from driftkeep.windows import windows

TITLE = "Drift"
METHOD = (
    "A model of the training people meets each held-out person. As a *stranger* they give no "
    "labels. As a *known wearer* they have taught the first half of each recording, and the second "
    "halves are cut into bouts of 20 to 60 s and shuffled into a stream, into which a change is "
    "injected. Each row counts the first verdict after the change, so the rows form the confusion "
    "matrix. Delays are medians in seconds of the stream, stillness included. The peer is River's "
    "ADWIN on the errors of a Hoeffding tree with an eighth of our features, retrained on the "
    "last minute at each alarm. It names no cause and needs labels, so it is given them all."
)
BEST_GUESS = {"smooth": False, "unknown": False}
INPUT_CHANGES = {
    "a random turn": inject.turn,
    "a mirror": inject.mirror,
    "a gain of 1.25 to 2": inject.gain,
    "an offset of 0.4 g": inject.offset,
}


class Tally:
    def __init__(self):
        self.verdicts, self.values = defaultdict(Counter), defaultdict(list)

    def verdict(self, case, events, since=0.0):
        after = [event for event in events if event.noticed >= since]
        self.verdicts[case][after[0].kind if after else "none"] += 1
        if after and since:
            self.values[case, "delay"].append(after[0].noticed - since)

    def counts(self, case):
        text = ", ".join(f"{n} {kind}" for kind, n in self.verdicts[case].most_common())
        delays = self.values[case, "delay"]
        return text + (f"; after {np.median(delays):.0f} s" if delays else "")

    def mean(self, *key):
        return 100 * np.mean(self.values[key])


def after_a_minute_of_movement(predictions, frame):
    """Accuracy from the window in which the person has been moving for 60 s in all."""
    sway = pl.sum_horizontal(inject.ACC.var()).sqrt()
    blocks = frame.group_by("recording", block=TIME // 2, maintain_order=True).agg(sway=sway)
    recording, block, _ = blocks.filter((pl.col("sway") > 0.1).cum_sum() >= 30).row(0)
    reached = (pl.col("recording") == recording) & (pl.col("end") >= 2 * block)
    return scored(predictions, frame).filter(reached.cum_max())["right"].mean()


def as_stranger(tally, model, own, random):
    unturned = after_a_minute_of_movement(model.predict(own, **BEST_GUESS), own)
    for _ in range(5):
        turned = inject.turn(own, random, -np.inf)
        outcome = model.recognise(turned, **BEST_GUESS)
        tally.verdict("stranger", outcome.events)
        change = after_a_minute_of_movement(outcome.predictions, turned) - unturned
        tally.values["stranger", "change"].append(change)


def adwin(model, taught, stream):
    """The times of River's alarms on a stream. Every eighth feature keeps the tree quick."""
    from river import drift, tree

    def rows(frame):
        for batch in (b for r in dk.read(frame) for b in windows(r, model.memory.layout)):
            x = model.memory.features(batch.samples)[:, ::8].tolist()
            labelled = zip(x, batch.labels, batch.end, strict=True)
            yield from ((dict(enumerate(row)), y, end) for row, y, end in labelled if y)

    learner, detector, recent, alarms = tree.HoeffdingTreeClassifier(), drift.ADWIN(), [], []
    for x, y, _ in rows(taught):
        learner.learn_one(x, y)
    for x, y, end in rows(stream):
        detector.update(learner.predict_one(x) != y)
        recent = [row for row in recent if row[2] > end - 60] + [(x, y, end)]
        if detector.drift_detected:
            alarms.append(end)
            learner = learner.clone()
        for row in recent if detector.drift_detected else recent[-1:]:
            learner.learn_one(*row[:2])
    return alarms


def input_changes(tally, model, taught, later, random):
    for case, change in INPUT_CHANGES.items():
        for repeat in range(2):
            stream = spliced(later, random)
            since = stream["time"].max() / 3
            changed = change(stream, random, since)
            tally.verdict(case, copy(model).learn(inject.unlabelled(changed)).events, since)
            tally.values[case, "change"].append(accuracy(model, changed) - accuracy(model, stream))
            if not repeat and change is inject.turn:
                alarms = [alarm - since for alarm in adwin(model, taught, changed) if alarm > since]
                tally.values["adwin", "delay"] += alarms[:1]
                tally.values["adwin", "found"].append(bool(alarms))


def no_change(tally, model, taught, later, random):
    for repeat in range(6):
        stream = inject.mislabelled(spliced(later, random), random, model.window)
        tally.verdicts["no change"].update(event.kind for event in copy(model).learn(stream).events)
        tally.values["hours"].append(stream["time"].max() / 3600)
        if not repeat:
            tally.values["adwin", "false"].append(len(adwin(model, taught, stream)))
            tally.values["adwin", "hours"].append(stream["time"].max() / 3600)


def changed_meanings(tally, model, later, random):
    classes = sorted(later["label"].unique())
    before = scored(model.predict(later, **BEST_GUESS), later)
    for number, old in enumerate(classes):
        bout = joined(later.filter(old == LABEL).partition_by("recording"), old)
        if bout["time"].max() < 60:
            continue
        new = "renamed" if number % 2 else str(random.choice([c for c in classes if c != old]))
        case = "a new label" if number % 2 else "a known label"
        changed, rest = copy(model), bout.filter(TIME >= 45)
        tally.verdict(case, changed.learn(inject.renamed(bout.filter(TIME < 30), old, new)).events)
        was_right = accuracy(model, rest)
        tally.values[case, "right"].append(accuracy(changed, inject.renamed(rest, old, new)))
        tally.values[case, "was"].append(was_right)
        after = scored(changed.predict(later, **BEST_GUESS), later)
        others = [table.filter(pl.col("truth") != old)["right"].mean() for table in (before, after)]
        tally.values[case, "others"].append(others[1] - others[0])
        tally.verdict("return", changed.learn(bout.filter(TIME.is_between(30, 45))).events)
        tally.values["return", "right"].append(accuracy(changed, rest))


def new_activities(tally, window, taught, later):
    """A personal model is taught one activity after another."""
    model = dk.Recognizer(window=window)
    for label in sorted(taught["label"].unique(), reverse=True):
        tally.verdict("new activity", model.learn(taught.filter(label == LABEL)).events)
    if "upstairs" not in model.classes:
        return
    stairs, walking = LABEL.str.ends_with("stairs"), LABEL == "walking"
    model = dk.Recognizer(window=window)
    model.learn(taught.filter(~stairs))
    before = accuracy(model, later.filter(walking))
    model.learn(taught.filter(stairs))
    tally.values["stairs", "change"].append(accuracy(model, later.filter(walking)) - before)


def changing_gait(tally, model, own):
    walks = own.filter(LABEL == "walking").partition_by("recording")
    model = copy(model)
    model.learn(own.filter(LABEL != "walking"))
    model.learn(part(walks[0], 0, 0.6))
    gait = inject.changing_gait(joined(walks[1:]))
    tally.verdict("gait", model.learn(part(gait, 0, 0.85)).events)
    tally.values["gait", "first"].append(accuracy(model, part(walks[0], 0.6, 2)))
    tally.values["gait", "last"].append(accuracy(model, part(gait, 0.85, 2)))


def figures(name, tally):
    def row(what, ours, beside=""):
        return Figure(f"{NAMES[name]}: {what}", ours, beside)

    def with_change(case):
        return f"{tally.counts(case)}; accuracy {tally.mean(case, 'change'):+.1f} points"

    worst = 100 * min(tally.values["stranger", "change"])
    yield row("a stranger, turned at random", f"{with_change('stranger')}, at worst {worst:+.1f}")
    delays = tally.values["adwin", "delay"]
    found = f"ADWIN: an alarm in {tally.mean('adwin', 'found'):.0f}%"
    found += f", after {np.median(delays):.0f} s" if delays else ""
    for case, change in INPUT_CHANGES.items():
        yield row(f"{case}, no labels", with_change(case), found * (change is inject.turn))
    for case in ("a new label", "a known label"):
        yield row(
            f"an activity gets {case} for 30 s",
            f"{tally.counts(case)}; then {tally.mean(case, 'right'):.1f}% right, "
            f"other classes {tally.mean(case, 'others'):+.1f} points",
            f"{tally.mean(case, 'was'):.1f}% before the change",
        )
    right = tally.mean("return", "right")
    yield row("the old meaning returns for 15 s", f"{tally.counts('return')}; {right:.1f}% right")
    yield row("a personal model learns a new activity", tally.counts("new activity"))
    rate = sum(tally.values["adwin", "false"]) / sum(tally.values["adwin", "hours"])
    hours, alarms = sum(tally.values["hours"]), tally.verdicts["no change"]
    yield row(
        "no change, 5% wrong labels",
        f"{alarms['virtual']} virtual and {alarms['real'] + alarms['recalled']} real "
        f"in {hours:.1f} h: {alarms.total() / hours:.2f} an hour",
        f"ADWIN: {rate:.2f} an hour",
    )
    if tally.values["stairs", "change"]:
        yield row(
            "walking, after stairs are taught", f"{tally.mean('stairs', 'change'):+.1f} points"
        )
        first, last = tally.mean("gait", "first"), tally.mean("gait", "last")
        yield row(
            "the gait quickens by up to 35% (simulated)",
            f"{tally.counts('gait')}; first gait {first:.1f}% right, last {last:.1f}%",
        )


def measure():
    for name in ("motionsense", "dsads_arm"):
        tally, random = Tally(), np.random.default_rng(0)
        for own in split(name)[1].partition_by("subject"):
            model, taught, later = population(name), part(own, 0, 0.5), part(own, 0.5, 2)
            as_stranger(tally, model, own, random)
            if "walking" in model.classes:
                changing_gait(tally, model, own)
            model.learn(taught)
            input_changes(tally, model, taught, later, random)
            no_change(tally, model, taught, later, random)
            changed_meanings(tally, model, later, random)
            new_activities(tally, model.window, taught, later)
        yield from figures(name, tally)
