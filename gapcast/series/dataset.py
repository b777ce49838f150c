"""Series that share their channels, grid and classes: what training and evaluation take."""

from dataclasses import dataclass, field

from gapcast.series.grid import Grid
from gapcast.series.series import Series


@dataclass(frozen=True)
class Dataset:
    series: list[Series]
    channels: list[str]
    grid: Grid | None = None
    classes: list[str] = field(default_factory=list)
    labels_vary: bool = False
    """Whether the class changes within a series. If not, only its last step is labelled."""
