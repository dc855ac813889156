"""Names for people. A recording's identity is its digest."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from driftkeep.recordings.files import File
from driftkeep.recordings.merge import session_of
from driftkeep.recordings.recording import Recording
from driftkeep.recordings.track import Track


def name_of(tracks: Sequence[Track]) -> str:
    """The file's name, or its folder's where the file is named only for its sensor."""
    file = tracks[0].file
    if file is None:
        return tracks[0].sensors[0].source
    generic = not session_of(file)[1] and not (file.chosen and len(tracks) == 1)
    return (generic and File(Path(file.place.parent)).stem) or file.stem


def make_names_unique(recordings: Sequence[Recording]) -> None:
    """Tell recordings of one name apart by subject, else by folder, else by number."""
    for qualifier in (_subject, _folder):
        alike: dict[str, list[Recording]] = {}
        for recording in recordings:
            alike.setdefault(recording.name, []).append(recording)
        for group in alike.values():
            qualifiers = [qualifier(recording) for recording in group]
            if len(set(qualifiers)) > 1:
                for recording, text in zip(group, qualifiers, strict=True):
                    recording.name = f"{text}/{recording.name}" if text else recording.name
    taken = {recording.name for recording in recordings}
    counts: Counter[str] = Counter()
    for recording in recordings:
        name = recording.name
        counts[name] += 1
        if counts[name] > 1:
            while (numbered := f"{name} ({counts[name]})") in taken:
                counts[name] += 1
            recording.name = numbered


def _subject(recording: Recording) -> str:
    return recording.subject


def _folder(recording: Recording) -> str:
    return Path(recording.files[0]).parent.name
