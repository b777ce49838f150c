"""A batch to learn from: a graph's inputs, encoded as for serving, and the truth that they hide."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gapcast.bundle.manifest import Manifest
from gapcast.engines.engine import Arrays
from gapcast.inference.encoding import Windows, encode
from gapcast.series.arrays import Bools, Floats, Ints


class Sample(NamedTuple):
    inputs: Arrays
    truth: Floats
    """Laid out as the inputs are: the hidden readings too, and 0 elsewhere."""
    observed: Bools
    label: Ints | None = None
    future: Floats | None = None
    """NaN where no reading arrived."""
    due: Bools | None = None
    """The steps of the horizon that the data reaches."""
    weight: Floats | None = None
    """Makes a small series count as much as a large one."""
    floor: Floats | None = None
    """Where the answer will be cut off below, or -∞."""

    @classmethod
    def of(cls, manifest: Manifest, windows: Windows, hidden: Bools | None = None) -> "Sample":
        """The network is not shown the `hidden` cells, and is scored on them."""
        whole = shown = encode(manifest, manifest.task, windows)
        if hidden is not None:
            shown = encode(manifest, manifest.task, replace(windows, values=np.where(hidden, np.nan, windows.values)))
        return cls(shown, whole["values"], whole["mask"])
