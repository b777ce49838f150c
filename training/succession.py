"""Whether a new bundle may replace the one that is there."""

from typing import NamedTuple

import numpy as np

from gapcast.bundle.manifest import Manifest
from gapcast.bundle.storage import Bundle
from gapcast.errors import InputError, KeptError, counted
from gapcast.evaluation.backtest import Backtest, Forecasts
from gapcast.evaluation.metrics import brier
from gapcast.evaluation.rivals import in_common
from gapcast.evaluation.scores import units
from gapcast.evaluation.trials import Trial
from gapcast.evaluation.untrained import Scored, outside
from gapcast.inference.options import Options
from gapcast.inference.predictor import Predictor
from gapcast.series.arrays import Floats, Ints
from gapcast.series.dataset import Dataset
from gapcast.training.split import HELD_OUT

_CLEARLY, _STANDARD_ERRORS = 0.05, 2.0
_NEGLIGIBLE = 0.002  # deviations, or nats
_BARELY_BEGUN = 0.1  # of the fit
_ORIGINS, _CELLS, _BLOCKS = 300, 300_000, 24
_FORCE = "--force replaces it all the same"


class Duel(NamedTuple):
    """Both models' mean losses on the same readings, and the standard error of their difference."""

    old: float
    new: float
    doubt: float
    scored: str

    def leads(self, one: float, other: float) -> bool:
        return other - one > max(_CLEARLY * other, _STANDARD_ERRORS * self.doubt, _NEGLIGIBLE)

    def __str__(self) -> str:
        return f"{self.scored} that it was not fitted to is {self.old:.4f}, and the new one's {self.new:.4f}"


def check_succession(old: Bundle, new: Bundle, dataset: Dataset, force: bool) -> str:
    """Says why the old one gives way, or raises `KeptError`. A run that was stopped has to prove itself."""
    stopped_at = new.manifest.trained_on.stopped_at
    is_raw = stopped_at is not None and stopped_at < _BARELY_BEGUN
    difference = _difference(old.manifest, new.manifest)
    duel = None if difference or (force and not is_raw) else _duel(old, new, dataset)
    if is_raw and not (duel and duel.leads(duel.new, duel.old)):
        raise KeptError(
            f"kept the bundle in {old.name}: the run was stopped before it had learned enough to replace it"
        )
    if duel and not force and (duel.leads(duel.old, duel.new) or (stopped_at is not None and duel.old < duel.new)):
        raise KeptError(f"kept the bundle in {old.name}, which is better: its {duel}. {_FORCE}")
    if duel:
        return f"the old bundle's {duel}"
    return f"the old bundle has {difference}" if difference else "the two were not compared"


def _difference(old: Manifest, new: Manifest) -> str | None:
    """Whatever makes the old one no answer to what is now asked."""
    differs = {
        "another task": old.task != new.task,
        "other channels": set(old.reading_names) != set(new.reading_names) or old.kinds != new.kinds,
        "other classes": old.classes != new.classes,
        "another step": (old.grid and old.grid.freq) != (new.grid and new.grid.freq),
        "other known inputs": set(old.known) != set(new.known),
        "a shorter horizon": (old.horizon or 0) < (new.horizon or 0),
    }
    return next((name for name, is_so in differs.items() if is_so), None)


def _duel(old: Bundle, new: Bundle, dataset: Dataset) -> Duel | None:
    """None where there is nothing to score that the old one was not fitted to."""
    if not (unfitted := _unfitted(old.manifest, new.manifest, dataset)).readings:
        return _by_their_records(old.manifest, new.manifest, dataset)
    ours, theirs = (Backtest(Predictor.of(each, "cpu"), dataset.channels) for each in (new, old))
    try:
        trial = Trial(ours, *unfitted, Options(passes=0), _ORIGINS)
        losses, members, steps, what = _losses(trial, theirs)
    except InputError:
        return None
    if not len(members):
        return None
    # Neighbouring answers err together, so the standard error is taken between blocks of them.
    blocks = np.array_split((losses[0] - losses[1])[np.lexsort([steps, members])], min(_BLOCKS, len(members)))
    doubt = np.std([each.mean() for each in blocks]) / np.sqrt(max(len(blocks) - 1, 1))
    return Duel(float(losses[0].mean()), float(losses[1].mean()), float(doubt), what)


def _by_their_records(old: Manifest, new: Manifest, dataset: Dataset) -> Duel | None:
    """A committee has learned from every case, so two classifiers of one file are left with their validation scores."""
    if not all("log_loss" in each.scores for each in (old, new)):
        return None
    before, now = (each.scores["log_loss"].model for each in (old, new))
    cases = HELD_OUT * max(len(dataset.series), sum(map(len, dataset.series)) / new.window)
    return Duel(before, now, np.sqrt((before + now) / cases), "log loss on the cases")  # its variance is about its mean


def _unfitted(old: Manifest, new: Manifest, dataset: Dataset) -> Scored:
    """What neither was fitted to or, where that is nothing, what the old one was not."""
    series = dataset.series
    everything = Scored(series, [0] * len(series))
    if old.trained_on.spans:
        unfitted = outside(everything, map(old.trained_on.fitted, series))
    else:  # it is safe to assume only that it was not fitted to the latest readings
        unfitted = Scored(series, [new.trained_on.fitted(each).stop or len(each) for each in series])
    neither = outside(unfitted, map(new.trained_on.fitted, unfitted.series))
    return _thinned(neither if neither.readings else unfitted)


def _thinned(scored: Scored) -> Scored:
    """The latest steps of series that are spread over all of them."""
    pairs = [(each, first) for each, first in zip(*scored, strict=True) if each.mask[first:].any()]
    cells = sum(each.values[first:].size for each, first in pairs)
    pairs = pairs[:: max(min(cells // _CELLS, len(pairs) // _BLOCKS), 1)]
    firsts = [max(first, len(each) - _CELLS // (len(pairs) * each.values.shape[1])) for each, first in pairs]
    return Scored([each for each, _ in pairs], firsts)


def _losses(trial: Trial, theirs: Backtest) -> tuple[Floats, Ints, Ints, str]:
    """The old model's and the new one's for each answer; its series and its step; and what they are."""
    if trial.task == "classify":
        old, new = (next(iter(trial.cases(each).values())) for each in (theirs, None))
        if len(old.truth) != len(new.truth):
            raise InputError("their windows differ")
        chances = np.array([each.probabilities[np.arange(len(each.truth)), each.truth] for each in (old, new)])
        return -np.log(chances.clip(1e-6)), new.member, new.step, f"log loss on {counted(len(new.truth), 'case')}"
    answers = trial.cells(theirs), trial.cells()
    both = in_common(*answers)
    losses = (
        np.array([np.abs(each.value - each.truth) for each in both]) / units(trial.backtest.manifest)[both[1].channel]
    )
    for own, (cells, *_) in zip(losses, (each.values() for each in answers), strict=True):
        if isinstance(cells, Forecasts):  # existence counts too, as it does in training
            own += brier(~np.isnan(cells.truth), cells.existence)
    return losses, both[1].member, both[1].step, f"error on {counted(losses.shape[1], 'reading')}"
