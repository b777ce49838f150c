"""Signs that a model no longer fits what it is asked about."""

from dataclasses import dataclass

import numpy as np

from gapcast.inference.setup import Setup
from gapcast.series.arrays import Floats


@dataclass
class Drift:
    cells: int = 0
    missing_cells: int = 0
    outlying_cells: int = 0
    checked_cells: int = 0
    covered_cells: int = 0

    def count_readings(self, values: Floats, setup: Setup) -> None:
        self.cells += values.size
        self.missing_cells += int(np.count_nonzero(np.isnan(values)))
        if setup.manifest.channels:
            self.outlying_cells += int(np.count_nonzero((values < setup.lowest) | (values > setup.highest)))

    def count_checks(self, surprise: Floats, usual: Floats | float) -> None:
        """The readings that a pass hid, and those of them that its 90% interval held."""
        checked = int(np.count_nonzero(surprise))
        self.checked_cells += checked
        self.covered_cells += checked - int(np.count_nonzero(surprise > usual))
