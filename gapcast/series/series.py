"""The series: what every interface turns its input into."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gapcast.errors import GapcastError
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.stamps import spell_stamps
from gapcast.series.timeline import Timeline

LARGEST_READING = 1e100  # squares and sums of readings stay finite


@dataclass(frozen=True)
class Series:
    """Steps × channels in the user's units, with NaN in the missing cells."""

    values: Floats
    id: str | int | None = None
    timeline: Timeline | None = None
    labels: Ints | None = None
    """The class of the window that ends on each step, or -1."""
    known: Mapping[str, Floats] = field(default_factory=dict)
    """Known inputs by name, as step × column, and on into the future. Text has a column for each category."""
    refusal: GapcastError | None = None
    """Why it is not answered. It then stands in for the series that was sent, with one empty step."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def mask(self) -> Bools:
        return ~np.isnan(self.values)

    @property
    def first(self) -> int:
        """The grid's number for step 0."""
        return self.timeline.first if self.timeline else 0

    def spelled(self, steps: Ints) -> list[Any]:
        """Those steps' stamps as JSON has them, or their numbers where there are none."""
        return list(spell_stamps(self.timeline.stamps(steps)) if self.timeline and len(steps) else steps.tolist())

    def cut(self, start: int, stop: int) -> "Series":
        return Series(
            self.values[start:stop],
            self.id,
            self.timeline.from_step(start) if self.timeline else None,
            None if self.labels is None else self.labels[start:stop],
            {name: rows[start:] for name, rows in self.known.items()},
        )

    def hide(self, cells: Bools) -> "Series":
        return replace(self, values=np.where(cells, np.nan, self.values))
