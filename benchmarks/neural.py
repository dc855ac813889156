"""The cost of one replay update, beside Avalanche and a bare PyTorch loop."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

from benchmarks.harness import Figure
from driftkeep.contract import Problem
from driftkeep.neural import make_learner

TITLE = "Neural training speed"
METHOD = (
    "A simulated table of 303 features, six classes two at a time, an MLP of 128 units, fused "
    "Adam, 200 rows kept of each class, one thread. CPU time per update after the first stage, "
    "buffer upkeep included. The bare loop draws from ready tensors and keeps no buffer. "
    "Avalanche runs without loggers or metrics, under the interpreter named by `AVALANCHE_PYTHON`. "
    "Online, its default buffer slows down with every update; these are the first 384."
)

FEATURES, WIDTH, PER_CLASS, STAGES = 303, 128, 200, 3
MODES = {
    "Staged replay update, 32 + 32 rows": {"batch": 32, "epochs": 5, "online": False},
    "Online replay update, 10 + 10 rows": {"batch": 10, "epochs": 1, "online": True},
}
BUFFERS = {"its default buffer": False, "its class-balanced buffer": True}


def simulated_stages(rows=1_920):
    random = np.random.default_rng(0)
    y = 2 * np.arange(STAGES)[:, None] + random.integers(2, size=(STAGES, rows))
    centres = 0.1 * random.normal(size=(2 * STAGES, FEATURES))
    return (centres[y] + random.normal(size=(*y.shape, FEATURES))).astype(np.float32), y


def ours(x, y, batch, epochs, online):
    options = {"batch": batch, "epochs": epochs, "online": online, "buffer": PER_CLASS}
    learner = make_learner("replay", Problem(FEATURES), width=WIDTH, **options)
    labels, rows = y.astype(str), y.shape[1]
    step = batch if online else rows
    times = []
    for stage in range(STAGES):
        began = time.process_time()
        for first in range(0, rows, step):
            learner.learn(x[stage, first : first + step], labels[stage, first : first + step])
        learner.end_stage()
        times.append(time.process_time() - began)
    return np.mean(times[1:]) / (epochs * rows / batch)


def bare_loop(x, y, batch, epochs, online):
    model = nn.Sequential(nn.Linear(FEATURES, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 2 * STAGES))
    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    x, y, rows = torch.from_numpy(x), torch.from_numpy(y), y.shape[1]
    old_x, old_y = x[0, : 2 * PER_CLASS], y[0, : 2 * PER_CLASS]
    began = time.process_time()
    for stage in range(1, STAGES):
        for _ in range(epochs):
            for new in (torch.arange(rows) if online else torch.randperm(rows)).split(batch):
                old = torch.randint(len(old_y), (batch,))
                outputs = model(torch.cat([x[stage, new], old_x[old]]))
                loss = nn.functional.cross_entropy(outputs, torch.cat([y[stage, new], old_y[old]]))
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
    return (time.process_time() - began) / ((STAGES - 1) * epochs * rows / batch)


def run_peer(measure, arrays, settings):
    """Avalanche's figure for each of the `settings`, or None where it is not at hand."""
    if not (python := os.environ.get("AVALANCHE_PYTHON")):
        return None
    with tempfile.TemporaryDirectory() as folder:
        file, script = Path(folder) / "arrays.npz", Path(__file__).with_name("neural_peer.py")
        np.savez(file, **arrays)
        command = [python, "-P", script, measure, file, json.dumps(settings)]
        done = subprocess.run(command, check=True, capture_output=True, text=True, cwd=folder)
    return json.loads(done.stdout.splitlines()[-1])


def measure():
    torch.set_num_threads(1)
    x, y = simulated_stages()
    for what, mode in MODES.items():
        pairs = [(ours(x, y, **mode), bare_loop(x, y, **mode)) for _ in range(5)]
        own, bare = np.min(pairs, axis=0)
        shown = f"{own * 1e3:.2f} ms"
        yield Figure(what, shown, f"bare loop {bare * 1e3:.2f} ms", f"{own / bare:.2f}× its time")
        runs = [
            mode | {"width": WIDTH, "per_class": PER_CLASS, "lean": n} for n in BUFFERS.values()
        ]
        if not (peers := run_peer("speed", {"x": x, "y": y}, runs)):
            yield Figure(what, shown, "Avalanche skipped: AVALANCHE_PYTHON is not set")
            continue
        for buffer, peer in zip(BUFFERS, peers, strict=True):
            beside = f"Avalanche, {buffer}, {peer * 1e3:.1f} ms"
            yield Figure(what, shown, beside, f"{peer / own:.1f}× as fast")
