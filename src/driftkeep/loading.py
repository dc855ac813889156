"""Open a model file as the kind of model that it holds."""

from typing import TYPE_CHECKING, Any

import numpy as np

import driftkeep
from driftkeep import store
from driftkeep.errors import InputError

if TYPE_CHECKING:
    from driftkeep.recognizer import Recognizer

_CLASSES = {"recognizer": "Recognizer", "classifier": "Classifier", "regressor": "Regressor"}
_MISFITS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
)


def load(path: store.PathLike, **options: Any) -> Any:
    """Open a saved model.

    Parameters
    ----------
    path
        A file that a model's `save` wrote.
    **options
        For a `Recognizer` only: keywords of its constructor. A file holds no code, so a network or
        a strategy of your own must be given again: `load(path, network=MyNetwork())`. The window,
        hop, seed and rate can't be changed.

    Returns
    -------
    Recognizer, Classifier or Regressor
        Whichever was saved.
    """
    kind, state, version = store.read(path)
    if options and kind != "recognizer":
        raise InputError(f"{path} is a model of feature tables, which takes no {min(options)}=")
    try:
        with np.errstate(invalid="raise"):  # such as NaN where a whole number belongs
            if kind == "recognizer" and version == 1:
                from driftkeep.memory.format1 import migrated

                state = migrated(state)
            model = getattr(driftkeep, _CLASSES[kind]).from_state(state, **options)
            if kind == "recognizer":
                model.check()
            return model
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except _MISFITS as error:
        raise InputError(f"{path}: its contents are not those of a model ({error!r})") from error


def load_recognizer(path: store.PathLike, otherwise: str) -> "Recognizer":
    """The model of recordings in `path`. `otherwise` ends the refusal of a model of tables."""
    model = load(path)
    if not isinstance(model, driftkeep.Recognizer):
        raise InputError(f"{path} is a model of feature tables, {otherwise}")
    return model
