"""Whether a renamed activity is named and followed, and what that costs."""

import numpy as np
import polars as pl

from benchmarks.cohorts import (
    CHOSEN,
    LABEL,
    SUBJECT,
    TIME,
    accuracy,
    cohort,
    copy,
    recalls,
    share_of_each,
    split,
    timeline,
)
from benchmarks.harness import Figure

TITLE = "Changed meanings"
METHOD = (
    "A cohort's model meets up to three held-out people, who teach the first 40% of each activity. "
    "For up to five of each one's activities, the next two 15% come as recordings under a new "
    "label, then 15 s under the old one. The last 15% is scored by time, with `predict`'s "
    "defaults. *Known label* gives the first of those recordings another activity's label. Sets "
    "whose activities last seconds are left out."
)
SETS = [name for name in CHOSEN if not name.startswith(("tug", "daphnet"))]
NEW = "renamed"


def renamed(frame, label, name):
    return frame.with_columns(label=pl.lit(label), recording=pl.col("recording") + name)


def one_case(known, own, stranger, old, another):
    """Percentages for one activity of one person, whose first 40% `known` has learned."""
    first, second, back = (
        share_of_each(own, share, share + 0.15).filter(old == LABEL) for share in (0.4, 0.55, 0.7)
    )
    back = back.head(round(15 / back.select(TIME.diff().median()).item()))
    test = share_of_each(own, 0.85, 1)

    def right(model, label):
        rows = timeline(model, test.with_columns(LABEL.replace(old, label)))
        each = recalls(rows)
        return each.pop(label), np.mean(list(each.values()))

    before, model, confirmed, swapped = right(known, old), copy(known), copy(known), copy(known)
    events = model.learn(renamed(first, NEW, " 1")).events
    model.learn(renamed(second, NEW, " 2"))
    after, strangers = right(model, NEW), accuracy(model, stranger)
    model.learn(renamed(back, old, " 3"))
    confirmed.learn(renamed(first, NEW, " 1"))
    confirmed.rename(old, NEW, subject=own["subject"][0])
    at_once = right(confirmed, NEW)[0]
    confirmed.learn(renamed(back, old, " 3"))
    real = [e.evidence.get("was") for e in swapped.learn(renamed(first, another, " 1")).events]
    return {
        "before": before[0],
        "named": 100 * any(event.evidence.get("resembles") == old for event in events),
        "followed": after[0],
        "back": right(model, old)[0],
        "at once": at_once,
        "recalled": right(confirmed, old)[0],
        "others": after[1] - before[1],
        "strangers": strangers,
        "real": 100 * (old in real),
    }


def cases(name, most_people=3, most_activities=5):
    random, held_out = np.random.default_rng(0), split(name)[1]
    others = held_out if held_out["subject"].n_unique() > 1 else split(name, 0)[1]
    for subject in sorted(held_out["subject"].unique())[:most_people]:
        own, known = held_out.filter(subject == SUBJECT), cohort(name)
        known.learn(share_of_each(own, 0, 0.4))
        stranger = others.filter(subject != SUBJECT)
        stranger = share_of_each(stranger.filter(SUBJECT.min() == SUBJECT), 0.85, 1)
        unchanged = accuracy(known, stranger)
        activities = random.permutation(sorted(set(own["label"].drop_nulls()) - {"other"}))
        for number, old in enumerate(activities[:most_activities].tolist()):
            case = one_case(known, own, stranger, old, str(activities[number - 1]))
            yield case | {"strangers": case["strangers"] - unchanged}


def measure():
    for name in SETS:
        table = pl.DataFrame(list(cases(name)), infer_schema_length=None)
        mean = table.mean().row(0, named=True)
        yield Figure(
            f"`{name}`, {len(table)} new labels",
            f"named in {mean['named']:.0f}%; {mean['followed']:.1f}% right after two recordings, "
            f"{mean['back']:.1f}% after the old label's return; other classes "
            f"{mean['others']:+.1f} points, other people {mean['strangers']:+.1f}",
            f"{mean['before']:.1f}% before the change",
        )
        yield Figure(
            f"`{name}`, with `rename`",
            f"{mean['at once']:.1f}% at once, {mean['recalled']:.1f}% after the old label's return",
        )
        yield Figure(f"`{name}`, known label", f"`real` in {mean['real']:.0f}%")
