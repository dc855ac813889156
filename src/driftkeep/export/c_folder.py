"""The folder of C: files that are the same for every model, and this model's tables."""

import os
import shutil
import subprocess
import tempfile
import zlib
from importlib import resources
from pathlib import Path

import numpy as np

from driftkeep import __version__
from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.export import c_geometry, c_text, trial
from driftkeep.export.c_geometry import Basis
from driftkeep.export.c_tables import SPARE_CLASSES, Tables, tables
from driftkeep.export.frozen import Frozen

CODE_BYTES, STACK_BYTES = 12 << 10, 1 << 10
"""Bounds for a Cortex-M4F at -O2, with what the code takes from newlib."""

_MARK = "Written by driftkeep export"
_TEST_WINDOWS, _TEST_FEATURE_UNIT = 2, 1000


def sources(frozen: Frozen) -> tuple[dict[str, str], int, int]:
    """Each file's text by its name, and the bytes of flash and of RAM that they take."""
    basis = c_geometry.basis(frozen)
    own = tables(frozen, basis)
    spare = [f"spare {number + 1}" for number in range(SPARE_CLASSES)]
    names = {"class": [*frozen.predictor.labels, *spare], "channel": list(frozen.layout.channels)}
    texts = {
        file.name: file.read_text("utf-8")
        for file in sorted((resources.files(__package__) / "c").iterdir(), key=str)
        if file.name.endswith((".c", ".h", ".md"))
    }
    texts["driftkeep_model.c"] = definitions = _definitions(own, names)
    own.define(MODEL_ID=zlib.crc32(f"{definitions}{own.numbers}".encode()) >> 1)
    texts["driftkeep_model.h"] = _declarations(own, names)
    texts["driftkeep_vectors.h"] = _vectors(frozen, basis)
    words = sum(8 + len(name.encode(errors="replace")) for each in names.values() for name in each)
    flash = CODE_BYTES + words + sum(table.nbytes + 3 for table, _ in own.arrays.values())
    return {name: _marked(name, text) for name, text in texts.items()}, flash, _ram(own.numbers)


def make_room(folder: Path, texts: dict[str, str]) -> None:
    """The folder may hold anything, but only files of an earlier export are replaced."""
    try:
        folder.mkdir(exist_ok=True)
        for path in filter(Path.exists, (folder / name for name in texts)):
            with path.open("rb") as file:
                if _MARK.encode() not in file.read(100):
                    raise InputError(f"{path} is not from an export, and would be overwritten")
    except FileExistsError as error:
        raise InputError(f"{folder} is a file, and an export to C is a folder") from error
    except OSError as error:
        raise InputError(f"{folder}: can't write there ({error.strerror})") from error


def labels(texts: dict[str, str], windows: Array) -> Array | None:
    """The compiled example's best guess for each window, or None if no compiler here builds it."""
    compiler = next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)
    if not compiler:
        return None
    clips = ("\n".join(",".join(map(str, row)) for row in own.T) + "\nend\n" for own in windows)
    with tempfile.TemporaryDirectory() as folder:
        for name, text in texts.items():
            Path(folder, name).write_text(text, "utf-8")
        program = Path(folder, "example.exe" if os.name == "nt" else "example")
        build = [compiler, "-std=c99", "-o", program.name, *(n for n in texts if n.endswith(".c"))]
        try:
            subprocess.run([*build, "-lm"], cwd=folder, capture_output=True, check=True)
            ask = [str(program), "--no-unknown", "--numbers"]
            run = subprocess.run(
                ask, input="".join(clips), capture_output=True, text=True, check=True
            )
        except (OSError, subprocess.CalledProcessError):
            return None
    return np.array([line.split(",")[2] for line in run.stdout.splitlines()[1:]], int)


def _marked(name: str, text: str) -> str:
    mark = f"{_MARK} {__version__}, and replaced by the next export to this folder."
    return f"<!-- {mark} -->\n{text}" if name.endswith(".md") else f"/* {mark} */\n{text}"


def _declarations(own: Tables, names: dict[str, list[str]]) -> str:
    lines = ["/* This model's sizes, settings and tables. */", "#ifndef DRIFTKEEP_MODEL_H"]
    lines += ["#define DRIFTKEEP_MODEL_H", "", "#include <stdint.h>", ""]
    lines += [f"#define DK_{name} {c_text.number(value)}" for name, value in own.numbers.items()]
    lines += [""]
    lines += [f"extern const char *const dk_{k}_names[{len(each)}];" for k, each in names.items()]
    for name, (table, about) in own.arrays.items():
        lines += [f"/* {about} */", f"extern {c_text.declaration(f'dk_{name}', table)};"]
    return "\n".join([*lines, "", "#endif", ""])


def _definitions(own: Tables, names: dict[str, list[str]]) -> str:
    parts = ['#include "driftkeep_model.h"']
    for kind, each in names.items():
        declared = f"const char *const dk_{kind}_names[{len(each)}]"
        parts.append(c_text.braced(declared, [*map(c_text.string, each)]))
    parts += [c_text.definition(f"dk_{name}", table) for name, (table, _) in own.arrays.items()]
    return "\n\n".join(parts) + "\n"


def _vectors(frozen: Frozen, basis: Basis) -> str:
    """Windows of simulated motion, with what Python makes of them given the rounded weights."""
    windows, predictor = trial.simulated_windows(frozen.layout, _TEST_WINDOWS), frozen.predictor
    x = frozen.features(windows)
    coordinates = basis.project(predictor.layer(x)).astype(np.float32)
    chances = predictor.probabilities(np.ascontiguousarray(coordinates[:, : len(predictor.basis)]))
    vectors = {
        "test_samples": windows.swapaxes(1, 2),
        "test_features": np.rint(x * _TEST_FEATURE_UNIT).astype(np.int16),
        "test_coordinates": coordinates,
        "test_probabilities": chances.astype(np.float32),
    }
    parts = [
        "/* Windows of simulated motion, and what Python makes of them. For the self-test. */",
        f"#define TEST_WINDOWS {len(windows)}\n#define TEST_FEATURE_UNIT {_TEST_FEATURE_UNIT}",
        *(f"static {c_text.definition(name, table)}" for name, table in vectors.items()),
    ]
    return "\n\n".join(parts) + "\n"


def _ram(sizes: dict[str, float]) -> int:
    """`dk_state` as driftkeep.h lays it out, and the stack. `rest` is its single numbers."""
    n, rest = {name: int(size) for name, size in sizes.items()}, 128
    labels, signals = n["CLASSES"] + n["SPARE"], n["SIGNALS"]
    wearer = labels * (2 * (1 + n["COORDINATES"]) + 1 + 2 * n["WATCHED"])
    waiting = (n["MOST_LAG"] + 1) * (5 + labels) + 5 * labels
    each_signal = n["IN_TIME"] + n["IN_FREQUENCY"] + n["BANDS"] + n["PARTS"] + n["LENGTH"]
    statistics = n["GROUPS"] * n["FINE_BANDS"] + 3 * n["PAIRS"] + 6 * n["TRIADS"] + n["PLAIN"]
    work = signals * each_signal + statistics + 2 * n["LENGTH"] + n["FEATURES"]
    work += (n["FEATURES"] + n["VALUES"]) // 2 + 3 * n["COORDINATES"] + n["POINTS"] + 3 * labels
    return 4 * ((n["RING"] + 1) * n["CHANNELS"] + wearer + waiting + work) + rest + STACK_BYTES
