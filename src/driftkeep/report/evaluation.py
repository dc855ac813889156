"""The page for `evaluate`."""

import json

import numpy as np

from driftkeep.evaluation import Evaluation, wording
from driftkeep.report import evaluation_plots as plots
from driftkeep.report.page import Heatmap, Plot, Section, Table, render_page

_MOST_CELLS_ACROSS = 30
"""A larger matrix is drawn as a picture, without its figures."""


def evaluation_page(result: Evaluation, title: str = "Evaluation") -> str:
    """Make a page of an evaluation, with the finding first and then the plots.

    Parameters
    ----------
    result
        What `evaluate` returned.
    title
        The page's heading.

    Returns
    -------
    str
        Self-contained HTML, to be saved as UTF-8.
    """
    sections = [
        _matrices(result),
        _curves(result),
        _side_by_side(result),
        _confusion(result),
        _subjects(result),
        _settings(result),
    ]
    shown = [section for section in sections if section.blocks]
    return render_page(title, wording.finding(result), shown, wording.protocol(result))


def _matrices(result: Evaluation) -> Section:
    runs = next(iter(result.runs.values()))
    unit = "accuracy in %" if result.classes else "RMSE"
    text = (
        f"Each row is the model after one more stage, and each column its {unit} on one stage's "
        "held-out data. Read down a column to see what later learning did to that stage. A cell is "
        "blank until its stage is learned."
    )
    heading = "Holds"
    if any(run.stages != runs[0].stages for run in runs):
        text += " Each run has its own order of stages, and the cells are means."
        heading = "Holds, in the first run"
    rows = [[str(n), wording.listed(units)] for n, units in enumerate(runs[0].stages, 1)]
    contents = [Table(["Stage", heading], rows, text_columns=2)] * (len(rows) <= _MOST_CELLS_ACROSS)
    return Section("Stage by stage", text, [*(_matrix(result, m) for m in result.runs), *contents])


def _matrix(result: Evaluation, method: str) -> Plot | Table | Heatmap:
    matrix = plots.learned_cells(result, method)
    names = [str(stage + 1) for stage in range(len(matrix))]
    if len(matrix) > _MOST_CELLS_ACROSS:
        return Plot(plots.matrix_figure(result, method), method)
    if result.classes:
        return Heatmap(matrix, names, names, "after stage", "tested on stage", method)
    cells = [["" if np.isnan(v) else wording.level(result, v) for v in row] for row in matrix]
    rows = [[name, *row] for name, row in zip(names, cells, strict=True)]
    return Table(["After stage", *(f"On {name}" for name in names)], rows, method)


def _curves(result: Evaluation) -> Section:
    blocks = []
    if len(result.matrix(next(iter(result.runs)))) > 1:
        blocks.append(Plot(plots.learning_figure(result)))
        blocks.append(Plot(plots.forgetting_figure(result)))
    if not result.rolling().is_empty():
        caption = (
            "Each example is answered before its label is learned. A method is worth having here "
            "only where it beats the dotted line."
        )
        blocks.append(Plot(plots.rolling_figure(result), caption))
    blocks.append(Plot(plots.comparison_figure(result)))
    over = wording.spread_over(result)
    text = f"Lines are means of {over}, and bands their 95% intervals. " * bool(over)
    text += "Each axis is fitted to its data, so read its scale."
    return Section("Learning and forgetting", text, blocks)


def _side_by_side(result: Evaluation) -> Section:
    text = (
        "Backward transfer is what later stages did to earlier ones, and forward transfer is the "
        "head start that earlier stages gave a new one: above 0, each is a gain. Temporal "
        "kappa is above 0 only where a method beats repeating the last label."
    )
    growth = [[method, runs[0].growth] for method, runs in result.runs.items()]
    tables = [
        Table(*wording.comparison(result), wording.caveat(result)),
        Table(["Method", "How its state grows"], growth, text_columns=2),
    ]
    if len(result.runs) > 1:
        tables.insert(1, Table(*wording.pair_table(result), wording.PAIRS, text_columns=2))
    if result.settings["tune"]:
        tables.append(Table(*wording.tuning_table(result), text_columns=3))
    return Section("Methods side by side", text, tables)


def _confusion(result: Evaluation) -> Section:
    text = (
        "After the last stage, the share in % of each class's held-out examples that got each "
        "answer. Whatever lies off the diagonal is a mistake."
    )
    if not result.classes:
        return Section("Confusion")
    scores = result.by_class().partition_by("method")
    rows = [
        [label, f"{count:,}", *(wording.level(result, each["f1"][row]) for each in scores)]
        for row, (label, count) in enumerate(scores[0].select("class", "examples").iter_rows())
    ]
    table = Table(["Class", "Tested", *result.runs], rows, "The F1 score of each class.")
    return Section("Confusion", text, [*(_confused(result, m) for m in result.runs), table])


def _confused(result: Evaluation, method: str) -> Plot | Heatmap:
    if len(result.classes) > _MOST_CELLS_ACROSS:
        return Plot(plots.confusion_figure(result, method), method)
    shares = plots.confusion_shares(result, method)
    answers = result.classes + ["(none)"] * bool(np.isfinite(shares[:, -1]).any())
    shown = np.where(shares > 0.005, shares, np.nan)[:, : len(answers)]
    return Heatmap(shown, result.classes, answers, "true class", "answer", method)


def _subjects(result: Evaluation) -> Section:
    blocks: list[Plot | Table] = []
    if result.by_subject()["subject"].n_unique() > 1:
        blocks.append(Plot(plots.subjects_figure(result)))
    if not result.by_group().is_empty():
        caption = "Means over tested subjects. With few of them, a gap may be chance."
        blocks.append(Table(*wording.group_table(result), caption))
    return Section("Subjects", blocks=blocks)


def _settings(result: Evaluation) -> Section:
    settings = [
        [
            name,
            value
            if isinstance(value, str)
            else json.dumps(value, ensure_ascii=False, default=repr),
        ]
        for name, value in result.settings.items()
        if value is not None
    ]
    tables = [
        Table(["Setting", "Value"], settings, text_columns=2),
        Table(["Software", "Version"], list(result.versions.items()), text_columns=2),
    ]
    if result.notes:
        tables.append(Table(["Notes on the data"], [[note] for note in result.notes]))
    return Section("Settings, versions and notes", blocks=tables, folded=True)
