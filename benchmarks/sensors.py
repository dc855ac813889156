"""What recalibration gains and costs, and what happens at another place on the body."""

import numpy as np
import polars as pl

from benchmarks import injections
from benchmarks.cohorts import (
    CHOSEN,
    SUBJECT,
    TIME,
    accuracy,
    answered,
    cohort,
    copy,
    elsewhere,
    people,
    split,
    taught,
)
from benchmarks.harness import Figure
from benchmarks.people import spliced

TITLE = "Moved sensors"
METHOD = (
    "A cohort's model meets up to four held-out people, who give no labels. *Changed* applies a "
    "random turn, a mirror, a gain of 1.25 to 2 either way, or an offset of 0.4 g to all of a "
    "person's recordings, and gives the change in their timeline's accuracy. *Midway* shuffles the "
    "bouts of a person whom the model knows into one stream, and turns the sensor in its middle. "
    "Sets with several sensors are left out of those. For *another place*, a `dsads_arm` cohort "
    "meets the right leg of its held-out people, and is scored for each window alone. "
    "[Timelines](#timelines-of-people-never-seen) has recordings as they were made."
)
SETS = [name for name in CHOSEN if name in ("hawthorne", "dsads_arm", "wisdm_watch", "motionsense")]
CHANGES = {
    "turned": injections.turn,
    "mirrored": injections.mirror,
    "gain": injections.gain,
    "offset": injections.offset,
}


def timeline_and_events(model, frame):
    outcome = model.recognise(frame)
    return 100 * answered(outcome.predictions, frame)["right"].mean(), outcome.events


def changed(name, most_people=4):
    model, random = cohort(name), np.random.default_rng(0)
    held_out = split(name)[1].partition_by("subject")[:most_people]
    before = np.array([timeline_and_events(model, own)[0] for own in held_out])
    for kind, change in CHANGES.items():
        after, events = zip(
            *(timeline_and_events(model, change(own, random, -1)) for own in held_out), strict=True
        )
        found = sum(any("degrees" in event.evidence for event in own) for own in events)
        gains = after - before
        yield Figure(
            f"`{name}`, {kind}",
            f"{gains.mean():+.1f} points, at worst {gains.min():+.1f}; "
            f"named for {found} of {len(gains)}",
        )


def midway(name):
    model, random, gains, delays = cohort(name), np.random.default_rng(0), [], []
    for own in split(name, 0)[1].partition_by("subject")[:2]:
        stream = spliced(own, random)
        since = stream["time"].max() / 2
        after, events = timeline_and_events(model, injections.turn(stream, random, since))
        gains.append(after - timeline_and_events(model, stream)[0])
        delays += [e.noticed - since for e in events if abs(e.time - since) < 120][:1]
    delay = f", after {np.median(delays):.0f} s" if delays else ""
    return Figure(
        f"`{name}`, midway", f"{np.mean(gains):+.1f} points; named for {len(delays)} of 2{delay}"
    )


def another_place():
    rows, arms = [], split("dsads_arm")[1]
    for subject in people("dsads_arm")[3::4]:
        model, leg = cohort("dsads_arm"), elsewhere("right_leg").filter(subject == SUBJECT)
        outcome, arm = model.recognise(leg), arms.filter(subject == SUBJECT)
        sure = answered(outcome.predictions, leg).select(
            ~pl.col("right") & (pl.col("confidence") > 0.8)
        )
        labelled, rest, both = leg.filter(TIME < 30), leg.filter(TIME >= 30), copy(model)
        both.learn(labelled)
        asked = any(event.evidence.get("unfamiliar") for event in outcome.events)
        lost = accuracy(both, arm) - accuracy(model, arm)
        rows.append(
            (
                100 * sure.mean().item(),
                asked,
                accuracy(both, rest),
                accuracy(taught(labelled), rest),
                lost,
            )
        )
    sure, asked, ours, fresh, lost = np.mean(rows, axis=0)
    yield Figure(
        "Another place, no labels", f"{sure:.1f}% wrong and sure; labels asked of {asked:.0%}"
    )
    yield Figure(
        "Another place, 30 s of each activity",
        f"{ours:.1f}%; the arm {lost:+.1f} points",
        f"a fresh model {fresh:.1f}%",
    )


def measure():
    for name in SETS:
        yield from changed(name)
        yield midway(name)
    if "dsads_arm" in SETS:
        yield from another_place()
