"""Decodes the IDs of idgen for PostgreSQL. Bad input raises ValueError, or TypeError for a wrong type."""

import operator
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple, SupportsIndex

from ._epoch import MILLISECOND, UNIX_EPOCH
from ._layout import Layout, parse_layout
from ._text import MAX_BIGINT, PADDING, check_prefix, from_base62, read_any, read_decimal, to_base62

__all__ = ["Decoded", "decode", "min_id", "parse_prefixed_id", "prefixed_id"]

# Every serial value and every js53 ID is below this.
_LOWEST_UNNAMED_ID: int = 2**53


class _Unnamed(str):
    """The default layout, where the caller has named none."""


_UNNAMED: str = _Unnamed("idgen")


class Decoded(NamedTuple):
    """A snowflake's fields. `created_at` is in UTC, and `node` is None if the layout has none."""

    created_at: datetime
    shard_id: int
    node: int | None
    sequence: int


def _to_int(id: SupportsIndex | str, read_text: Callable[[str], int]) -> int:
    value: int
    if isinstance(id, str):
        value = read_text(id)
    elif isinstance(id, float):
        raise TypeError(f"the float {id} may have been rounded; pass the ID as an int or a str")
    elif isinstance(id, bool):
        raise TypeError(f"an ID is an int or a str, not {id}")
    else:
        # This takes NumPy's integers too.
        value = operator.index(id)
    if not 0 <= value <= MAX_BIGINT:
        raise ValueError(f"an ID is between 0 and {MAX_BIGINT}, not {value}")
    return value


def decode(id: SupportsIndex | str, layout: str = _UNNAMED) -> Decoded:
    """The fields of a snowflake, which may be a prefixed ID.

    An ID does not say which layout it has, so name any but the default.
    """
    fields: Layout = parse_layout(layout)
    value: int = _to_int(id, read_any)
    if layout is _UNNAMED and value < _LOWEST_UNNAMED_ID:
        raise ValueError(f"{value} is too small for a snowflake of the default layout; name its layout, such as js53")
    if value > fields.max_id:
        raise ValueError(f"snowflake {value} is above the layout's highest ID, {fields.max_id}")
    unix_ms: int = fields.epoch_ms + (value >> fields.time_shift) * fields.unit_ms
    try:
        created_at: datetime = UNIX_EPOCH + unix_ms * MILLISECOND
    except OverflowError:
        raise ValueError(f"the time in snowflake {value} is later than a datetime can hold") from None
    node: int | None = fields.node.read(value) if fields.node.bits > 0 else None
    return Decoded(created_at, fields.shard.read(value), node, fields.sequence.read(value))


def min_id(date: datetime, layout: str = "idgen") -> int:
    """The lowest snowflake of the time unit that holds `date`, as snowflake_min() gives it."""
    fields: Layout = parse_layout(layout)
    if not isinstance(date, datetime):
        raise TypeError(f"min_id takes a datetime, not {type(date).__name__}")
    if date.utcoffset() is None:
        raise ValueError(f"{date} has no time zone; give it one, such as tzinfo=timezone.utc")
    elapsed_ms: int = (date - UNIX_EPOCH) // MILLISECOND - fields.epoch_ms
    if elapsed_ms < 0:
        return 0
    return min((elapsed_ms // fields.unit_ms) << fields.time_shift, fields.max_id)


def prefixed_id(prefix: str, id: SupportsIndex | str) -> str:
    """A key as prefixed_id() writes it in SQL, such as usr_0cE1xvIfoZs."""
    check_prefix(prefix)
    return f"{prefix}_{to_base62(_to_int(id, read_decimal))}"


def parse_prefixed_id(prefix: str, text: str | None) -> int | None:
    """The key, or None for anything that prefixed_id() would not give with this prefix. It skips spaces around it."""
    check_prefix(prefix)
    if not isinstance(text, str):
        return None
    found, _, digits = text.strip(PADDING).rpartition("_")
    return from_base62(digits) if found == prefix else None
