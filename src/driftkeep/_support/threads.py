"""Work in a second thread where there is a core for it, with BLAS kept out of its way."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from functools import cache
from threading import Event
from typing import Any, TypeVar

Result = TypeVar("Result")

_one_core = Event()


def keep_to_one_core() -> None:
    """For a worker, whose neighbours have the other cores. It holds for the process, for good."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
    _one_core.set()


def ahead(items: Iterator[Result], job: str) -> Iterator[Result]:
    """The same items, each made in the `job`'s thread while the caller takes the one before."""
    item = next(items, None)  # The caller would only wait for the first.
    while item is not None:
        coming = in_background(job, next, items, None)
        try:
            yield item
        finally:
            wait([coming])
        item = coming.result()


def in_background(job: str, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
    future = _helper(os.getpid(), job).submit(work, *arguments)
    if _one_core.is_set():
        wait([future])
    return future


@cache
def _helper(process: int, job: str) -> ThreadPoolExecutor:
    """One lasting thread for each job, so that it reuses its memory. A fork gets its own."""
    return ThreadPoolExecutor(1, f"driftkeep {job}")


def one_blas_thread() -> AbstractContextManager[Any]:
    """Products here are small, and idle BLAS threads spin on the cores that others need."""
    return _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
