"""A slow mover sells nothing, or about a usual sale. A network's quantiles blur the two, which inflates their mean."""

import numpy as np

from gapcast.series.arrays import Floats
from gapcast.series.scaling import Scaler
from gapcast.series.statistics import observed_quantiles

_STEPS = 256
_BUSY, _RARE = 0.3, 0.08  # shares of readings above the lowest, between which the blur begins to tell
_SMALL = 0.6  # of a usual sale


def sharpened(quantiles: Floats, history: Floats, lowest: Floats, scaler: Scaler) -> Floats:
    """Those between the `lowest` reading and a usual sale move toward the lowest.

    `quantiles` is scaled, and is series × step ahead × channel × quantile. The others are series × step × channel.
    """
    rises = history[:, -_STEPS:] - lowest
    resting, busy = (each.sum(axis=1, keepdims=True) for each in (rises == 0, rises > 0))
    if not (busy < resting).any():
        return quantiles
    rarity = (_BUSY - busy / np.maximum(busy + resting, 1)) / (_BUSY - _RARE)
    (usual,) = observed_quantiles(np.where(rises > 0, rises / scaler.spread, np.nan), [0.5])
    above = np.maximum(quantiles - scaler.exact(lowest)[..., None], 0)
    kept = np.minimum(above / (_SMALL * usual[..., None]), 1) ** (2 * rarity.clip(0, 1)[..., None])
    sharper: Floats = quantiles - np.nan_to_num(above * (1 - kept)).astype(quantiles.dtype)
    return sharper
