"""The command as a process: start-up, pipes, signals, full disks and other writers."""

import os
import signal
import sys
from pathlib import Path

import pytest

import driftkeep as dk
from benchmarks.kills import kills
from benchmarks.startup import install_copy
from driftkeep import store
from driftkeep.cli.main import app

resource = pytest.importorskip("resource", reason="needs POSIX")
HEAVY = {"numpy", "numba", "polars", "scipy"}
OPTIONAL = {"sklearn", "matplotlib", "scipy.signal", "scipy.stats", "torch", "pandas", "pyarrow"}


def imported(spawn, *arguments):
    process = spawn(*arguments, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    lines = process.communicate()[1].splitlines()
    assert process.returncode == 0
    return {line.rpartition("|")[2].strip() for line in lines}


def test_commands_import_no_more_than_they_need(spawn):
    assert not imported(spawn, "learn", "--help") & (HEAVY | OPTIONAL)
    modules = imported(spawn, "predict", "april.csv", "--model", "me.dk")
    assert "polars" in modules
    assert not modules & OPTIONAL


def test_every_command_s_help_has_examples(cli):
    assert cli("--version").stdout == f"driftkeep {dk.__version__}\n"
    for name in (command.callback.__name__ for command in app.registered_commands):
        assert f"driftkeep {name}" in cli(name, "--help").stdout.partition("Examples:")[2]


def test_an_install_that_can_t_be_written_compiles_once_and_says_so(spawn, home):
    environment = {**install_copy(home), "XDG_CACHE_HOME": str(home / "cache"), "HOME": str(home)}
    # Permissions don't bind root, but a file in the place of each cache folder does.
    for cache in list((home / "installed").rglob("__pycache__")):
        cache.rename(cache.with_name("moved"))
        cache.touch()
    runs = (spawn("inspect", "march.csv", env=environment).communicate() for _ in range(2))
    assert [("walking" in out, err.count("Compiling")) for out, err in runs] == [(1, 1), (1, 0)]


@pytest.mark.parametrize("buffering", ["", "1"])
def test_a_closed_pipe_is_silent_and_costs_no_learning(spawn, buffering):
    environment = {**os.environ, "PYTHONUNBUFFERED": buffering}
    process = spawn("learn", "ride.csv", "--label=cycling", "--model=me.dk", env=environment)
    process.stdout.close()
    assert process.stderr.read() == ""
    assert "cycling" in dk.load("me.dk").classes


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("flags", [[], ["--out", "/dev/full"]])
def test_results_on_a_full_disk_are_one_message(spawn, flags):
    with Path("/dev/full").open("w") as full:
        process = spawn("predict", "april.csv", "--model", "me.dk", *flags, stdout=full)
    (message,) = process.communicate()[1].splitlines()
    assert (process.returncode, "No space left" in message) == (2, True)


def test_a_model_that_does_not_fit_on_the_disk_stays_as_it_was(spawn, home):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    before = {path: path.read_bytes() for path in home.iterdir()}
    process = spawn("learn", "april.csv", "--model", "me.dk", preexec_fn=cap)
    assert "not saved" in process.communicate()[1]
    assert {path: path.read_bytes() for path in home.iterdir()} == before


def test_writers_take_turns_and_ctrl_c_is_quiet(spawn):
    with store.locked("me.dk"):
        first, second, third = writers = [
            spawn("learn", "ride.csv", "--subject", name, "--label", name, "--model", "me.dk")
            for name in "abc"
        ]
        for writer in writers:
            assert "Waiting" in writer.stderr.readline()
        third.send_signal(signal.SIGINT)
        assert (third.communicate()[1].strip(), third.returncode) == ("", 130)
    assert (first.wait(), second.wait()) == (0, 0)
    assert [row["subject"] for row in dk.load("me.dk").info()["subjects"]][1:] in (
        ["a", "b"],
        ["b", "a"],
    )


def test_a_kill_leaves_the_old_model_or_the_new(tmp_path):
    found = kills(4, tmp_path)
    assert found["old"] + found["new"] == 4
