"""Pushed samples: a reader for each sender, one `Live` for all, and labels as they come."""

import json
import os
import re
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from driftkeep._support.output import spreadsheet_safe
from driftkeep.errors import InputError
from driftkeep.io import UNLABELLED, LabelSpan, LiveReader, LiveSamples, Samples, Stream
from driftkeep.limits import MAX_SENDERS
from driftkeep.live import Live, Update, Window
from driftkeep.pipeline.answers import UNKNOWN
from driftkeep.serve.desk import Desk
from driftkeep.serve.item import Item
from driftkeep.serve.schemas import Answer, Event, Label, Pushed, Step
from driftkeep.serve.spans import Span, joined, runs_in

_LEARN_EVERY_SECONDS = 15.0
"""Of a label that goes on. Each time, the model is saved."""
_LONGEST_DELAY_SECONDS = 2.0
_IDLE_SECONDS = 60.0
_MOST_EVENTS = 1000
_UNITS = {"acc": " (g)", "gyro": " (rad/s)"}


@dataclass(eq=False)
class _Sender:
    reader: LiveReader
    header: str
    heard: float = 0.0
    items: dict[Stream, Item] = field(default_factory=dict)


class Phones:
    """Streams are written to the folder `keep`, if there is one. `reading` is as for `read`."""

    def __init__(self, desk: Desk, reading: Mapping[str, Any], keep: Path | None = None) -> None:
        self._desk, self._reading, self._keep = desk, reading, keep
        self._live = Live(desk.model, look_back=0, smooth=0)
        self._senders: dict[tuple[str | None, str], _Sender] = {}
        self.events: deque[Event] = deque(maxlen=_MOST_EVENTS)

    def push(self, body: bytes, subject: str | None = None) -> Pushed:
        """Take whole lines of CSV or JSON, or a message of Sensor Logger."""
        lines, device = _lines(body, self._reading.get("encoding", "utf-8-sig"))
        with self._desk.model.lock:
            self._desk.check_room()
            sender = self._senders.get(key := (subject, device))
            if sender and lines[0] == sender.header:
                lines = lines[1:]
            self._senders[key] = sender = sender or self._new_sender(subject, lines[0])
            sender.heard = time.monotonic()
            try:
                return self._feed(sender, lines)
            except InputError:
                if not sender.items:
                    del self._senders[key]
                raise

    def start_label(self, item: Item, label: str | None) -> Step | None:
        """End the running label, and start this one, if any. Gives the step that was learned."""
        if not item.is_live:
            raise InputError(f"{item.signal.name} is a file; give its labels a start and an end")
        label = label and self._desk.spelt(label)
        with self._desk.model.lock:
            # The rows of this moment are still on their way.
            now = item.signal.duration + min(time.monotonic() - item.heard, _LONGEST_DELAY_SECONDS)
            item.running = Span(now, now, label) if label else None
            return self._learn_waiting(item, finished=True)[0]

    def close(self) -> None:
        """Learn the labels that still wait."""
        with self._desk.model.lock:
            for item in self._desk.items.values():
                self._finish(item)

    def _new_sender(self, subject: str | None, first_line: str) -> _Sender:
        if len(self._senders) >= MAX_SENDERS:
            key = min(self._senders, key=lambda key: self._senders[key].heard)
            if time.monotonic() - self._senders[key].heard < _IDLE_SECONDS:
                raise InputError(f"at most {MAX_SENDERS} senders can push at a time")
            for stream, item in self._senders.pop(key).items.items():
                self._live.end(stream)
                self._finish(item)
        reader = LiveReader(**{**self._reading, **({"subject": subject} if subject else {})})
        is_header = not re.search(r"(^|[,;\t :=])[-+.]?\d", first_line)
        return _Sender(reader, first_line if is_header else "")

    def _feed(self, sender: _Sender, lines: list[str]) -> Pushed:
        reader, pushed = sender.reader, Pushed()
        skipped, reader.problem = reader.malformed, None
        arrivals = reader.feed("".join(f"{line}\n" for line in lines))
        if skipped := reader.malformed - skipped:
            if skipped == len(lines):
                raise InputError(f"nothing was taken from {reader.problem}")
            pushed.problems.append(f"skipped {skipped} of the lines, such as {reader.problem}")
        pushed.problems += reader.notices()
        touched: dict[Item, None] = {}
        for arrival in arrivals:
            if arrival.stream not in sender.items:
                for earlier in sender.items.values():
                    if earlier.signal.subject == arrival.stream.subject:
                        self._finish(earlier)
                name = f"live-{datetime.now():%Y-%m-%d-%H%M%S}"
                sender.items[arrival.stream] = self._desk.open_stream(arrival.stream, name)
            touched[item := sender.items[arrival.stream]] = None
            if isinstance(arrival, LabelSpan):
                self._take_label(item, Span(arrival.start, arrival.end, arrival.label), pushed)
            elif len(arrival.samples):
                self._tell(item, arrival.stream, self._take_rows(item, arrival, pushed), pushed)
        for item in touched:
            try:
                pushed.learned += self._learn_waiting(item, finished=False)[1]
            except InputError as error:
                pushed.problems.append(f"a label was not learned: {error}")
        pushed.recordings = [item.id for item in touched]
        return pushed

    def _take_label(self, item: Item, span: Span, pushed: Pushed) -> None:
        step = self._desk.label(item, span)
        pushed.learned += [step.span] if step.span else []
        if step.span and span.end > step.span.end + _LONGEST_DELAY_SECONDS:
            pushed.problems.append(
                f"'{span.label}' was learned as far as the samples go, no further"
            )

    def _take_rows(self, item: Item, arrival: LiveSamples, pushed: Pushed) -> Update:
        """Labels are kept from `Live`, so that each is a step that can be undone."""
        samples, signal = arrival.samples, item.signal
        signal.append(samples)
        item.heard, spans = time.monotonic(), runs_in(samples, signal.rate, learned=True)
        if item.running and signal.duration > item.running.end:
            spans = [Span(item.running.end, signal.duration, item.running.label)]
            item.running = item.running._replace(end=signal.duration)
        item.waiting = joined([*item.waiting, *spans], slack=_LONGEST_DELAY_SECONDS / 4)
        try:
            self._write(item, samples)
        except OSError as error:
            pushed.problems.append(f"the stream could not be kept: {error.strerror}")
        bare = replace(samples, codes=np.full_like(samples.codes, UNLABELLED))
        return self._live.take([LiveSamples(arrival.stream, bare)])

    def _tell(self, item: Item, stream: Stream, update: Update, pushed: Pushed) -> None:
        windows = [window for window in update.windows if window.recording == stream.name]
        pushed.answers += [answer(item.count + n, w) for n, w in enumerate(windows, 1)]
        item.windows += windows
        item.count += len(windows)
        events = [
            Event.model_validate(asdict(e) | {"recording": item.signal.name}) for e in update.events
        ]
        self.events += events
        pushed.events += events
        pushed.problems += update.problems

    def _learn_waiting(self, item: Item, finished: bool) -> tuple[Step | None, list[Label]]:
        """Learn the labels that have ended or have long gone on, as far as whole windows reach."""
        settled = np.inf if finished else item.signal.duration - self._desk.model.window
        due = [s for s in item.waiting if min(s.end, s.start + _LEARN_EVERY_SECONDS) <= settled]
        if not due:
            return None, []
        rest = [due[-1]._replace(start=settled)] if due[-1].end > settled else []
        item.waiting = [*rest, *item.waiting[len(due) :]]
        due[-1] = due[-1]._replace(end=min(due[-1].end, settled))
        if len(due) == 1:
            step = self._desk.label(item, due[0], goes_on=True)
        else:
            step = self._desk.label_all(item, due)
        return step, [Label(start=span.start, end=span.end, label=span.label) for span in due]

    def _finish(self, item: Item) -> None:
        """No one is left to tell of a last label that is too short to learn."""
        item.running = None
        with suppress(InputError):
            self._learn_waiting(item, finished=True)

    def _write(self, item: Item, samples: Samples) -> None:
        if not self._keep:
            return
        signal = item.signal
        self._keep.mkdir(0o700, exist_ok=True)
        names = [c + _UNITS.get(c[:-2].rpartition("_")[2], "") for c in signal.channels]
        frame = pl.DataFrame({"subject": signal.subject, "time (s)": samples.time})
        frame = frame.hstack(pl.DataFrame(samples.values, names, orient="row"))
        private = partial(os.open, mode=0o600)
        with open(self._keep / f"{signal.name}.csv", "ab", opener=private) as file:
            spreadsheet_safe(frame).write_csv(file, include_header=not file.tell())


def answer(number: int, window: Window) -> Answer:
    return Answer.model_validate(
        window._asdict() | {"number": number, "predicted": window.predicted or UNKNOWN}
    )


def running_label(item: Item) -> Label | None:
    span = item.running
    return Label(start=span.start, end=span.end, label=span.label) if span else None


def _lines(body: bytes, encoding: str) -> tuple[list[str], str]:
    """The body's lines, and the device that it names, if it is a message of Sensor Logger."""
    try:
        text = body.decode(encoding).strip()
    except UnicodeError:
        raise InputError(f"the body is not text in {encoding.removesuffix('-sig')}") from None
    lines = list(filter(str.strip, text.splitlines()))
    if not text.startswith(("{", "[")):
        if not re.search(r"[,;\t\d]", text):
            raise InputError("the body holds no samples; send lines of CSV or JSON")
        return lines, ""
    with suppress(ValueError, RecursionError):
        whole = json.loads(text)
        lines = [json.dumps(record) for record in (whole if isinstance(whole, list) else [whole])]
    try:
        first = json.loads(lines[0])
    except (ValueError, RecursionError, IndexError):
        raise InputError("the body is neither JSON records nor lines of them") from None
    if isinstance(first, dict) and "payload" in first:
        return lines, str(first.get("deviceId") or "phone")[:100]
    return lines, ""
