"""Verdicts as events, in words that a person understands."""

import numpy as np

from driftkeep.calibration.rig import Rig
from driftkeep.contract import State
from driftkeep.drift.familiarity import Familiarity
from driftkeep.drift.monitor import Place, Verdict
from driftkeep.drift.sensor import Change
from driftkeep.events import Event, Kind, wall_clock
from driftkeep.memory.renaming import RESEMBLANCE


def input_event(rig: Rig, subject: str, verdict: Verdict, noticed: float) -> Event | None:
    """None for a verdict that only refines or ends an earlier one."""
    if isinstance(verdict, Familiarity):
        news = (
            "the signal is unlike what was taught, and no turn or gain mends it. The sensor may be "
            "worn at another place, or these activities are new. Answers are less sure; label "
            "about 30 s of each activity to teach them."
        )
        evidence: State = {"unfamiliar": True}
        return (
            None
            if verdict.familiar
            else _event("virtual", subject, verdict.since, news, noticed, evidence)
        )
    change, after = verdict.change, verdict.change.after
    if change.since is None:
        return None
    evidence = {
        "log_ratio": round(change.log_ratio, 2),
        "misfit_before": round(change.misfit_before, 2),
        "misfit_after": round(change.misfit_after, 2),
        "degrees": round(after.degrees_from(change.before)),
        "mirrored": after.mirrors,
        "gain": (1 / after.gain).round(3).tolist(),
        "offset": [float(f"{offset:.3g}") for offset in after.offset],
    }
    news = f"the {rig.mounts[verdict.mount].name} {_findings(change)}"
    return _event("virtual", subject, change.since, news, noticed, evidence)


def new_class_event(
    subject: str, at: Place, noticed: float, label: str, windows: int, resembles: str | None
) -> Event:
    news = f"there is a new activity, '{label}'. Learned beside the others."
    news += f"{RESEMBLANCE} '{resembles}', and both are kept." if resembles else ""
    evidence = {"label": label, "windows": windows, "resembles": resembles}
    return _event(
        "new_class", subject, at, news, noticed, evidence, _undo(at) if resembles else None
    )


def meaning_event(
    kind: Kind, subject: str, at: Place | None, noticed: float, evidence: State
) -> Event:
    """With no place, it is the user who renamed the activity."""
    was, label = evidence["was"], evidence["label"]
    news = f"the motion called '{was}' means '{label}' again. Switched back."
    if kind == "real":
        news = f"the motion that was '{was}' means '{label}'. The old meaning is kept as a context."
    if at is None:
        return Event(kind, subject, 0.0, f"As you asked, {news}", evidence=evidence)
    return _event(kind, subject, at, news, noticed, evidence, _undo(at))


def _undo(at: Place) -> str:
    return f"model.forget(data, recording={at.recording!r})"


def _event(
    kind: Kind,
    subject: str,
    at: Place,
    news: str,
    noticed: float,
    evidence: State,
    undo: str | None = None,
) -> Event:
    sentence = f"From {_moment(at)} {news}"
    return Event(kind, subject, at.time, sentence, noticed, at.recording, evidence, undo)


def _moment(at: Place) -> str:
    """The clock time where the recording has one, else the time into it."""
    if at.origin:
        return f"{wall_clock(at.origin, at.time):%H:%M:%S}"
    minutes, rest = divmod(int(at.time), 60)
    clock = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{clock}:{rest:02} into the recording"


def _findings(change: Change) -> str:
    before, after = change.before, change.after
    if not after.acts:
        return "is as it was taught again. The recalibration is dropped."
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
    return f"{' and '.join(findings)}. Recalibrated, and the taught activities fit again."
