"""Installs the last commit as users do, and runs it."""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from benchmarks.harness import Figure

TITLE = "Installing"
METHOD = (
    "The last commit goes into a new environment for each row's extras, through uv. `driftkeep "
    "demo` must then succeed, and so must a command that needs the extra. *Lowest* takes the "
    "oldest release that `pyproject.toml` allows of each dependency, with all extras."
)
ROOT = Path(__file__).parents[1]
MARCH, MODEL = "driftkeep-demo/march.csv", "--model me.dk"
USES = {
    "": [f"driftkeep learn {MARCH} {MODEL} --report page.html"],
    "torch": [f"driftkeep learn {MARCH} --model net.dk --method replay"],
    "river": ["python -c 'import driftkeep.river as r; r.Classifier().learn_one(dict(a=1), 0)'"],
    "cluster": ["python -c 'import distributed, driftkeep.fleet'"],
    "onnx": [
        f"driftkeep learn {MARCH} {MODEL}",
        f"driftkeep export {MODEL} --to onnx --out m.onnx",
    ],
    "serve": ["python -c 'import driftkeep.serve.server'"],
}


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


def failures(folder, source, extras, *flags):
    """The commands that fail after installing. The place stays the same, to keep its kernels."""
    uv("venv", "--clear", "--python", sys.executable, place := folder / "environment")
    wanted = f"driftkeep[{','.join(filter(None, extras))}] @ {source}"
    uv("pip", "install", "--python", place, *flags, wanted)
    path = f"{place / 'bin'}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {
        "PATH": path,
        "PYTHONPATH": "",
        "NUMBA_CACHE_DIR": f"{folder}/kernels",
    }
    with tempfile.TemporaryDirectory() as scratch:
        for command in ["driftkeep demo", *(use for extra in extras for use in USES[extra])]:
            done = subprocess.run(
                command, shell=True, cwd=scratch, env=variables, capture_output=True
            )
            if done.returncode:
                print(done.stderr.decode()[-2000:], file=sys.stderr)
                yield f"`{command}` with {extras}"


def measure():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert USES.keys() == project["optional-dependencies"].keys() - {"dev"} | {""}
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            ["git", "clone", "--quiet", ROOT, clone := Path(scratch, "clone")], check=True
        )
        uv("build", "--wheel", "--out-dir", scratch, clone)
        wheel = next(Path(scratch).glob("*.whl")).as_uri()
        for what, source in {"A wheel": wheel, "A git URL": f"git+{clone.as_uri()}"}.items():
            failed = [one for extra in USES for one in failures(Path(scratch), source, [extra])]
            yield Figure(f"{what}, with no extras and with each", "; ".join(failed) or "all run")
        lowest = Path(scratch, "lowest.txt")
        extras = [own for name, own in project["optional-dependencies"].items() if name != "dev"]
        lowest.write_text("\n".join(sum(extras, project["dependencies"])))
        flags = ("--resolution", "lowest-direct", "--requirements", lowest)
        failed = failures(Path(scratch), wheel, list(USES), *flags)
        yield Figure("A wheel, with the lowest versions", "; ".join(failed) or "all run")


if __name__ == "__main__":
    for figure in measure():
        print(figure)
