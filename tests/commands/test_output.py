"""What reaches a terminal, a file or a closed pipe, and what outlives a command that is killed."""

import errno
import io
import os
import signal
import subprocess
import sys
import threading

import polars as pl
import psutil
import pytest

from driftkeep._support.output import write_csv
from driftkeep.cli import info, pipes


@pytest.mark.parametrize(("is_terminal", "cell"), [(True, r"x\x1b[2Jy"), (False, "x\x1b[2Jy")])
def test_a_label_can_t_command_a_terminal_and_is_whole_in_a_pipe(monkeypatch, is_terminal, cell):
    monkeypatch.setattr(sys, "stdout", screen := io.StringIO())
    screen.isatty = lambda: is_terminal
    write_csv(pl.DataFrame({"activity": ["x\x1b[2Jy"]}))
    assert screen.getvalue() == f"activity\n{cell}\n"


def test_redirected_output_is_utf_8_whatever_the_locale(cli, spawn):
    cli("learn", "ride.csv", "--label", "歩く", "--subject", "Zoë", "--model", "zoe.dk")
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    process = spawn("predict", "ride.csv", "--model", "zoe.dk", env=environment, text=False)
    out, err = (text.decode("utf-8") for text in process.communicate())
    assert ("歩く" in out, "Zoë" in err) == (True, True)


@pytest.mark.parametrize(
    ("platform", "file", "status"), [("win32", None, 1), ("win32", "a?.csv", 2), ("linux", None, 2)]
)
def test_windows_calls_a_closed_pipe_an_invalid_argument(cli, monkeypatch, platform, file, status):
    def fail(content):
        monkeypatch.setattr(sys, "platform", platform)
        raise OSError(errno.EINVAL, "Invalid argument", file)

    monkeypatch.setattr(info, "print_json", fail)
    assert bool(cli("info", "me.dk", "--json", status=status).stderr) == (status == 2)


def test_a_slow_last_save_on_windows_is_not_killed(monkeypatch):
    killed, dropped = [], threading.Event()
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(os, "kill", lambda *arguments: killed.append(arguments))
    monkeypatch.setattr(pipes, "_PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(pipes, "discard", lambda stream: dropped.set())
    with pipes.Pipes():
        signal.raise_signal(signal.SIGINT)
        assert any(dropped.wait(0.02) for _ in range(500))
    assert killed == []


BUSY_WORKERS = """
import time
from driftkeep._support import parallel

for _ in parallel.run(time.sleep, [0, 60, 60], jobs=2):
    print(flush=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")
def test_workers_end_with_a_parent_that_is_killed():
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", BUSY_WORKERS], **streams) as parent:
        parent.stdout.readline()
        assert len(psutil.Process(parent.pid).children()) >= 2
        parent.kill()
        # The workers hold the pipe too, so it closes only when the last of them has ended.
        parent.communicate(timeout=20)
