"""The questions that a model is asked about a file. They are drawn once, so that others can be asked the same."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gapcast.bundle.signature import Task
from gapcast.errors import InputError
from gapcast.evaluation.backtest import Backtest, Estimates, Labelled, rolling_origins
from gapcast.evaluation.hiding import hide_evenly, hide_like_its_own
from gapcast.inference.options import Options
from gapcast.series.arrays import Bools
from gapcast.series.series import Series

ORIGINS = 2000


class Trial:
    """Of each series from its step in `firsts` on. Earlier steps are only the history of a forecast or a class."""

    def __init__(
        self,
        backtest: Backtest,
        series: Sequence[Series],
        firsts: Sequence[int],
        options: Options,
        origins: int = ORIGINS,
    ) -> None:
        self.backtest, self.task, self.series, self.firsts = backtest, backtest.manifest.task, series, firsts
        self._members = np.array([member for member, each in enumerate(series) if each.mask[firsts[member] :].any()])
        if not len(self._members):
            raise InputError("no step is left to score")
        self._later = [_from(series[member], firsts[member], self.task) for member in self._members]
        self.options = options
        if self.task == "forecast":
            horizon = backtest.horizon(series[0], options)
            self.options = options.model_copy(update={"horizon": horizon})
            self._origins = rolling_origins(series, firsts, horizon, origins)
        else:
            self._hidden = _ways_of_hiding(self._later, self.task, backtest.manifest.window)

    def cells(self, backtest: Backtest | None = None) -> dict[str, Estimates]:
        """By question, of an imputer or a forecaster: the trial's own, or another."""
        backtest = backtest or self.backtest
        if self.task == "forecast":
            return {"all series": backtest.forecast(self.series, self._origins, self.options)}
        found = {name: backtest.impute(self._later, hidden, self.options) for name, hidden in self._hidden.items()}
        return {name: replace(each, **self._places(each)) for name, each in found.items()}

    def cases(self, backtest: Backtest | None = None) -> dict[str, Labelled]:
        """The same, of a classifier."""
        asked = {"as given": self._later}
        asked |= {name: list(map(Series.hide, self._later, hidden)) for name, hidden in self._hidden.items()}
        found = {name: (backtest or self.backtest).classify(each, self.options) for name, each in asked.items()}
        return {name: replace(each, **self._places(each)) for name, each in found.items()}

    def _places(self, found: Estimates | Labelled) -> dict[str, np.ndarray]:
        """In the whole series."""
        members = self._members[found.member]
        return {"member": members, "step": found.step + np.take(self.firsts, members) * isinstance(found, Estimates)}


def _ways_of_hiding(series: Sequence[Series], task: Task, window: int) -> dict[str, list[Bools]]:
    """By question, the cells to hide of each series."""
    rng = np.random.default_rng(0)

    def evenly(rate: float, run: int) -> list[Bools]:
        return [hide_evenly(each.mask, rate, run, rng) for each in series]

    if task != "impute":
        return {"50% hidden": evenly(0.5, 1)}
    run = int(np.clip(window // 4, 2, 12))
    ways = {
        "10% hidden": evenly(0.1, 1),
        "50% hidden": evenly(0.5, 1),
        f"20% hidden in runs of {run}": evenly(0.2, run),
    }
    like_its_own = [hide_like_its_own(each.mask, rng) for each in series]
    if any(each.any() for each in like_its_own):
        ways["gaps like the file's own"] = like_its_own
    return ways


def _from(series: Series, first: int, task: Task) -> Series:
    if task != "classify" or series.labels is None:
        return series.cut(first, len(series))
    return replace(series, labels=np.where(np.arange(len(series)) < first, -1, series.labels))
