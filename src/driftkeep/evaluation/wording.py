"""An evaluation in words and formatted figures, for the terminal and the page alike."""

import math
from typing import Any

from driftkeep.evaluation.results import Evaluation

_MISSING = "–"
_NOTHING = 0.005
"""A change in accuracy that is called next to nothing."""


def finding(result: Evaluation) -> str:
    """Which method did best, what each lost, and how far to trust that."""
    score = result.score.name
    best, *others = sorted(
        result.summary().to_dicts(), key=lambda row: -result.score.sign * row[score]
    )
    figure = level(result, best[score])
    does = f"is right {figure} of the time" if result.classes else f"has an RMSE of {figure}"
    lead = "does best: it " if others else ""
    sentences = [
        f"After {_stages(result)}, {best['method']} {lead}{does} on {_tested_on(result)}.",
        _backward(result, best),
    ]
    if (reference := best[f"reference_{score}"]) is not None:
        sentences.append(f"Trained on everything at once, it scores {level(result, reference)}.")
    if others:
        sentences.append(_runner_up(result, best, others[0]))
        worst = max(others, key=lambda row: row["forgetting"] or 0)
        if (worst["forgetting"] or 0) > max(best["forgetting"] or 0, 0) + 10 * _NOTHING:
            lost = _amount(result, worst["forgetting"])
            sentences.append(f"The most is forgotten by {worst['method']}: {lost}.")
    if result.is_table and best["temporal_kappa"] is not None and best["temporal_kappa"] <= 0:
        repeating = level(result, best[f"repeat_last_{score}"])
        sentences.append(
            f"Where labels arrive as the stream goes, {best['method']} does no better than "
            f"repeating the last one ({level(result, best[f'prequential_{score}'])} against "
            f"{repeating})."
        )
    return " ".join(filter(None, sentences))


def protocol(result: Evaluation) -> str:
    """What was learned, and what it was tested on."""
    split, seeds = result.split, len(result.settings["seeds"])
    noun = "rows" if result.is_table else "windows"
    held_out = {
        "subject": f"all from {listed(split['subjects'])}",
        "time": "the last quarter of each stage" + " and class" * bool(result.classes),
        "given": "as given",
    }[split["by"]]
    return (
        f"Learned {split['train']:,} {noun} and tested on {split['test']:,}, {held_out}. "
        "No raw sample lies on both sides. "
        + (f"Means of {seeds} seeds, ± the 95% interval." if seeds > 1 else "One seed.")
    )


def caveat(result: Evaluation) -> str:
    """What a reader would otherwise take for a fault of the method."""
    if result.settings["stages"] != "class" or result.summary()["forward_transfer"].has_nulls():
        return ""
    return (
        "With stages by class, forward transfer is usually negative: a fresh model has only the "
        "new classes to choose from."
    )


def comparison(result: Evaluation) -> tuple[list[str], list[list[str]]]:
    """The header and rows of a table with a column for each method."""
    score, name = result.score.name, score_name(result)
    lines = {
        score: (f"Final {name}", level),
        f"reference_{score}": ("… if trained on all at once", level),
        f"average_{score}": (f"Average {name} of stages", level),
        "macro_f1": ("Macro F1", level),
        f"worst_subject_{score}": ("Worst subject", level),
        "backward_transfer": ("Backward transfer", _change),
        "forgetting": ("Forgetting", _size),
        "forward_transfer": ("Forward transfer", _change),
        f"prequential_{score}": (f"Test-then-train {name}", level),
        f"repeat_last_{score}": ("… repeating the last label", level),
        "temporal_kappa": ("… temporal kappa", lambda _, value: f"{value:z.2f}"),
        "learn_seconds": ("Time to learn", lambda _, value: f"{value:.2f} s"),
        "state_bytes": ("Size of the state", lambda _, value: _bytes(value)),
        "keeps_data": ("Keeps raw data", lambda _, value: "yes" if value else "no"),
    }
    if result.by_subject()["subject"].n_unique() == 1:
        del lines[f"worst_subject_{score}"]
    summary = result.summary()
    margins = [result.margins(method) for method in result.runs]
    rows = []
    for key, (title, show) in lines.items():
        cells = [_MISSING if value is None else show(result, value) for value in summary[key]]
        if show in (level, _change, _size) and not key.startswith("repeat"):
            cells = [_with_margin(result, *pair, key) for pair in zip(cells, margins, strict=True)]
        if summary[key].is_not_null().any():
            rows.append([title, *cells])
    return ["", *result.runs], rows


def group_table(result: Evaluation) -> tuple[list[str], list[list[str]]]:
    """The header and rows of a table of groups, each grouping closed by its gap."""
    rows = []
    for (grouping,), groups in result.by_group().group_by("grouping", maintain_order=True):
        for (group, count), methods in groups.group_by("group", "subjects", maintain_order=True):
            scores = [level(result, value) for value in methods[result.score.name]]
            rows.append([f"{grouping} {group}", str(count), *scores])
        gaps = groups.unique("method", maintain_order=True)["gap"]
        rows.append(["… gap", "", *(_MISSING if g is None else _size(result, g) for g in gaps)])
    return ["Group", "Subjects", *result.runs], rows


def score_name(result: Evaluation) -> str:
    return "accuracy" if result.classes else "RMSE"


def level(result: Evaluation, value: float | None) -> str:
    """A score, such as "97.5%"."""
    if value is None or math.isnan(value):
        return _MISSING
    return _number(result, value) + "%" * bool(result.classes)


def listed(names: list[str], most: int = 6) -> str:
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _number(result: Evaluation, value: float) -> str:
    if result.classes:
        return f"{100 * value:z.1f}"
    return f"{value:z,.0f}" if abs(value) >= 1000 else f"{value:z.4g}"


def _size(result: Evaluation, value: float) -> str:
    return _number(result, value) + " pt" * bool(result.classes)


def _change(result: Evaluation, value: float) -> str:
    return "+" * (value > 0) + _size(result, value)


def _amount(result: Evaluation, value: float) -> str:
    return _number(result, abs(value)) + (" points" if result.classes else " in RMSE")


def _bytes(count: int) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"


def _with_margin(result: Evaluation, cell: str, margins: dict[str, float], key: str) -> str:
    half = margins.get(key, math.nan)
    return cell if math.isnan(half) else f"{cell} ± {_number(result, half)}"


def _stages(result: Evaluation) -> str:
    count = len(next(iter(result.runs.values()))[0].stages)
    return f"{count} stage{'s' * (count > 1)} by {result.settings['stages']}"


def _tested_on(result: Evaluation) -> str:
    count = len(result.split["subjects"])
    if count:
        return f"{count:,} subjects it never saw" if count > 1 else "a subject it never saw"
    return "held-out data" if result.split["by"] == "given" else "stretches it never saw"


def _backward(result: Evaluation, row: dict[str, Any]) -> str:
    change = row["backward_transfer"]
    if change is None:
        return ""
    if abs(change) < _NOTHING * (1 if result.classes else row[result.score.name]):
        return "Later stages cost it next to nothing on earlier ones."
    verb = "cost" if change < 0 else "gain"
    return f"Later stages {verb} it {_amount(result, change)} on earlier ones."


def _runner_up(result: Evaluation, best: dict[str, Any], second: dict[str, Any]) -> str:
    score = result.score.name
    doubt = sum(result.margins(row["method"])[score] for row in (best, second))
    verdict = ""
    if math.isnan(doubt):
        verdict = ", on one seed"
    elif abs(best[score] - second[score]) <= doubt:
        verdict = ", though their intervals overlap"
    return f"Next is {second['method']} with {level(result, second[score])}{verdict}."
