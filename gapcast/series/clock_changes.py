"""Local stamps without an offset, in which the hour that repeats in autumn is told apart by the order of the rows."""

import numpy as np

from gapcast.series.arrays import Bools, Ints
from gapcast.series.grid import weekday
from gapcast.series.stamps import DAY, HOUR, Stamps

NOTE = "The hour that repeats when the clocks go back was told apart by the order of the rows."

# The days, as month × 100 + day, on which Europe, North America, Australia and New Zealand change their clocks.
_BACK = [*range(1022, 1032), *range(1101, 1108), *range(401, 408)]
_FORWARD = [*range(308, 315), *range(325, 332), *range(924, 931), *range(1001, 1008)]
_SUNDAY = 6


def with_clock_changes(stamps: Stamps) -> Stamps:
    """One series' stamps in the order of its rows, with offsets that part the two hours if it has them."""
    ticks = stamps.ticks
    if not stamps.dated or stamps.offsets is not None or len(ticks) < 4 or (ticks[1:] > ticks[:-1]).all():
        return stamps
    direction = slice(None, None, 1 if ticks[-1] > ticks[0] else -1)
    ticks = ticks[direction]
    intervals = np.diff(ticks)
    step = int(np.median(intervals))
    if not 0 < step <= 1.1 * HOUR:
        return stamps

    def jumps(by: int) -> Bools:
        return np.asarray((np.abs(intervals - step - by) <= step // 10) & (ticks[1:] % DAY <= 4 * HOUR))

    back = jumps(-HOUR)
    if 2 * step > HOUR:  # one stamp that comes twice is as likely a row that was written twice
        back &= _is_sunday_among(ticks[1:], _BACK)
    other_repeats = np.count_nonzero((intervals <= 0) & ~back)
    if not back.any() or other_repeats > len(ticks) // 100:
        return stamps
    forward = jumps(HOUR) & _is_sunday_among(ticks[1:], _FORWARD)
    offsets = HOUR * np.append(0, np.cumsum(forward.astype(int) - back))
    if np.ptp(offsets) > HOUR * len(np.unique(ticks[1:][back] // (180 * DAY))):
        return stamps
    return Stamps(stamps.ticks, True, (offsets - offsets[-1])[direction], is_local=True)


def _is_sunday_among(ticks: Ints, dates: list[int]) -> Bools:
    days = (ticks // DAY).astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    month_and_day = 100 * (months.astype(int) % 12 + 1) + (days - months).astype(int) + 1
    return np.asarray((weekday(ticks // DAY) == _SUNDAY) & np.isin(month_and_day, dates))
