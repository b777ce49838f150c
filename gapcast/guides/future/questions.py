"""What every guide is asked: the steps ahead, and readings that it is not shown, from earlier origins."""

from functools import lru_cache

import numpy as np

from gapcast.guides.future.lines import Lines, pick, running_sums
from gapcast.series.arrays import Floats, Ints

_ORIGINS = 20
_LEADS_AN_ORIGIN = 8
_REACH = 0.55  # of the history, how far back the earliest origin lies
_GOLDEN = 0.6180339887


class Questions:
    """Each is an origin and a later step. Those whose answer is known come first."""

    def __init__(self, lines: Lines, leads: Ints) -> None:
        self.ends, origin, lead = _earlier(lines.length)
        """For each origin, the number of steps that it sees. The last sees all."""
        self.starts = np.concatenate([[0], self.ends[:-1]])
        """The first step that it sees, and the one before it does not."""
        self.held_out = len(origin)
        self.origin = np.concatenate([origin, np.full(len(leads), len(self.ends) - 1)])
        self.lead = np.concatenate([lead, leads])
        self.step = self.ends[self.origin] - 1 + self.lead
        self.latest = lines.latest[:, self.ends - 1]
        """Line × origin: the step of the last reading that it sees."""
        self.distance = np.maximum(self.step - self.asked(self.latest), 1)
        """Line × question: the steps from that reading."""

    def asked(self, by_origin: np.ndarray) -> np.ndarray:
        """What holds at each origin, for each question."""
        return by_origin.take(self.origin, axis=-1)

    def recent_means(self, read: Floats, spans: tuple[int, ...]) -> Floats:
        """Kind × span × line × question: the mean over so many steps up to the origin's last reading, or else 0.

        `read` is kind × line × step, with the mask as a last kind, and is 0 where that is.
        """
        ends = np.maximum(self.latest + 1 - np.array([0, *spans])[:, None, None], 0)
        sums = pick(running_sums(read), ends)
        sums = sums[:, :1] - sums[:, 1:]
        return self.asked(sums[:-1] / np.maximum(sums[-1], 1))


@lru_cache(maxsize=256)
def _earlier(length: int) -> tuple[Ints, Ints, Ints]:
    """Origins crowd toward the present, and each one's leads are spread evenly over their logarithm.

    They depend on the length alone, so a short horizon's answer is the beginning of a long one's.
    """
    shares = (np.arange(1, _ORIGINS + 1) / _ORIGINS) ** 1.6
    back = np.unique(np.ceil(shares * int(_REACH * length)).astype(int))[::-1]
    back = back[back > 0]
    shifts = np.arange(len(back))[:, None] * _GOLDEN % 1
    leads = (back[:, None] + 1.0) ** ((np.arange(_LEADS_AN_ORIGIN) + shifts) / _LEADS_AN_ORIGIN)
    origin, lead = np.divmod(np.unique(np.arange(len(back))[:, None] * length + leads.astype(int)), length)
    return np.append(length - back, length), origin, lead
