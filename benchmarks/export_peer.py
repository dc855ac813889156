"""The usual way onto a microcontroller: statistics of each window, and emlearn's random forest."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks import export_board
from driftkeep.export import c_text

with np.errstate():  # On import, emlearn makes every NumPy warning an error.
    import emlearn

TREES = (10, 30, 100)
_INCLUDE = [f"-I{emlearn.includedir}", "-w"]
_NODE_BYTES, _CODE_BYTES, _EACH, _RANGE = 8, 5 << 10, 11, 30_000

# Of each channel and each triad's size: mean, spread, least, greatest, quartiles, skew, kurtosis,
# mean absolute step and mean crossings. Then the correlation of each pair of channels.
_FEATURES = """
#include <math.h>
enum { SIGNALS = CHANNELS + TRIADS };
static float x[SIGNALS][LENGTH], ordered[LENGTH];
void measure(const float window[LENGTH][CHANNELS], float *out) {
    float spreads[SIGNALS];
    for (int t = 0; t < LENGTH; t++) {
        for (int c = 0; c < CHANNELS; c++) x[c][t] = window[t][c];
        for (int k = 0; k < TRIADS; k++) {
            const float *v = window[t] + 3 * k;
            x[CHANNELS + k][t] = sqrtf(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
        }
    }
    for (int s = 0; s < SIGNALS; s++) {
        float mean = 0, m2 = 0, m3 = 0, m4 = 0, steps = 0, crossings = 0;
        for (int t = 0; t < LENGTH; t++) mean += (ordered[t] = x[s][t]) / LENGTH;
        for (int gap = 40; gap; gap /= 3)
            for (int t = gap, at; t < LENGTH; t++) {
                float value = ordered[t];
                for (at = t; at >= gap && ordered[at - gap] > value; at -= gap)
                    ordered[at] = ordered[at - gap];
                ordered[at] = value;
            }
        for (int t = 0; t < LENGTH; t++) {
            float d = x[s][t] -= mean;
            m2 += d * d, m3 += d * d * d, m4 += d * d * d * d;
            if (t) steps += fabsf(d - x[s][t - 1]), crossings += d * x[s][t - 1] < 0;
        }
        float spread = spreads[s] = sqrtf(m2 / LENGTH) + 1e-6f, cube = spread * spread * spread;
        *out++ = mean, *out++ = spread, *out++ = steps, *out++ = crossings;
        *out++ = m3 / LENGTH / cube, *out++ = m4 / LENGTH / cube / spread;
        for (int q = 0; q < 5; q++) *out++ = ordered[q * (LENGTH - 1) / 4];
    }
    for (int a = 0; a < CHANNELS; a++)
        for (int b = 0; b < a; b++) {
            float sum = 0;
            for (int t = 0; t < LENGTH; t++) sum += x[a][t] * x[b][t];
            *out++ = sum / LENGTH / spreads[a] / spreads[b];
        }
}
"""
_ANSWER = """
int answer(const float window[LENGTH][CHANNELS]) {
    float features[FEATURES];
    int16_t whole[FEATURES];
    measure(window, features);
    for (int j = 0; j < FEATURES; j++) {
        float value = features[j] * scales[j];
        whole[j] = (int16_t)(value > 32767 ? 32767 : value < -32767 ? -32767 : value);
    }
    return forest_predict(whole, FEATURES);
}
"""
_ON_BOARD = """
#include "peer.c"
static float ring[LENGTH][CHANNELS];
uint32_t run(void) {
    uint32_t most = 0;
    for (unsigned first = 0; first + LENGTH <= sizeof samples / sizeof *samples; first += LENGTH) {
        uint32_t then = clock_now();
        for (int t = 0; t < LENGTH; t++)
            for (int c = 0; c < CHANNELS; c++) ring[t][c] = samples[first + t][c];
        if (answer(ring) >= 0 && instructions_since(then) > most) most = instructions_since(then);
    }
    return most;
}
"""


def best_forest(folder, taught, asked, flash, triads):
    """The errors in percent, the trees and the cost of the forest that does best in `flash` bytes.

    Choosing it on the `asked` windows favours the forest.
    """
    _, channels, length = taught.samples.shape
    size = _EACH * (channels + triads) + channels * (channels - 1) // 2
    sizes = {"CHANNELS": channels, "TRIADS": triads, "LENGTH": length, "FEATURES": size}
    head = "".join(f"#define {name} {value}\n" for name, value in sizes.items()) + _FEATURES
    measure, x = _loaded(folder, "features", head).measure, np.empty((len(taught), size), "f4")
    for window, row in zip(taught.samples, x, strict=True):
        measure(window.T.tobytes(), row.ctypes)
    scales = (_RANGE / np.quantile(abs(x), 0.999, axis=0)).astype(np.float32)
    whole = np.clip(x * scales, -32767, 32767).astype(np.int16)
    classes, codes = np.unique(taught.labels, return_inverse=True)
    tried = []
    for trees in TREES:
        leaves = (flash - _CODE_BYTES) // _NODE_BYTES // trees
        forest = RandomForestClassifier(trees, max_leaf_nodes=leaves, random_state=0)
        tables = emlearn.convert(forest.fit(whole, codes), method="loadable").save(name="forest")
        source = f"{head}{tables}\n{c_text.definition('scales', scales)}{_ANSWER}"
        answer = _loaded(folder, f"forest{trees}", source).answer
        said = classes[[answer(window.T.tobytes()) for window in asked.samples]]
        tried.append((100 * np.mean(said != asked.labels), trees, source))
    errors, trees, source = min(tried)
    Path(folder, "peer.c").write_text(source)
    samples = np.hstack(asked.samples[:: len(asked) // 8]).T
    return errors, trees, export_board.cost(folder, samples, _ON_BOARD, [], _INCLUDE)


def _loaded(folder, name, source):
    library = Path(folder, f"{name}.so")
    build = ["cc", "-O1", "-shared", "-fPIC", *_INCLUDE, "-x", "c", "-", "-lm", "-o", library]
    subprocess.run(build, input=source, text=True, check=True)
    return ctypes.CDLL(str(library))
