"""Says what it costs when a device gives less than the model was made for."""

from collections.abc import Iterable

from driftkeep.memory.memory import Memory
from driftkeep.windows import View
from driftkeep.windows.layout import Signal


def view_notes(memory: Memory, signals: Iterable[Signal], learning: bool) -> list[str]:
    """A sentence for each lesser view among `signals`, which names the first that has it."""
    firsts: dict[View, Signal] = {}
    for signal in signals:
        firsts.setdefault(memory.view_of(signal), signal)
    taught = (
        " Its labels serve such devices. If it alone teaches an activity, every device is answered "
        "from these features."
    )
    return [
        f"{signal.name} {_lacking(memory, view)}, so it is answered from "
        f"{memory.features.available(view).mean():.0%} of the model's features. Expect a few "
        f"points less accuracy, mostly between look-alike activities.{taught * learning}"
        for view, signal in firsts.items()
        if any(view)
    ]


def _lacking(memory: Memory, view: View) -> str:
    missing = ", ".join(memory.layout.channels[channel] for channel in view.missing)
    faults = [f"has no {missing}"] * bool(missing)
    return " and ".join(
        faults + [f"is slower than the model's {memory.layout.rate:g} Hz"] * view.slow
    )


def unused_channels(memory: Memory, signals: Iterable[Signal]) -> list[str]:
    """For a new model, a sentence on any channels that it leaves out."""
    given = dict.fromkeys(channel for signal in signals for channel in signal.channels)
    unused = ", ".join(channel for channel in given if channel not in memory.layout.channels)
    return [f"The new model does without {unused}, which some of its recordings lack."] * bool(
        unused
    )
