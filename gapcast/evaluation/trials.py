"""The questions that a model is asked about a file. They are drawn once, so that others can be asked the same."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gapcast.bundle.signature import Task
from gapcast.errors import InputError
from gapcast.evaluation.backtest import Backtest, Estimates, Labelled, rolling_origins
from gapcast.evaluation.hiding import hide_evenly, hide_like_its_own
from gapcast.inference.options import Options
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
        self.options, rng = options, np.random.default_rng(0)
        if self.task == "forecast":
            self.options = options.model_copy(update={"horizon": (horizon := backtest.horizon(series[0], options))})
            self._origins = rolling_origins(series, firsts, horizon, origins)
            return
        run = int(np.clip(backtest.manifest.window // 4, 2, 12))
        shapes = {"10% hidden": (0.1, 1), "50% hidden": (0.5, 1), f"20% hidden in runs of {run}": (0.2, run)}
        shapes = shapes if self.task == "impute" else {"50% hidden": shapes["50% hidden"]}
        self._hidden = {
            name: [hide_evenly(each.mask, *shape, rng) for each in self._later] for name, shape in shapes.items()
        }
        if self.task == "impute" and any(
            map(np.any, own := [hide_like_its_own(each.mask, rng) for each in self._later])
        ):
            self._hidden["gaps like the file's own"] = own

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


def _from(series: Series, first: int, task: Task) -> Series:
    if task != "classify" or series.labels is None:
        return series.cut(first, len(series))
    return replace(series, labels=np.where(np.arange(len(series)) < first, -1, series.labels))
