"""Learners that train a PyTorch network and fight forgetting with strategies that combine."""

from driftkeep.neural.buffer import ReplayBuffer
from driftkeep.neural.model import Model
from driftkeep.neural.recipes import make_learner, options_of
from driftkeep.neural.rows import Batch, Rows
from driftkeep.neural.strategy import Strategy

__all__ = ["Batch", "Model", "ReplayBuffer", "Rows", "Strategy", "make_learner", "options_of"]
