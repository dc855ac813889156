"""What `read` returns."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from driftkeep.io.clocks.mending import Tally
from driftkeep.io.clocks.track import Track
from driftkeep.io.columns.units import Recipe
from driftkeep.io.labels.timeline import Labeller
from driftkeep.io.samples import Samples

WEARER = "wearer"
"""The subject of data that names none."""


@dataclass(eq=False)
class Recording:
    """One subject's signal on one clock. Time 0 is its first row."""

    subject: str
    name: str
    """For people, and unique for its subject within one `read`. `digest` is the identity."""
    files: tuple[str, ...]
    rate: float
    """In Hz; that of the slowest sensor."""
    origin: datetime | None
    """The date and time of time 0, with its zone, as far as they are known."""
    track: Track = field(repr=False)
    recipe: Recipe = field(repr=False)
    labeller: Labeller | None = field(default=None, repr=False)

    @property
    def channels(self) -> tuple[str, ...]:
        """Canonical names, in the order of the values."""
        return tuple(self.recipe.terms)

    @property
    def gravity(self) -> bool | None:
        """Whether its acceleration includes gravity. None if there is none, or no telling."""
        return self.recipe.gravity

    @property
    def guessed_units(self) -> dict[str, str]:
        """The units that neither the user nor gravity gave, such as `{"gyro": "rad/s"}`."""
        return self.recipe.guessed_units

    @property
    def tally(self) -> Tally:
        """Its gaps, and the counts of what was mended."""
        return self.track.tally

    @property
    def rows(self) -> int:
        """Rows in the file, including any that were dropped."""
        return self.tally.rows

    @property
    def duration(self) -> float:
        """Seconds from the first row to the last."""
        return self.tally.duration

    @cached_property
    def digest(self) -> str:
        """A hash of the signal alone: the same under any name, file format, clock and labels."""
        hashes = {channel: hashlib.sha256(channel.encode()) for channel in self.channels}
        for chunk in self.chunks():
            for running, values in zip(hashes.values(), chunk.values.T, strict=True):
                running.update(values + np.float32(0))  # Adding zero drops the sign of zero.
        combined = b"".join(hashes[channel].digest() for channel in sorted(hashes))
        return hashlib.sha256(combined).hexdigest()[:32]

    def labelled_seconds(self) -> dict[str, float]:
        """Measure how long each label holds.

        Returns
        -------
        dict
            From each label to its seconds.
        """
        rows: Counter[str] = Counter()
        for chunk in self.track.chunks(self.labeller):
            counts = np.bincount(chunk.codes + 1, minlength=len(chunk.names) + 1)[1:]
            rows.update({chunk.names[n]: int(counts[n]) for n in np.flatnonzero(counts).tolist()})
        return {label: count / self.track.pace.rate for label, count in rows.items()}

    def chunks(self) -> Iterator[Samples]:
        """Its rows in order, with strictly rising time, in batches of bounded size."""
        for rows in self.track.chunks(self.labeller):
            yield Samples(rows.time, self.recipe.apply(rows.values), rows.codes, rows.names)


class Recordings(Sequence[Recording]):
    """What `read` returns: a sequence of `Recording`.

    They are in the order of their files, but each subject's dated ones are in order of time.

    Parameters
    ----------
    recordings
        The recordings, in that order.
    notes
        Sentences on what was skipped or mended. Kept as an attribute.
    guesses
        How each file was understood. Kept as an attribute.
    """

    def __init__(
        self,
        recordings: Iterable[Recording],
        notes: Iterable[str] = (),
        guesses: Iterable[dict[str, Any]] = (),
    ) -> None:
        self._recordings = list(recordings)
        self.notes = list(notes)
        self.guesses = list(guesses)

    def __len__(self) -> int:
        return len(self._recordings)

    def __getitem__(self, index: Any) -> Any:
        found = self._recordings[index]
        return self.subset(found) if isinstance(index, slice) else found

    def __iter__(self) -> Iterator[Recording]:
        return iter(self._recordings)

    def __repr__(self) -> str:
        seconds = sum(recording.duration for recording in self)
        return f"<{len(self)} recordings, {seconds:,.0f} s of {', '.join(self.channels)}>"

    @property
    def channels(self) -> tuple[str, ...]:
        """Every channel that any recording has."""
        return tuple(dict.fromkeys(name for recording in self for name in recording.channels))

    def subset(self, recordings: Iterable[Recording]) -> "Recordings":
        """Choose some of the recordings.

        Parameters
        ----------
        recordings
            Those to keep.

        Returns
        -------
        Recordings
            Those recordings, with the same `notes` and `guesses`.
        """
        return Recordings(recordings, self.notes, self.guesses)

    def summary(self) -> pl.DataFrame:
        """Describe each recording, and count what was mended in it.

        Returns
        -------
        polars.DataFrame
            A row for each: `subject`, `recording`, `rows`, `rate_hz`, `duration_s`, and the counts
            of `gaps`, of `repeated` and `backward` times, and of what was `missing`.
        """
        schema = {"subject": pl.String, "recording": pl.String, "rows": pl.Int64}
        schema |= dict.fromkeys(("rate_hz", "duration_s"), pl.Float64)
        schema |= dict.fromkeys(("gaps", "repeated", "backward", "missing"), pl.Int64)
        rows = [
            (
                *(r.subject, r.name, r.rows, r.rate, r.duration, len(r.tally.gaps)),
                r.tally.repeated,
                r.tally.backward + r.tally.restarts,
                r.tally.missing + r.tally.unstamped,
            )
            for r in self
        ]
        return pl.DataFrame(rows, schema, orient="row")

    def to_frame(self) -> pl.DataFrame:
        """Load all the samples into one table, in memory.

        Returns
        -------
        polars.DataFrame
            A row for each sample: `subject`, `recording`, `time` (seconds into the recording),
            `label`, and the channels. Acceleration is in g, and rotation in rad/s.
        """
        schema = {"subject": pl.String, "recording": pl.String, "time": pl.Float64}
        frames = [pl.DataFrame(schema={**schema, "label": pl.String})]
        frames += [_frame(recording, chunk) for recording in self for chunk in recording.chunks()]
        return pl.concat(frames, how="diagonal")


def _frame(recording: Recording, chunk: Samples) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "subject": pl.Series([recording.subject]).new_from_index(0, len(chunk)),
            "recording": pl.Series([recording.name]).new_from_index(0, len(chunk)),
            "time": chunk.time,
            "label": pl.Series([*chunk.names, None], dtype=pl.String).gather(chunk.codes),
            **dict(zip(recording.channels, chunk.values.T, strict=True)),
        }
    )
