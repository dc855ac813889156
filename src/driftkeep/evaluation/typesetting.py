"""An evaluation's tables for a paper, in Markdown and in LaTeX. Users' text stays text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from driftkeep.evaluation import wording
from driftkeep.evaluation.results import Evaluation

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "–": "--",
}


class _Table(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int


def markdown(result: Evaluation) -> str:
    """Set an evaluation's results as Markdown.

    Parameters
    ----------
    result
        What `evaluate` returned.

    Returns
    -------
    str
        A table with a row for each method, and one of their pairs if there are several.
    """
    parts = []
    for caption, header, rows, texts in _tables(result):
        rule = "|" + " --- |" * texts + " --: |" * (len(header) - texts)
        lines = [f"| {' | '.join(map(_in_markdown, row))} |" for row in (header, *rows)]
        parts.append("\n".join([lines[0], rule, *lines[1:], "", _in_markdown(caption), ""]))
    return "\n".join(parts)


def latex(result: Evaluation) -> str:
    """Set an evaluation's results as LaTeX.

    Parameters
    ----------
    result
        What `evaluate` returned.

    Returns
    -------
    str
        The tables of `markdown` as floats, for a document that loads the package booktabs.
    """
    parts = []
    for caption, header, rows, texts in _tables(result):
        lines = [
            r"\begin{table}",
            r"\centering\small",
            rf"\caption{{{_in_latex(caption)}}}",
            rf"\begin{{tabular}}{{{'l' * texts}{'r' * (len(header) - texts)}}}",
            r"\toprule",
            _latex_row(header),
            r"\midrule",
            *map(_latex_row, rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
        parts.append("\n".join([*lines, ""]))
    return "\n".join(parts)


def _tables(result: Evaluation) -> Iterator[_Table]:
    yield _Table(wording.protocol(result), *wording.by_method(result), text_columns=1)
    if len(result.runs) > 1:
        yield _Table(wording.PAIRS, *wording.pair_table(result), text_columns=2)


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(map(_in_latex, cells)) + r" \\"


def _in_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(letter, letter) for letter in _one_line(text))
    return re.sub(r"^-(?=\d)", "$-$", escaped)


def _in_markdown(text: str) -> str:
    return re.sub(r"[\\`*_|<>\[\]&~$]", r"\\\g<0>", _one_line(text))


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
