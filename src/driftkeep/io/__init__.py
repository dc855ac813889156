"""Files and frames to clean, clocked, labelled recordings. Other packages import from here."""

from driftkeep.io.clocks.dates import MICRO, date_order, looks_like_moment, parse_moments
from driftkeep.io.clocks.mending import longest_step
from driftkeep.io.clocks.merge import session_of
from driftkeep.io.columns.names import UNITS, parse_name, role_rank
from driftkeep.io.columns.owners import Keys
from driftkeep.io.files import File, find_files
from driftkeep.io.formats import screened
from driftkeep.io.groups import FileGroup, sources
from driftkeep.io.labels.vocabulary import UNLABELLED, Vocabulary, as_text, label_key
from driftkeep.io.live.feed import LabelSpan, LiveSamples, Stream
from driftkeep.io.live.reader import LiveReader
from driftkeep.io.naming import in_order_of_time, make_names_unique
from driftkeep.io.options import OR_A_TABLE, Options
from driftkeep.io.reader import read
from driftkeep.io.recording import WEARER, Recording, Recordings
from driftkeep.io.samples import Samples, spell
from driftkeep.io.sheets import listing
from driftkeep.io.tables import Table, guess_task, read_table, spelt_alike
from driftkeep.io.text.dialect import MISSING

__all__ = [
    "MICRO",
    "MISSING",
    "OR_A_TABLE",
    "UNITS",
    "UNLABELLED",
    "WEARER",
    "File",
    "FileGroup",
    "Keys",
    "LabelSpan",
    "LiveReader",
    "LiveSamples",
    "Options",
    "Recording",
    "Recordings",
    "Samples",
    "Stream",
    "Table",
    "Vocabulary",
    "as_text",
    "date_order",
    "find_files",
    "guess_task",
    "in_order_of_time",
    "label_key",
    "listing",
    "longest_step",
    "looks_like_moment",
    "make_names_unique",
    "parse_moments",
    "parse_name",
    "read",
    "read_table",
    "role_rank",
    "screened",
    "session_of",
    "sources",
    "spell",
    "spelt_alike",
]
