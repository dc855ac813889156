"""What the lines above a table say of its rate, its start and its dates."""

import re

from driftkeep.io import moments
from driftkeep.io.sheets import Sheet


def stated_rate(sheet: Sheet) -> float:
    """The rate in Hz, or 0."""
    rates = set(re.findall(r"(?i)(?<![\d.])(\d{1,6}(?:\.\d+)?) ?Hz", sheet.preamble))
    keyed = re.search(
        r"(?i)(?:rate|frequency)(?: ?\(hz\))?\W{1,4}(\d{1,6}(?:\.\d+)?)", sheet.preamble
    )
    return float(keyed[1] if keyed else rates.pop() if len(rates) == 1 else 0)


def stated_order(sheet: Sheet) -> str | None:
    """The order of day and month, from a pattern such as M/d/yyyy here or in the header."""
    text = " ".join([sheet.preamble, *sheet.head.columns, *sheet.units.values()]).lower()
    found = re.search(r"\b(m+[-/]d+|d+[-/]m+)[-/]y+\b", text)
    return found and ("mdy" if found[1].startswith("m") else "dmy")


def stated_start(sheet: Sheet, order: str | None) -> moments.Moment | None:
    """The start date and time, if the date is clear."""
    parts = [
        re.search(rf"(?im)^start {p}\W+([^,;\t\r\n]+)", sheet.preamble) for p in ("date", "time")
    ]
    text = " ".join(part[1] for part in parts if part)
    order = order or stated_order(sheet) or moments.date_order([text])
    start = moments.parse_moment(text, order) if order else None
    return start if start and start.dated else None
