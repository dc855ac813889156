"""Two variants of `kernel` that the theory needs."""

from typing import Any, cast

from driftkeep.compiled import Function, kernel


def inlined(function: Function) -> Function:
    """Compiled into its caller, so that it shares the sizes known there."""
    return _kernel_with(function, forceinline=True)


def strict(function: Function) -> Function:
    """Compiled with its arithmetic as written.

    The closed forms rely on exact cancellation. Reordered, they would also round one way when
    freshly compiled and another when loaded from the cache.
    """
    return _kernel_with(function, fastmath=False)


def _kernel_with(function: Function, **options: bool) -> Function:
    compiled = kernel(function)
    cast(Any, compiled).targetoptions.update(options)
    return compiled
