"""Which method suits your data, and what does it lose? See `evaluate`."""

from driftkeep.evaluation.evaluator import evaluate
from driftkeep.evaluation.examples import Examples
from driftkeep.evaluation.measures import average_accuracy, backward_transfer, forgetting
from driftkeep.evaluation.preparation import prepare
from driftkeep.evaluation.results import Evaluation
from driftkeep.evaluation.splits import LeakError
from driftkeep.evaluation.typesetting import latex, markdown

__all__ = [
    "Evaluation",
    "Examples",
    "LeakError",
    "average_accuracy",
    "backward_transfer",
    "evaluate",
    "forgetting",
    "latex",
    "markdown",
    "prepare",
]
