"""The first rows of a text file, before anything is known of how it is written."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from driftkeep.io.files import NoSignalError

ASIDE = re.compile(r"#( |$)|//|```|\\(\t|$)")
"""How a comment begins, or the line on which Audacity gives a label's frequencies."""

_LOOKED_AT = 300
_PADDING = ',;\t\r "'
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_DOCUMENT = re.compile(r"""\ufeff?\s*(<\?xml|(\[\s*)?\{\s*["'])""")


def opening_lines(
    lines: Sequence[str], skipped: int, name: str
) -> tuple[Sequence[int], Sequence[str]]:
    """The line numbers and the texts of the first rows that are not empty."""
    numbers: Sequence[int] = range(skipped, len(lines))
    texts = lines[skipped : skipped + _LOOKED_AT]
    if re.search(r'["\\]', "".join(texts)) or not all(text.strip(_PADDING) for text in texts):
        numbered = dict(islice(_records(lines, skipped), _LOOKED_AT))
        numbers, texts = list(numbered), list(numbered.values())
    if not texts:
        raise NoSignalError(f"{name} is empty")
    # A table may open with a burst of noise or a line of JSON, so the later lines decide.
    later = "".join(texts[len(texts) // 2 :][:12])[:2000]
    if 50 * len(_CONTROL.findall(later)) > len(later):
        raise NoSignalError(
            f"{name} is a binary file of an unknown kind; export it as CSV or Parquet"
        )
    if _DOCUMENT.match("".join(texts[:3])) and re.search("[\"']:|<", later):
        raise NoSignalError(
            f"{name} is JSON or XML of an unknown kind; export it as CSV or Parquet"
        )
    return numbers, texts


def _records(lines: Sequence[str], number: int) -> Iterator[tuple[int, str]]:
    """A quoted cell may span a few lines."""
    while number < len(lines):
        count = 1
        if lines[number].count('"') % 2:
            closing = (n for n, line in enumerate(lines[number + 1 : number + 9], 2) if '"' in line)
            count = next(closing, 1)
        if (text := " ".join(lines[number : number + count])).strip(_PADDING) and text[
            :2
        ] != "\\\t":
            yield number, text
        number += count
