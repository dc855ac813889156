"""Files and frames to clean, clocked, labelled windows."""

from driftkeep.recordings.feed import LabelSpan, LiveSamples, Stream
from driftkeep.recordings.groups import FileGroup, sources
from driftkeep.recordings.labels import label_key
from driftkeep.recordings.layout import Layout
from driftkeep.recordings.live import LiveReader
from driftkeep.recordings.reader import read
from driftkeep.recordings.recording import Recording, Recordings
from driftkeep.recordings.samples import Samples, Windows
from driftkeep.recordings.tables import Table, read_table
from driftkeep.recordings.windower import Windower, windows

__all__ = [
    "FileGroup",
    "LabelSpan",
    "Layout",
    "LiveReader",
    "LiveSamples",
    "Recording",
    "Recordings",
    "Samples",
    "Stream",
    "Table",
    "Windower",
    "Windows",
    "label_key",
    "read",
    "read_table",
    "sources",
    "windows",
]
