"""Batches for a forecaster that takes guides: histories, guided as they are when served, and what followed them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from gapcast.bundle.manifest import Manifest
from gapcast.engines.engine import Arrays
from gapcast.errors import InputError
from gapcast.guides.future.outlook import RECENT_STEPS
from gapcast.guides.future.seasons import Seasons
from gapcast.guides.history import clean_history
from gapcast.inference.batches import concatenate
from gapcast.inference.encoding import encode_histories, with_outlook
from gapcast.series.arrays import Floats, Ints
from gapcast.series.scaling import Scaler
from gapcast.series.series import Series
from gapcast.series.statistics import extremes
from gapcast.training.sample import Sample

_LEADS = 16  # of a horizon, as many as a row is scored on. The head takes each apart from the others
_PATIENCE = 500  # draws in a row with nothing to score


class Cut(NamedTuple):
    """Lines of one length, with the same seasons."""

    series: Series
    """Any that has their grid."""
    histories: Floats
    """Line × step."""
    future: Floats
    """Line × lead, with NaN where no reading arrived."""
    leads: Ints
    seasons: Seasons


Cutter = Callable[[np.random.Generator], Iterable[Cut]]


def spread_leads(horizon: int, rng: np.random.Generator) -> Ints:
    """Over all of the horizon, with a few more of the nearest."""
    shares = (np.arange(_LEADS) + rng.random(_LEADS)) / _LEADS
    leads: Ints = 1 + (horizon * shares**1.3).astype(int)
    return leads


class FutureBatches:
    """Guiding costs more than learning, so rows wait in a pool on the device, and each is drawn about `uses` times."""

    def __init__(
        self, manifest: Manifest, cut: Cutter, pool: int, uses: float, device: torch.device, workers: int = 0
    ) -> None:
        self._manifest, self._cut, self._size, self._uses = manifest, cut, pool, uses
        self._device, self._workers = device, workers
        self._supply: Iterator[dict[str, Tensor]] | None = None
        self._pool: dict[str, Tensor] = {}
        self._added, self._owed = 0, pool / 16

    def held_out(self, batch: int, count: int, rng: np.random.Generator) -> list[Sample]:
        rows = _Rows(self._manifest, self._cut, 0, batch * count).gather(rng)
        on_device = {name: torch.from_numpy(each).to(self._device) for name, each in rows.items()}
        return [_as_sample({name: each[start::count] for name, each in on_device.items()}) for start in range(count)]

    def draw(self, count: int, rng: np.random.Generator) -> Sample:
        if self._supply is None:
            rows = _Rows(self._manifest, self._cut, int(rng.integers(2**32)), min(count, self._size // 2))
            self._supply = iter(DataLoader(rows, None, num_workers=self._workers, pin_memory=bool(self._workers)))
        self._owed += count / self._uses
        while self._owed > 0:
            self._add(next(self._supply))
        picks = torch.from_numpy(rng.integers(min(self._added, self._size), size=count)).to(self._device)
        return _as_sample({name: each[picks] for name, each in self._pool.items()})

    def _add(self, rows: dict[str, Tensor]) -> None:
        """In place of the oldest."""
        count = min(len(rows["future"]), self._size)
        places = (self._added + torch.arange(count, device=self._device)) % self._size
        for name, each in rows.items():
            if name not in self._pool:
                self._pool[name] = each.new_empty((self._size, *each.shape[1:]), device=self._device)
            self._pool[name][places] = each[:count].to(self._device, non_blocking=True)
        self._added += count
        self._owed -= count


class _Rows(IterableDataset[Arrays]):
    """Gives at least `size` at a time, for ever."""

    def __init__(self, manifest: Manifest, cut: Cutter, seed: int, size: int) -> None:
        self._manifest, self._cut, self._seed, self._size = manifest, cut, seed, size

    def __iter__(self) -> Iterator[Arrays]:
        worker = get_worker_info()
        rng = np.random.default_rng([self._seed, worker.id if worker else 0])
        return (self.gather(rng) for _ in count())

    def gather(self, rng: np.random.Generator) -> Arrays:
        parts: list[Arrays] = []
        rows = fruitless = 0
        while rows < self._size:
            found = [each for cut in self._cut(rng) if (each := _rows(self._manifest, cut))]
            parts += found
            rows += sum(len(each["future"]) for each in found)
            if (fruitless := 0 if found else fruitless + 1) > _PATIENCE:
                raise InputError("there is too little data: one part of it has no window to learn from or to score")
        return concatenate(parts)


def _rows(manifest: Manifest, cut: Cut) -> Arrays | None:
    """Of the lines that the network would be asked about: not those that are silent or have only one value."""
    values = clean_history([cut.series], cut.histories[..., None].astype(float), channels_apart=True).values
    lowest, highest = (each.ravel() for each in extremes(values[:, -cut.seasons.steps :]))
    if not (varies := highest > lowest).any():
        return None
    values, lowest = values[varies], lowest[varies, None, None]
    scaler = Scaler.fit(values)
    inputs = with_outlook(manifest, encode_histories(values, scaler, [cut.seasons], cut.leads), RECENT_STEPS)
    rests_at_zero = (lowest == 0) & ((values == 0).sum(axis=1, keepdims=True) > 1)
    floor = np.where(rests_at_zero, scaler.scale(0 * lowest), np.float32("-inf"))
    return {**inputs, "future": scaler.scale(cut.future[varies, :, None]), "floor": floor}


def _as_sample(rows: dict[str, Any]) -> Sample:
    future, floor = rows.pop("future"), rows.pop("floor")
    return Sample(rows, rows["values"], rows["mask"], future=future, floor=floor)
