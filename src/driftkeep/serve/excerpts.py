"""Teaches a few spans of a long signal, in a time that depends on the spans alone.

An excerpt is cut on the recording's own grid of hops, and filed under the recording's identity. So
the model learns the windows that `learn --labels` would, and `forget` takes them out again when it
is given the file.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from driftkeep.calibration.adjustment import Calibration
from driftkeep.errors import InputError
from driftkeep.io import UNLABELLED, Samples
from driftkeep.memory.memory import Memory
from driftkeep.memory.recutting import Recut
from driftkeep.memory.repeats import unix_time
from driftkeep.memory.segment import NO_TIME, TICKS_A_SECOND
from driftkeep.memory.subject import LearnedRecording, Subject
from driftkeep.pipeline.outcome import Outcome
from driftkeep.recognizer import Recognizer
from driftkeep.serve.signal import Replay, Signal
from driftkeep.serve.spans import Span, joined, numbers_at
from driftkeep.windows import Layout


def teach(
    model: Recognizer, signal: Signal, spans: Sequence[Span], calibration: Calibration | None
) -> Outcome:
    """Learn the spans in place of any labels that they had, with the sensor in `calibration`."""
    if not any(next(signal.between(span.start, span.end), None) for span in spans):
        raise InputError("there is no signal in that stretch")
    memory = model.prepare([signal])
    subject, excerpt = memory.subject(signal.subject), _excerpt(signal, memory.layout, spans)
    earlier = set(subject.recordings)
    # A recording that begins like an unlabelled one takes its place, and its calibration.
    calibration = calibration or (subject.calibrations() or [memory.rig.as_taught])[-1]
    key, origin = _free_key(subject, Recut(memory, excerpt).identity), unix_time(signal.origin)
    subject.begin(LearnedRecording(key, signal.name, origin, [calibration]))
    memory.keep(subject)
    outcome = model.learn([excerpt], replace=model.method == "ridge")
    taught = {segment.recording for segment in subject.segments}
    subject.recordings = [own for own in subject.recordings if own in earlier or own.key in taught]
    for learned in set(subject.recordings) - earlier if model.method == "ridge" else ():
        _file_under(subject, learned, _free_key(subject, _identity(memory, signal)))
    subject.reindex()
    return outcome


def learned_spans(memory: Memory, signal: Signal) -> list[Span]:
    """What the model has learned of this recording, to the nearest hop."""
    subject = memory.subject(signal.subject)
    identity = _identity(memory, signal) if subject.segments else ""
    half, spans = memory.layout.grid_hop / 2, []
    for segment in subject.segments:
        if subject.recording(segment.recording).identity == identity:
            ticks = segment.rows["time"]
            spans += [
                Span(max(0, time - half), min(time + half, signal.duration), segment.label)
                for time in (ticks[ticks != NO_TIME] / TICKS_A_SECOND).tolist()
                if time < signal.duration
            ]
    return joined(spans)


def _identity(memory: Memory, signal: Signal) -> str:
    """What the model knows the whole recording by. It comes from the first window."""
    opening = Span(0, signal.begins[0], "opening")
    return Recut(memory, _excerpt(signal, memory.layout, [opening])).identity


def _free_key(subject: Subject, identity: str) -> str:
    alike = (own.number for own in subject.recordings if own.identity == identity)
    return f"{identity}-{1 + max(alike, default=0)}"


def _file_under(subject: Subject, learned: LearnedRecording, key: str) -> None:
    """Of no known extent, it then goes with any recording of that identity which holds it."""
    old, learned.key, learned.extent = learned.key, key, 0
    for segment in subject.segments:
        segment.recording = key if segment.recording == old else segment.recording
    subject.events = [(key if own == old else own, event) for own, event in subject.events]
    subject.renamings = [
        own._replace(recording=key) if own.recording == old else own for own in subject.renamings
    ]


def _excerpt(signal: Signal, layout: Layout, spans: Sequence[Span]) -> Replay:
    hop = layout.grid_hop
    margin = 3 * layout.window + 2 * hop + 64 / signal.rate
    around = [Span(span.start - margin, span.end + margin, "") for span in spans]
    names = list(dict.fromkeys(span.label for span in spans))
    codes = np.array([*(names.index(span.label) for span in spans), UNLABELLED], np.int16)

    def chunks() -> Iterator[Samples]:
        for start, end, *_ in joined(around, slack=margin):
            begin = signal.last_begin(start)
            start = begin + max(0, (start - begin) // hop * hop)
            for number, rows in enumerate(signal.between(start - 1e-9, end)):
                if number == 0 and rows.time[0] < start + hop:
                    rows.time[0] = start  # The grid of hops starts at a stretch's first row.
                yield replace(rows, codes=codes[numbers_at(spans, rows.time + 1e-6)], names=names)

    return Replay(signal, signal.duration, chunks)
