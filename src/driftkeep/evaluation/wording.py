"""An evaluation in words and formatted figures, for the terminal and the page alike."""

import math
from typing import Any

from driftkeep.evaluation.results import Evaluation

PAIRS = "Differences in the final score between runs with the same fold and seed."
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
        sentences.append(_runner_up(result, others[0]))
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
    """What was learned, what it was tested on and how, and what the intervals cover."""
    split, settings = result.split, result.settings
    noun = "rows" if result.is_table else "windows"
    if split["folds"]:
        tested = (
            f"Cross-validated over {len(split['subjects']):,} subjects and {split['test']:,} "
            f"{noun}, in {len(split['folds'])} folds."
        )
    else:
        held_out = {
            "subject": f"all from {listed(split['subjects'])}",
            "time": "the last quarter of each stage" + " and class" * bool(result.classes),
            "given": "as given",
        }[split["by"]]
        tested = f"Learned {split['train']:,} {noun} and tested on {split['test']:,}, {held_out}."
    told = "Every method is" if settings["subject_known"] else "No method is"
    sentences = [
        tested,
        "No raw sample lies on both sides.",
        f"{told} told who the subject is when it is tested.",
        "Answers are smoothed, and may be unknown." * settings["smooth"],
        f"Tuned on part of the training data: {listed([*settings['tune']])}."
        if settings["tune"]
        else "",
        _coverage(result),
    ]
    return " ".join(filter(None, sentences))


def spread_over(result: Evaluation) -> str:
    """What varies from run to run, such as "4 folds and 3 seeds". Empty for a single run."""
    counts = {"folds": len(result.split["folds"] or ()), "seeds": len(result.settings["seeds"])}
    return " and ".join(f"{count} {name}" for name, count in counts.items() if count > 1)


def caveat(result: Evaluation) -> str:
    """How some measures are to be read with these stages."""
    if result.split["tests_strangers"]:
        return "Every stage is tested on the same subjects, who are never learned."
    extra = result.settings["forward_transfer"] or result.settings["prequential"]
    if not _is_by_class(result) or not extra:
        return ""
    return (
        "Forward transfer and test-then-train choose among each stage's own classes. Even so, "
        "forward transfer is no merit here: a model that drops the old classes can raise it."
    )


def comparison(result: Evaluation) -> tuple[list[str], list[list[str]]]:
    """The header and rows of a table with a column for each method."""
    score, name = result.score.name, score_name(result)
    titles = {
        score: f"Final {name}",
        f"reference_{score}": "… if trained on all at once",
        f"average_{score}": f"Average {name} of stages",
        "macro_f1": "Macro F1",
        f"worst_subject_{score}": "Worst subject",
        "backward_transfer": "Backward transfer",
        "forgetting": "Forgetting",
        "forward_transfer": "Forward transfer" + " (no merit)" * _is_by_class(result),
        f"prequential_{score}": f"Test-then-train {name}",
        f"repeat_last_{score}": "… repeating the last label",
        "temporal_kappa": "… temporal kappa",
        "learn_seconds": "Cost: time to learn",
        "state_bytes": "Cost: size of the state",
        "keeps_data": "Cost: keeps raw data",
    }
    if result.by_subject()["subject"].n_unique() == 1:
        del titles[f"worst_subject_{score}"]
    return ["", *result.runs], _lines(result, titles)


def by_method(result: Evaluation) -> tuple[list[str], list[list[str]]]:
    """The header and rows of a table of the main measures, with a row for each method."""
    score = result.score.name
    titles = {
        score: "Accuracy" if result.classes else "RMSE",
        f"reference_{score}": "Joint",
        "macro_f1": "Macro F1",
        "backward_transfer": "Backward",
        "forward_transfer": "Forward",
        f"prequential_{score}": "Test-then-train",
    }
    if _is_by_class(result):
        del titles["forward_transfer"]
    header, *rows = map(list, zip(["Method", *result.runs], *_lines(result, titles), strict=True))
    return header, rows


def pair_table(result: Evaluation) -> tuple[list[str], list[list[str]]]:
    """The header and rows of a table with a row for each two methods."""
    rows = [
        [first, second, _with_margin(result, _change(result, gap), half), f"{wins} of {runs}"]
        for first, second, gap, half, wins, runs in result.pairs().iter_rows()
    ]
    return ["Method", "Against", "Difference", "Leads in"], rows


def tuning_table(result: Evaluation) -> tuple[list[str], list[list[str]]]:
    """The header and rows of a table of the options that were chosen."""
    chosen = result.tuning().filter("chosen").drop("chosen").iter_rows()
    rows = [[method, str(fold), options, level(result, s)] for method, fold, options, s in chosen]
    return ["Method", "Fold", "Chosen", f"Validation {score_name(result)}"], rows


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


def _lines(result: Evaluation, titles: dict[str, str]) -> list[list[str]]:
    """For each measure that some method has: its title, and then a cell for each method."""
    summary, margins = result.summary(), [result.margins(method) for method in result.runs]
    return [
        [
            title,
            *(
                _cell(result, key, v, m.get(key))
                for v, m in zip(summary[key], margins, strict=True)
            ),
        ]
        for key, title in titles.items()
        if summary[key].is_not_null().any()
    ]


def _cell(result: Evaluation, key: str, value: Any, half: float | None) -> str:
    if value is None:
        return _MISSING
    match key:
        case "temporal_kappa":
            return f"{value:z.2f}"
        case "learn_seconds":
            return f"{value:.2f} s"
        case "state_bytes":
            return _bytes(value)
        case "keeps_data":
            return "yes" if value else "no"
        case "backward_transfer" | "forward_transfer":
            return _with_margin(result, _change(result, value), half)
        case "forgetting":
            return _with_margin(result, _size(result, value), half)
    return _with_margin(result, level(result, value), half)


def _is_by_class(result: Evaluation) -> bool:
    return bool(result.settings["stages"] == "class")


def _coverage(result: Evaluation) -> str:
    over = spread_over(result)
    said = f"Means of {over}, ± the 95% interval." if over else "One seed."
    if result.split["by"] == "subject" and not result.split["folds"]:
        return f"{said} Other subjects would score otherwise: --folds covers that."
    return said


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


def _with_margin(result: Evaluation, cell: str, half: float | None) -> str:
    return cell if half is None or math.isnan(half) else f"{cell} ± {_number(result, half)}"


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


def _runner_up(result: Evaluation, second: dict[str, Any]) -> str:
    score = result.score.name
    pair = result.pairs().row(0, named=True)
    if pair["margin"] is None:
        verdict = ", on one seed"
    else:
        lead = f"{_amount(result, pair['difference'])} ± {_number(result, pair['margin'])}"
        verdict = f": on the same runs, behind by {lead}"
        verdict += ", which may be chance" * (abs(pair["difference"]) <= pair["margin"])
    return f"Next is {second['method']} with {level(result, second[score])}{verdict}."
