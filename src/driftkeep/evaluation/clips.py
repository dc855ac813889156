"""Ready-cut clips: their length, and which of them were cut from the same samples."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.evaluation.excerpts import Excerpt
from driftkeep.io import Recordings

_RUN = 8
"""So many rows in a row, all different, are found in two clips by no coincidence."""
_MOST_HOLDERS = 128


def clip_length(data: Recordings) -> float | None:
    """The seconds of the longest clip, if `data` came as arrays of clips."""
    are_arrays = {guess["format"] for guess in data.guesses} == {"an array"}
    if not are_arrays or len(data) <= len(data.guesses):
        return None
    return round(max(clip.duration + 1 / clip.rate for clip in data), 6)


def overlapping(clips: Sequence[Excerpt]) -> Array:
    """Pairs of clips, as rows of two numbers, of which one begins somewhere within the other."""
    lengths = [len(clip.samples) for clip in clips]
    values = pl.concat(
        [pl.DataFrame(c.samples.values, orient="row") for c in clips], how="diagonal"
    )
    rows = pl.DataFrame({"row": values.hash_rows(), "clip": np.arange(len(clips)).repeat(lengths)})
    run, clip = [pl.col("row").shift(-n).alias(str(n)) for n in range(_RUN)], pl.col("clip")
    runs = rows.select(
        clip,
        run=pl.struct(run).hash(),
        opens=clip.is_first_distinct(),
        is_telling=(clip.shift(1 - _RUN) == clip) & (pl.concat_list(run).list.n_unique() == _RUN),
    ).filter("is_telling")
    # A run that many clips hold is a pattern, as of a counter, and would make very many pairs.
    runs = runs.filter(pl.len().over("run") <= _MOST_HOLDERS)
    pairs = runs.filter("opens").join(runs.filter(~pl.col("opens")), "run")
    return pairs.filter(clip != pl.col("clip_right")).select("clip", "clip_right").to_numpy()
