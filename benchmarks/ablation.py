"""What each setting in `drift/settings.py` is worth: small probes, with one switched off."""

from functools import cache
from unittest import mock

import numpy as np
import polars as pl

import driftkeep as dk
from benchmarks import injections, meanings
from benchmarks.cohorts import (
    LABEL,
    SUBJECT,
    TIME,
    answered,
    as_clips,
    cohort,
    copy,
    elsewhere,
    people,
    recalls,
    share_of_each,
    split,
    table,
    taught,
    timeline,
)
from benchmarks.harness import Figure
from driftkeep.drift import settings

TITLE = "What each drift setting is worth"
METHOD = (
    "Each row switches one setting off, and gives the measures of a small probe that then change. "
    "The probes use two to four people of `motionsense`, `hawthorne`, `dsads_arm`, "
    "`tug_watch`, `daphnet` and "
    "`wisdm_watch`, so they show that a setting matters, and not by how much."
)


@cache
def _strangers():
    random, models, cases = np.random.default_rng(0), {}, []
    for name in ("dsads_arm", "wisdm_watch"):
        models[name] = cohort(name)
        for own in split(name)[1].filter(TIME < 50).partition_by("subject")[:2]:
            frames = (own, injections.turn(own, random, -1))
            cases.append((models[name], own, *map(dk.read, frames)))
    leg = elsewhere("right_leg").filter(people("dsads_arm")[3] == SUBJECT, TIME < 50)
    return (
        cases,
        models["dsads_arm"],
        leg,
        cohort("daphnet", 2),
        dk.read(split("daphnet", 2)[1]),
    )


def sensors():
    cases, rows = _strangers()[0], []
    for model, own, *datas in cases:
        as_made, turned = (model.recognise(data) for data in datas)
        right = [100 * answered(o.predictions, own)["right"].mean() for o in (as_made, turned)]
        rows.append([*right, len(as_made.events), len(turned.events)])
    names = ("% right as made", "% right turned", "events as made", "events turned")
    return dict(zip(names, np.mean(rows, axis=0), strict=True))


def places():
    cases, model, leg, few, stranger = _strangers()
    rows = timeline(model, leg)
    familiar = [few.recognise(stranger), *(model.recognise(data) for model, _, data, _ in cases)]
    return {
        "% wrong and sure at the leg": 100 * (~rows["right"] & (rows["confidence"] > 0.8)).mean(),
        "false unfamiliar": sum("unfamiliar" in e.evidence for o in familiar for e in o.events),
        "% mean confidence on `daphnet`": 100 * familiar[0].predictions["confidence"].mean(),
    }


@cache
def _wearer():
    own = table("motionsense").filter(people("motionsense")[3] == SUBJECT)
    return taught(share_of_each(own, 0, 0.4)), own


def renamings():
    (known, own), names = _wearer(), ("walking", "sitting", "jogging")
    stranger = share_of_each(own, 0.95, 1)
    cases = [
        meanings.one_case(known, own, stranger, old, names[n - 1]) for n, old in enumerate(names)
    ]
    mean = pl.DataFrame(cases).mean().row(0, named=True)
    return {f"% {name}": mean[name] for name in ("named", "followed", "back", "recalled", "real")}


def lookalikes():
    real, worst = 0, 100.0
    for name, number in (("motionsense", 8), ("hawthorne", 0), ("tug_watch", 0)):
        own = table(name).filter(people(name)[number] == SUBJECT)
        model = taught(own := own if name == "tug_watch" else as_clips(own))
        real += sum(event.kind == "real" for event in model.events)
        worst = min(worst, *recalls(timeline(model, own)).values())
    return {"false `real`": real, "% right in the worst class": worst}


@cache
def _without_jogging():
    train = split("motionsense")[0].filter(LABEL != "jogging", TIME < 30)
    return taught(train), taught(train.filter(SUBJECT.min() == SUBJECT))


def novelty():
    test = split("motionsense")[1].filter(TIME < 15)
    found = {}
    for who, model in zip(("a cohort", "one person"), _without_jogging(), strict=True):
        rows = timeline(copy(model), test).with_columns(pl.col("predicted") == "unknown")
        for what, chosen in (
            ("jogging", rows["truth"] == "jogging"),
            ("the rest", rows["truth"] != "jogging"),
        ):
            found[f"% `unknown` of {what}, taught by {who}"] = (
                100 * rows.filter(chosen)["predicted"].mean()
            )
    return found


OFF = {
    "SAME_MOTION": (0.0, renamings),
    "RESEMBLES": (0.0, renamings),
    "ENOUGH_TO_NAME": (0.5, lookalikes),
    "RETURNING": (0.0, renamings),
    "INDISTINCT": (0.0, renamings),
    "HANDICAP": (0.0, renamings),
    "GLIMPSE": (2, sensors),
    "FAMILIAR": (100.0, places),
    "STRANGER": (1.0, sensors),
    "MISFIT_FLOOR": (0.0, sensors),
    "SUSPECT": (100.0, sensors),
    "SUSPICION": (100.0, sensors),
    "PENALTY": (0.0, sensors),
    "EACH_FREEDOM": (0.0, sensors),
    "CLEARLY": (-100.0, sensors),
    "ENOUGH_PEOPLE": (1, places),
    "UNFAMILIAR_MOTIONS": (1, places),
    "UNFAMILIAR_CONFIDENCE": (1.0, places),
    "NOVEL_FOR_ONE": (100.0, novelty),
    "NOVEL_BY_PEOPLE": (0.0, novelty),
}


def measure():
    usual = {probe: probe() for probe in dict.fromkeys(probe for _, probe in OFF.values())}
    for name, (off, probe) in OFF.items():
        with mock.patch.object(settings, name, off):
            found = probe()
        changes = [
            f"{what}: {usual[probe][what]:.1f} to {value:.1f}"
            for what, value in found.items()
            if abs(value - usual[probe][what]) >= 0.2
        ]
        yield Figure(f"`{name}` at {off:g}", "; ".join(changes) or "no change in this probe")
