"""Joint draws of one series' scores, along its chains."""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from gapcast.joint.dependence import PARTS, Chains
from gapcast.series.arrays import Floats, Ints

MIXED_CHANNELS = 64
"""So many neighbouring channels are drawn together."""
_NUMBERS_AT_ONCE = 100_000  # what a cache holds


def generator(seed: int, readings: Floats) -> np.random.Generator:
    """Series draw apart from each other, and each the same wherever it stands in a request."""
    return np.random.default_rng([seed, zlib.crc32(np.where(np.isnan(readings), np.inf, readings).tobytes())])


class Walk:
    """Takes a series a stretch at a time. Draws come in mirrored pairs, which halves the work and centres them."""

    def __init__(self, rng: np.random.Generator, count: int, channels: int, mixings: Sequence[Floats] = ()) -> None:
        """For each block of channels, `mixings` has part × channel × channel, the noise's first."""
        self._rng, self._count, self._mixings = rng, count, mixings
        self._shape = 1 + PARTS, channels, (count + 1) // 2
        self._state = self._shocks(1)[0, 1:]
        self._passed = np.zeros((PARTS, 1, channels))
        """The links since the last step that was drawn."""

    def scores(self, chains: Chains, steps: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Some of those `steps` at a time, with step × channel × draw. `chains` has no axis of series."""
        passed = np.concatenate([0 * self._passed, self._passed + chains.links.cumsum(axis=1, dtype=float)], axis=1)
        marks = passed[:, np.append(0, steps + 1)]
        self._passed = passed[:, -1:] - marks[:, -1:]
        links = np.diff(marks, axis=1).swapaxes(0, 1)[..., None]
        kept, fresh = (each.astype(np.float32) for each in (np.exp(links), np.sqrt(-np.expm1(2 * links))))
        weights = chains.weights[:, steps].swapaxes(0, 1)

        size = max(_NUMBERS_AT_ONCE // int(np.prod(self._shape)), 1)
        for some in (slice(start, start + size) for start in range(0, len(steps), size)):
            parts = self._shocks(len(steps[some]))
            parts[:, 1:] *= fresh[some]
            for state, share in zip(parts[:, 1:], kept[some], strict=True):
                state += share * self._state
                self._state = state
            self._state = self._state.copy()  # or it would keep all of the parts
            half = np.einsum("spcd,spc->scd", parts, weights[some])
            yield steps[some], np.concatenate([half, -half[..., : self._count // 2]], axis=-1)

    def _shocks(self, steps: int) -> Floats:
        shocks = self._rng.standard_normal((steps, *self._shape), np.float32)
        for block, mixing in enumerate(self._mixings):
            own = shocks[:, :, block * MIXED_CHANNELS : (block + 1) * MIXED_CHANNELS]
            own[:] = mixing @ own
        return shocks
