"""No protection: the baseline."""

from driftkeep.neural.strategy import Strategy


class Finetune(Strategy):
    """Trains on each stage as it comes, and forgets whatever that stage does not repeat."""
