"""Names for people. A recording's identity is its digest."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from driftkeep.io.files import File
from driftkeep.io.merge import session_of
from driftkeep.io.recording import Recording
from driftkeep.io.track import Track


def name_of(tracks: Sequence[Track]) -> str:
    """The file's name, or its folder's where the file is named only for its sensor."""
    file = tracks[0].file
    if file is None:
        return tracks[0].sensors[0].source
    generic = session_of(file)[1] == file.worn_at and not (file.chosen and len(tracks) == 1)
    in_several_places = len({track.file and track.file.worn_at for track in tracks}) > 1
    folder = file.place.parent.parent if in_several_places else file.place.parent
    return (generic and File(Path(folder)).stem) or file.stem


def make_names_unique(recordings: Sequence[Recording]) -> None:
    """Tell one subject's recordings of one name apart by folder, else by number."""
    subjects: dict[str, list[Recording]] = {}
    for recording in recordings:
        subjects.setdefault(recording.subject, []).append(recording)
    for own in subjects.values():
        _qualify_by_folder(own)
        _number(own)


def _qualify_by_folder(recordings: Sequence[Recording]) -> None:
    alike: dict[str, list[Recording]] = {}
    for recording in recordings:
        alike.setdefault(recording.name, []).append(recording)
    for group in (group for group in alike.values() if len(group) > 1):
        folders = [Path(recording.files[0]).parent.name for recording in group]
        if len(set(folders)) > 1:
            for recording, folder in zip(group, folders, strict=True):
                recording.name = f"{folder}/{recording.name}" if folder else recording.name


def _number(recordings: Sequence[Recording]) -> None:
    taken = {recording.name for recording in recordings}
    counts: Counter[str] = Counter()
    for recording in recordings:
        name = recording.name
        counts[name] += 1
        if counts[name] > 1:
            while (numbered := f"{name} ({counts[name]})") in taken:
                counts[name] += 1
            recording.name = numbered
