"""A graph's `guides` input: each guide's guess at a gap, its held-out error, and what sort of gap it is."""

import numpy as np

from gapcast.guides.guesses import GUESSES, Guesses, guess
from gapcast.guides.held_out import held_out_errors, shifted_gaps
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.gaps import nearest_readings
from gapcast.series.statistics import extremes

FACTS = ("is_guided", "depth", "length", "is_open", "donors_read", "evidence", "period", "lowest", "highest")
GUIDE_INPUTS = 2 * len(GUESSES) + len(FACTS)
"""The guesses, their errors, and the facts. A channel with too few readings has only the facts that need no guide."""
IS_GUIDED = 2 * len(GUESSES)

_ROW = {name: IS_GUIDED + place for place, name in enumerate(FACTS)}
_FEWEST_STEPS = 64  # in fewer, the guides add nothing to the network's own guess
_FEWEST_READINGS = 12
_LEAST_ERROR = 1e-4
_CELLS_AT_ONCE = 40_000


def fit_guides(values: Floats, periods: Ints) -> Floats:
    """Series × step × channel × `GUIDE_INPUTS`, from scaled values and each channel's two periods."""
    count, length, channels = values.shape
    guides = np.zeros((GUIDE_INPUTS, count, channels, length), np.float32)
    if length >= _FEWEST_STEPS:
        has_gaps = np.isnan(values).any(axis=(1, 2))
        usual = usual_periods(periods)
        for pair in sorted(set(map(tuple, usual[has_gaps].tolist()))):
            alike = np.flatnonzero(has_gaps & (usual == pair).all(axis=1))
            for some in np.array_split(alike, min(-(-len(alike) * length * channels // _CELLS_AT_ONCE), len(alike))):
                guides[:, some] = _fit_alike(values[some].swapaxes(1, 2), periods[some], np.array(pair))
    for name, fact in _plain_facts(values).items():
        guides[_ROW[name]] = fact.swapaxes(1, 2)
    return guides.transpose(1, 3, 2, 0)


def usual_periods(periods: Ints) -> Ints:
    """Series × 2: the pair of the channel whose first period is the median."""
    middle = np.argsort(periods[..., 0], axis=1, kind="stable")[:, periods.shape[1] // 2]
    usual: Ints = periods[np.arange(len(periods)), middle]
    return usual


def _fit_alike(lines: Floats, periods: Ints, usual: Ints) -> Floats:
    """Input × series × channel × step. The trial is fitted from nothing, so no guide has seen what it is scored on."""
    count, mask = len(lines), ~np.isnan(lines)
    hidden = shifted_gaps(mask)
    both = guess(np.concatenate([lines, np.where(hidden, np.nan, lines)]), np.tile(periods, (2, 1, 1)), usual)
    real, trial = (Guesses._make(each[..., half, :, :] for each in both) for half in (np.s_[:count], np.s_[count:]))
    errors = held_out_errors(real, trial, lines, hidden)

    guides = np.zeros((GUIDE_INPUTS, *lines.shape), np.float32)
    guides[:IS_GUIDED] = np.concatenate([real.values, errors.sizes + _LEAST_ERROR])
    guides[IS_GUIDED] = 1
    guides[_ROW["donors_read"]] = real.donors_read
    guides[_ROW["evidence"]] = np.log1p(errors.evidence) / 3
    guides[_ROW["period"]] = np.log(periods[..., :1]) / 3
    guides[:, mask.sum(axis=2) < _FEWEST_READINGS] = 0
    return guides


def _plain_facts(values: Floats) -> dict[str, Floats | Bools]:
    """Series × step × channel. A gap at either end of the series is open, and counts as twice its depth."""
    steps = np.arange(values.shape[1], dtype=np.int32)[:, None]
    before, after = nearest_readings(~np.isnan(values))
    nearest, farthest = (pick(steps - before, after - steps).clip(1) for pick in (np.minimum, np.maximum))
    is_open, (lowest, highest) = farthest > len(steps), np.nan_to_num(extremes(values))
    return {
        "depth": np.log(nearest, dtype=np.float32) / 3,
        "length": np.log(nearest + np.where(is_open, nearest, farthest), dtype=np.float32) / 3,
        "is_open": is_open,
        "lowest": lowest,
        "highest": highest,
    }
