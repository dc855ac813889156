"""A real `dask scheduler` and `dask worker`s on 127.0.0.1, for tests and benchmarks."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self._folder, self._processes, self.workers = folder, [], []

    def start(self):
        from distributed import Client

        note = self._folder / "scheduler.json"
        self._dask("scheduler", "--port", "0", "--scheduler-file", note)
        give_up = time.monotonic() + 120
        while not (note.exists() and note.read_text().endswith("}")):
            assert time.monotonic() < give_up, "the scheduler did not start"
            time.sleep(0.05)
        self.address = json.loads(note.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def grow_to(self, count):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < count:
            flags = ["--nthreads", "1", "--no-nanny", "--local-directory", self._folder]
            self.workers.append(self._dask("worker", self.address, *flags))
        self.client.wait_for_workers(count, timeout=120)

    def stop(self):
        if hasattr(self, "client"):
            self.client.close()
        for process in self._processes:
            process.kill()
            process.wait()

    def _dask(self, *arguments):
        command = [sys.executable, "-m", "dask", *map(str, arguments), *_LOCAL]
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        self._processes.append(subprocess.Popen(command, cwd=self._folder, **quiet))
        return self._processes[-1]


@contextmanager
def cluster_of(workers):
    with TemporaryDirectory() as folder:
        cluster = Cluster(Path(folder))
        try:
            cluster.start()
            cluster.grow_to(workers)
            yield cluster
        finally:
            cluster.stop()
