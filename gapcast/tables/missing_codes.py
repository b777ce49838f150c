"""Numbers that stand for "no reading", such as −9999. A code has to look like one, and stand far from the readings."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from gapcast.series.arrays import Floats

_LOWEST_INTEGERS = {-(2.0**bits) + above for bits in (7, 15, 31, 63) for above in (0, 1)} - {-127.0}
_HIGHEST_INTEGERS = {2.0**bits - 1 for bits in (8, 15, 16, 31, 32, 63)}
_NINES = re.compile(r"(0\.)?9[9.]*9")
_MOST_CODES = 3


def low_codes(channels: Mapping[str, Floats]) -> dict[str, list[float]]:
    """Each channel's. A code that is plain in one channel needs less evidence in the others."""
    lowest = {name: float(np.fmin.reduce(values, initial=0)) for name, values in channels.items()}
    negative = {name: channels[name] for name, low in lowest.items() if -np.inf < low < 0}
    found = {name: _low_codes(values, lowest[name], ()) for name, values in negative.items()}
    plain = {code for codes in found.values() for code in codes if code <= -99}
    for name, values in negative.items():
        if not found[name] and lowest[name] in plain:
            found[name] = _low_codes(values, lowest[name], plain)
    return {name: codes for name, codes in found.items() if codes}


def high_code(values: Floats) -> float | None:
    """One such as 9999 or 65535, which may as well be the reading of a saturated sensor."""
    highest = float(np.fmax.reduce(values, initial=0))
    if highest < 99 or not (_is_nines(highest) or highest in _HIGHEST_INTEGERS):
        return None
    rest = values[values < highest]
    if not len(rest) or (highest < 9999 and (len(rest) < 8 or len(np.unique(rest)) < 4)):
        return None
    gap = highest - rest.max()
    return highest if gap > (3 if highest >= 999 else 8) * np.ptp(rest) and gap > 0.5 * highest else None


def _low_codes(values: Floats, lowest: float, plain: Collection[float]) -> list[float]:
    if not _looks_like_a_code(lowest):
        count = int(np.count_nonzero(values == lowest))
        if lowest in plain:
            return [lowest] if (values[values > lowest] >= 0).all() else []
        return [lowest] if count >= 3 and _recurs_far_below(lowest, count, values[values > lowest]) else []
    # A file may have one code for "missing" and another for "not measured", and each would hide the other.
    codes, rests = [lowest], [values[values > lowest]]
    while len(codes) < _MOST_CODES and len(rests[-1]) and _looks_like_a_code(following := float(rests[-1].min())):
        codes.append(following)
        rests.append(rests[-1][rests[-1] > following])
    while codes and not _stands_apart(codes[-1], values, rests[len(codes) - 1], plain):
        codes.pop()
    return codes


def _looks_like_a_code(number: float) -> bool:
    return number < 0 and (_is_nines(-number) or number in _LOWEST_INTEGERS)


def _is_nines(number: float) -> bool:
    return bool(_NINES.fullmatch(f"{number:.7g}" if number < 1e6 else f"{number:.15g}"))  # it may be a float32


def _stands_apart(code: float, values: Floats, rest: Floats, plain: Collection[float]) -> bool:
    """A refund of 9.99 or 99 is no code, so a short one has to be further off than a long one."""
    if not len(rest):
        return code <= -999 or code in plain
    gap, spread = rest.min() - code, np.ptp(rest)
    if code > -999 and code not in plain:
        return bool(gap > 1.5 * spread and gap > -0.75 * code and (spread > 0 or code <= -99))
    is_certain = code <= -9999 or code in plain or np.count_nonzero(values == code) > 1
    return bool(gap > -0.5 * code and (gap > spread or (is_certain and rest.min() >= -0.01 * -code)))


def _recurs_far_below(code: float, count: int, rest: Floats) -> bool:
    """Readings that take few values are settings or states, of which the lowest is one."""
    if len(rest) < max(8, count // 10) or (gap := rest.min() - code) < -0.5 * code:
        return False
    is_far = gap > 2 * np.ptp(rest) or (rest.min() >= 0 and code <= -99 and gap > 3 * rest.std())
    return bool(is_far and len(np.unique(rest[:100_000])) >= 3)
