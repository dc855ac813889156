"""Learning and predicting over many subjects, on local cores or on a Dask cluster."""

from driftkeep.fleet.common import learn_common
from driftkeep.fleet.learning import Learned
from driftkeep.fleet.personal import learn_personal, personal_path
from driftkeep.fleet.predicting import diary, recognise
from driftkeep.fleet.survey import Failure, Fleet

__all__ = [
    "Failure",
    "Fleet",
    "Learned",
    "diary",
    "learn_common",
    "learn_personal",
    "personal_path",
    "recognise",
]
