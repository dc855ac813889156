"""The ONNX graph, traced from array code: samples to windows to features to probabilities."""

import json

import numpy as np

from driftkeep import __version__
from driftkeep.calibration.adjustment import acts
from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.export.frozen import Frozen
from driftkeep.features import plain
from driftkeep.features.extractor import LARGEST_SAMPLE
from driftkeep.features.plain import Tensor, constant, take
from driftkeep.learners.expansion import UNIT
from driftkeep.learners.predictor import PRIOR_DIMENSIONS, Predictor

try:
    import ndonnx as xp
    import onnx
    import onnxruntime
except ModuleNotFoundError as error:
    raise InputError(
        "an ONNX export needs the extra: run pip install '.[onnx]' in driftkeep's folder"
    ) from error

LONGEST_WINDOW = 4096
"""In samples. The graph's Fourier transform is a table, of 64 MiB at this length."""


def serialised(frozen: Frozen) -> bytes:
    layout, recipe = frozen.layout, frozen.derived.memory.features.recipe()
    if layout.length > LONGEST_WINDOW:
        raise InputError(
            f"an ONNX export takes windows of at most {LONGEST_WINDOW:,} samples, and this model's "
            f"have {layout.length:,}; export it to C, or learn one with a shorter --window"
        )
    samples = xp.argument(shape=("time", len(layout.channels)), dtype=xp.float32)
    count = xp.reshape(samples.dynamic_shape[:1], ())
    windows = _windows(frozen, _calibrated(frozen, _mended(samples)), count)
    chances = _probabilities(frozen.predictor, plain.features(recipe, windows))
    # Too short a signal was answered all the same, since runtimes stumble over empty tensors.
    rows = chances.dynamic_shape[0] * xp.astype(count >= layout.shortest_clip, xp.int64)
    chances = xp.reshape(chances[:rows, :], (-1, len(frozen.predictor.labels)))
    model = xp.build({"samples": samples}, {"probabilities": chances})
    model.graph.output[0].type.tensor_type.shape.dim[0].dim_param = "windows"
    model.producer_name, model.producer_version = "driftkeep", __version__
    facts = {
        "classes": list(frozen.predictor.labels),
        "channels": layout.channels,
        "rate": layout.rate,
        "window": layout.length / layout.rate,
        "hop": frozen.hop,
        "start": frozen.first_window * frozen.hop,
    }
    onnx.helper.set_model_props(model, {name: json.dumps(fact) for name, fact in facts.items()})
    return model.SerializeToString()


def labels(model: bytes, windows: Array) -> Array:
    """ONNX Runtime's best guess for each of `(n, channels, length)` windows."""
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    each = (session.run(None, {"samples": np.ascontiguousarray(own.T)})[0] for own in windows)
    return np.array([chances.argmax() for chances in each], int)


def _mended(samples: Tensor) -> Tensor:
    """A sample with a missing value is replaced by the last whole one. There is at least one."""
    whole = xp.all(xp.abs(samples) < np.inf, axis=1)
    zero = constant(np.zeros((1, samples.shape[1])), samples)
    latest = xp.cumulative_sum(xp.astype(whole, xp.int64))
    latest = xp.concat([xp.clip(latest - 1, min=0), xp.asarray(np.zeros(1, np.int64))])
    mended = xp.take(xp.concat([samples[whole], zero]), latest, axis=0)
    return xp.clip(mended, min=-LARGEST_SAMPLE, max=LARGEST_SAMPLE)


def _calibrated(frozen: Frozen, samples: Tensor) -> Tensor:
    if not acts(frozen.calibration):
        return samples
    offset, matrix = frozen.affine()
    return plain.times(samples - constant(offset, samples), matrix)


def _windows(frozen: Frozen, samples: Tensor, count: Tensor) -> Tensor:
    """The windows of `count` samples, mirrored at both ends. One alone if they fill no more."""
    length, step, per_hop = frozen.layout.length, frozen.layout.step, frozen.per_hop
    is_clip, first = count <= length, xp.asarray(np.int64(frozen.first_window))
    last = ((count + (frozen.overhang - length + 1)) * per_hop - 1) // step
    starts = xp.arange(first, xp.where(is_clip, first, last) + 1) * step // per_hop
    starts = xp.where(is_clip, (count - length) // 2, starts)
    period = xp.clip(2 * count - 2, min=1)
    rows = xp.abs(starts[:, None] + xp.asarray(np.arange(length, dtype=np.int64))) % period
    rows = xp.reshape(xp.minimum(rows, period - rows), (-1,))
    windows = xp.reshape(xp.take(samples, rows, axis=0), (-1, length, len(frozen.layout.channels)))
    return xp.permute_dims(windows, (0, 2, 1))


def _probabilities(predictor: Predictor, x: Tensor) -> Tensor:
    layer, shared = predictor.layer, predictor.shared
    whole = xp.round(x * UNIT)
    one, other = (take(whole, layer.inputs[:, n]) * constant(layer.signs[:, n], x) for n in (0, 1))
    units = xp.clip(one + other + constant(layer.biases, x), min=0.0)
    # Features that the layer folds together share their weights.
    columns = np.r_[np.arange(x.shape[1]) % layer.direct, layer.direct : layer.size]
    place = plain.times(xp.concat([whole, units], axis=1), predictor.basis[:, columns].T)
    place = place - constant(predictor.centre, x)
    nearest = xp.min(_squares(place[:, :shared], predictor.points[:, :shared]), axis=1)[:, None]
    misfit = (PRIOR_DIMENSIONS + xp.clip(nearest, min=0.0)) / (PRIOR_DIMENSIONS + shared)
    squares = _squares(place, predictor.points)
    gaps = xp.min(squares, axis=1, keepdims=True) - squares
    densities = xp.exp(gaps / (2 * predictor.temperature * (0.5 + misfit)))
    owned = predictor.weights[:, None] * np.eye(len(predictor.labels))[predictor.owners]
    chances = plain.times(densities, owned)
    return chances / xp.sum(chances, axis=1, keepdims=True)


def _squares(rows: Tensor, points: Array) -> Tensor:
    """The squared distance from each row to each point."""
    own = xp.sum(rows * rows, axis=1, keepdims=True)
    return own + plain.times(rows, -2 * points.T) + constant(np.square(points).sum(axis=1), rows)
