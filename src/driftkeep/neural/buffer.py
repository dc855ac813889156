"""A class-balanced reservoir of rows to rehearse."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from driftkeep.contract import UNNAMED, Array, Source, State
from driftkeep.errors import InputError
from driftkeep.neural import checks
from driftkeep.neural.rows import pack_sources, unpack_sources

Label = str | int
_USUAL_PER_CLASS = 200
_NO_NOTE = np.empty(0, np.float32)


class Kept(NamedTuple):
    """A row in the buffer. `note` is a vector stored beside it, such as a network's outputs."""

    x: Array
    label: Label
    source: Source
    note: Array = _NO_NOTE


@dataclass
class Shelf:
    """The rows kept of one class, and how many they were chosen from."""

    rows: list[Kept] = field(default_factory=list)
    seen: float = 0.0


class ReplayBuffer:
    """Keeps a random sample of each class's rows, to train on again later.

    Every row seen of a class is equally likely to be kept. After Vitter (1985), "Random sampling
    with a reservoir", with one reservoir for each class.

    Parameters
    ----------
    per_class
        The most rows kept of one class. By default 200, or as many as `budget` allows.
    seed
        Fixes which rows are kept and drawn.
    budget
        The most rows kept in all. Each class gets an equal share, and gives rows up as new classes
        come.

    Examples
    --------
    >>> buffer = ReplayBuffer(per_class=2)
    >>> buffer.add(np.zeros((1000, 3)), ["sit"] * 999 + ["fall"])
    >>> buffer.counts
    {'sit': 2, 'fall': 1}
    """

    def __init__(
        self, per_class: int | None = None, seed: int = 0, budget: int | None = None
    ) -> None:
        self.budget = None if budget is None else checks.count("the buffer's budget", budget)
        per_class = (self.budget or _USUAL_PER_CLASS) if per_class is None else per_class
        self.per_class = checks.count("the buffer's size per class", per_class)
        self.shelves: dict[Label, Shelf] = {}
        self._random = np.random.default_rng(seed)

    def __len__(self) -> int:
        return sum(self.counts.values())

    @property
    def counts(self) -> dict[Label, int]:
        """The number of rows kept of each class."""
        return {label: len(shelf.rows) for label, shelf in self.shelves.items()}

    def room(self, classes: int) -> int:
        """How many rows each class may keep when there are `classes` classes."""
        if self.budget is None:
            return self.per_class
        if classes > self.budget:
            raise InputError(f"a budget of {self.budget} rows can't hold {classes} classes")
        return min(self.per_class, self.budget // max(classes, 1))

    def add(
        self,
        x: ArrayLike,
        y: ArrayLike,
        source: Source | Sequence[Source] | Array = UNNAMED,
        notes: Array | None = None,
    ) -> None:
        """Offer rows to the buffer, which copies those that it keeps.

        Parameters
        ----------
        x
            The rows, along the first axis. All rows in a buffer have one shape.
        y
            Each row's label.
        source
            Where the rows came from: one `driftkeep.contract.Source` for all, or one for each.
        notes
            A vector to keep beside each row, such as a network's outputs.
        """
        x, labels = np.asarray(x), np.asarray(y).tolist()
        self._check(x, labels)
        sources = [source] * len(x) if isinstance(source, Source) else source
        if len(sources) != len(x) or (notes is not None and len(notes) != len(x)):
            raise InputError("sources and notes, if listed, must be as many as the rows")
        room = self._make_room(labels)
        chances = self._random.random(len(x)).tolist()
        for n, (label, origin, chance) in enumerate(zip(labels, sources, chances, strict=True)):
            if (place := self._place(label, room, chance)) < room:
                self._put(Kept(x[n], label, origin, _NO_NOTE if notes is None else notes[n]), place)

    def sample(self, size: int) -> tuple[Array, Array]:
        """Draw rows at random, with replacement. Every class is equally likely.

        Parameters
        ----------
        size
            How many rows.

        Returns
        -------
        x, y
            The rows and their labels, as arrays.
        """
        drawn = self.draw(size)
        return np.array([row.x for row in drawn]), np.array([row.label for row in drawn])

    def draw(self, size: int) -> list[Kept]:
        """Draw `size` rows as `sample` does, as a list of `(x, label, source, note)`."""
        if not self.shelves:
            raise InputError("the buffer is empty: add rows before sampling")
        shelves = [shelf.rows for shelf in self.shelves.values()]
        # Evenly spaced picks from a random start give each class its share in every batch.
        start, *chances = self._random.random(1 + size).tolist()
        first, classes = start * size, len(shelves)
        chosen = [shelves[int((turn + first) * classes // size) % classes] for turn in range(size)]
        return [rows[int(u * len(rows))] for rows, u in zip(chosen, chances, strict=True)]

    def relabel(self, source: Source, label: Label) -> None:
        """Give another label to the rows of one source. Their notes are outdated, and dropped.

        Parameters
        ----------
        source
            The `Source` that they were added with.
        label
            Their new label.
        """
        moved = self._take(lambda row: row.source == source and row.label != label)
        room = self._make_room([label] if moved else [])
        for row, weight in moved:
            if (place := self._place(label, room, self._random.random(), weight)) < room:
                self._put(Kept(row.x, label, source), place)

    def discard(self, label: Label, subject: str | None = None) -> None:
        """Drop the rows of a label, as when its meaning is outdated.

        Parameters
        ----------
        label
            The label.
        subject
            Drop only the rows whose source has this subject. By default everyone's.
        """
        self._take(lambda row: row.label == label and subject in (None, row.source.subject))

    def state(self) -> State:
        """Plain data from which `restore` goes on exactly."""
        shelves = [_pack(label, shelf) for label, shelf in self.shelves.items()]
        random = self._random.bit_generator.state
        sizes = {"per_class": self.per_class, "budget": self.budget}
        return sizes | {"random": random, "shelves": shelves}

    def restore(self, state: State) -> None:
        """Replace the contents and sizes with `state`, which is what `state()` returned."""
        self.per_class, self.budget = state["per_class"], state.get("budget")
        self._random.bit_generator.state = state["random"]
        self.shelves = {shelf["label"]: _unpack(shelf) for shelf in state["shelves"]}

    def _check(self, x: Array, labels: Any) -> None:
        if x.ndim == 0 or not isinstance(labels, list) or len(labels) != len(x):
            raise InputError("the buffer needs an array of rows, and one label for each")
        if len(x) and self.shelves:
            held = next(iter(self.shelves.values())).rows[0].x.shape
            if x.shape[1:] != held:
                raise InputError(f"the buffer holds rows of shape {held}, not {x.shape[1:]}")

    def _make_room(self, labels: list[Label]) -> int:
        """Thin every shelf at random to what it may hold once `labels` have theirs."""
        if self.budget is None:
            return self.per_class
        room = self.room(len({*self.shelves, *labels}))
        for shelf in self.shelves.values():
            if len(shelf.rows) > room:
                staying = self._random.choice(len(shelf.rows), room, replace=False)
                shelf.rows = [shelf.rows[place] for place in staying]
        return room

    def _place(self, label: Label, room: int, chance: float, weight: float = 1.0) -> int:
        """Count a row for `weight` rows seen, and find its place, which may lie past the shelf.

        `chance` is uniform on [0, 1).
        """
        if label not in self.shelves:
            self.shelves[label] = Shelf()
        shelf = self.shelves[label]
        shelf.seen += weight
        full = len(shelf.rows) == room
        return int(chance * shelf.seen / weight) if full else len(shelf.rows)

    def _put(self, row: Kept, place: int) -> None:
        copied = Kept(row.x.copy(), row.label, row.source, row.note.copy())
        self.shelves[row.label].rows[place : place + 1] = [copied]

    def _take(self, wanted: Callable[[Kept], bool]) -> list[tuple[Kept, float]]:
        """Remove rows, and return each with the number of rows seen that it stood for."""
        taken = []
        for label, shelf in list(self.shelves.items()):
            weight = shelf.seen / len(shelf.rows)
            if leaving := [(row, weight) for row in shelf.rows if wanted(row)]:
                taken += leaving
                shelf.rows = [row for row in shelf.rows if not wanted(row)]
                shelf.seen = weight * len(shelf.rows)
            if not shelf.rows:
                del self.shelves[label]
        return taken


def _pack(label: Label, shelf: Shelf) -> State:
    return {
        "label": label,
        "seen": shelf.seen,
        "x": np.array([row.x for row in shelf.rows]),
        "sources": pack_sources(row.source for row in shelf.rows),
        "notes": np.concatenate([row.note for row in shelf.rows]),
        "note_ends": np.cumsum([len(row.note) for row in shelf.rows]),
    }


def _unpack(state: State) -> Shelf:
    notes = np.split(state["notes"], state["note_ends"][:-1])
    rows = zip(state["x"], unpack_sources(state["sources"]), notes, strict=True)
    kept = [Kept(x.copy(), state["label"], source, note.copy()) for x, source, note in rows]
    return Shelf(kept, state["seen"])
