"""Runs in progress, by the chain or with explicit vectors, behind one interface."""

from typing import Protocol

import numpy as np

from driftkeep.contract import Array
from driftkeep.theory import chain, explicit
from driftkeep.theory.networks import outputs
from driftkeep.theory.rule import Rule


class Walker(Protocol):
    """Its R has a column for each of the orthonormal units of which teachers are made."""

    work: int
    """Roughly how many nanoseconds a step takes."""

    def advance(self, stops: Array) -> tuple[Array, Array, Array]:
        """Go on from step `stops[0]`. Gives R, Q and V at each stop, with axes (runs, stops)."""


class ChainWalker:
    """As many runs as there are streams, side by side."""

    def __init__(self, rule: Rule, R: Array, Q: Array, V: Array, streams: Array) -> None:
        (K, M), lanes = R.shape, len(streams)
        self._rule, self._streams = rule, streams
        self._turns = rule.turns if len(rule.turns.mixing) > 1 else None
        self._now = [np.repeat(each[..., None], lanes, axis=-1) for each in (R, Q - R @ R.T, V)]
        # Unrolling is worth its own two seconds of compiling for the usual size only.
        usual = K == M == 2 and self._turns is None and not len(V)
        students, teachers = ((0, 0) if usual else np.empty(size) for size in (K, M))
        self._sizes = students, teachers, (0,) * lanes
        self.work = 5 * lanes * (K + M) * (K + M + len(V))

    def advance(self, stops: Array) -> tuple[Array, Array, Array]:
        R, P, V = (np.repeat(now[None], len(stops), axis=0) for now in self._now)
        rule = self._sizes, self._rule, self._turns
        chain.advance(*rule, self._streams, stops, R, P, V if V.size else None)
        self._now = [R[-1], P[-1], V[-1]]
        R, P, V = (np.moveaxis(each, -1, 0) for each in (R, P, V))
        P = np.where(np.tri(P.shape[-1], dtype=bool), P, P.swapaxes(-1, -2))
        return R, P + np.einsum("rsim,rskm->rsik", R, R), V


class ExplicitWalker:
    """One run, on the rows of `table`, or on Gaussian inputs if it has none."""

    def __init__(
        self, rule: Rule, R: Array, Q: Array, V: Array, stream: Array, table: Array
    ) -> None:
        self._rule, self._V, self._stream, self._table = rule, V, stream, table
        self._K, self._M = R.shape
        self._students, self._frame = explicit.realise(R, Q, rule.n, stream)
        self.work = 2 * rule.n * (self._K + self._M) + 5 * V.size

    def advance(self, stops: Array) -> tuple[Array, Array, Array]:
        R, Q = (np.empty((len(stops), self._K, columns)) for columns in (self._M, self._K))
        V, vectors = np.repeat(self._V[None], len(stops), axis=0), (self._students, self._frame)
        explicit.advance(self._rule, self._stream, self._table, *vectors, stops, R, Q, V)
        self._V = V[-1]
        return R[None], Q[None], V[None]

    def table_errors(self) -> Array:
        """The mean of ½(output − target)² over the table's rows, now, for each teacher."""
        kind, mixing, table = self._rule.kind, self._rule.turns.mixing, self._table
        orthonormal = self._frame[: self._M].reshape(len(mixing), -1, self._rule.n)
        teachers = np.tensordot(mixing, orthonormal, 1)
        targets = np.array([outputs(kind, self._rule.teacher_V, table @ B.T) for B in teachers])
        answers = outputs(kind, self._V, table @ self._students.T)
        return np.mean((targets - answers) ** 2, axis=1) / 2
