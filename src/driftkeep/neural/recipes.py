"""From a method such as `"replay+ewc:cnn:online"` to its learner."""

import inspect
import re
from dataclasses import fields
from typing import Any

from torch import nn

from driftkeep._support.words import option_value
from driftkeep.contract import Problem
from driftkeep.errors import InputError
from driftkeep.neural.learner import NeuralLearner
from driftkeep.neural.settings import NETWORKS, Settings
from driftkeep.neural.strategies import STRATEGIES
from driftkeep.neural.strategy import Strategy

Part = Strategy | type[Strategy]

# A colon before a digit belongs to a device, as in cuda:1.
_SEPARATOR = re.compile(r"[:,](?!\d)")
_SETTINGS = [field.name for field in fields(Settings)]
_SPELLINGS = {"optimizer": "optimiser"}


def make_learner(method: Any, problem: Problem, seed: int = 0, **options: Any) -> NeuralLearner:
    """Make a neural learner, to train on arrays without a `Recognizer`.

    Parameters
    ----------
    method
        A string, a `Strategy` or its class, or a list of these. A string joins strategies with `+`.
        Each `:` then adds a network, `online`, `converge` or `option=value`, as in
        `"replay+ewc:cnn:epochs=10"`.
    problem
        The task and the shape of a row, as a `driftkeep.contract.Problem`.
    seed
        Fixes the random numbers.
    **options
        Any that `options_of(method)` lists. They win over those in the string.

    Returns
    -------
    NeuralLearner
        An untaught learner, with the methods of `driftkeep.contract.Learner`.
    """
    parts, spelled = _parse(method)
    options = {_SPELLINGS.get(name, name): value for name, value in (spelled | options).items()}
    takers = _takers(parts)
    for name in options:
        if name not in _SETTINGS and name not in takers:
            known = ", ".join([*takers, *_SETTINGS])
            raise InputError(f"this method has no option {name!r}; it has {known}")
    wishes = {name: value for part in parts for name, value in part.defaults.items()}
    if (
        isinstance(options.get("network"), nn.Module)
        or options.get("optimiser", "adamw") != "adamw"
    ):
        # It would wear away a network that its user has trained, and only AdamW scales it so.
        wishes.pop("weight_decay", None)
    options = wishes | options
    strategies = [_build(part, options, takers) for part in parts]
    settings = Settings(**{name: options[name] for name in _SETTINGS if name in options})
    return NeuralLearner(problem, strategies, settings, int(seed))


def options_of(method: Any) -> list[str]:
    """List the options that a method takes.

    Parameters
    ----------
    method
        As in `make_learner`.

    Returns
    -------
    list of str
        The names of its strategies' options, and then of those that all methods have.
    """
    return [*_takers(_parse(method)[0]), *_SETTINGS, *_SPELLINGS]


def _parse(method: Any) -> tuple[list[Part], dict[str, Any]]:
    parts: list[Part] = []
    options: dict[str, Any] = {}
    for item in method if isinstance(method, list | tuple) else [method]:
        if isinstance(item, str):
            names, *words = _SEPARATOR.split(item.lower())
            parts += [_named(name.strip()) for name in names.split("+")]
            options.update(_option(word.strip()) for word in words)
        elif issubclass(_class_of(item), Strategy):
            parts.append(item)
        else:
            raise InputError(f"a method is a name, a Strategy or a list of them, not {item!r}")
    kinds = list(map(_class_of, parts))
    if not kinds or len(set(kinds)) < len(kinds):
        raise InputError("a method needs at least one strategy, and takes each only once")
    return parts, options


def _named(name: str) -> type[Strategy]:
    if name == "ridge":
        raise InputError("ridge stands alone: it takes no options, and joins no strategy")
    if name not in STRATEGIES:
        raise InputError(
            f"no method {name!r}: choose ridge alone, or join any of {', '.join(STRATEGIES)} with +"
        )
    return STRATEGIES[name]


def _option(word: str) -> tuple[str, Any]:
    if word in NETWORKS:
        return "network", word
    if word in ("online", "converge"):
        return word, True
    name, equals, value = map(str.strip, word.partition("="))
    if not equals:
        choices = ", ".join([*NETWORKS, "online", "converge"])
        raise InputError(f"{word!r} can't follow a method's name; {choices} or option=value can")
    return name.replace("-", "_"), option_value(value)


def _takers(parts: list[Part]) -> dict[str, tuple[type, str]]:
    """For each option, the class that takes it, and as which argument.

    Every argument goes by a full name, such as `ewc_strength`, and by its own unless shared.
    """
    classes = [part for part in parts if isinstance(part, type)]
    arguments = [(kind, name) for kind in classes for name in inspect.signature(kind).parameters]
    names = [name for _, name in arguments]
    short = {name: (kind, name) for kind, name in arguments if names.count(name) == 1}
    return short | {f"{kind.__name__.lower()}_{name}": (kind, name) for kind, name in arguments}


def _build(part: Part, options: dict[str, Any], takers: dict[str, tuple[type, str]]) -> Strategy:
    if isinstance(part, Strategy):
        return part
    given = ((takers[option], value) for option, value in options.items() if option in takers)
    return part(**{name: value for (kind, name), value in given if kind is part})


def _class_of(part: Any) -> type:
    return part if isinstance(part, type) else type(part)
