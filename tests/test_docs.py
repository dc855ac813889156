"""Runs each page's examples in order, in a folder where `driftkeep demo` has left its files.

A `python` block is run whole, and so is each `$ driftkeep ...` line of a `console` block.

Output that a page shows must be the real output. A page shows it in the lines under a command
(standard output only), or in a comment at the end of a `print(...)` line. There `...` stands for
any text, and all runs of white space are alike.
"""

import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\| )?driftkeep\b(?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
PRINT = re.compile(r"\s*print\(.*\)  # (.*)")
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]


def shell(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    how = {"cwd": folder, "env": {**os.environ, "PATH": path}, "stdin": subprocess.DEVNULL}
    result = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8", **how)
    assert result.returncode == 0, f"{command}\n{result.stderr}"
    return result.stdout


def check(shown, real):
    pattern = ".*".join(re.escape(squeezed(part)) for part in shown.split("..."))
    assert re.fullmatch(pattern, squeezed(real)), f"the page shows\n{shown}\nin place of\n{real}"


def squeezed(text):
    return " ".join(text.split())


def run_python(source, page, namespace):
    printed = defaultdict(list)
    namespace["print"] = lambda *values: printed[sys._getframe(1).f_lineno].extend(map(str, values))
    exec(compile(source, page, "exec"), namespace)
    for number, line in enumerate(source.split("\n"), 1):
        if shown := PRINT.fullmatch(line):
            check(shown[1], " ".join(printed[number]))


def run_console(block, folder):
    for command, shown in COMMAND.findall(block):
        real = shell(command, folder)
        if shown.strip():
            check(shown, real)


def test_wrong_output_is_noticed(tmp_path):
    run_python("print(1, 'and', 2)  # 1 ... 2\n", "page", {})
    run_console("$ driftkeep --version\ndriftkeep ...\n", tmp_path)
    with pytest.raises(AssertionError, match="the page shows"):
        run_python("print(1, 'and', 2)  # 1 and\n", "page", {})
    with pytest.raises(AssertionError, match="the page shows"):
        run_console("$ driftkeep --version\nother ...\n", tmp_path)


@pytest.fixture(scope="module")
def after_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    shell("driftkeep demo", folder)
    return folder


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda page: page.name
)
def test_the_examples_run(page, after_demo, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(after_demo, tmp_path, dirs_exist_ok=True))
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block[1] == "python":
            # The blank lines make a traceback point at the page's own line.
            source = "\n" * text.count("\n", 0, block.start(2)) + block[2]
            run_python(source, page, namespace)
        else:
            run_console(block[2], tmp_path)
