"""Run a function over items on local cores or on a Dask cluster, through joblib."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from driftkeep.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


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
    if scheduler is None and (jobs == 1 or len(items) <= 1):
        yield from map(function, items)
        return

    import joblib

    calls = (joblib.delayed(function)(item) for item in items)
    if scheduler is None:
        processes = min(jobs or joblib.cpu_count(), len(items))
        yield from joblib.Parallel(processes, return_as="generator")(calls)
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "a scheduler needs Dask: run pip install '.[cluster]' in driftkeep's folder"
        ) from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    with client, joblib.parallel_config(backend="dask"):
        yield from joblib.Parallel(-1, batch_size=1, return_as="generator")(calls)
