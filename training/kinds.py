"""What the training data's channels are, and the data as a network is then shown it."""

from dataclasses import replace

import numpy as np

from gapcast.bundle.manifest import Channel, Manifest, describe_channels
from gapcast.bundle.signature import Task
from gapcast.errors import InputError
from gapcast.guides.known.effects import fit_effects
from gapcast.inference.declared import by_channel, checked_coding
from gapcast.inference.options import Options
from gapcast.series.coding import CODED_AS, Coding
from gapcast.series.dataset import Dataset
from gapcast.series.kinds import Kind, infer_kinds
from gapcast.series.known import NOT_FOR_CLASSES, check_known
from gapcast.series.series import Series
from gapcast.series.states import States
from gapcast.series.statistics import extremes


class Described:
    """`given` has `kinds`, `bounds` and `holidays`. `start` is a model with channels of its own, to be fine-tuned."""

    def __init__(self, task: Task, dataset: Dataset, given: Options, start: Manifest | None) -> None:
        names = dataset.channels
        kinds = by_channel(start.kinds, names) if start else {} if task == "classify" else _inferred(dataset)
        bounds = (by_channel(start.bounds, names) if start else {}) | by_channel(given.all_bounds, names, "bounds")
        kinds = {channel: kind for channel, kind in kinds.items() if kind != "angle" or start or channel not in bounds}
        kinds |= by_channel(given.kinds, names, "kinds")
        # What `start` knows of channels that this data lacks is kept.
        self._kinds = (start.kinds if start else {}) | {names[channel]: kind for channel, kind in kinds.items()}
        self._bounds = (start.bounds if start else {}) | {
            names[channel]: tuple(pair) for channel, pair in bounds.items()
        }

        every = [kinds.get(channel, "number") for channel in range(len(names))]
        trained = by_channel({each.name: each.holds for each in start.channels}, names) if start else {}
        holds = [trained.get(channel, CODED_AS[kind]) for channel, kind in enumerate(every)]
        coding = checked_coding(Coding(tuple(every), tuple(holds)), names, bounds)
        own = dict(zip(coding.names(names), [*holds, *["sine"] * holds.count("cosine")], strict=True))
        self._holds = own | {each.name: each.holds for each in start.channels} if start else own
        states = coding.of_kind("state")
        for each in dataset.series if states else []:
            States.of(each.values[None, :, states], [names[channel] for channel in states])
        series = [
            replace(each, values=coding.encode(each.values[None], to_forecast=task == "forecast")[0])
            for each in dataset.series
        ]
        self._known = list(dict.fromkeys(name for each in series for name in each.known))
        self._holidays = given.holidays or (start.holidays if start else None)
        self._read: dict[str, Channel] = {}
        """The channels as they are read, where a network is shown what known inputs leave of them."""
        check_known(series, start.known if start else [], None)
        if self._known or self._holidays:
            if task == "classify":
                raise InputError(NOT_FOR_CLASSES)
            described = describe_channels(coding.names(names), np.concatenate([each.values for each in series]))
            self._read = {each.name: each for each in described}
            series = [_unexplained(each, self._holidays) for each in series]
        self.dataset = replace(dataset, series=series, channels=coding.names(names))

    def remembered_by(self, manifest: Manifest) -> Manifest:
        update = {"kinds": self._kinds, "bounds": self._bounds, "known": self._known, "holidays": self._holidays}
        return manifest.model_copy(update={**update, "channels": list(map(self._as_read, manifest.channels))})

    def _as_read(self, channel: Channel) -> Channel:
        ends = self._read.get(channel.name, channel).model_dump(include={"lowest", "highest", "floor", "ceiling"})
        return channel.model_copy(update={**ends, "holds": self._holds[channel.name]})


def _unexplained(series: Series, holidays: str | None) -> Series:
    effects = fit_effects(series, series.values, holidays, 0, to_forecast=False)
    return replace(series, values=effects.taken_from(series.values), known={})


def _inferred(dataset: Dataset) -> dict[int, Kind]:
    """A counter is one in most series that read it. An angle may need them all to cross north often enough."""
    counters, read = np.zeros((2, len(dataset.channels)), int)
    for each in dataset.series:
        read += each.mask.any(axis=0)
        for (_, channel), kind in infer_kinds(each.values[None], *extremes(each.values[None])).items():
            counters[channel] += kind == "counter"
    together = np.concatenate([each.values for each in dataset.series])[None]
    kinds = {
        channel: kind for (_, channel), kind in infer_kinds(together, *extremes(together)).items() if kind == "angle"
    }
    return kinds | dict.fromkeys(np.flatnonzero(2 * counters > read).tolist(), "counter")
