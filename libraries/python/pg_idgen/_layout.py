"""Layouts as the extension reads them: a preset, a list of fields, or a preset and the fields to change."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ._epoch import parse_epoch_ms

_PRESETS: dict[str, str] = {
    "idgen": "epoch=1735689600000, time=41, shard=13, sequence=10",
    "routed": "epoch=1735689600000, time=41, shard=13, node=5, sequence=5",
    "instagram": "epoch=1314220021721, time=41, shard=13, sequence=10",
    "twitter": "epoch=1288834974657, time=41, shard=10, sequence=12",
    "discord": "epoch=1420070400000, time=42, shard=10, sequence=12",
    "pgedge": "epoch=1672531200000, time=41, shard=10, sequence=12",
    "sonyflake": "epoch=1735689600000, unit=10ms, time=39, sequence=8, shard=16",
    "sonyflake_v1": "epoch=1409529600000, unit=10ms, time=39, sequence=8, shard=16",
    "sonyflake_v2": "epoch=1735689600000, unit=10ms, time=39, sequence=8, shard=16",
    "mastodon": "epoch=0, time=48, shard=0, sequence=16",
    "js53": "epoch=1735689600000, time=40, shard=5, sequence=8",
}
_RULES: dict[str, str] = {
    "epoch": "an ISO 8601 time or Unix time, in whole milliseconds, in the years 1 to 9998",
    "unit": "1ms to 1s",
    "time": "1 to 63 bits",
    "shard": "0 to 31 bits",
    "node": "0 to 31 bits",
    "sequence": "0 to 31 bits",
}
# Where PostgreSQL's times end.
_LATEST_END_MS: int = 9_200_000_000_000_000


class Field(NamedTuple):
    bits: int
    shift: int

    def read(self, id: int) -> int:
        return (id >> self.shift) & ((1 << self.bits) - 1)


class Layout(NamedTuple):
    epoch_ms: int
    unit_ms: int
    time_shift: int
    max_id: int
    shard: Field
    node: Field
    sequence: Field


class _Spec(NamedTuple):
    """A layout's numbers, and the order of the fields below the time, from high to low."""

    values: dict[str, int]
    order: list[str]


def _number_within(text: str, low: int, high: int) -> int | None:
    if re.fullmatch("[+]?[0-9]+", text) and low <= int(text) <= high:
        return int(text)
    return None


def _parse_value(name: str, text: str) -> int | None:
    match name:
        case "epoch":
            return parse_epoch_ms(text)
        case "unit" if text.endswith("ms"):
            return _number_within(text[:-2], 1, 1000)
        case "unit":
            return 1000 if text.endswith("s") and _number_within(text[:-1], 1, 1) else None
        case "time":
            return _number_within(text, 1, 63)
        case _:
            return _number_within(text, 0, 31)


def _parse_spec(text: str) -> _Spec:
    parts: list[str] = "".join(text.split()).lower().split(",")
    spec: _Spec = _Spec({"unit": 1, "node": 0}, ["shard", "node", "sequence"])
    if "=" not in parts[0]:
        if parts[0] not in _PRESETS:
            raise ValueError(f"unknown layout {text!r}; the presets are {', '.join(_PRESETS)}")
        spec = _parse_spec(_PRESETS[parts.pop(0)])

    written: list[str] = []
    for part in parts:
        name, _, typed_value = part.partition("=")
        if name not in _RULES:
            raise ValueError(f"invalid layout {text!r}: unknown field {name!r}")
        if name in written:
            raise ValueError(f"invalid layout {text!r}: field {name!r} is given twice")
        value: int | None = _parse_value(name, typed_value)
        if value is None:
            raise ValueError(f"invalid layout {text!r}: field {name!r} must be {_RULES[name]}")
        spec.values[name] = value
        written.append(name)

    if re.search("(^|,)epoch=[+]?[0-9]+(,|$)", ",".join(parts)) and 0 < spec.values["epoch"] < 10**11:
        raise ValueError(f"{text!r} has an epoch in January 1970 or soon after; write it as a date, such as 2020-01-01")
    if "shard" in written and not {"time", "node", "sequence"}.intersection(written):
        raise ValueError(f"shard in {text!r} is a width in bits, not a number; leave it out, or give sequence too")

    # The fields that were written share out their places, in the order in which they were.
    moved: Iterator[str] = (name for name in written if name in spec.order)
    return _Spec(spec.values, [next(moved) if name in written else name for name in spec.order])


@lru_cache
def parse_layout(text: str) -> Layout:
    if not isinstance(text, str):
        raise TypeError(f"a layout is a str, not {text!r}")
    values, order = _parse_spec(text)
    if values.keys() != _RULES.keys():
        raise ValueError(f"invalid layout {text!r}: it needs epoch, time, shard and sequence")
    fields: dict[str, Field] = {}
    time_shift: int = 0
    for name in reversed(order):
        fields[name] = Field(values[name], time_shift)
        time_shift += values[name]
    bits: int = values["time"] + time_shift
    if bits > 64:
        raise ValueError(f"invalid layout {text!r}: it has {bits} bits, and 64 is the most")
    # No ID is negative, so a 64-bit layout ends where the sign bit would be set.
    max_id: int = (1 << min(bits, 63)) - 1
    if values["epoch"] + ((max_id >> time_shift) + 1) * values["unit"] > _LATEST_END_MS:
        raise ValueError(f"invalid layout {text!r}: its time reaches past the end of timestamptz")
    return Layout(values["epoch"], values["unit"], time_shift, max_id, **fields)
