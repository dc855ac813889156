"""Avalanche's replay, for benchmarks that run this file in Avalanche's own environment.

Arguments: "speed" or "accuracy", a file of arrays, and a JSON list of settings. It prints a
figure for each of those.
"""

import json
import sys
import time
import warnings

import numpy as np
import torch
from avalanche.benchmarks import benchmark_from_datasets
from avalanche.benchmarks.scenarios.online import split_online_stream
from avalanche.benchmarks.utils import _make_taskaware_classification_dataset as make_dataset
from avalanche.training import Naive
from avalanche.training.plugins import EvaluationPlugin, ReplayPlugin
from avalanche.training.storage_policy import ClassBalancedBuffer
from torch import nn
from torch.utils.data import TensorDataset


def experiences(xs, ys):
    def dataset(x, y):
        rows = TensorDataset(torch.from_numpy(x), torch.from_numpy(y))
        return make_dataset(rows, targets=y.tolist(), task_labels=0)

    return benchmark_from_datasets(train=list(map(dataset, xs, ys))).train_stream


def replay(x, y, width=128, batch=32, epochs=5, per_class=200, lean=True):
    classes = int(y.max()) + 1
    model = nn.Sequential(nn.Linear(x.shape[-1], width), nn.ReLU(), nn.Linear(width, classes))
    size = per_class * classes
    buffer = ClassBalancedBuffer(size, adaptive_size=False, total_num_classes=classes)
    return Naive(
        model=model,
        optimizer=torch.optim.Adam(model.parameters(), fused=True),
        criterion=nn.CrossEntropyLoss(),
        train_mb_size=batch,
        train_epochs=epochs,
        plugins=[ReplayPlugin(size, storage_policy=buffer if lean else None)],
        evaluator=EvaluationPlugin(loggers=[]),
    )


def speed(x, y, online, **settings):
    """CPU-seconds for an update after the first stage."""
    strategy = replay(x, y, **settings)
    first, *later = experiences(x, y)
    strategy.train(first)
    updates, began = strategy.clock.train_iterations, time.process_time()
    for experience in split_online_stream(later, settings["batch"]) if online else later:
        strategy.train(experience)
    return (time.process_time() - began) / (strategy.clock.train_iterations - updates)


def accuracy(x, y, stages, tests, run, seed):
    """The accuracy on `tests[run]`, after learning the stages that `stages[run]` numbers."""
    torch.manual_seed(seed)
    strategy, test = replay(x, y), tests[run]
    lessons = [stages[run] == stage for stage in range(stages[run].max() + 1)]
    for experience in experiences([x[rows] for rows in lessons], [y[rows] for rows in lessons]):
        strategy.train(experience)
    answers = strategy.model.eval()(torch.from_numpy(x[test])).argmax(dim=1)
    return float(np.mean(answers.numpy() == y[test]))


if __name__ == "__main__":
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", DeprecationWarning)
    measure, arrays = (
        {"speed": speed, "accuracy": accuracy}[sys.argv[1]],
        dict(np.load(sys.argv[2])),
    )
    print(json.dumps([measure(**arrays, **settings) for settings in json.loads(sys.argv[3])]))
