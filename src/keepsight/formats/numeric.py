"""A compiled reader for the plain numbers that make up most large tables. It gives up on anything unusual."""

import numpy as np

from keepsight.jit import kernel
from keepsight.types import Array

_POWERS = np.array([float(10**n) for n in range(23)])  # all exact in float64
_NEWLINE, _SPACE, _TAB, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E, _CAPITAL_E = b"\n \t+-.09eE"
_MOST_DIGITS = 10**17


def parse_numbers(text: str, separator: str | None, width: int) -> Array | None:
    """Columns x rows of float64, NaN where a cell is not a plain number; None unless all rows have ``width`` cells."""
    if '"' in text or "#" in text or not (separator or " ").isascii():
        return None
    data = np.frombuffer((text.rstrip("\n") + "\n").encode(), np.uint8)
    rows = np.count_nonzero(data == _NEWLINE)
    if rows * width > len(data):
        return None
    values = np.empty((width, rows))
    return values if _parse_rows(data, ord(separator or " "), separator is None, values) else None


@kernel
def _parse_rows(data: Array, separator: int, any_space: bool, values: Array) -> bool:
    at = 0
    width, rows = values.shape
    for row in range(rows):
        has_number = False
        for column in range(width):
            while data[at] == _SPACE or (any_space and data[at] == _TAB):
                at += 1
            value, at = _parse_number(data, at)
            while data[at] != separator and data[at] != _NEWLINE:
                if any_space and data[at] == _TAB:
                    break
                value = value if data[at] == _SPACE else np.nan
                at += 1
            if (data[at] == _NEWLINE) != (column == width - 1):
                return False
            values[column, row] = value
            has_number |= not np.isnan(value)
            at += 1
        if not has_number:
            return False
    return True


@kernel(inline="always")
def _parse_number(data: Array, at: int) -> tuple[float, int]:
    """The number that starts at ``at``, or NaN, and where it ends."""
    sign = -1.0 if data[at] == _MINUS else 1.0
    at += data[at] == _MINUS
    start, digits, exponent = at, 0, 0
    while _ZERO <= data[at] <= _NINE and digits < _MOST_DIGITS:
        digits = 10 * digits + (data[at] - _ZERO)
        at += 1
    if at == start:
        return np.nan, at
    if data[at] == _POINT:
        at += 1
        while _ZERO <= data[at] <= _NINE:
            if digits < _MOST_DIGITS:  # later digits are past float64's precision
                digits, exponent = 10 * digits + (data[at] - _ZERO), exponent - 1
            at += 1
    if (data[at] == _E or data[at] == _CAPITAL_E) and (data[at + 1] == _PLUS or data[at + 1] == _MINUS):
        direction, power, start = 1 if data[at + 1] == _PLUS else -1, 0, at + 2
        at = start
        while _ZERO <= data[at] <= _NINE and power < 100:
            power = 10 * power + (data[at] - _ZERO)
            at += 1
        exponent = exponent + direction * power if at > start else 999
    return sign * _scaled(digits, exponent), at


@kernel
def _scaled(digits: int, exponent: int) -> float:
    """``digits * 10**exponent``, rounded as Python's `float` rounds it; NaN outside the range where that is cheap."""
    if abs(exponent) >= len(_POWERS) or (exponent > 0 and digits > 2**53):
        return np.nan
    power = _POWERS[abs(exponent)]
    if exponent >= 0:
        return digits * power
    quotient = digits / power
    if digits <= 2**53:
        return quotient
    product, error = _exact_product(quotient, power)
    return quotient + ((digits - int(product)) - error) / power


@kernel
def _exact_product(a: float, b: float) -> tuple[float, float]:
    """Dekker's product: the rounded result and its rounding error."""
    a_split, b_split = a * (2**27 + 1), b * (2**27 + 1)
    a_high, b_high = a_split - (a_split - a), b_split - (b_split - b)
    a_low, b_low = a - a_high, b - b_high
    return a * b, ((a_high * b_high - a * b) + a_high * b_low + a_low * b_high) + a_low * b_low
