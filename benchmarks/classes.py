"""Whether any class is lost, in any order, and what a few labels do for a new wearer."""

import numpy as np

from benchmarks.cohorts import (
    CHOSEN,
    LABEL,
    SUBJECT,
    accuracy,
    as_clips,
    cohort,
    copy,
    people,
    recalls,
    share_of_each,
    split,
    table,
    taught,
    timeline,
)
from benchmarks.harness import Figure

TITLE = "Keeping every class"
METHOD = (
    "Classes are taught together, or one at a time in sorted and in reversed order. The *worst "
    "class* is the least recall by time on the training data itself. Lone wearers are each set's "
    "first four people, who teach 60% of each activity and are scored on the rest. The cohort is "
    "up to six people, scored on one more. *Four activities* is the worst change in the timeline "
    "of up to four held-out people, who label 30% of four activities. For `tug`, whose bouts are "
    "shorter than a window, one class at a time means that the other labels are blank."
)


def one_at_a_time(frame, reverse):
    for label in sorted(frame["label"].drop_nulls().unique(), reverse=reverse):
        yield frame.with_columns(label=LABEL.replace_strict({label: label}, default=None)).filter(
            (label == LABEL).any().over("subject", "recording")
        )


def three_orders(train, test):
    """The worst class, the accuracies, and the `real` events in the labelled hours."""
    models = [taught(train), *(taught(*one_at_a_time(train, back)) for back in (False, True))]
    worst = min(min(recalls(timeline(model, train)).values()) for model in models)
    real = sum(event.kind == "real" for model in models for event in model.events)
    hours = sum(model.derived().bouts.seconds.sum() for model in models) / 3600
    return worst, [accuracy(model, test) for model in models], real, hours


def halves(name, own):
    if not name.startswith("tug"):
        return share_of_each(own, 0, 0.6), share_of_each(own, 0.6, 1)
    runs = sorted(own["recording"].unique())
    early = own["recording"].is_in(runs[: round(0.6 * len(runs))])
    return own.filter(early), own.filter(~early)


def keeping(what, runs):
    worst, accuracies, real, hours = map(np.array, zip(*runs, strict=True))
    together, forward, backward = accuracies.mean(axis=0)
    return Figure(
        what,
        f"worst class {worst.min():.0f}%; the two orders differ by {abs(forward - backward):.2f} "
        f"points; {real.sum()} `real` in {hours.sum():.1f} h",
        f"together {together:.1f}%, one at a time {forward:.1f}%",
    )


def four_activities(name):
    random, model = np.random.default_rng(0), cohort(name)
    for own in split(name)[1].partition_by("subject")[:4]:
        labels = sorted(own["label"].drop_nulls().unique())
        first, rest, personal = share_of_each(own, 0, 0.3), share_of_each(own, 0.3, 1), copy(model)
        personal.learn(first.filter(LABEL.is_in(random.permutation(labels)[:4].tolist())))
        yield accuracy(personal, rest, smooth=True) - accuracy(model, rest, smooth=True)


def measure():
    for name in CHOSEN:
        frame, names = table(name), people(name)
        lone = [halves(name, frame.filter(subject == SUBJECT)) for subject in names[:4]]
        yield keeping(f"`{name}`, lone wearers", [three_orders(*parts) for parts in lone])
        train, test = (frame.filter(SUBJECT.is_in(part)) for part in (names[:-1][:6], names[-1:]))
        train = train if name.startswith("tug") else as_clips(train)
        yield keeping(f"`{name}`, a cohort", [three_orders(train, test)])
        if not name.startswith(("tug", "daphnet")):
            gains = list(four_activities(name))
            yield Figure(
                f"`{name}`, four activities",
                f"{min(gains):+.1f} points",
                f"mean {np.mean(gains):+.1f}",
            )
