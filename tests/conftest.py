"""Ways to run the `driftkeep` command, for every folder of tests."""

import gc
import subprocess
import sys
from subprocess import CompletedProcess

import pytest

from driftkeep.cli.main import run


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process, which spares the start-up, and checks its exit status."""

    def call(*arguments, status=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["driftkeep", *map(str, arguments)])
        thresholds = gc.get_threshold()
        with pytest.raises(SystemExit) as ending:
            run()
        gc.unfreeze()
        gc.set_threshold(*thresholds)
        result = CompletedProcess(sys.argv, ending.value.code or 0, *capsys.readouterr())
        assert result.returncode == status, result.stderr
        return result

    return call


@pytest.fixture
def spawn():
    """Starts the command as a process of its own, which ends with the test at the latest."""
    started = []

    def start(*arguments, **how):
        command = [sys.executable, "-m", "driftkeep", *map(str, arguments)]
        piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, **{**piped, **how}))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
