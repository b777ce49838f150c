"""Which future readings arrive, taken together. Losses come in runs, so their probabilities do not multiply.

Arrays are series × step × channel.
"""

import numpy as np

from gapcast.series.arrays import Bools, Floats, Ints

REMEMBERED_STEPS = 2048
_FEWEST_CYCLES = 3
_LIKELY_PERIODS = (7, 24)
_SELDOM = 0.1  # of a usual phase's readings
_BY_CHANCE = 0.02
_TAIL = 0.7  # silences longer than n steps are as rare as n to minus this power, until a series shows its own
_PRIOR_SILENCES = 1.0


def due_steps(is_read: Bools, periods: Ints, horizon: int) -> Bools:
    """Of the history and the horizon: all but those at which a channel is regularly never read, as a shop's Sundays.

    `periods` is series × channel × 2. A channel whose values show no season may still be read by the week or the day.
    """
    count, length, channels = is_read.shape
    is_due = np.ones((count, length + horizon, channels), bool)
    if is_read.all():
        return is_due
    periods = np.where((periods < 2).all(axis=-1, keepdims=True), _LIKELY_PERIODS, periods)
    for period in set(periods.ravel().tolist()):
        if period < 2 or (cycles := length // period) < _FEWEST_CYCLES:
            continue
        table = is_read[:, length - cycles * period :].reshape(count, cycles, period, channels)
        readings = table.sum(axis=1)
        if readings.min() > _SELDOM * cycles:
            continue
        alive = table.any(axis=2).sum(axis=1, keepdims=True)
        usual = readings.sum(axis=1, keepdims=True) / np.maximum((readings > 0).sum(axis=1, keepdims=True), 1)
        is_regular = (alive >= _FEWEST_CYCLES) & ((1 - usual / np.maximum(alive, 1)) ** alive < _BY_CHANCE)
        is_closed = (readings <= _SELDOM * usual) & is_regular & (periods == period).any(axis=-1)[:, None]
        is_due &= ~is_closed.take(np.arange(-length, horizon) % period, axis=1)
    return is_due


def chance_of_silence(is_read: Bools, is_due: Bools, existence: Floats) -> Floats:
    """Series × channel: that the first reading that is due is lost, times that such a silence lasts so long."""
    losses = 1 - existence
    least, most = losses.prod(axis=1), losses.min(axis=1)
    if is_read.all():
        chance = losses[:, 0] * losses.shape[1] ** -_TAIL
    else:
        ahead = is_due[:, is_read.shape[1] :]
        first = (losses * (ahead.cumsum(axis=1) * ahead == 1)).sum(axis=1)
        chance = first * _share_that_lasts(is_read, is_due, np.maximum(ahead.sum(axis=1), 1), most / (first + 1e-9))
    within: Floats = np.minimum(np.maximum(chance, least), most).round(6)
    return within


def _share_that_lasts(is_read: Bools, is_due: Bools, due: Ints, foreseen: Floats) -> Floats:
    """Of the silences that got one step further than the present one, those that lost `due` more readings in all.

    `foreseen` is that share by the network, which has a say once a silence has begun.
    """
    is_lost = is_due[:, : is_read.shape[1]] & ~is_read & np.logical_or.accumulate(is_read, axis=1)
    lost = is_lost.cumsum(axis=1, dtype=np.int32)
    silence = lost - np.maximum.accumulate(lost * is_read, axis=1)
    present, silence = silence[:, -1], silence * is_lost
    begun, lasted = ((silence == (present + each)[:, None]).sum(axis=1) for each in (1, due))
    expected = ((present + 1) / (present + due)) ** _TAIL
    expected = np.where(present > 0, np.sqrt(expected * foreseen), expected)
    share: Floats = (lasted + _PRIOR_SILENCES * expected) / (begun + _PRIOR_SILENCES)
    return share


def draw_arrivals(existence: Floats, silent: Floats, is_due: Bools, count: int, rng: np.random.Generator) -> Bools:
    """Step × channel × draw, of one series. A draw's luck holds until it is renewed, as often as gives `silent`."""
    losses = 1 - existence
    others = np.maximum((existence * is_due).sum(axis=0) - existence.max(axis=0), 1e-9)
    renewal = np.minimum(np.log((losses.min(axis=0) + 1e-12) / (silent + 1e-12)).clip(0) / others, 1)
    luck, arrives = rng.random((existence.shape[1], count)), np.empty((*existence.shape, count), bool)
    for step, (chance, loss) in enumerate(zip(renewal * is_due, losses, strict=True)):
        is_renewed, fresh = rng.random((2, *luck.shape), np.float32)
        np.copyto(luck, fresh, where=is_renewed < chance[:, None])
        np.greater_equal(luck, loss[:, None], out=arrives[step])
    return arrives
