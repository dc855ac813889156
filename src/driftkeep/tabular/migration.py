"""Bring a saved `Mixture` from before labels had their own delays up to date."""

import numpy as np

from driftkeep.contract import State


def migrated(state: State) -> State:
    if "due" in state["queue"]:
        return state
    members, watch = state["members"], state["watch"]
    classify, seen, told, review_at, outputs, first, waiting, *running = members["status"]
    labels = members["recent"]["y"]
    last = labels[(told - 1) % len(labels)]
    status = [classify, seen, told, review_at, outputs, waiting, -1, *running, last]
    trackers = members["trackers"]
    owed = np.zeros(np.shape(trackers["covariance"])[:2])

    queue = {name: np.roll(ring, -first, axis=0) for name, ring in state["queue"].items()}
    # The delay was not saved. It is at least as long as the oldest label has waited.
    due = queue["number"] + (seen - queue["number"][0])

    history = np.reshape(watch["tally"]["history"], (-1, 2))[:, [0, 1, 1]]
    return state | {
        "members": members | {"status": status, "trackers": trackers | {"owed": owed}},
        "queue": queue | {"due": due, "order": np.arange(len(due))},
        "watch": watch | {"tally": watch["tally"] | {"history": history}},
    }
