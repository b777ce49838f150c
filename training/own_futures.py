"""A user's histories, and what followed them, for a forecaster that takes guides."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from gapcast.errors import InputError
from gapcast.guides.future.seasons import LONGEST_HISTORY, choose_seasons
from gapcast.series.scaling import Scaler
from gapcast.series.seasons import REPEATS_TO_FIND, own_periods
from gapcast.training.future_batches import Cut, spread_leads
from gapcast.training.split import Part

_LINES = 24  # that are guided at once, if so many have the same length


class OwnFutures:
    def __init__(self, part: Part, window: int, horizon: int) -> None:
        self._series = series = part.series
        self._horizon = min(
            horizon, max(len(each) - max(first, 1) for each, first in zip(series, part.firsts, strict=True))
        )
        recent = (each.values[None, -LONGEST_HISTORY:] for each in series)
        self._own = [own_periods(each, Scaler.fit(each))[0].tolist() for each in recent]

        origins = []
        for member, (each, first) in enumerate(zip(series, part.firsts, strict=True)):
            steps = np.arange(max(first, 1), len(each) - self._horizon + 1)
            useful = max(choose_seasons(each.timeline, len(each), own, window).steps for own in self._own[member])
            origins.append(np.stack([steps.clip(max=min(window, useful)), np.full_like(steps, member), steps], axis=1))
        every = np.concatenate(origins)
        if self._horizon < 1 or not len(every):
            raise InputError("there is too little data: one part of it has no window to learn from or to score")
        self._origins = every[np.argsort(every[:, 0])]
        """A history's length, its series, and the first step to forecast; by length."""
        self.lines = len(every) * series[0].values.shape[1]

    def __call__(self, rng: np.random.Generator) -> Iterator[Cut]:
        """An origin, and others whose histories are as long."""
        lengths, leads = self._origins[:, 0], spread_leads(self._horizon, rng)
        length = int(rng.choice(lengths))
        first, stop = lengths.searchsorted([length, length + 1])
        by_seasons = defaultdict(list)
        for _, member, step in self._origins[np.unique(rng.integers(first, stop, _LINES))].tolist():
            series = self._series[member]
            channel = int(rng.integers(series.values.shape[1]))
            own = self._own[member][channel]
            seasons = choose_seasons(series.timeline, step, own if REPEATS_TO_FIND * own <= step else 0, length)
            by_seasons[seasons].append(series.values[step - length : step + self._horizon, channel])
        for seasons, found in by_seasons.items():
            lines = np.array(found)
            yield Cut(series, lines[:, :length], lines[:, length - 1 + leads], leads, seasons)
