"""The names of recordings, the labels in the names of their files, and their order."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol, TypeVar

from driftkeep.errors import InputError
from driftkeep.io.clocks.merge import session_of
from driftkeep.io.clocks.track import Track
from driftkeep.io.columns.names import WORN_AT, parse_name
from driftkeep.io.files import File
from driftkeep.io.options import Options
from driftkeep.io.recording import Recording

_NUMBERING = re.compile(r"(?i)|(|[a-z]|sub|subject|user|trial|rep|take|rec|session)\d\w*")


def name_of(tracks: Sequence[Track]) -> str:
    """The file's name, or its folder's where the file is named only for its sensor."""
    file = tracks[0].file
    if file is None:
        return tracks[0].sensors[0].source
    generic = session_of(file)[1] == file.worn_at and not (file.chosen and len(tracks) == 1)
    in_several_places = len({track.file and track.file.worn_at for track in tracks}) > 1
    folder = file.place.parent.parent if in_several_places else file.place.parent
    return (generic and File(Path(folder)).stem) or file.stem


def label_of(tracks: Sequence[Track], options: Options) -> str:
    """The activity that a recording's file or folder is named for, without any numbering."""
    if (file := tracks[0].file) is None:
        raise InputError("--label-from needs files; give a frame its labels in a column")
    if options.label_from == "file":
        name = name_of(tracks)
        words = (word for word in re.split(r"[\s._()-]+", name) if not _NUMBERING.fullmatch(word))
        kept = [word.rstrip("0123456789") for word in words if not parse_name(word).kind_alone]
        return ("_" if "_" in name else " ").join(kept) or name
    folders = [*file.path.relative_to(file.root).parts[:-1], *Path(file.member or "").parts[:-1]]
    folders = [folder for folder in folders if folder != file.subject]
    plain = [f for f in folders if not (re.search(r"\d", f) or parse_name(f).kind_alone)]
    acts = [folder for folder in plain if not WORN_AT.issuperset(parse_name(folder).words)]
    return (acts or plain or folders or [file.path.resolve().parent.name])[-1]


def make_names_unique(recordings: Sequence[Recording]) -> None:
    """Tell one subject's recordings of one name apart by folder, else by number."""
    subjects: dict[str, list[Recording]] = {}
    for recording in recordings:
        # A file's name, or a key in JSON, may hold what no encoding can write.
        recording.name = recording.name.encode(errors="replace").decode()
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


class _Dated(Protocol):
    subject: str
    origin: datetime | None


Dated = TypeVar("Dated", bound=_Dated)


def in_order_of_time(recordings: Sequence[Dated]) -> list[Dated]:
    """Each subject's dated recordings trade places, earliest first. The others stay put."""
    starts: dict[str, dict[int, datetime]] = {}
    for place, recording in enumerate(recordings):
        if origin := recording.origin:
            comparable = origin if origin.tzinfo else origin.replace(tzinfo=UTC)
            starts.setdefault(recording.subject, {})[place] = comparable
    ordered = list(recordings)
    for own in starts.values():
        for place, earliest in zip(own, sorted(own, key=own.__getitem__), strict=True):
            ordered[place] = recordings[earliest]
    return ordered
