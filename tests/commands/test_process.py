"""The command as a process: start-up, pipes, signals, full disks and other writers."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import driftkeep as dk
from benchmarks.kills import kills
from benchmarks.startup import install_copy
from driftkeep import store
from driftkeep._support import parallel
from driftkeep.cli.app import app

resource = pytest.importorskip("resource", reason="needs POSIX")
HEAVY = {"numpy", "numba", "polars", "scipy"}
OPTIONAL = {"sklearn", "matplotlib", "scipy.signal", "scipy.stats", "torch", "pandas", "pyarrow"}


def heed_ctrl_c():
    """Tests that run as a background job would hand down its deafness."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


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


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("closed", [False, True])
def test_notes_that_can_t_be_written_cost_no_results(cli, spawn, closed):
    cli("learn", "march.csv", "--subject", "ann", "--model", "ann.dk")
    expected = cli("predict", "april.csv", "--model", "ann.dk")
    assert expected.stderr
    with Path("/dev/full").open("w") as full:
        how = {"preexec_fn": lambda: os.close(2)} if closed else {"stderr": full}
        process = spawn("predict", "april.csv", "--model", "ann.dk", **how)
    assert (process.communicate()[0], process.returncode) == (expected.stdout, 0)


@pytest.mark.parametrize(
    "command",
    [
        "learn april.csv --model me.dk",
        "predict april.csv --model me.dk --out old.csv",
        "predict april.csv --model me.dk --out old.parquet",
        "predict april.csv --model me.dk --report old.html",
    ],
)
def test_a_file_that_does_not_fit_on_the_disk_stays_as_it_was(cli, spawn, home, command):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, 1_000))

    cli(*command.replace("learn april", "learn ride").split())
    before = {path: path.read_bytes() for path in home.iterdir()}
    process = spawn(*command.split(), preexec_fn=cap)
    message = process.communicate()[1].splitlines()[-1]
    assert (process.returncode, f"driftkeep: {command.split()[-1]}" in message) == (2, True)
    assert {path: path.read_bytes() for path in home.iterdir()} == before


def test_a_replaced_file_keeps_its_permissions_and_its_links(cli):
    Path("private.csv").touch(0o600)
    Path("link.csv").symlink_to("private.csv")
    cli("predict", "april.csv", "--model", "me.dk", "--out", "private.csv")
    cli("predict", "april.csv", "--model", "me.dk", "--out", "link.csv", "--bouts")
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600
    assert "activity" in Path("private.csv").read_text()


INTERRUPTIONS = {
    "plain": "press()",
    "blamed on the library": "try: press()\nexcept KeyboardInterrupt: raise ImportError",
    "swallowed": "type('Dying', (), {'__del__': lambda self: press()})()\nwhile True: pass",
}


@pytest.mark.parametrize("library", ["typer", "polars"])
@pytest.mark.parametrize("how", INTERRUPTIONS)
def test_ctrl_c_while_a_library_loads_is_quiet(spawn, home, library, how):
    press = "import signal\ndef press(): signal.raise_signal(signal.SIGINT)\n"
    (home / f"{library}.py").write_text(press + INTERRUPTIONS[how])
    process = spawn("info", "me.dk", preexec_fn=heed_ctrl_c)
    assert (process.communicate()[1].strip(), process.returncode) == ("", 130)


def test_workers_leave_ctrl_c_to_their_parent():
    handlers = parallel.run(signal.getsignal, [signal.SIGINT] * 2, jobs=2)
    assert list(handlers) == [signal.SIG_IGN] * 2


COMPILING_IN_WORKERS = """
import numba
from driftkeep._support import announcing, parallel

def compile_one(number):
    return numba.njit(lambda: 1)()

with announcing.announcing_compilation():
    for _ in range(2):
        list(parallel.run(compile_one, range(3), jobs=2))
"""


def test_compiling_in_workers_is_announced_once():
    done = subprocess.run([sys.executable, "-c", COMPILING_IN_WORKERS], capture_output=True)
    assert (done.returncode, done.stderr.count(b"Compiling")) == (0, 1)


def test_writers_take_turns_and_ctrl_c_is_quiet(spawn):
    with store.locked("me.dk"):
        learn = ("learn", "ride.csv", "--model", "me.dk")
        first, second, third = writers = [
            spawn(*learn, "--subject", name, "--label", name, preexec_fn=heed_ctrl_c)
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
