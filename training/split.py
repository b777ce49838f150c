"""Training, validation and calibration parts that share no scored cell."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gapcast.bundle.signature import Task
from gapcast.errors import InputError, quote
from gapcast.series.dataset import Dataset
from gapcast.series.series import Series

HELD_OUT = 0.1
_MANY_SERIES = 30
_SHORT_STEPS = 512
_ENOUGH_READINGS = 100_000  # to validate or calibrate an imputation on


@dataclass(frozen=True)
class Part:
    series: list[Series]
    firsts: list[int]
    """Each series' first step that belongs to this part. Only a forecast has earlier ones, as its history."""
    histories: list[Series] = field(default_factory=list)
    """Where series were cut in time, each with all that came before it."""

    def joined(self, other: "Part") -> "Part":
        return Part(self.series + other.series, self.firsts + other.firsts, self.histories + other.histories)


class Split(NamedTuple):
    train: Part
    validation: Part
    calibration: Part


def split(dataset: Dataset, task: Task, horizon: int, rng: np.random.Generator) -> Split:
    series = [each for each in dataset.series if each.mask.any()]
    if not series:
        raise InputError("the data has no reading to train on")
    many_short = len(series) >= _MANY_SERIES and np.median([len(each) for each in series]) <= _SHORT_STEPS
    if task == "classify" and not dataset.labels_vary:
        parts = _by_id(series, [_last_label(each) for each in series], HELD_OUT, rng)
    elif task != "forecast" and many_short:
        share = _ENOUGH_READINGS / sum(int(each.mask.sum()) for each in series)
        parts = _by_id(series, [0] * len(series), min(HELD_OUT, max(share, _MANY_SERIES / len(series))), rng)
    else:
        parts = _by_time(series, horizon)
    if not all(part.series for part in parts):
        wanted = f"--horizon {horizon}" if horizon else "this task"
        raise InputError(f"there is too little data for {wanted}: none is left to validate and calibrate on")
    if task == "classify":
        _require_every_class(parts.train, dataset.classes)
    return parts


def _last_label(series: Series) -> int:
    return -1 if series.labels is None else int(series.labels[-1])


def _by_id(series: list[Series], strata: list[int], share: float, rng: np.random.Generator) -> Split:
    """Deals each class out in turn, so that a rare one reaches every part. Unlabelled series are left out."""
    groups: list[list[Series]] = [[], [], []]
    for stratum in sorted(set(strata) - {-1}):
        members = [series[index] for index in rng.permutation(np.flatnonzero(np.equal(strata, stratum)))]
        held = min(max(round(share * len(members)), 1), (len(members) - 1) // 2)
        groups[0] += members[2 * held :]
        groups[1] += members[:held]
        groups[2] += members[held : 2 * held]
    return Split(*(Part(group, [0] * len(group)) for group in groups))


def _by_time(series: list[Series], horizon: int) -> Split:
    """Cuts all series at the same two moments, so that none tells of another's future."""
    moments = np.concatenate([each.first + np.flatnonzero(each.mask.any(axis=1)) for each in series])
    early, late = np.quantile(moments, [1 - 2 * HELD_OUT, 1 - HELD_OUT], method="higher").tolist()
    start, end = int(moments.min()), int(moments.max()) + 1
    late = min(late, end - horizon)
    early = min(early, late - horizon)
    if early - start <= horizon:
        return Split(*[Part([], [])] * 3)
    parts = []
    for since, until in (
        (start, early),
        (early, late),
        (late, max(each.first + len(each) for each in series)),
    ):
        part = Part([], [])
        for each in series:
            first, stop = max(since - each.first, 0), max(until - each.first, 0)
            if each.mask[first:stop].any():
                part.series.append(each.cut(0 if horizon else first, stop))
                part.firsts.append(first if horizon else 0)
                part.histories.append(each.cut(0, stop))
        parts.append(part)
    return Split(*parts)


def _require_every_class(part: Part, classes: list[str]) -> None:
    seen = np.concatenate([np.unique(each.labels) for each in part.series if each.labels is not None])
    for index in np.setdiff1d(np.arange(len(classes)), seen):
        raise InputError(
            f"class {quote(classes[index])} has no example in the part of the data that is trained on"
            " (a long recording's first 80%)"
        )
