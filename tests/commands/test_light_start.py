import subprocess
import sys


def test_importing_the_command_loads_nothing_heavy():
    script = "import sys, driftkeep.cli.main; print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    loaded = set(printed.stdout.split())
    assert "typer" in loaded
    assert not loaded & {"numpy", "polars", "numba", "scipy", "sklearn", "matplotlib", "torch"}
