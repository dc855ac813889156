"""Files and frames to clean, clocked, labelled recordings. Other packages import from here."""

from driftkeep.io.clock import longest_step
from driftkeep.io.dialect import MISSING
from driftkeep.io.feed import LabelSpan, LiveSamples, Stream
from driftkeep.io.files import File, find_files
from driftkeep.io.groups import FileGroup, sources
from driftkeep.io.labels import UNLABELLED, Vocabulary, as_text, label_key
from driftkeep.io.live import LiveReader
from driftkeep.io.merge import session_of
from driftkeep.io.moments import MICRO, date_order, looks_like_moment, parse_moments
from driftkeep.io.names import parse_name, role_rank
from driftkeep.io.naming import make_names_unique
from driftkeep.io.options import OR_A_TABLE, Options
from driftkeep.io.order import in_order_of_time
from driftkeep.io.reader import read
from driftkeep.io.recording import WEARER, Recording, Recordings
from driftkeep.io.samples import Samples, spell
from driftkeep.io.screening import screened
from driftkeep.io.sheets import listing
from driftkeep.io.split import Keys
from driftkeep.io.tables import Table, read_table
from driftkeep.io.targets import guess_task, spelt_alike

__all__ = [
    "MICRO",
    "MISSING",
    "OR_A_TABLE",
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
