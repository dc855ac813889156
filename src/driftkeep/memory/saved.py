"""A memory as plain data with named fields: format 2 of the model file."""

from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache
from typing import Any, TypeVar, get_args

import numpy as np

from driftkeep.calibration import pose
from driftkeep.calibration.adjustment import calibration_state
from driftkeep.contract import Learner, Problem, State
from driftkeep.errors import InputError
from driftkeep.events import Event, Kind
from driftkeep.features import Features
from driftkeep.features.extractor import VERSIONS
from driftkeep.learners.gram import narrowed
from driftkeep.learners.ridge import Ridge
from driftkeep.memory.contexts import Renaming
from driftkeep.memory.memory import Memory
from driftkeep.memory.moments import Moments
from driftkeep.memory.segment import ROW, Concept, Segment
from driftkeep.memory.subject import LearnedRecording, Subject
from driftkeep.windows import Layout, View, fingerprints

Value = TypeVar("Value")
LearnerMaker = Callable[[Problem, int | None], Ridge | Learner]
"""Makes a model's learner, for a problem and with the width of its random layer."""

METHODS = {"fingerprints": fingerprints.VERSION, "poses": pose.VERSION}

_features = lru_cache(8)(Features)


def new_memory(
    layout: Layout, make: LearnerMaker, version: str = VERSIONS[-1], width: int | None = None
) -> Memory:
    features = _features(layout.channels, layout.rate, layout.length, version)
    problem = Problem(features.size, channels=len(layout.channels), length=layout.length)
    return Memory(layout, features, make(problem, width))


def memory_state(memory: Memory) -> State:
    return {
        "layout": asdict(memory.layout),
        "made_by": {"features": memory.features.version, **METHODS},
        "learner": memory.learner.state(),
        "subjects": [_subject_state(subject) for subject in memory.subjects.values()],
    }


def memory_from(state: State, make: LearnerMaker) -> Memory:
    made_by = state["made_by"]
    unknown = [made_by[name] for name, own in METHODS.items() if made_by[name] != own]
    if unknown := unknown + [made_by["features"]] * (made_by["features"] not in VERSIONS):
        raise InputError(f"its numbers were made by {unknown[0]!r}, which a newer driftkeep has")
    layout, width = Layout(**state["layout"]), state["learner"].get("width")
    if layout.gravity is not None:
        _typed(layout.gravity, bool)
    memory = new_memory(layout, make, made_by["features"], width)
    memory.learner.restore(state["learner"])
    for subject in state["subjects"]:
        memory.keep(_subject_from(subject, memory))
    return memory


def _subject_state(subject: Subject) -> State:
    recordings = [
        {"key": r.key, "name": r.name, "origin": r.origin, "extent": r.extent}
        | {"calibrations": [calibration_state(calibration) for calibration in r.calibrations]}
        for r in subject.recordings
    ]
    segments, earlier = [], dict[bytes, int]()
    for number, segment in enumerate(subject.segments):
        fields: State = {
            name: getattr(segment, name)
            for name in ("label", "recording", "part", "pooled", "repeat", "still")
        }
        fields |= {"concept": segment.concept._asdict(), "view": segment.view._asdict()}
        # An export that holds all the earlier ones must not cost their space again.
        twin = earlier.setdefault(segment.packed_rows, number)
        if twin < number and _is_twin(segment, subject.segments[twin]):
            segments.append(fields | {"same_as": twin})
        else:
            segments.append(fields | _numbers(segment))
    return {
        "name": subject.name,
        "recordings": recordings,
        "segments": segments,
        "renamings": [r._asdict() | {"concept": r.concept._asdict()} for r in subject.renamings],
        "events": [{"recording": key, "event": asdict(event)} for key, event in subject.events],
        "receipts": sorted(subject.receipts),
    }


def _is_twin(segment: Segment, earlier: Segment) -> bool:
    repeats_it = np.array_equal(segment.seen, earlier.rows["fingerprint"])
    return repeats_it and np.array_equal(segment.sum, earlier.sum)


def _numbers(segment: Segment) -> State:
    return {
        "weight": segment.weight,
        "moments": np.array([segment.moments.mean, segment.moments.variance], np.float16),
        "pose": segment.pose,
        "sum": narrowed(segment.sum),
        "windows": np.frombuffer(segment.packed_rows, np.uint8),
        "seen": np.frombuffer(segment.packed_seen, np.uint8),
    }


def _subject_from(state: State, memory: Memory) -> Subject:
    recordings = [
        LearnedRecording(
            _typed(own["key"], str),
            _typed(own["name"], str),
            None if own["origin"] is None else _finite(own["origin"]),
            [memory.rig.calibration_from(calibration) for calibration in own["calibrations"]],
            _typed(own["extent"], int),
        )
        for own in state["recordings"]
    ]
    calibrations = {recording.key: len(recording.calibrations) for recording in recordings}
    if not all(recording.number > 0 and recording.calibrations for recording in recordings):
        raise ValueError("a recording is damaged")
    segments: list[Segment] = []
    for own in state["segments"]:
        if "same_as" in own:
            twin = segments[own["same_as"]]
            own = own | _numbers(twin) | {"seen": twin.rows["fingerprint"].copy()}
        segments.append(segment := _segment_from(own, memory))
        if segment.rows["calibration"].max() >= calibrations[segment.recording]:
            raise ValueError("a window has no calibration")
    renamings = [
        Renaming(_concept(own["concept"]), _typed(own["label"], str), _typed(own["recording"], str))
        for own in state["renamings"]
    ]
    events = [(_typed(own["recording"], str), _event(own["event"])) for own in state["events"]]
    receipts = {_typed(receipt, str) for receipt in state["receipts"]}
    return Subject(_typed(state["name"], str), recordings, segments, renamings, events, receipts)


def _segment_from(state: State, memory: Memory) -> Segment:
    width = memory.learner.layer.size if isinstance(memory.learner, Ridge) else 0
    mean, variance = state["moments"].astype(np.float32).reshape(2, memory.features.steady.sum())
    segment = Segment(
        _typed(state["label"], str),
        _concept(state["concept"]),
        _typed(state["recording"], str),
        _typed(state["part"], int),
        View.from_state(state["view"]),
        Moments(_finite(state["weight"]), mean, variance),
        state["pose"].astype(np.float32).reshape(memory.rig.size),
        state["sum"].reshape(width),
        state["windows"].tobytes(),
        state["seen"].tobytes(),
        _typed(state["pooled"], bool),
        _typed(state["repeat"], bool),
        _typed(state["still"], bool),
    )
    sound = (
        segment.weight > 0
        and segment.sum.dtype.kind == "i"
        and len(segment.packed_rows) == ROW.itemsize * max(1, segment.windows)
        and len(segment.seen) in (segment.windows, segment.windows * segment.repeat)
        and set(segment.view.missing) < set(range(len(memory.layout.channels)))
        and np.isfinite(segment.pose).all()
        and not (variance < 0).any()
    )
    if not sound:
        raise ValueError("a segment is damaged")
    return segment


def _typed(value: Any, kind: type[Value]) -> Value:
    if type(value) is not kind:
        raise TypeError(f"expected {kind.__name__}")
    return value


def _finite(value: Any) -> float:
    if not abs(value) < 1e15:
        raise ValueError("a number is out of range")
    return float(value)


def _concept(state: State) -> Concept:
    return Concept(_typed(state["label"], str), _typed(state["generation"], int))


def _event(fields: State) -> Event:
    event = Event(**fields)
    for text in (event.subject, event.sentence, event.recording):
        _typed(text, str)
    _finite(event.time + event.noticed)
    hash(tuple(_typed(event.evidence, dict).get(name) for name in ("label", "was", "resembles")))
    if event.kind not in get_args(Kind):
        raise ValueError("an event is of no known kind")
    return event
