"""Batches for an imputer that takes guides. Cells are hidden first, and the guides fitted on what is left."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapcast.bundle.manifest import Manifest
from gapcast.engines.engine import Arrays
from gapcast.errors import InputError
from gapcast.guides.blocks import Blocks
from gapcast.inference.encoding import Windows
from gapcast.inference.panel import choose_scaler
from gapcast.series.arrays import Bools, Ints
from gapcast.series.scaling import Scaler
from gapcast.series.series import Series
from gapcast.series.windows import cut_windows
from gapcast.training.sample import Sample

_PATIENCE = 500  # questions in a row with nothing to score


class Question(NamedTuple):
    series: Series
    hidden: Bools
    windows: int
    """The most that are taken from it."""
    first: int = 0
    """Steps before this one are context, and are not scored."""
    periods: Ints | None = None
    """In place of those that would be found."""


class GapBatches:
    """Fitting costs more than learning, so windows wait in a pool, and each is drawn about `uses` times."""

    def __init__(
        self, manifest: Manifest, ask: Callable[[np.random.Generator], Question], pool: int, uses: int
    ) -> None:
        self._manifest, self._ask, self._size, self._uses = manifest, ask, pool, uses
        self._pool: list[Arrays] = []
        self._owed = pool / 4

    def held_out(self, batch: int, count: int, rng: np.random.Generator) -> list[Sample]:
        rows: list[Arrays] = []
        while len(rows) < batch * count:
            rows += self._next_rows(rng)
        return [_as_sample(rows[start::count][:batch]) for start in range(count)]

    def draw(self, count: int, rng: np.random.Generator) -> Sample:
        self._owed += count / self._uses
        while self._owed > 0:
            rows = self._next_rows(rng)
            self._pool += rows
            self._owed -= len(rows)
        del self._pool[: -self._size]
        return _as_sample([self._pool[pick] for pick in rng.integers(len(self._pool), size=count)])

    def _next_rows(self, rng: np.random.Generator) -> list[Arrays]:
        for _ in range(_PATIENCE):
            if rows := self._rows(self._ask(rng), rng):
                return rows
        raise InputError("there is too little data: one part of it has no window to learn from or to score")

    def _rows(self, question: Question, rng: np.random.Generator) -> list[Arrays]:
        """Those of the graph's rows that have a cell to score, padded to the window."""
        manifest, (series, hidden, most, first, periods) = self._manifest, question
        shown, size = series.hide(hidden).values[None], min(len(series), manifest.window)
        scaler = choose_scaler(manifest.signature, manifest.scaler, shown) if manifest.channels else Scaler.fit(shown)
        if periods is None:
            periods = manifest.periods_of("impute", [series], shown, scaler)
        begin = min(first, len(series) - size)
        starts = np.arange(begin + rng.integers((len(series) - begin) % size + 1), len(series) - size + 1, size)
        fitted = Blocks(manifest.signature.graphs["impute"].inputs, shown, scaler, periods).cut(starts, size)

        is_scored = hidden & (np.arange(len(series)) >= first)[:, None] & ~np.isnan(shown[0]).all(axis=0)
        truth = scaler.scale(np.where(hidden & ~is_scored, np.nan, series.values)[None])
        cells = {
            "values": cut_windows(truth, starts, size),
            "hidden": cut_windows(hidden[None], starts, size),
            **fitted,
        }
        if size < (length := manifest.run_length("impute", manifest.window)):
            cells = {name: _padded(each, length, np.nan if name == "values" else 0) for name, each in cells.items()}
        hidden_cells = cells.pop("hidden")
        sample = Sample.of(manifest, Windows(cells.pop("values"), np.full(len(starts), size), cells), hidden_cells)
        arrays = {**sample.inputs, "truth": sample.truth, "observed": sample.observed}
        useful = np.flatnonzero((sample.observed & ~sample.inputs["mask"]).any(axis=(1, 2)))
        return [{name: each[row].copy() for name, each in arrays.items()} for row in rng.permutation(useful)[:most]]


def _padded(windows: NDArray[Any], length: int, padding: float) -> NDArray[Any]:
    padded = np.full((len(windows), length, *windows.shape[2:]), padding, windows.dtype)
    padded[:, : windows.shape[1]] = windows
    return padded


def _as_sample(rows: list[Arrays]) -> Sample:
    arrays = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    truth, observed = arrays.pop("truth"), arrays.pop("observed")
    return Sample(arrays, truth, observed)
