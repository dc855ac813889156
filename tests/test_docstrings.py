"""Every parameter of a public callable is named in its docstring."""

import inspect
import re
from importlib import import_module

import pytest

# For each module, its public names. None stands for its `__all__`.
PUBLIC = {
    "driftkeep": None,
    "driftkeep.analysis": None,
    "driftkeep.evaluation": None,
    "driftkeep.export": None,
    "driftkeep.fleet": None,
    "driftkeep.io.recording": ["Recordings"],
    "driftkeep.live": None,
    "driftkeep.neural": None,
    "driftkeep.pipeline.outcome": ["Outcome"],
    "driftkeep.report": None,
    "driftkeep.river": None,
    "driftkeep.simulated": ["turned", "wearer"],
    "driftkeep.theory": None,
}
EXTRAS = {"driftkeep.neural": "torch", "driftkeep.river": "river"}
# Only the library calls these. A class's name stands for its constructor.
INTERNAL = {
    "Dynamics.curves",
    "Dynamics.rule",
    "Dynamics.slopes",
    "Dynamics.slopes_under",
    "Evaluation",
    "Examples",
    "Examples.most_among_overlaps",
    "LVQ.rule",
    "Outcome.of",
    "Recognizer.prepare",
}


def callables(public):
    """It and its methods, but for those that another library defines."""
    if not callable(public) or (inspect.isclass(public) and issubclass(public, Exception)):
        return
    yield public
    for name, member in inspect.getmembers(public) if inspect.isclass(public) else ():
        home = getattr(member, "__module__", None) or ""
        if inspect.isroutine(member) and home.startswith("driftkeep") and not name.startswith("_"):
            yield member


def unnamed(function):
    """The parameters that are neither in backticks nor head an entry of a NumPy section."""
    text = inspect.cleandoc(function.__doc__ or "")
    entries = re.findall(r"^([\w*, ]+)\n    \S", text, re.MULTILINE)
    named = {*re.findall(r"\w+", " ".join(entries)), *re.findall(r"`(\w+)`", text), "self"}
    parameters = inspect.signature(function).parameters
    return [name for name in parameters if name not in named and not name.startswith("_")]


@pytest.mark.parametrize("module_name", PUBLIC)
def test_every_parameter_is_named(module_name):
    if module_name in EXTRAS:
        pytest.importorskip(EXTRAS[module_name])
    module = import_module(module_name)
    missing = {
        function.__qualname__: names
        for name in PUBLIC[module_name] or module.__all__
        for function in callables(getattr(module, name))
        if function.__qualname__ not in INTERNAL and (names := unnamed(function))
    }
    assert not missing
