"""Times each function of the library, against reading an ID's digits with int()."""

from datetime import datetime, timezone
from timeit import timeit

import pg_idgen

CALLS: int = 20_000
NAMES: dict[str, object] = {
    **vars(pg_idgen),
    "digits": str(2**58 + 1_000_003),
    "prefixed": pg_idgen.prefixed_id("user", 2**58 + 1_000_003),
    "now": datetime.now(timezone.utc),
}


def nanoseconds(call: str) -> float:
    return timeit(call, globals=NAMES, number=CALLS) * 1e9 / CALLS


for call in [
    "decode(digits)",
    "decode(digits, 'twitter, epoch=2020-01-01')",
    "min_id(now)",
    "prefixed_id('user', digits)",
    "parse_prefixed_id('user', prefixed)",
]:
    rounds: list[tuple[float, float]] = [(nanoseconds(call), nanoseconds("int(digits)")) for _ in range(9)]
    own, yardstick = sorted(rounds, key=lambda pair: pair[0] / pair[1])[4]
    print(f"{call + ' / int(digits)':<78} {own:.0f} / {yardstick:.0f} ns = {own / yardstick:.1f}")
