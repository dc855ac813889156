"""Pays for compiling and solving before a stream begins, so that its first answers are prompt."""

from driftkeep import simulated
from driftkeep.live.stream import Live
from driftkeep.recognizer import Recognizer

_QUARTER_TURN = [[0, -1, 0], [1, 0, 0], [0, 0, 1]]


def warm_up(model: Recognizer) -> None:
    """Run every kernel once on simulated motion, turned midway, and have `model` solve itself."""
    bouts = [("walking", 20), ("running", 20)] * 2
    frame = simulated.turned(simulated.wearer(bouts), _QUARTER_TURN, since=40)
    with Live(Recognizer(), smooth=1) as rehearsal:
        rehearsal.feed(frame.write_csv())
    with model.lock:
        model.check()
