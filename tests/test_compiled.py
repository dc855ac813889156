import os
import resource
import subprocess
import sys

PROGRAM = """
import numpy as np
from driftkeep._support.vectors import dot
print(dot(np.ones(3), np.ones(3)), sum(dot.stats.cache_hits.values()))
"""


def test_kernels_are_cached_once_there_is_room_and_run_before_that(tmp_path):
    def run(most_bytes):
        return subprocess.run(
            [sys.executable, "-c", PROGRAM],
            env={**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
            capture_output=True,
            text=True,
            check=True,
        ).stdout.strip()

    assert [run(room) for room in (100, 2000, 10**8, 10**8)] == ["3.0 0"] * 3 + ["3.0 1"]
