"""Takes known cells away, in the shapes that real gaps have."""

import numpy as np

from gapcast.series.arrays import Bools
from gapcast.series.gaps import nearest_readings

_OWN_SHARE, _OWN_COPIES = 0.1, 16


def hide_evenly(mask: Bools, rate: float, run: int, rng: np.random.Generator) -> Bools:
    """That share of the observed cells, singly or in runs of that many steps."""
    steps, channels = mask.shape
    blocks = rng.random((steps // run + 2, channels)) < rate
    block_of = (np.arange(steps)[:, None] + rng.integers(run, size=channels)) // run
    return spare_one(mask & np.take_along_axis(blocks, block_of, 0), mask)


def hide_like_its_own(mask: Bools, rng: np.random.Generator) -> Bools:
    """A tenth of the readings, behind copies of the series' own gaps, each moved with the channels that it took."""
    hidden, steps = np.zeros_like(mask), len(mask)
    before, after = nearest_readings(mask)
    is_gap, wanted = ~mask & (before >= 0) & (after < steps), _OWN_SHARE * mask.sum()
    for _ in range(_OWN_COPIES if is_gap.any() else 0):
        shift = int(rng.integers(1, steps))
        share = (wanted - hidden.sum()) / max((np.roll(is_gap, shift, axis=0) & mask).sum(), 1)
        hidden |= np.roll(is_gap & (rng.random(steps)[before.clip(0)] < share), shift, axis=0) & mask
        if hidden.sum() >= wanted / 2:
            break
    return spare_one(hidden, mask)


def spare_one(hidden: Bools, mask: Bools) -> Bools:
    """Leaves a series its first reading if it would lose all, since it could not be answered."""
    if np.array_equal(hidden, mask):
        hidden.flat[mask.argmax()] = False
    return hidden


def hide_mixed(mask: Bools, rng: np.random.Generator, heavy: float = 0.13) -> Bools:
    """Per window: single cells, runs, whole-step outages, now and then a channel. `heavy` of them lose most."""
    count, steps, channels = mask.shape
    shape = (count, 1, 1)
    rate = np.where(rng.random(shape) < heavy, rng.uniform(0.3, 0.92, shape), rng.uniform(0.05, 0.3, shape))
    kind = rng.choice(3, shape, p=[0.7, 0.2, 0.1])
    run = np.exp(rng.uniform(np.log(1.5), np.log(max(steps / 2, 2)), shape) * rng.uniform(0.6, 1, shape))

    # A new stretch starts with probability 1 / run, and each stretch is hidden or not as a whole.
    starts = rng.random(mask.shape, np.float32) * run < 1
    stretch = np.maximum.accumulate(np.where(starts, np.arange(steps)[:, None], 0), axis=1)
    draws = rng.random(mask.shape, np.float32)
    runs = np.take_along_axis(draws, stretch, axis=1) < rate
    singles = rng.random(mask.shape, np.float32) < np.where(kind == 0, rate, 0.03)
    hidden: Bools = singles | (runs & (kind == 1)) | (runs[..., :1] & (kind == 2))
    if channels > 1:
        hidden |= (rng.random(shape) < 0.07) & (rng.random((count, 1, channels)) < 0.15)
    return mask & hidden


def hide_outages(mask: Bools, rng: np.random.Generator) -> Bools:
    """A logger's: stretches of about one length, up to a quarter of the series, that most often take every channel."""
    steps, channels = mask.shape
    usual = np.exp(rng.uniform(np.log(min(3, steps / 4)), np.log(min(steps / 4, 1500))))
    count = max(round(rng.uniform(0.02, 0.25) * steps / usual), 1)
    lengths = np.ceil(usual * np.exp(rng.normal(0, rng.choice([0, 0.4, 1]), count))).clip(1, steps / 3 + 1).astype(int)
    share = rng.choice([1, 1, 1, 0.7, 0.3])
    hidden = np.zeros_like(mask)
    for length in lengths.tolist():
        start = int(rng.integers(-length // 4, steps - length + length // 4 + 1))
        hidden[max(start, 0) : start + length] |= rng.random(channels) < share
    return mask & hidden
