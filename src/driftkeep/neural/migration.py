"""A learner's state from a model file of format 1, as it is saved today."""

import torch

from driftkeep.contract import State
from driftkeep.neural.plain import from_plain, to_plain


def up_to_date(state: State) -> State:
    """Format 1 always trained with AdamW, and kept three bare tensors for each weight."""
    if "optimiser" in state["made_with"]:
        return state
    made_with = state["made_with"] | {"optimiser": "adamw"}
    return state | {"made_with": made_with, "members": list(map(_member, state["members"]))}


def _member(state: State) -> State:
    moments = from_plain(state["moments"], torch.device("cpu"))
    kept = {
        name: (list(mean.shape), {"step": updates, "exp_avg": mean, "exp_avg_sq": square})
        for name, (mean, square, updates) in moments.items()
    }
    return state | {"optimiser": to_plain(kept)}
