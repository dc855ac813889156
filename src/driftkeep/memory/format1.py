"""Turns the state of a recogniser that was saved in format 1 into format 2."""

import numpy as np

from driftkeep.contract import Array, State
from driftkeep.features import Features
from driftkeep.learners.expansion import Expansion
from driftkeep.memory.segment import NO_TIME, ROW
from driftkeep.windows import WHOLE, Layout

_MADE_BY = {"features": "statistics 1", "fingerprints": "winnowing 1", "poses": "pose 1"}
_ROW = np.dtype([("mark", "<u8"), ("check", "<u4"), ("motion", "<u2"), ("calibration", "<u2")])

Sums = dict[tuple[str, str, str], Array]


def migrated(state: State) -> State:
    """Its motions become segments under the labels that the user gave, with the same sums."""
    settings, memory = dict(state["settings"]), state["memory"]
    if settings["hop"] == settings["window"] / 2:
        settings["hop"] = None
    options = {"recalibrate": True}
    if not memory:
        return {"settings": settings | options, "memory": None}
    learner, sums = memory["learner"], Sums()
    if settings["method"] == "ridge":
        sums = {(subject, key, part): own for subject, key, part, _, _, own in learner["sources"]}
        learner = _ridge(learner, Layout(**memory["layout"]), settings["seed"])
    subjects = [_subject(wearer, sums) for wearer in memory["wearers"]]
    saved = {"layout": memory["layout"], "made_by": _MADE_BY, "learner": learner}
    return {"settings": settings | options, "memory": saved | {"subjects": subjects}}


def _ridge(learner: State, layout: Layout, seed: int) -> State:
    features = Features(layout.channels, layout.rate, layout.length, _MADE_BY["features"]).size
    width = min(max(1216, 3 * features // 2), 1536, 256 + 8 * features)
    rows = sum(count for *_, count, _ in learner["sources"])
    moments = [{"view": WHOLE._asdict(), "rows": rows, "products": learner["gram"]}]
    return {"width": width, "layer": Expansion(features, width, seed).state(), "moments": moments}


def _subject(wearer: State, sums: Sums) -> State:
    lists = ("recordings", "segments", "renamings", "events")
    subject: State = {name: [] for name in lists}
    for lesson in wearer["lessons"]:
        key = lesson["key"]
        recording = {"key": key, "name": lesson["name"], "origin": None, "extent": 0}
        subject["recordings"].append(recording | {"calibrations": lesson["calibrations"]})
        for part in range(len(lesson["motions"])):
            summed = sums[wearer["name"], key, str(part)] if sums else np.zeros(0, np.int16)
            subject["segments"].append(_segment(lesson, part) | {"sum": summed})
        events = list(lesson["notices"])
        for (family, concept, label), event in lesson["switches"]:
            renamed = _concept(wearer, family, concept)
            subject["renamings"].append({"concept": renamed, "label": label, "recording": key})
            events += [event] if event else []
        events.sort(key=lambda event: event["noticed"])
        subject["events"] += [{"recording": key, "event": event} for event in events]
    for segment in subject["segments"]:
        segment["concept"] = _concept(wearer, *segment["concept"])
    return subject | {"name": wearer["name"], "receipts": wearer["receipts"]}


def _segment(lesson: State, part: int) -> State:
    label, concept, family, _, weight, *_ = lesson["motions"][part]
    old = np.frombuffer(lesson["rows"].tobytes(), _ROW)
    old = old[old["motion"] == part]
    rows = np.zeros(len(old), ROW)
    rows["fingerprint"], rows["checksum"], rows["time"] = old["mark"], old["check"], NO_TIME
    rows["calibration"] = old["calibration"]
    return {
        "label": label,
        "concept": (family, concept),
        "recording": lesson["key"],
        "part": part,
        "view": WHOLE._asdict(),
        "weight": weight,
        "moments": lesson["moments"][part],
        "pose": lesson["poses"][part],
        "windows": np.frombuffer(rows.tobytes(), np.uint8),
        "seen": np.zeros(0, np.uint8),
        "pooled": True,
        "repeat": False,
        "still": False,
    }


def _concept(wearer: State, family: str, concept: str) -> State:
    """Format 1 could rename one family of a class's motions. The others keep a concept apart."""
    switches = (switch for lesson in wearer["lessons"] for switch, _ in lesson["switches"])
    families = list(dict.fromkeys(own for own, renamed, _ in switches if renamed == concept))
    generation = families.index(family) if family in families else len(families)
    return {"label": concept, "generation": generation}
