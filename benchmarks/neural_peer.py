"""Times Avalanche's replay for benchmarks/neural.py, which runs this in Avalanche's environment.

Arguments: a file of stages, then a JSON list of settings. Prints CPU-seconds per update for each.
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


def dataset(x, y):
    rows = TensorDataset(torch.from_numpy(x), torch.from_numpy(y))
    return make_dataset(rows, targets=y.tolist(), task_labels=0)


def seconds_per_update(x, y, width, batch, epochs, per_class, online, lean):
    classes = int(y.max()) + 1
    model = nn.Sequential(nn.Linear(x.shape[2], width), nn.ReLU(), nn.Linear(width, classes))
    size = per_class * classes
    buffer = ClassBalancedBuffer(size, adaptive_size=False, total_num_classes=classes)
    strategy = Naive(
        model=model,
        optimizer=torch.optim.Adam(model.parameters(), fused=True),
        criterion=nn.CrossEntropyLoss(),
        train_mb_size=batch,
        train_epochs=epochs,
        plugins=[ReplayPlugin(size, storage_policy=buffer if lean else None)],
        evaluator=EvaluationPlugin(loggers=[]),
    )
    first, *later = benchmark_from_datasets(train=list(map(dataset, x, y))).train_stream
    strategy.train(first)
    updates, began = strategy.clock.train_iterations, time.process_time()
    for experience in split_online_stream(later, batch) if online else later:
        strategy.train(experience)
    return (time.process_time() - began) / (strategy.clock.train_iterations - updates)


if __name__ == "__main__":
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", DeprecationWarning)
    stages = np.load(sys.argv[1])
    runs = json.loads(sys.argv[2])
    print(json.dumps([seconds_per_update(stages["x"], stages["y"], **run) for run in runs]))
