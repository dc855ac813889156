"""The committee machine, with weight decay as its only means of forgetting."""

from typing import Any, ClassVar

from driftkeep.neural.strategy import Strategy


class Committee(Strategy):
    """Lets old weights fade, which helps to follow drift and does nothing to keep the past.

    Straat et al. (2018), "Statistical mechanics of on-line learning under concept drift".
    """

    defaults: ClassVar[dict[str, Any]] = {"network": "committee", "weight_decay": 0.1}
