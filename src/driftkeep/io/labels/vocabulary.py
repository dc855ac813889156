"""When two labels are the same label."""

import re
import unicodedata
from collections.abc import Set

from driftkeep.errors import InputError
from driftkeep.limits import MAX_CLASSES

UNLABELLED = -1

_LONGEST_NAME = 1000
_NOT_TEXT = re.compile("[\ufffd\ud800-\udfff]")
NO_LABEL = {"", "-", "--", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"}
NO_LABEL |= {"unlabelled", "unlabeled"}
# A recogniser answers "unknown" itself, and loggers write it for whatever they can't tell.
_NO_ACTIVITY = NO_LABEL | {"unknown"}


def label_key(text: str) -> str:
    """What labels are compared by: case, stray spaces and a final stop make no new class.

    >>> label_key("  Walking  UPSTAIRS") == label_key("walking upstairs")
    True
    """
    return unicodedata.normalize("NFKC", " ".join(text.split())).casefold().rstrip(".")


def as_text(value: object) -> str:
    """A label or a name as tidy text. A whole number is the same in any numeric type."""
    text = unicodedata.normalize("NFC", " ".join(str(value).split()))
    if len(text) > _LONGEST_NAME:
        raise InputError(f"{text[:40]!r}... is too long for a name; is a quote not closed?")
    if not text.isascii() and _NOT_TEXT.search(text):
        raise InputError(f"{text[:40]!r} is not in UTF-8; give --encoding, such as cp1252")
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdigit() else text


class Vocabulary:
    """Numbers labels in order of appearance, and keeps the first spelling of each."""

    def __init__(self, no_label: Set[str] = _NO_ACTIVITY) -> None:
        self._no_label = no_label
        self.names: list[str] = []
        self._codes: dict[str, int] = {}

    def code(self, label: object) -> int:
        """The label's number, or -1 for None and the usual ways to write that there is none."""
        text = "" if label is None else as_text(label)
        key = label_key(text)
        if key in self._no_label:
            return UNLABELLED
        if key not in self._codes:
            if len(self.names) == MAX_CLASSES:
                raise InputError(
                    f"there are more than {MAX_CLASSES:,} different labels; "
                    "name the column that holds the activities with --label-column"
                )
            self._codes[key] = len(self.names)
            self.names.append(text)
        return self._codes[key]
