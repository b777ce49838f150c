"""Draws batches of scaled windows from a part of the data."""

from collections import Counter

import numpy as np

from gapcast.bundle.manifest import Manifest
from gapcast.errors import InputError
from gapcast.evaluation.hiding import hide_mixed
from gapcast.inference.encoding import Windows
from gapcast.inference.panel import choose_scaler
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.statistics import observed_deviation
from gapcast.series.timeline import calendar
from gapcast.training.sample import Sample
from gapcast.training.split import Part


class Sampler:
    """Holds all series end to end, so that a batch is one gather."""

    def __init__(self, part: Part, manifest: Manifest, labels_vary: bool, *, augment: bool) -> None:
        scaled, periods = _fit_series(part, manifest)
        rows_each = len(scaled) // len(part.series)
        part = Part(
            [each for each in part.series for _ in range(rows_each)], np.repeat(part.firsts, rows_each).tolist()
        )
        self._periods = Counter(periods).most_common(1)[0][0]  # the windows of a batch share them
        self._manifest, self._augment, self._labels_vary, self._part = manifest, augment, labels_vary, part
        self._values = np.concatenate(scaled)
        self._density = float(np.mean(~np.isnan(self._values)))
        lengths = np.array([len(each) for each in scaled])
        self._stops = lengths.cumsum()
        self._starts = self._stops - lengths
        self._owner = np.repeat(np.arange(len(scaled)), lengths)
        observed = ~np.isnan(self._values).all(axis=1)
        is_own = np.arange(len(observed)) >= (self._starts + part.firsts)[self._owner]
        self._chances: Floats | None = None
        self.class_boost: Floats = np.ones(len(manifest.classes))
        """How much more often than its share each class is drawn."""

        if manifest.task == "impute":
            self._anchors = np.flatnonzero(observed & is_own)
        elif manifest.task == "classify":
            self._labels = np.concatenate([each.labels for each in part.series if each.labels is not None])
            self._anchors = np.flatnonzero(self._labels >= 0)
            counts = np.bincount(self._labels[self._anchors], minlength=len(manifest.classes))
            if augment:
                self.class_boost = (counts.sum() / counts.clip(1)) ** 0.5
                self._chances = self.class_boost[self._labels[self._anchors]].cumsum()
        else:
            readings = np.append(0, observed.cumsum())
            oldest = np.maximum(np.arange(len(observed)) - manifest.window, self._starts[self._owner])
            has_history = readings[:-1] > readings[oldest]
            self._anchors = np.flatnonzero(is_own & has_history)
            spreads = np.nan_to_num(np.concatenate([observed_deviation(each) for each in scaled]), nan=1)
            self._weights = 1 / (spreads + 0.05 * spreads.mean(axis=0) + 1e-3).astype(np.float32)
        if not len(self._anchors):
            raise InputError("there is too little data: one part of it has no window to learn from or to score")

    @property
    def labels(self) -> Ints:
        """Of the windows that a classifier's picks stand for."""
        return self._labels[self._anchors]

    def held_out(self, batch: int, count: int, rng: np.random.Generator) -> list[Sample]:
        picks = rng.permutation(len(self._anchors))[: batch * count]
        if self._manifest.task == "impute":  # where the same window can be asked a new question
            picks = np.resize(picks, batch * count)
        return [self.take(each, rng) for each in np.array_split(picks, -(-len(picks) // batch))]

    def draw(self, count: int, rng: np.random.Generator) -> Sample:
        if self._chances is not None:
            picks = np.searchsorted(self._chances, rng.random(count) * self._chances[-1])
        else:
            picks = rng.integers(len(self._anchors), size=count)
        return self.take(picks, rng)

    def take(self, picks: Ints, rng: np.random.Generator) -> Sample:
        anchors = self._anchors[picks]
        take = {"impute": self._around, "classify": self._ending_on, "forecast": self._before}
        return take[self._manifest.task](anchors, self._owner[anchors], rng)

    def _around(self, anchors: Ints, owners: Ints, rng: np.random.Generator) -> Sample:
        first, stop = self._starts[owners], self._stops[owners]
        lengths = self._shorten(np.minimum(stop - first, self._manifest.window), 0.15, rng)
        starts = np.clip(anchors - rng.integers(lengths), first, stop - lengths)
        values = self._gather(starts, lengths)
        # Sparse data has long gaps of its own, and few readings to spare. Dense data has to be given them.
        hidden = hide_mixed(~np.isnan(values), rng, 0.13 + 0.27 * self._density**2)
        is_spared = rng.random(values.shape, np.float32) < 0.55 * (1 - self._density)
        hidden &= ~(is_spared & (rng.random((len(values), 1, 1)) < 0.7))
        return Sample.of(self._manifest, Windows(self._drift(values, rng), lengths), hidden)

    def _drift(self, values: Floats, rng: np.random.Generator) -> Floats:
        """Moves and tilts some channels, so that at a level it has never seen the network trusts what is near."""
        count, steps, channels = values.shape
        moved = self._sometimes(0.02 + 0.1 * self._density, count, rng) & (
            rng.random((count, 1, channels)) < max(0.2, 1.5 / channels)
        )
        level, tilt = rng.uniform(-4, 4, (2, count, 1, channels))
        drift = level + tilt * rng.random((count, 1, 1)) ** 2 * np.linspace(-1, 1, steps)[:, None]
        return np.where(moved, values + drift, values).astype(np.float32)

    def _ending_on(self, anchors: Ints, owners: Ints, rng: np.random.Generator) -> Sample:
        first, ends = self._starts[owners], anchors + 1
        if not self._labels_vary:  # a live series is a prefix of the one that was labelled
            ends = first + self._shorten(ends - first, 0.25, rng)
        lengths = np.minimum(ends - first, self._manifest.window)
        values = self._gather(ends - lengths, lengths)
        hidden = hide_mixed(~np.isnan(values), rng, 0.5) & self._sometimes(0.8, len(anchors), rng)
        return Sample.of(self._manifest, Windows(values, lengths), hidden)._replace(label=self._labels[anchors])

    def _before(self, origins: Ints, owners: Ints, rng: np.random.Generator) -> Sample:
        window, horizon, count = self._manifest.window, self._manifest.horizon or 0, len(origins)
        lengths = self._shorten(np.minimum(origins - self._starts[owners], window), 0.2, rng)
        offsets = np.arange(-self._manifest.run_length("forecast", int(lengths.max())), horizon)
        steps = origins[:, None] + offsets
        real = (offsets >= -lengths[:, None]) & (steps < self._stops[owners, None])
        cells = np.where(real[..., None], self._values.take(steps, axis=0, mode="clip"), np.nan)
        if self._augment:  # a sensor that loses readings at random, or dies, goes on doing so
            lossy = np.flatnonzero(rng.random(count) < 0.04)
            lost = rng.random(cells[lossy].shape) < rng.random((len(lossy), 1, 1))
            died = offsets[:, None] > -rng.uniform(0.3, 1, (len(lossy), 1, 1)) * lengths[lossy, None, None]
            cells[lossy] = np.where(np.where(self._sometimes(0.2, len(lossy), rng), died, lost), np.nan, cells[lossy])
        history, hidden = cells[:, :-horizon], None
        if self._augment and "impute" in self._manifest.tasks:
            hidden = rng.random(history.shape) <= 0.05
        ahead = (origins - self._starts[owners])[:, None] + np.arange(horizon)
        dates = np.stack([calendar(self._part.series[owner].timeline, ahead[row]) for row, owner in enumerate(owners)])
        dates *= ~self._sometimes(0.15, count, rng)  # a request need not have stamps
        windows = Windows(history, lengths, calendar=dates, periods=np.tile(self._periods, (count, 1, 1)))
        return Sample.of(self._manifest, windows, hidden)._replace(
            future=cells[:, -horizon:], due=real[:, -horizon:, None], weight=self._weights[owners, None]
        )

    def _gather(self, starts: Ints, lengths: Ints) -> Floats:
        """Window × step × channel, with NaN after each window's end."""
        offsets = np.arange(self._manifest.run_length(self._manifest.task, int(lengths.max())))
        values = self._values.take(starts[:, None] + offsets, axis=0, mode="clip")
        values[offsets >= lengths[:, None]] = np.nan
        return values

    def _shorten(self, lengths: Ints, chance: float, rng: np.random.Generator) -> Ints:
        """Requests are often shorter than the window."""
        cut = self._sometimes(chance, len(lengths), rng)[:, 0, 0]
        return np.where(cut, np.ceil(lengths * rng.uniform(0.03, 1, len(lengths))).astype(int), lengths)

    def _sometimes(self, chance: float, count: int, rng: np.random.Generator) -> Bools:
        return rng.random((count, 1, 1)) < chance * self._augment


def _fit_series(part: Part, manifest: Manifest) -> tuple[list[Floats], list[tuple[int, ...]]]:
    """Scaled values and periods, as serving fits them, for each series or else each of its channels."""
    signature, trained = manifest.signature, manifest.scaler
    scaled: list[Floats] = []
    periods: list[tuple[int, ...]] = []
    for series in part.series:
        values, rows = series.values[None], series.values.shape[1] // manifest.graph_channels
        scaler = choose_scaler(signature, trained, values)
        own = manifest.periods_of(manifest.task, [series], values, scaler)
        scaled += np.split(scaler.scale(values)[0], rows, axis=1)
        periods += map(tuple, own[0, :rows].tolist())
    return scaled, periods
