"""Decodes the IDs of idgen for PostgreSQL. Bad input raises ValueError, or TypeError for a wrong type."""

import operator
import re
import string
from datetime import datetime
from typing import NamedTuple, SupportsIndex

from ._epoch import MILLISECOND, UNIX_EPOCH
from ._layout import Layout, parse_layout

__all__ = ["Decoded", "decode", "min_id", "parse_prefixed_id", "prefixed_id"]

_MAX_BIGINT: int = 2**63 - 1
_BASE62: str = string.digits + string.ascii_uppercase + string.ascii_lowercase
_PREFIXED_DIGITS: int = 11
# Every serial value and every js53 ID is below this.
_LOWEST_UNNAMED_ID: int = 2**53
# White space, and the zero-width marks that editors and browsers put around text.
_PADDING: str = r"[\t-\r \x85\xa0\xad\u1680\u2000-\u200f\u2028-\u202f\u205f-\u2069\u3000\ufeff]*"


class _Unnamed(str):
    """The default layout, where the caller has named none."""


_UNNAMED: str = _Unnamed("idgen")


class Decoded(NamedTuple):
    """A snowflake's fields. `created_at` is in UTC, and `node` is None if the layout has none."""

    created_at: datetime
    shard_id: int
    node: int | None
    sequence: int


def _to_int(id: SupportsIndex | str) -> int:
    value: int
    if isinstance(id, str):
        if not re.fullmatch("-?[0-9]+", id.strip()):
            raise ValueError(f"{id!r} is not an ID in decimal; read a prefixed one with parse_prefixed_id")
        value = int(id)
    elif isinstance(id, float):
        raise TypeError(f"the float {id} may have been rounded; pass the ID as an int or a str")
    elif isinstance(id, bool):
        raise TypeError(f"an ID is an int or a str, not {id}")
    else:
        # This takes NumPy's integers too.
        value = operator.index(id)
    if not 0 <= value <= _MAX_BIGINT:
        raise ValueError(f"an ID is between 0 and {_MAX_BIGINT}, not {value}")
    return value


def decode(id: SupportsIndex | str, layout: str = _UNNAMED) -> Decoded:
    """The fields of a snowflake. An ID does not say which layout it has, so name any but the default."""
    fields: Layout = parse_layout(layout)
    value: int = _to_int(id)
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


def _check_prefix(prefix: str) -> None:
    if not re.fullmatch("[a-z]([a-z_]{0,61}[a-z])?", prefix):
        raise ValueError(
            f"invalid prefix {prefix!r}: it is 1 to 63 of the letters a to z, with underscores only between them"
        )


def prefixed_id(prefix: str, id: SupportsIndex | str) -> str:
    """A key as prefixed_id() writes it in SQL, such as usr_0cE1xvIfoZs."""
    _check_prefix(prefix)
    rest: int = _to_int(id)
    digits: str = ""
    while len(digits) < _PREFIXED_DIGITS:
        digits = _BASE62[rest % 62] + digits
        rest //= 62
    return f"{prefix}_{digits}"


def parse_prefixed_id(prefix: str, text: str | None) -> int | None:
    """The key, or None for anything that prefixed_id() would not give with this prefix. It skips spaces around it."""
    _check_prefix(prefix)
    pattern: str = f"{_PADDING}{prefix}_([0-9A-Za-z]{{{_PREFIXED_DIGITS}}}){_PADDING}"
    if not isinstance(text, str) or not (found := re.fullmatch(pattern, text)):
        return None
    value: int = 0
    for digit in found[1]:
        value = value * 62 + _BASE62.index(digit)
    return value if value <= _MAX_BIGINT else None
