"""Runs in progress, by the chain or with explicit vectors, behind one interface."""

from typing import Protocol

import numpy as np

from driftkeep.contract import Array
from driftkeep.theory import chain, explicit
from driftkeep.theory.rule import Rule


class Walker(Protocol):
    work: int
    """Roughly how many nanoseconds a step takes."""

    def advance(self, stops: Array) -> tuple[Array, Array]:
        """Go on from step `stops[0]`. Gives R and Q at each stop, with axes (runs, stops)."""


class ChainWalker:
    """As many runs as there are streams, side by side."""

    def __init__(self, rule: Rule, R: Array, Q: Array, streams: Array) -> None:
        (K, M), lanes = R.shape, len(streams)
        self._rule, self._streams = rule, streams
        self._R = np.repeat(R[..., None], lanes, axis=-1)
        self._P = np.repeat((Q - R @ R.T)[..., None], lanes, axis=-1)
        # Unrolling is worth its own two seconds of compiling for the usual size only.
        students, teachers = ((0, 0) if K == M == 2 else np.empty(size) for size in (K, M))
        self._sizes = students, teachers, (0,) * lanes
        self.work = 5 * lanes * (K + M) ** 2

    def advance(self, stops: Array) -> tuple[Array, Array]:
        R, P = (np.repeat(now[None], len(stops), axis=0) for now in (self._R, self._P))
        chain.advance(self._sizes, self._rule, self._streams, stops, R, P)
        self._R, self._P = R[-1], P[-1]
        R, P = np.moveaxis(R, -1, 0), np.moveaxis(P, -1, 0)
        P = np.where(np.tri(P.shape[-1], dtype=bool), P, P.swapaxes(-1, -2))
        return R, P + np.einsum("rsim,rskm->rsik", R, R)


class ExplicitWalker:
    """One run, on the rows of `table`, or on Gaussian inputs if it has none."""

    def __init__(self, rule: Rule, R: Array, Q: Array, stream: Array, table: Array) -> None:
        self._rule, self._stream, self._table = rule, stream, table
        self._K, self._M = R.shape
        self._students, self._frame = explicit.realise(R, Q, rule.n, stream)
        self.work = 2 * rule.n * (self._K + self._M)

    def advance(self, stops: Array) -> tuple[Array, Array]:
        R, Q = (np.empty((len(stops), self._K, columns)) for columns in (self._M, self._K))
        vectors = self._students, self._frame
        explicit.advance(self._rule, self._stream, self._table, *vectors, stops, R, Q)
        return R[None], Q[None]

    def table_error(self) -> float:
        """The error on the table's rows, now."""
        teachers = self._frame[: self._M]
        return explicit.table_error(self._rule.kind, self._table, self._students, teachers)
