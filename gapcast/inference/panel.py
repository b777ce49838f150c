"""Series of one length as one array, as the network is to see them, and their scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gapcast.bundle.signature import Signature
from gapcast.inference.setup import Setup
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.scaling import Scaler
from gapcast.series.series import Series
from gapcast.series.statistics import extremes, observed_deviation, reading_counts


@dataclass(frozen=True)
class Panel:
    """`values` is series × step × channel, in the user's units. The other arrays are series × 1 × channel.

    What applies to no channel is None, so that the usual request pays nothing for it.
    """

    series: Sequence[Series]
    values: Floats
    seen: Bools
    """The channels that have a reading."""
    scaler: Scaler
    rescaled: Bools | None
    """The channels that were too far outside the training range for its scale."""
    unknown: Bools | None
    """The channels with no scale at all, of which nothing can be said."""
    steady: Bools | None
    """The channels whose scale would come from readings that are all equal. Their size stands in for it."""
    ends: tuple[Floats, Floats]
    """The lowest and the highest reading."""
    trained_deviation: Floats | None

    @property
    def length(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def readings(self) -> Ints:
        return reading_counts(self.values)

    @cached_property
    def span(self) -> tuple[Ints, Ints]:
        """The steps of the first and the last reading."""
        mask = ~np.isnan(self.values)
        return mask.argmax(axis=1, keepdims=True), self.length - 1 - mask[:, ::-1].argmax(axis=1, keepdims=True)

    @cached_property
    def deviation(self) -> Floats:
        """Scaled: the error to expect where nothing is known but the channel."""
        if self.trained_deviation is not None:
            return self.trained_deviation
        return np.nan_to_num(observed_deviation(self.values)) / self.scaler.spread


def stack(series: Sequence[Series]) -> Floats:
    """Series × step × channel. NumPy is then called once for them all."""
    return series[0].values[None] if len(series) == 1 else np.array([each.values for each in series])


def fit_panel(
    setup: Setup, series: Sequence[Series], values: Floats, ends: tuple[Floats, Floats] | None = None
) -> Panel:
    lowest, highest = ends or extremes(values)
    seen = ~np.isnan(lowest)
    scaler = choose_scaler(setup.signature, setup.scaler, values, (lowest, highest))
    if scaler is setup.scaler:
        return Panel(series, values, seen, scaler, None, None, None, (lowest, highest), setup.deviation)
    if setup.signature.scale == "series":
        rescaled, unknown, is_own_scale, deviation = None, _if_any(~seen), seen, None
    else:
        rescaled = is_own_scale = scaler.center != setup.scaler.center
        unknown, deviation = None, setup.deviation
    if (steady := _if_any(is_own_scale & (lowest == highest))) is not None:
        size = np.where(np.abs(lowest) > 1e-100, np.abs(lowest), 1)
        scaler = Scaler(np.where(steady, lowest, scaler.center), np.where(steady, size, scaler.spread))
    return Panel(series, values, seen, scaler, rescaled, unknown, steady, (lowest, highest), deviation)


def _if_any(channels: Bools) -> Bools | None:
    return channels if channels.any() else None


def choose_scaler(
    signature: Signature, trained: Scaler, values: Floats, ends: tuple[Floats, Floats] | None = None
) -> Scaler:
    return Scaler.fit(values) if signature.scale == "series" else trained.adapt(values, ends)
