"""Signs that a model no longer fits what it is asked about."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gapcast.inference.job import Part


class Drift(NamedTuple):
    cells: int
    missing_cells: int
    outlying_cells: int
    checked_cells: int
    covered_cells: int


def measure_drift(parts: Sequence[Part]) -> Drift:
    """Of a job that has finished."""
    cells = missing = outlying = checked = covered = 0
    for part in parts:
        stack, imputing = part.plan.stack, part.plan.imputing
        cells += stack.values.size
        missing += int(np.count_nonzero(np.isnan(stack.values)))
        if stack.view.manifest.channels:
            lowest, highest = stack.view.ranges.take(stack.channel, axis=1)
            outlying += int(np.count_nonzero((stack.values < lowest) | (stack.values > highest)))
        if imputing:
            checked, covered = checked + imputing.checked, covered + imputing.covered
    return Drift(cells, missing, outlying, checked, covered)
