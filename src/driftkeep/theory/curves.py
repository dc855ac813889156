"""What solving or simulating a model gives."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from driftkeep.contract import Array

if TYPE_CHECKING:
    import polars as pl


class DivergenceWarning(RuntimeWarning):
    """The weights ran away."""


@dataclass(frozen=True, eq=False, repr=False)
class Curves:
    """Learning curves, as `solve` and `simulate` return them.

    In a simulation, everything but `alphas` has a further first axis, which counts the runs.

    Attributes
    ----------
    alphas
        The times α = steps / N.
    R, Q
        The students' overlaps with the teacher of the moment, (times, K, M), and with each other,
        (times, K, K).
    error
        The generalisation error against the teacher of the moment, (times,). For LVQ, it weights
        the two `class_errors` by their priors.
    diverged_at
        The time at which the weights ran away, or NaN. Later values are NaN too, except for erf
        units, which only saturate.
    class_errors
        For LVQ, each class's error, (times, 2). Otherwise None.
    teacher_errors
        Where teachers take turns, the error against each, (times, teachers). Otherwise None.
    V
        The weights of a second hidden layer, (times, units, K), or None.
    """

    alphas: Array
    R: Array
    Q: Array
    error: Array
    diverged_at: Array
    class_errors: Array | None = None
    teacher_errors: Array | None = None
    V: Array | None = None

    @property
    def specialisation(self) -> Array:
        """By how much each student's best teacher leads its second: shape (times, K)."""
        ranked = np.sort(self.R)[..., -2:]
        return ranked[..., -1] - ranked[..., 0]

    @property
    def balanced_error(self) -> Array | None:
        """For LVQ, the plain mean of the class errors."""
        return None if self.class_errors is None else self.class_errors.mean(axis=-1)

    @property
    def divergence(self) -> str:
        """A sentence if the weights ran away, else nothing."""
        moments = self.diverged_at[np.isfinite(self.diverged_at)]
        if not moments.size:
            return ""
        runs = f" in {moments.size} of {self.diverged_at.size} runs, first"
        return (
            f"Learning diverged{runs if self.diverged_at.size > 1 else ''} at α = "
            f"{moments.min():.4g}: the weights ran away. A smaller eta or a larger gamma helps."
        )

    def to_frame(self) -> "pl.DataFrame":
        """A row for each run and time, with the students' mean specialisation."""
        import polars as pl

        columns = {"run": np.arange(len(self.error))[:, None]} if self.error.ndim == 2 else {}
        columns |= {"alpha": self.alphas, "error": self.error}
        if self.class_errors is not None:
            columns["balanced_error"] = np.asarray(self.balanced_error)
            columns |= {f"error_{j + 1}": self.class_errors[..., j] for j in range(2)}
        if self.teacher_errors is not None:
            by_teacher = enumerate(np.moveaxis(self.teacher_errors, -1, 0), 1)
            columns |= {f"error_teacher_{number}": errors for number, errors in by_teacher}
        columns["specialisation"] = self.specialisation.mean(axis=-1)
        K, M = self.R.shape[-2:]
        columns |= {f"R_{i + 1}_{m + 1}": self.R[..., i, m] for i, m in np.ndindex(K, M)}
        columns |= {f"Q_{i + 1}_{k + 1}": self.Q[..., i, k] for i, k in np.ndindex(K, K) if i <= k}
        if self.V is not None:
            weights = np.ndindex(self.V.shape[-2:])
            columns |= {f"V_{j + 1}_{i + 1}": self.V[..., j, i] for j, i in weights}
        columns["diverged_at"] = self.diverged_at[..., None]
        shape = self.error.shape
        flat = {name: np.broadcast_to(values, shape).ravel() for name, values in columns.items()}
        return pl.DataFrame(flat, nan_to_null=True)

    def __repr__(self) -> str:
        source = f"{len(self.error)} runs" if self.error.ndim == 2 else "N → ∞"
        last = self.alphas.argmax()
        error = self.error[..., last].mean()
        return f"<Curves, {source}: error {error:.4g} at α = {self.alphas[last]:g}>"
