"""One stamp far from all others, which is a slip of the pen or of a logger's clock more often than a reading."""

import numpy as np
import polars as pl

from gapcast.series.arrays import Ints
from gapcast.series.stamps import DAY, SAMPLE, Stamps
from gapcast.tables.sheet import Sheet

_FEWEST_OTHERS = 8
_FEWEST_STEPS = 30
_A_WRONG_MONTH = 27 * DAY


def refuse_stray(sheet: Sheet, column: pl.Series, stamps: Stamps, series: Ints, *, sets_now: bool, option: str) -> None:
    """With `sets_now`, the latest stamp would move every forecast, so less of a distance is enough."""
    instants = stamps.instants
    if len(instants) <= _FEWEST_OTHERS:
        return
    lowest, highest = instants.min(), instants.max()
    second = instants.min(where=instants > lowest, initial=highest)
    last_but_one = instants.max(where=instants < highest, initial=lowest)
    span = int(last_but_one - second)
    reach = min(2 * span, _A_WRONG_MONTH) if sets_now and stamps.dated else 2 * span
    for stray, gap, far in ((highest, highest - last_but_one, reach), (lowest, second - lowest, 2 * span)):
        if gap <= far:
            continue
        rows = np.flatnonzero(instants == stray)
        others = np.unique(instants[:SAMPLE])
        intervals = np.diff(others[(others >= second) & (others <= last_but_one)])
        if len(intervals) + 2 < _FEWEST_OTHERS or len(np.unique(series[rows])) > 1:
            continue
        if gap > max(_FEWEST_STEPS * np.median(intervals), 10 * intervals.max()):
            problem = (
                f"{{}} lies far from every other stamp. Correct it or remove the row; if it is right, give {option}"
            )
            raise sheet.error(column, int(rows[0]), problem.format, "stray_stamp")
