"""A layout's epoch. What datetime.fromisoformat() takes differs between versions of Python."""

import re
from datetime import datetime, timedelta, timezone

UNIX_EPOCH: datetime = datetime(1970, 1, 1, tzinfo=timezone.utc)
MILLISECOND: timedelta = timedelta(milliseconds=1)

_YEARS_1_TO_9998_MS: range = range(-62_135_596_800_000, 253_370_764_800_000)
_ISO: re.Pattern[str] = re.compile(
    r"""(?P<year>\d{4}) -? (?P<month>\d\d) -? (?P<day>\d\d)
        (t? (?P<hour>[01]\d|2[0-3])
            (:? (?P<minute>[0-5]\d) (:? (?P<second>[0-5]\d|60) ([.] (?P<fraction>\d{1,3}) 0{0,6})? )? )?
            (z | (?P<sign>[+-]) (?P<hours>[01]\d|2[0-5]) (:? (?P<minutes>[0-5]\d) (:? (?P<seconds>[0-5]\d))? )? )?
        )? (utc|gmt)?""",
    re.VERBOSE | re.ASCII,
)


def _parse_iso_ms(text: str) -> int | None:
    match: re.Match[str] | None = _ISO.fullmatch(text)
    if match is None:
        return None
    parts: dict[str, str] = match.groupdict("0")
    try:
        date: datetime = datetime(int(parts["year"]), int(parts["month"]), int(parts["day"]), tzinfo=timezone.utc)
    except ValueError:
        return None
    # A leap second counts as the second before it.
    seconds: int = int(parts["hour"]) * 3600 + int(parts["minute"]) * 60 + min(int(parts["second"]), 59)
    offset: int = int(parts["hours"]) * 3600 + int(parts["minutes"]) * 60 + int(parts["seconds"])
    seconds += offset if parts["sign"] == "-" else -offset
    return (date - UNIX_EPOCH) // MILLISECOND + seconds * 1000 + int(parts["fraction"].ljust(3, "0"))


def parse_epoch_ms(text: str) -> int | None:
    """`text` is in lower case, with no spaces. The result is in Unix milliseconds, if it is valid."""
    unix_ms: int | None = int(text) if re.fullmatch("[+-]?[0-9]+", text) else _parse_iso_ms(text)
    if unix_ms is None or unix_ms not in _YEARS_1_TO_9998_MS:
        return None
    return unix_ms
