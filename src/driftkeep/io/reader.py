"""`read`: the chain of steps from files and frames to recordings.

1. `files` finds the files, and `formats` opens each as a sheet with what its tool says of it.
2. `columns` gives each column its role.
3. `ingest` sorts the rows into tracks, and `clocks` gives them a time that rises.
4. Tracks that were recorded together are merged, and a recipe of units makes them a recording.
5. `labels` labels it.

What a step decided goes to the `guesses`, and what it mended or left out to the `notes`.
"""

import io
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from driftkeep.errors import InputError
from driftkeep.io.clips import are_clips, clip_sheet
from driftkeep.io.clocks.merge import lead_of, merged, recorded_together, session_of
from driftkeep.io.clocks.track import Track
from driftkeep.io.columns.roles import Roles, assign_roles
from driftkeep.io.columns.sensors import OTHER
from driftkeep.io.columns.units import Recipe, make_recipe
from driftkeep.io.files import File, NoSignalError, find_files, parsing, unzipped
from driftkeep.io.formats import is_optional, single_sheet, tables_in, with_roles
from driftkeep.io.groups import FileGroup
from driftkeep.io.ingest import ingest
from driftkeep.io.labels.intervals import Spans
from driftkeep.io.labels.timeline import Labeller
from driftkeep.io.labels.vocabulary import UNLABELLED, Vocabulary, as_text, label_key
from driftkeep.io.naming import in_order_of_time, label_of, make_names_unique, name_of
from driftkeep.io.options import Options, is_list
from driftkeep.io.recording import WEARER, Recording, Recordings
from driftkeep.io.sheets import Sheet, frame_sheet, listing
from driftkeep.io.spool import Spool

_UNCOVERED_SECONDS = 3.0
_MENDED = {
    "repeated": "rows dropped for repeating a time",
    "backward": "rows dropped for stepping back in time",
    "unstamped": "rows dropped for lack of a usable time",
    "restarts": "restarts of the clock",
    "missing": "missing values",
}


def read(
    source: Any,
    *,
    labels: Any = None,
    label: str | None = None,
    subject: Any = None,
    rate: float | None = None,
    **overrides: Any,
) -> Recordings:
    """Read sensor recordings as devices and apps write them.

    Parameters
    ----------
    source
        A table, a device's own file, a folder, a zip, a pandas or Polars frame, a mapping of
        columns, an array, or a list of these. Recordings are returned as they are. An array of
        `(clips, time, channels)`, or a .npz file with one, gives a recording for each clip.
    labels
        A file or frame of intervals: start, end and label. For clips, the label of each.
    label
        One label for everything.
    subject
        Whose data it is, where no column says. For clips, one name or one for each.
    rate
        Samples per second, where there is no clock.
    **overrides
        One keyword for each guess, such as `time_unit="ms"` or `acc_unit="g"`, and
        `ignore_labels=True`. docs/data.md lists them.

    Examples
    --------
    >>> data = read({"x": [0.0] * 100, "y": [9.81] * 100, "z": [0.0] * 100}, rate=50)
    >>> data.channels, data[0].duration
    (('acc_x', 'acc_y', 'acc_z'), 1.98)
    """
    if _is_nested_clips(source):
        with parsing("the list", "clips"):
            source = np.array(source, np.float32)
    if getattr(source, "ndim", 0) == 3 and isinstance(labels, np.ndarray):
        labels = labels.ravel()
    options = Options(labels=labels, label=label, subject=subject, rate=rate, **overrides)
    items = _items(source)
    if isinstance(source, Recordings) or (items and all(isinstance(i, Recording) for i in items)):
        if given := [k for k, v in vars(options).items() if v is not None and k != "ignore_labels"]:
            raise InputError(f"these recordings are read already; give {given[0]}= to that `read`")
        return source if isinstance(source, Recordings) else Recordings(items)
    # Damaged numbers overflow on their way to being refused or counted as missing.
    with np.errstate(all="ignore"):
        return _Reader(options).read(items)


def _items(source: Any) -> list[Any]:
    """The paths, tables and recordings in `source`. A list of rows is one table."""
    if isinstance(source, io.IOBase):
        raise InputError("give the file's path, or a frame, in place of an open file")
    several = isinstance(source, list | tuple | set | Iterator)
    items = list(source) if several else [source]
    if len(items) > 1 and _is_row(items[0]):
        return [items]
    return [r for item in items for r in (item if isinstance(item, Recordings) else [item])]


def _is_nested_clips(source: Any) -> bool:
    for _ in range(3):
        if not (isinstance(source, list) and source):
            return False
        source = source[0]
    return True


def _is_row(item: Any) -> bool:
    if isinstance(item, Mapping):
        return all(map(np.isscalar, item.values()))
    return isinstance(item, list | tuple)


class _Reader:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._spool = Spool()
        self._vocabulary = Vocabulary()
        self._notes: list[str] = []
        self._skipped: list[str] = []
        self._guesses: dict[str, dict[str, Any]] = {}
        self._subjects: dict[str, str] = {}
        self._joined: list[str] = []
        self._recipes: dict[object, Recipe] = {}

    def read(self, items: Sequence[Any]) -> Recordings:
        tracks = list(self._tracks(items))
        if not tracks:
            raise InputError(
                f"there is no signal in {', '.join(map(str, items[:3])) or 'an empty list'}"
                + "".join(f"\n  {reason}" for reason in self._skipped[:5])
            )
        starts = dict(each for group in recorded_together(tracks) for each in self._made(group))
        recordings = in_order_of_time(list(starts))
        make_names_unique(recordings)
        self._label(recordings, [starts[recording] for recording in recordings])
        for guess in self._guesses.values():
            guess["channels"] = list(guess["channels"])
        notes = [f"skipped: {reason}" for reason in self._skipped] + self._notes
        notes += _mended(recordings)
        if self._joined:
            notes.append(f"joined as one recording: {listing(self._joined, 3, 200)}")
        if left_out := {c: None for guess in self._guesses.values() for c in guess["skipped"]}:
            notes.append(f"columns left out: {listing(list(left_out))}")
        return Recordings(recordings, dict.fromkeys(notes), self._guesses.values())

    def _tracks(self, items: Sequence[Any]) -> Iterator[Track]:
        paths = [Path(item) for item in items if isinstance(item, str | os.PathLike)]
        found = find_files(paths, self._options.subject_from)
        found += [file for item in items if isinstance(item, FileGroup) for file in item.files]
        if isinstance(labels := self._options.labels, str | os.PathLike) and len(found) > 1:
            found = [file for file in found if file.path.resolve() != Path(labels).resolve()]
        with ExitStack() as stack:
            yield from self._tracks_of_files([m for file in found for m in unzipped(file, stack)])
        if are_clips(items, self._options):
            sheet = clip_sheet(items, self._options)
            yield from self._tracks_of(sheet, assign_roles(sheet, self._options))
            return
        frames = [item for item in items if not isinstance(item, str | os.PathLike | FileGroup)]
        for number, frame in enumerate(frames, 1):
            name = "frame" if len(frames) == 1 else f"frame {number}"
            sheet = frame_sheet(frame, self._options, name)
            yield from self._tracks_of(sheet, assign_roles(sheet, self._options))

    def _tracks_of_files(self, files: Sequence[File]) -> Iterator[Track]:
        """Beside motion, an export's other sensors are left out unless they are asked for."""
        alone = len(files) == 1
        moving, postponed = set(), []
        tables = []
        for file in files:
            with self._skipping(file, alone):
                tables += tables_in(file, self._options, self._notes)
        for file in tables:
            with self._skipping(file, alone):
                sheet, roles = with_roles(file, self._options, alone)
                if any(sensor.moves for sensor in roles.sensors):
                    moving.add(session_of(file)[0])
                elif is_optional(file) and len(tables) > 1 and not self._options.channels:
                    postponed.append(file)
                    continue
                yield from self._tracks_of(sheet, roles)
        for file in postponed:
            with self._skipping(file, alone):
                if session_of(file)[0] in moving or (moving and file.may_be_paperwork):
                    raise NoSignalError(f"{file} is not body motion")
                yield from self._tracks_of(*with_roles(file, self._options, alone))

    @contextmanager
    def _skipping(self, file: File, alone: bool) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            spared = isinstance(error, NoSignalError) or file.may_be_paperwork
            if not spared or (file.chosen and alone) or not is_optional(file):
                raise
            self._skipped.append(str(error))

    def _tracks_of(self, sheet: Sheet, roles: Roles) -> list[Track]:
        options = self._options
        tracks, base = ingest(sheet, roles, options, self._spool, self._vocabulary)
        self._guesses[sheet.name] = _guesses(sheet, roles, base.described)
        self._notes += sheet.notes
        if sheet.format != "an array" and any(map(is_list, (options.labels, options.subject))):
            raise InputError("a list of labels or subjects goes with an array of clips")
        return tracks

    def _made(self, tracks: list[Track]) -> Iterator[tuple[Recording, float]]:
        """One recording or its clips, each with what its own clock reads at time 0."""
        # Where a sensor comes twice, the first is used.
        tracks.sort(key=lambda track: bool(track.file and "uncal" in track.file.stem.lower()))
        tracks = self._lasting(tracks)
        recipe = self._recipe(tracks)
        used = [t for t in tracks if any(sensor not in recipe.unused for sensor in t.sensors)]
        for sensor in recipe.unused:
            columns = ", ".join(sensor.columns)
            why = "which read only 0" if sensor in recipe.dead else "for a better source"
            self._notes.append(f"skipped: {columns} of {sensor.source}, {why}")
        if len(used) < len(tracks):
            recipe = self._recipe(used)
        self._notes += recipe.notes
        lead = lead_of(used)
        sheet = lead.sheet
        for track in tracks:
            track.motions, track.sheet = (), None
        sources = tuple(dict.fromkeys(track.sensors[0].source for track in used))
        self._guesses[lead.sensors[0].source]["channels"] |= dict.fromkeys(recipe.reasons)
        track = lead if len(used) == 1 else merged(used, self._spool)
        rate = min(track.pace.rate for track in used)
        name = lead.recording or name_of(used)
        assert sheet
        cuts, subjects = sheet.cuts, sheet.subjects
        if len(sources) > 1:
            self._joined.append(f"{listing([Path(source).name for source in sources])} in {name}")
        for n, clip in enumerate(track.cut(cuts) if cuts else [track]):
            subject = self._subject(lead, subjects[n] if subjects else self._options.subject)
            title, origin = (f"{name} {n + 1}", None) if cuts else (name, lead.origin)
            recording = Recording(subject, title, sources, rate, origin, clip, recipe)
            if self._options.label_from and not self._options.ignore_labels:
                recording.labeller = self._labeller(label_of(used, self._options))
            if "labels" in sheet.stated and self._options.reads_label_column:
                self._annotate(recording, lead.start, sheet.stated["labels"])
            yield recording, lead.start

    def _lasting(self, tracks: list[Track]) -> list[Track]:
        """Rows count only where all sensors have them, so one that misses most is left out."""
        lead, kept = lead_of(tracks), []
        for track in tracks:
            whole, own = (one.tally.rows / one.pace.rate for one in (lead, track))
            sensor = track.sensors[0]
            found = (
                f"{', '.join(sensor.columns)} of {sensor.source} cover {own:,.0f} of {whole:,.0f} s"
            )
            if own < whole / 2 and not self._options.channels:
                self._notes.append(f"skipped: {found}; name them in --channels to use that part")
                continue
            if own < whole - max(_UNCOVERED_SECONDS, 0.02 * whole):
                self._notes.append(f"{found}, and the rest has no window; --channels can omit them")
            kept.append(track)
        return kept

    def _annotate(self, recording: Recording, start: float, annotations: Any) -> None:
        """Label it by the annotations that came with it. Those that can't be used cost nothing."""
        try:
            sheet = frame_sheet(annotations, Options(), f"the annotations of {recording.name}")
            self._notes += Spans(sheet, self._options, self._vocabulary).label([recording], [start])
            self._notes.append(f"labels from {sheet.name}")
        except InputError as error:
            self._notes.append(f"skipped: {error}")

    def _labeller(self, label: str) -> Labeller:
        if (code := self._vocabulary.code(label)) == UNLABELLED and self._options.label is not None:
            raise InputError(f"--label {label!r} names no activity")
        return Labeller(np.empty(0), np.array([code], np.int16), self._vocabulary.names)

    def _recipe(self, tracks: Sequence[Track]) -> Recipe:
        """A table's recordings share one, unless their gravity differs in size."""
        motions = [motion for track in tracks for motion in track.motions]
        key = tuple((pooled, own.one_g_among(pooled)) for own, pooled in motions)
        if key not in self._recipes:
            sensors = [sensor for track in tracks for sensor in track.sensors]
            self._recipes[key] = make_recipe(sensors, motions, self._options, whole=True)
        return self._recipes[key]

    def _subject(self, track: Track, given: object) -> str:
        name = as_text(given) if given is not None else track.file and track.file.subject
        name = name or track.subject or WEARER
        return self._subjects.setdefault(label_key(name), name)

    def _label(self, recordings: Sequence[Recording], starts: Sequence[float]) -> None:
        options = self._options
        if options.ignore_labels:
            return
        if options.label is not None:
            labeller = self._labeller(options.label)
            for recording in recordings:
                recording.labeller = labeller
        elif options.label_from:
            labels = listing(self._vocabulary.names)
            self._notes.append(f"labels from the names of {options.label_from}s: {labels}")
        elif options.labels_table is not None:
            general = Options(encoding=options.encoding)
            spans = Spans(
                single_sheet(options.labels, general, "the labels"), options, self._vocabulary
            )
            self._notes += spans.label(recordings, starts)


def _guesses(sheet: Sheet, roles: Roles, clock: str) -> dict[str, Any]:
    others = [sensor for sensor in roles.sensors if sensor.kind == OTHER]
    return {
        "file": sheet.name,
        "format": sheet.format,
        "clock": clock,
        "subject": roles.subject,
        "recording": roles.recording,
        "label": roles.label,
        "channels": dict.fromkeys(f"{s.place[0]} from {s.columns[0]}: as is" for s in others),
        "skipped": roles.skipped,
    }


def _mended(recordings: Sequence[Recording]) -> list[str]:
    counts = {text: sum(getattr(r.tally, key) for r in recordings) for key, text in _MENDED.items()}
    counts["gaps, which no window spans"] = sum(len(r.tally.gaps) for r in recordings)
    counts["recordings of one row, which may be lines that hold no sample"] = sum(
        r.rows == 1 for r in recordings
    )
    idle = [end - start for r in recordings for start, end in r.tally.idle]
    counts["seconds of idle sleep, in which a sample is repeated and no label holds"] = round(
        sum(idle)
    )
    return [f"{text}: {count:,}" for text, count in counts.items() if count]
