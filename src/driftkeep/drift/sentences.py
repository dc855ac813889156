"""Verdicts in words that a person understands."""

from datetime import datetime

import numpy as np

from driftkeep.drift.meanings import Verdict
from driftkeep.drift.placement import Change
from driftkeep.events import wall_clock


def moment(origin: datetime | None, seconds: float) -> str:
    """The clock time where the recording has one, else the time into it."""
    if origin:
        return f"{wall_clock(origin, seconds):%H:%M:%S}"
    minutes, rest = divmod(int(seconds), 60)
    clock = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{clock}:{rest:02} into the recording"


def virtual(when: str, mount: str, change: Change) -> str:
    before, after = change.before, change.after
    if not (after.turns or after.scales):
        return f"From {when} the {mount} is as it was taught again. The recalibration is dropped."
    findings = []
    if before.mirrors != after.mirrors:
        findings.append("sits mirrored, as on the other side of the body or with two axes swapped")
    elif before.spin != after.spin:
        findings.append("has its gyroscope's axes reversed")
    elif (degrees := after.degrees_from(before)) >= 5:
        findings.append(f"sits turned by about {5 * round(degrees / 5)}°")
    growth = before.gain / after.gain
    if np.ptp(growth[:3]) > 0.05:
        findings.append(f"reads {growth.min():.2f} to {growth.max():.2f} times as much")
    elif abs(growth[0] - 1) > 0.02:
        findings.append(f"reads {growth[0]:.2f} times as much")
    if not findings or (after.offset.any() and len(findings) == 1 and after.turns):
        findings.append(f"is shifted by up to {abs(after.offset - before.offset).max():.2g}")
    found = " and ".join(findings)
    return f"From {when} the {mount} {found}. Recalibrated; the activities are unchanged."


def changed_meaning(when: str, verdict: Verdict, old_context: int) -> str:
    label, was = verdict.switch.label, verdict.was
    if verdict.recalled:
        return f"From {when} the motion called '{was}' means '{label}' again. Switched back."
    return (
        f"From {when} the motion that was '{was}' is labelled '{label}'. Following the new "
        f"meaning; the old one is kept as context {old_context}."
    )


def new_class(when: str, label: str) -> str:
    return f"From {when} there is a new activity, '{label}'. Learned beside the others."
