"""Runs each page's examples in order, in a folder where `driftkeep demo` has left its files.

A `python` block is run whole, and so is each `$ driftkeep ...` line of a `console` block.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\| )?driftkeep\b(?:.*\\\n)*.*)", re.MULTILINE)
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]


def shell(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    how = {"cwd": folder, "env": {**os.environ, "PATH": path}, "stdin": subprocess.DEVNULL}
    result = subprocess.run(command, shell=True, capture_output=True, text=True, **how)
    assert result.returncode == 0, f"{command}\n{result.stderr}"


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
            exec(compile(source, page, "exec"), namespace)
        else:
            for command in COMMAND.findall(block[2]):
                shell(command, tmp_path)
