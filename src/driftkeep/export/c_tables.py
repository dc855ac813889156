"""Every number that the C needs, each taken from its definition in Python."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from driftkeep.calibration.adjustment import acts
from driftkeep.contract import Array
from driftkeep.drift.novelty import PRIOR_VARIANCE
from driftkeep.errors import InputError
from driftkeep.export.c_geometry import Basis, known_motions, quantised
from driftkeep.export.frozen import Frozen
from driftkeep.features import kernels, plain, scales, shape
from driftkeep.features.extractor import LARGEST_FEATURE, LARGEST_SAMPLE, Recipe
from driftkeep.io import longest_step
from driftkeep.learners.expansion import UNIT
from driftkeep.learners.predictor import PRIOR_DIMENSIONS
from driftkeep.memory.moments import VARIANCE_FLOOR
from driftkeep.memory.segment import LASTING_WEIGHT
from driftkeep.pipeline import answers, prototypes, smoothing
from driftkeep.pipeline.teaching import HEAVIEST_SEGMENT

SPARE_CLASSES = 4
CURVES = ("none", "log", "asinh")

_LONGEST_LAG, _MOST_LAG_ANSWERS = 10.0, 64
_LARGEST_INDEX = np.iinfo(np.uint16).max


@dataclass
class Tables:
    """`numbers` become macros and `arrays` constant arrays. Each array has a line of comment."""

    numbers: dict[str, float] = field(default_factory=dict)
    arrays: dict[str, tuple[Array, str]] = field(default_factory=dict)

    def define(self, **numbers: float) -> None:
        self.numbers |= numbers

    def add(self, name: str, table: ArrayLike, about: str, dtype: type = np.float32) -> None:
        table = np.asarray(table)
        if dtype is np.uint16 and table.max(initial=0) > _LARGEST_INDEX:
            raise InputError(f"the model is too large for C, whose table of {name} has 16 bits")
        # C has no empty arrays.
        table = table if len(table) else np.zeros((1, *table.shape[1:]))
        self.arrays[name] = (table.astype(dtype), about)


def tables(frozen: Frozen, basis: Basis) -> Tables:
    out, recipe = Tables(), frozen.derived.memory.features.recipe()
    _stream(out, frozen)
    _statistics(out, recipe)
    _features(out, recipe)
    _classifier(out, frozen, basis)
    _novelty(out, frozen)
    _smoothing(out, frozen)
    return out


def _stream(out: Tables, frozen: Frozen) -> None:
    layout = frozen.layout
    gap = max(0, int(longest_step(layout.rate) * layout.rate) - 1)
    out.define(
        CHANNELS=len(layout.channels),
        RATE=float(layout.rate),
        LENGTH=layout.length,
        STEP=layout.step,
        PER_HOP=frozen.per_hop,
        FIRST_WINDOW=frozen.first_window,
        OVERHANG=frozen.overhang,
        SHORTEST_CLIP=layout.shortest_clip,
        LONGEST_GAP=gap,
        RING=layout.length + max(gap + 2, min(layout.step, layout.length)),
        CALIBRATED=int(acts(frozen.calibration)),
        LARGEST_SAMPLE=LARGEST_SAMPLE,
    )
    if acts(frozen.calibration):
        offset, matrix = frozen.affine()
        out.add("offset", offset, "The calibration: taken off each channel first.")
        out.add("matrix", matrix.T, "The calibration: each channel's share of every other.")


def _statistics(out: Tables, recipe: Recipe) -> None:
    length, has_shape = len(recipe.taper), recipe.edges is not None
    out.define(
        TRIADS=len(recipe.triads),
        ACCELEROMETERS=int(np.count_nonzero(recipe.gains == 1)),
        PLAIN=len(recipe.plain),
        SIGNALS=len(recipe.floors),
        GROUPS=len(recipe.groups),
        PAIRS=len(recipe.pairs),
        BINS=len(recipe.pitch),
        BANDS=len(recipe.bank),
        FINE_BANDS=len(recipe.fine_bank),
        IN_TIME=kernels.TIME_STATISTICS,
        IN_FREQUENCY=kernels.SPECTRUM_STATISTICS,
        PARTS=shape.PARTS,
        HAS_SHAPE=int(has_shape),
        LEAST_GRAVITY=plain.LEAST_GRAVITY,
        POWER_FLOOR=plain.POWER_FLOOR,
        BAND_FLOOR=plain.BAND_FLOOR,
        PEAK_FLOOR=plain.PEAK_FLOOR,
        LEAD_FLOOR=plain.LEAD_FLOOR,
        COURSE_FLOOR=shape.COURSE_FLOOR,
        ENVELOPE_FLOOR=shape.ENVELOPE_FLOOR,
        PLAIN_FLOOR=shape.PLAIN_FLOOR,
    )
    for names in (scales.TIME, scales.SPECTRUM):
        out.define(**{f"AT_{name.upper().replace(' ', '_')}": n for n, name in enumerate(names)})
    out.add(
        "triads", recipe.triads, "Three channels, and the three that say where up is.", np.uint16
    )
    out.add("gains", recipe.gains, "Each triad's gain. An accelerometer's is 1.")
    out.add("plain", recipe.plain, "The channels that are in no triad.", np.uint16)
    out.add("floors", recipe.floors, "Each signal's noise floor.")
    out.add("groups", recipe.groups, "Spans of signals that share a fine spectrum.", np.uint16)
    out.add("pairs", recipe.pairs, "The signals that are correlated.", np.uint16)
    out.add("ranks", plain.quantile_ranks(length), "Where the quartiles are.", np.uint16)
    if recipe.edges is not None:
        out.add("edges", recipe.edges, "The first sample and the end of each part.", np.uint16)
    angles = -2 * np.pi * np.arange(length) / length
    out.add("taper", recipe.taper / length, "The window function, over the length.")
    out.add("roots", np.column_stack([np.cos(angles), np.sin(angles)]), "The roots of unity.")
    out.add("pitch", recipe.pitch, "The logarithm of each bin's frequency.")
    for name, bank in (("band", recipe.bank), ("fine_band", recipe.fine_bank)):
        lower = np.minimum((bank > 0).argmax(axis=0), len(bank) - 2)
        out.add(name, lower, "The lower of the two bands that share each bin.", np.uint8)
        out.add(f"{name}_share", bank[lower, np.arange(len(lower))], "That band's share of it.")


def _features(out: Tables, recipe: Recipe) -> None:
    each = [(CURVES.index(s.curve), s.knee, s.centre, s.spread) for s in recipe.scales]
    kinds, kind = np.unique(each, axis=0, return_inverse=True)
    out.define(FEATURES=len(each), LARGEST_FEATURE=LARGEST_FEATURE)
    out.define(**{f"CURVE_{curve.upper()}": number for number, curve in enumerate(CURVES)})
    out.add("order", recipe.order, "Each feature's statistic.", np.uint16)
    out.add("kind", kind.ravel(), "Each feature's row among the curves and scales.", np.uint8)
    out.add("curves", kinds[:, 0], "The curve of each kind of feature.", np.uint8)
    out.add("scales", kinds[:, 1:], "The knee, centre and spread of each kind of feature.")


def _classifier(out: Tables, frozen: Frozen, basis: Basis) -> None:
    predictor, layer = frozen.predictor, frozen.predictor.layer
    points, point_scale = quantised(predictor.points, np.int16, axis=None)
    inputs = layer.inputs + int(out.numbers["FEATURES"]) * (layer.signs < 0)
    out.define(
        CLASSES=len(predictor.labels),
        SPARE=SPARE_CLASSES,
        UNIT=UNIT,
        DIRECT=layer.direct,
        VALUES=layer.size,
        COORDINATES=len(basis.weights),
        SHARED=predictor.shared,
        SPANNED=len(predictor.basis),
        POINTS=len(points),
        POINT_SCALE=point_scale.item(),
        TEMPERATURE=predictor.temperature,
        PRIOR_DIMENSIONS=PRIOR_DIMENSIONS,
        EVIDENCE=frozen.layout.window_weight / frozen.per_hop,
        LASTING=float(LASTING_WEIGHT),
        HEAVIEST=float(HEAVIEST_SEGMENT),
        OWN_WEIGHT=prototypes.OWN_WEIGHT,
        EVERYONES_WEIGHT=prototypes.EVERYONES_WEIGHT,
        BRIEF=prototypes.BRIEF_WINDOWS,
        FADE=prototypes.FADE,
        SHRINK=prototypes.SHRINK_WINDOWS,
    )
    out.add("inputs", inputs, "Each unit's two features; past the last, negated.", np.uint16)
    out.add("biases", layer.biases, "Each unit's bias.", np.int16)
    out.add("basis", basis.weights, "Each coordinate's weights on the values.", np.int8)
    out.add("basis_scales", basis.scales, "The unit of each coordinate's weights.")
    out.add("centre", basis.centre, "What is then taken off each coordinate.")
    out.add("points", points, "The prototypes, in units of DK_POINT_SCALE.", np.int16)
    out.add("owners", predictor.owners, "Each prototype's class.", np.uint16)
    out.add("weights", predictor.weights, "Each prototype's weight.")


def _novelty(out: Tables, frozen: Frozen) -> None:
    novelty = frozen.derived.novelty
    means, costs = known_motions(novelty)
    means, mean_scales = quantised(means, np.int8, axis=0)
    roots, root_scales = quantised(np.sqrt(costs), np.uint8, axis=0)
    watched = np.flatnonzero(frozen.derived.memory.features.steady)[novelty.columns]
    out.define(
        WATCHED=len(watched),
        MOTIONS=len(means),
        NOVEL=float(novelty.limit),
        PRIOR_VARIANCE=PRIOR_VARIANCE,
        VARIANCE_FLOOR=VARIANCE_FLOOR,
    )
    out.add("watched", watched, "The features by which a motion is found unknown.", np.uint16)
    out.add("watched_weights", novelty.weights, "How much each of them counts.")
    out.add("motion_means", means, "Their means in each known motion.", np.int8)
    out.add("motion_roots", roots, "The root of what a step from that mean costs.", np.uint8)
    out.add("motion_scales", np.vstack([mean_scales, root_scales]).T, "The units of those two.")


def _smoothing(out: Tables, frozen: Frozen) -> None:
    weight = frozen.layout.window_weight / frozen.per_hop
    # No label is empty, so these stand for classes that were never seen to end.
    labels = [*frozen.predictor.labels, *[""] * SPARE_CLASSES]
    chain = smoothing.Chain.of(frozen.derived.bouts_of(frozen.subject, labels), frozen.hop, weight)
    novel = smoothing.novelty_chain(frozen.hop, weight)
    out.define(
        MOST_LAG=min(_MOST_LAG_ANSWERS, int(np.ceil(_LONGEST_LAG / frozen.hop))),
        LINKS=len(chain.rates),
        DISTRUST=smoothing.DISTRUST,
        NOVEL_IF_FAMILIAR=smoothing.NOVEL_IF_FAMILIAR,
        NOVEL_LEAVE=novel.leave[0],
        NOVEL_POWER=novel.powers[0],
        OWN_POWER=answers.OWN_POWER,
        SMOOTHED_POWER=answers.SMOOTHED_POWER,
        LEAST_CHANCE=answers.LEAST_CHANCE,
    )
    links = np.column_stack([chain.sources, chain.targets])
    out.add("leave", chain.leave, "The chance that a class ends after an answer.")
    out.add("scatter", chain.scatter * (len(labels) - 1), "The part of it that goes to any other.")
    out.add("powers", chain.powers, "How much evidence a window of each class is.")
    out.add("links", links, "Classes that were seen to follow each other.", np.uint16)
    out.add("link_rates", chain.rates, "The chance of each such step.")
