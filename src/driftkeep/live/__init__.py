"""Learning from samples as they come."""

from driftkeep.live.stream import Live, Update, Window
from driftkeep.live.warming import warm_up

__all__ = ["Live", "Update", "Window", "warm_up"]
