"""Continual learning on drifting sensor streams."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from driftkeep.errors import InputError

if TYPE_CHECKING:
    from driftkeep.estimators import Classifier, Regressor
    from driftkeep.events import Event
    from driftkeep.io import read
    from driftkeep.live import Live
    from driftkeep.loading import load
    from driftkeep.recognizer import Recognizer

__version__ = "0.1.0"
__all__ = ["Classifier", "Event", "InputError", "Live", "Recognizer", "Regressor", "load", "read"]

_HOMES = {
    "Classifier": "estimators",
    "Event": "events",
    "Live": "live",
    "Recognizer": "recognizer",
    "Regressor": "estimators",
    "load": "loading",
    "read": "io",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import driftkeep` and `--help` load nothing heavy."""
    if name not in _HOMES:
        raise AttributeError(f"module 'driftkeep' has no attribute {name!r}")
    return getattr(import_module(f"driftkeep.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
