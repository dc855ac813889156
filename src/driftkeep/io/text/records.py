"""Nested records as flat ones, with a record for each sample of a packet."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from driftkeep.io.columns.names import parse_name
from driftkeep.limits import MAX_COLUMNS

Record = Mapping[str, Any]


def flattened(record: Record) -> dict[str, Any]:
    """The values of a nested record, under names that join the keys above them.

    A packet of several samples of one sensor gives a tuple for each axis. Only beside such a
    packet is a list of times one for each sample.
    """
    flat = dict(_leaves(record, "", timed=False))
    return dict(_leaves(record, "", timed=True)) if _is_packet(flat) else flat


def _is_packet(record: Record) -> bool:
    return tuple in map(type, record.values())


def _leaves(record: Record, prefix: str, timed: bool) -> Iterator[tuple[str, Any]]:
    by_axis = all(isinstance(record.get(axis), list) for axis in "xyz")
    for key, value in record.items():
        if isinstance(value, list) and _is_series(prefix + key, value, by_axis, timed):
            value = tuple(value)
        elif isinstance(value, list) and parse_name(key).kind and (axes := _axes_of(value)):
            value = axes
        elif isinstance(value, list):
            is_vector = len(value) == 3 and parse_name(key).kind
            keys = "xyz" if is_vector else map(str, range(1, len(value) + 1))
            value = dict(zip(keys, value, strict=True))
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}_", timed)
        else:
            yield prefix + key, value


def _is_series(key: str, values: list[Any], by_axis: bool, timed: bool) -> bool:
    name, is_flat = parse_name(key), not any(isinstance(one, list | dict) for one in values)
    is_named = (timed and name.is_time) or (name.axis and (name.kind or by_axis))
    return bool(is_named and is_flat and 0 < len(values) <= MAX_COLUMNS)


def _axes_of(packet: list[Any]) -> dict[str, tuple[Any, ...]]:
    if len(packet) > MAX_COLUMNS:
        return {}
    if all(isinstance(sample, list) and len(sample) == 3 for sample in packet):
        return dict(zip("xyz", zip(*packet, strict=True), strict=False))
    if all(isinstance(one, dict) and "".join(sorted(one)).lower() == "xyz" for one in packet):
        return {axis: tuple(sample.get(axis) for sample in packet) for axis in packet[0]}
    return {}


def samples_in(record: Record) -> Iterable[Record]:
    """A record for each sample of a packet. They share its other values, such as its time.

    The samples of a slower sensor are spread among them.
    """
    if not _is_packet(record):
        return [record]
    packed = {key: values for key, values in record.items() if isinstance(values, tuple)}
    count = max(map(len, packed.values()))
    places = {
        key: {n * count // len(values): value for n, value in enumerate(values)}
        for key, values in packed.items()
    }
    return ({**record, **{key: own.get(n) for key, own in places.items()}} for n in range(count))
