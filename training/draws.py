"""The random numbers and noises that made-up series are built from, for many lines at once, as line × step."""

import numpy as np

from gapcast.series.arrays import Bools, Floats


class Draws:
    def __init__(self, rng: np.random.Generator, lines: int, steps: int) -> None:
        self.rng, self.lines, self.shape = rng, lines, (lines, steps)
        self.steps = np.arange(steps, dtype=np.float32)

    def noise(self, memory: Floats, smoothness: Floats | float) -> Floats:
        """A Matérn process: white at no memory, autoregressive at smoothness 1, differentiable beyond 1.5."""
        size = 1 << (len(self.steps) + 20).bit_length()
        frequencies = 2 * np.sin(np.pi * np.arange(size // 2 + 1, dtype=np.float32) / size)
        amplitude = (1 + (frequencies * memory) ** 2) ** (-smoothness / 2)
        amplitude /= np.linalg.norm(amplitude, axis=1, keepdims=True)
        waves = self.rng.standard_normal((self.lines, 2 * len(frequencies)), np.float32).view(np.complex64)
        return np.fft.irfft(waves * amplitude, size)[:, : len(self.steps)] * np.float32(size / 2)

    def shocks(self) -> Floats:
        """White noise of about unit size, with tails from normal to heavy."""
        tails = self.uniform(0, 0.8) * self.sometimes(0.7)
        normal = self.rng.standard_normal((2, *self.shape), np.float32)
        shocks: Floats = normal[0] * np.exp(tails * normal[1] - tails**2 / 2)
        return shocks

    def events(self, chance: Floats | float) -> Bools:
        return self.rng.random(self.shape, np.float32) < chance

    def echo(self, pulses: Floats, fading: Floats, rise: Floats | float = 0) -> Floats:
        """Each pulse dies away over `fading` steps, after it has risen as the power `rise` of time."""
        lags = (self.steps + 1e-3) / fading
        response = lags**rise * np.exp(-np.minimum(lags, 30))
        size = 1 << (2 * len(self.steps)).bit_length()
        waves = np.fft.rfft(np.array([pulses, response / response.max(axis=1, keepdims=True)], np.float32), size)
        return np.fft.irfft(waves[0] * waves[1])[:, : len(self.steps)]

    def held_between(self, changes: Bools, values: Floats) -> Floats:
        """From each change to the next, the value at the first."""
        return np.take_along_axis(values, np.maximum.accumulate(changes * np.arange(self.shape[1]), axis=1), 1)

    def outages(self, length: Floats, share: Floats) -> Bools:
        begins = self.rng.random(self.shape, np.float32) * length < 1
        return self.held_between(begins, self.rng.random(self.shape, np.float32)) < share

    def uniform(self, low: float, high: float) -> Floats:
        return self.rng.uniform(low, high, (self.lines, 1)).astype(np.float32)

    def log_uniform(self, low: float, high: float) -> Floats:
        return np.exp(self.uniform(np.log(low), np.log(high)))

    def sometimes(self, chance: float) -> Bools:
        return self.rng.random((self.lines, 1)) < chance

    def sign(self, chance: float = 0.5) -> Floats:
        """1 with that chance, and else -1."""
        return np.where(self.sometimes(chance), 1, -1).astype(np.float32)


def standard(lines: Floats) -> Floats:
    scaled: Floats = (lines - lines.mean(axis=-1, keepdims=True)) / (lines.std(axis=-1, keepdims=True) + 1e-6)
    return scaled
