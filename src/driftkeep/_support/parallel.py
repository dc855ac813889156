"""Run a function over items on local cores or on a Dask cluster, through joblib."""

import logging
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

from driftkeep._support.announcing import announcing_compilation, owed
from driftkeep._support.threads import keep_to_one_core
from driftkeep.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS, _FIRST_WORKER_SECONDS = 10, 60
_WATCH_SECONDS = 0.1


def run(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order.

    `jobs` local processes do the work (all cores by default), or else the workers of the Dask
    `scheduler`. Where there is work for one process only, none is started.
    """
    items = list(items)
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}")
    if not items or (scheduler is None and (jobs == 1 or len(items) == 1)):
        yield from map(function, items)
    elif scheduler is None:
        yield from _on_cores(function, items, jobs)
    else:
        yield from _on_cluster(function, items, scheduler)


def _on_cores(
    function: Callable[[Item], Result], items: list[Item], jobs: int | None
) -> Iterator[Result]:
    import joblib

    with joblib.parallel_config(
        "loky", inner_max_num_threads=1, initializer=_end_with, initargs=(os.getpid(),)
    ):
        processes = min(jobs or joblib.cpu_count(), len(items))
        pool = joblib.Parallel(processes, return_as="generator")
    # joblib renews a worker that has grown by 300 MB, which loses no work.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
    # Workers compile where the command can't see it, so the first call speaks for it.
    calls = (
        joblib.delayed(_announcing)(function, item, number == 0 and owed.is_set())
        for number, item in enumerate(items)
    )
    try:
        with _deaf_to_ctrl_c():
            results = pool(calls)
        for result, announced in results:
            if announced:
                owed.clear()
            yield result
    except BrokenExecutor as error:
        raise InputError("a worker was killed, perhaps for memory; give fewer --jobs") from error


def _end_with(parent: int) -> None:
    """A worker whose parent was killed would go on writing models, and then idle for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    # On Windows a launcher may stand between the two, and an orphan keeps its parent's number.
    if sys.platform != "win32":
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Workers started inside stay so. Their parent stops them, and they print no traceback."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _announcing(function: Callable[[Item], Result], item: Item, asked: bool) -> tuple[Result, bool]:
    with announcing_compilation() if asked else nullcontext():
        return _on_one_thread(function, item), asked and not owed.is_set()


def _on_cluster(
    function: Callable[[Item], Result], items: list[Item], scheduler: str
) -> Iterator[Result]:
    import joblib

    calls = (joblib.delayed(_on_one_thread)(function, item) for item in items)
    with _connected(scheduler) as client:
        yield from joblib.Parallel(-1, _dask_backend(client), return_as="generator")(calls)


def _on_one_thread(function: Callable[[Item], Result], item: Item) -> Result:
    # Never lifted, since a Dask worker runs several calls at once.
    keep_to_one_core()
    return function(item)


@contextmanager
def _connected(scheduler: str) -> Iterator[Any]:
    try:
        import dask
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError(
            "a scheduler needs Dask: run pip install '.[cluster]' in driftkeep's folder"
        ) from error
    # It would print tracebacks for a lost scheduler, which is told of once, below.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    # Large calls are sent whole on purpose, so Dask's advice to scatter them does not apply.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"}):
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"{scheduler} has no worker: run dask worker {scheduler}") from error
        try:
            yield client
        except (KilledWorker, CancelledError) as error:
            raise InputError(f"the cluster at {scheduler} gave up: {error!r}") from error


def _dask_backend(client: Any) -> Any:
    """Hands joblib's calls to Dask, which runs them again if their worker dies.

    joblib's own Dask back end scatters large arguments, which are lost with their worker, waits
    for ever on a call that Dask has given up, and bypasses a cluster of one thread.
    """
    from joblib import ParallelBackendBase

    executor = client.get_executor(pure=False)
    threads = sum(client.nthreads().values())

    class Backend(ParallelBackendBase):
        supports_retrieve_callback = True

        def effective_n_jobs(self, n_jobs: int) -> int:
            # This sets only how many calls are queued. It leaves room for workers that join late.
            return max(2 * threads, 16)

        def submit(self, call: Callable[[], Any], callback: Callable[[Future], None]) -> Future:
            future = executor.submit(call)
            future.add_done_callback(callback)
            return future

        def retrieve_result_callback(self, future: Future) -> Any:
            return future.result()

    return Backend()
