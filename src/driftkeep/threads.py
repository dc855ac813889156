"""A second thread for work that can run ahead, with BLAS kept out of its way."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")

_DEPTH = 3
_END: Any = object()


def ahead(items: Iterable[Item]) -> Generator[Item, None, None]:
    """The same items, made in another thread while the caller works on earlier ones."""
    source, pool = iter(items), ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, source, _END) for _ in range(_DEPTH))
        while (item := coming.popleft().result()) is not _END:
            coming.append(pool.submit(next, source, _END))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)


def one_blas_thread() -> AbstractContextManager[Any]:
    """Products here are small, and idle BLAS threads spin on the cores that others need."""
    return _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
