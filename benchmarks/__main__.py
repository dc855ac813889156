"""Runs the benchmarks and writes docs/figures.md. Name some to run and rewrite those alone."""

import os
import platform
import re
import sys
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "figures.md"
NAMES = (
    "timelines",
    "classes",
    "meanings",
    "sensors",
    "ablation",
    "recognition",
    "speed",
    "analysis",
    "suggest",
    "upkeep",
    "reading",
    "startup",
    "streams_accuracy",
    "streams_events",
    "streams",
    "evaluation",
    "neural_accuracy",
    "neural",
    "theory",
    "live",
    "serve",
    "fleet",
    "export",
    "kills",
    "installs",
)
HEAD = """# Figures

`python -m benchmarks` measures everything here and writes this page; `python -m benchmarks NAME`
does one section. It needs the `dev` extra, and the [public data sets](#data) in the folder that
`DRIFTKEEP_DATA` names. Speeds hold as ratios to the peer in the same run.

Hardware: {processor}, {cores} cores, {system}, Python {python}. Timings are taken with
`OPENBLAS_CORETYPE` unset, since it can force older and slower kernels.
"""
DATA_SETS = """## Data

None of it is part of this project. Each set was recorded and labelled by the people named.

| File | Makers |
|---|---|
| `wearables/motionsense.parquet` | Malekzadeh, Clegg, Cavallaro and Haddadi, 2019 |
| `wearables/dsads_arm.parquet`, `dsads_elsewhere.parquet` | Altun, Barshan and Tunçel, 2010 |
| `wearables/wisdm_watch.parquet` (46 people) | Weiss, 2019 |
| `wearables/emg_30_days.parquet` (one person, 8 gestures) | Kanoga and others, 2020 |
| `wearables/hawthorne.parquet` | Bock and others |
| `wearables/wear_coarse.parquet` (WEAR, five people, in steps of 0.1 g) | Bock and others |
| `wearables/tug_watch.parquet`, `tug_phone.parquet` (timed up and go) | Matey-Sanz and others |
| `wearables/daphnet.parquet` (five people with Parkinson's disease) | Bächlin and others, 2010 |
| `streams/elec2.parquet` | Harries, 1999 |
| `streams/noaa_weather.parquet` | NOAA; Elwell and Polikar, 2011 |
| `streams/outdoor.parquet` | Losing, Hammer and Wersing, 2015 |
| `streams/bike_hourly.parquet` | Fanaee-T and Gama, 2013 |

Wearable files have the [canonical columns](data.md), and streams a `label` or a `target`.
"""


def processor():
    about = Path("/proc/cpuinfo")
    named = about.exists() and re.search(r"model name\s*: (.+)", about.read_text())
    return named[1] if named else platform.machine()


def section(name, figures):
    module = import_module(f"benchmarks.{name}")
    lines = [f"## {module.TITLE}", "", f"`python -m benchmarks {name}`. {module.METHOD}", ""]
    lines += ["| What | driftkeep | Beside | Ratio |", "|---|---|---|---|"]
    for figure in figures:
        lines.append(f"| {figure.what} | {figure.ours} | {figure.beside} | {figure.ratio} |")
        print(lines[-1], flush=True)
    return "\n".join(lines) + "\n"


def rewrite(name, text):
    old = re.split(r"\n(?=## )", PAGE.read_text(encoding="utf-8")) if PAGE.exists() else []
    sections = {found[1]: part for part in old[1:] if (found := re.search(r"marks (\w+)`", part))}
    sections[name] = text
    head = HEAD.format(
        processor=processor(),
        cores=os.cpu_count(),
        system=platform.system(),
        python=platform.python_version(),
    )
    parts = [head, *(sections[name] for name in NAMES if name in sections), DATA_SETS]
    PAGE.write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"There is no benchmark {', '.join(unknown)}; choose from {', '.join(NAMES)}.")
    for chosen in sys.argv[1:] or NAMES:
        rewrite(chosen, section(chosen, import_module(f"benchmarks.{chosen}").measure()))
