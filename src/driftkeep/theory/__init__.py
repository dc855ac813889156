"""Online learning under drift, solved and simulated: committee machines and LVQ1."""

from driftkeep.theory.committee import Committee
from driftkeep.theory.curves import Curves, DivergenceWarning
from driftkeep.theory.lvq import LVQ
from driftkeep.theory.paper import reproduce
from driftkeep.theory.plots import plot_curves, plot_overlaps, plot_sweep
from driftkeep.theory.questions import best_eta, best_gamma, final_error, plateau_length
from driftkeep.theory.sweeps import sweep
from driftkeep.theory.thresholds import critical_delta, critical_eta, runaway_eta

__all__ = [
    "LVQ",
    "Committee",
    "Curves",
    "DivergenceWarning",
    "best_eta",
    "best_gamma",
    "critical_delta",
    "critical_eta",
    "final_error",
    "plateau_length",
    "plot_curves",
    "plot_overlaps",
    "plot_sweep",
    "reproduce",
    "runaway_eta",
    "sweep",
]
