"""IDs as text. The rules and the causes in the errors are those of id_inspect() in SQL."""

import re
import string
import unicodedata

MAX_BIGINT: int = 2**63 - 1

_BASE62: str = string.digits + string.ascii_uppercase + string.ascii_lowercase
_PREFIXED_DIGITS: int = 11
# White space, and the zero-width marks that editors and browsers put around text.
PADDING: str = "\t\n\v\f\r \x85\xa0\xad\u1680\u3000\ufeff" + "".join(
    map(chr, [*range(0x2000, 0x2010), *range(0x2028, 0x2030), *range(0x205F, 0x206A)])
)
_DECIMAL: re.Pattern[str] = re.compile("[+-]?[0-9]+")
# The forms of a number that has passed through floating point, and so may name another row.
_ROUNDED: dict[str, str] = {
    "[+-]?[0-9]+([.,][0-9]*[eE][+-]?|[eE][+])[0-9]+": "It is in scientific notation, so digits were lost.",
    "[+-]?[0-9]+[.]0": "It is written as a floating-point number, so digits may have been lost.",
    "[0-9]{1,3}([,.'_ \xa0\u202f][0-9]{3})+": "It has separators of thousands, so digits may have been lost.",
}


def check_prefix(prefix: str) -> None:
    if not re.fullmatch("[a-z]([a-z_]{0,61}[a-z])?", prefix):
        raise ValueError(
            f"invalid prefix {prefix!r}: it is 1 to 63 of the letters a to z, with underscores only between them"
        )


def to_base62(id: int) -> str:
    digits: str = ""
    while len(digits) < _PREFIXED_DIGITS:
        digits = _BASE62[id % 62] + digits
        id //= 62
    return digits


def from_base62(digits: str) -> int | None:
    """The key in the digits of a prefixed ID, or None if they are not those of any key."""
    if len(digits) != _PREFIXED_DIGITS or not (digits.isascii() and digits.isalnum()):
        return None
    id: int = 0
    for digit in digits:
        id = id * 62 + _BASE62.index(digit)
    return id if id <= MAX_BIGINT else None


def _unwrapped(text: str) -> str:
    """Takes the ID out of text such as Long("…"), ="…" or 123n."""
    call: str = re.sub(r"(?s)\A[0-9A-Za-z.]+[(](.*)[)]\Z", r"\1", text.strip(PADDING))
    bare: str = re.sub(r"""(?s)\A(?:=?"(.*)"|`(.*)`|'(.*)'|'(.*))\Z""", r"\1\2\3\4", call)
    return re.sub(r"\A([+-]?[0-9]+)[nL]\Z", r"\1", bare) if len(bare) <= 20 else bare


def _malformed(text: str, cause: str) -> ValueError:
    return ValueError(f"invalid ID {text[:100]!r}. {cause}")


def _check_characters(text: str, allowed: str, end: int) -> None:
    """Raises an error unless `allowed` matches all of the text before `end`."""
    matched: int = found.end() if (found := re.match(allowed, text[:end])) else 0
    if matched < end:
        symbol: str = text[matched]
        if symbol != " " and (symbol in PADDING or unicodedata.category(symbol) == "Cc"):
            symbol = f"<U+{ord(symbol):04X}>"
        raise _malformed(text, f'Character "{symbol}" at position {matched + 1} is not allowed.')


def _read_prefixed(text: str) -> int:
    prefix, _, digits = text.rpartition("_")
    _check_characters(text, "[a-z][a-z_]*", len(prefix))
    _check_characters(text, ".*(?=_$)|.*", len(prefix))
    if len(prefix) > 63:
        raise _malformed(text, f"The prefix has {len(prefix)} characters, and 63 is the most.")
    _check_characters(text, ".*_[0-9A-Za-z]*", len(text))
    if len(digits) != _PREFIXED_DIGITS:
        raise _malformed(text, f"Expected {_PREFIXED_DIGITS} characters of base 62, found {len(digits)}.")
    if (id := from_base62(digits)) is None:
        raise _malformed(text, "It is too large for a bigint.")
    return id


def read_decimal(pasted: str) -> int:
    """Reads decimal digits, with whatever a paste has left around them."""
    text: str = pasted if _DECIMAL.fullmatch(pasted) else _unwrapped(pasted)
    if _DECIMAL.fullmatch(text):
        return int(text)
    for form, cause in _ROUNDED.items():
        if re.fullmatch(form, text):
            raise _malformed(text, cause)
    _check_characters(text, "[0-9]*", len(text))
    raise _malformed(text, "It has no digits.")


def read_any(pasted: str) -> int:
    """The same, or a prefixed ID with any prefix."""
    text: str = _unwrapped(pasted) if "_" in pasted else ""
    return _read_prefixed(text) if re.match("[A-Za-z]", text) else read_decimal(pasted)
