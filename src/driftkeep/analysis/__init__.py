"""What a model's answers add up to: minutes of each activity, and scores against labels."""

from driftkeep.analysis.diary import VALID_HOURS, Diary, check_summary
from driftkeep.analysis.scoring import Score, score
from driftkeep.pipeline.answers import NOT_WORN, UNKNOWN

__all__ = [
    "NOT_WORN",
    "UNKNOWN",
    "VALID_HOURS",
    "Diary",
    "Score",
    "check_summary",
    "score",
]
