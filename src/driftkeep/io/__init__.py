"""Files and frames to clean, clocked, labelled recordings."""

from driftkeep.io.feed import LabelSpan, LiveSamples, Stream
from driftkeep.io.groups import FileGroup, sources
from driftkeep.io.labels import label_key
from driftkeep.io.live import LiveReader
from driftkeep.io.reader import read
from driftkeep.io.recording import Recording, Recordings
from driftkeep.io.samples import Samples
from driftkeep.io.tables import Table, read_table

__all__ = [
    "FileGroup",
    "LabelSpan",
    "LiveReader",
    "LiveSamples",
    "Recording",
    "Recordings",
    "Samples",
    "Stream",
    "Table",
    "label_key",
    "read",
    "read_table",
    "sources",
]
