"""Made-up traffic, loads, prices, weather and bodies, read several times a day."""

import numpy as np

from gapcast.series.arrays import Bools, Floats
from gapcast.training.draws import Draws, standard


class Rhythms(Draws):
    def __init__(self, rng: np.random.Generator, lines: int, steps: int, day: int) -> None:
        super().__init__(rng, lines, steps)
        self._day = day
        self._days, self._phase = np.divmod(np.arange(steps) + rng.integers(7 * day, size=(lines, 1)), day)

    def routines(self) -> Floats:
        """A day's shape, from a formula's exactness to a hint in the weather."""
        day, is_exact = self._day, self.sometimes(0.22)
        unrest = np.where(is_exact, self.log_uniform(0.004, 0.1), self.log_uniform(0.05, 1.6))
        usual, weekend, *others = (self._shape() for _ in range(4))
        height = usual - usual.min(axis=1, keepdims=True)

        luck = np.take_along_axis(self.rng.random((self.lines, self._days.max() + 1)), self._days, 1)
        is_off = (self._days % 7 >= 5) | (luck < self.uniform(-0.02, 0.04))
        by_weekday = np.take_along_axis(self.rng.normal(size=(self.lines, 7)), self._days % 7, 1)
        is_sunday = self._days % 7 == 6
        off = weekend * self.uniform(0, 0.8) - height * (self.uniform(-0.2, 0.7) + is_sunday * self.uniform(0, 0.2))
        week = is_off * off + by_weekday * self.log_uniform(0.01, 0.2) * (height + weekend)
        signal = usual + week * np.where(is_exact, self.sometimes(0.3), self.sometimes(0.65))

        # On an exact line all changes are slow, but may add up to much.
        slow, smoothness = np.where(is_exact, 8, 1), self.uniform(0.9, 1.6) + is_exact * self.uniform(0, 1.2)
        sway = unrest * slow
        for form, size in ((height, 0.25), (others[0], 0.3), (others[1], 0.2)):
            drift = self.noise(day * slow * self.log_uniform(0.15, 12), smoothness)
            signal = signal + form * drift * np.minimum(sway * size * self.log_uniform(0.2, 2), 0.8)
        weather = self.noise(day * slow * self.log_uniform(0.15, 8), smoothness) * self.log_uniform(0.3, 2.5)
        trend = self.steps / day * self.log_uniform(0.005, 0.3) * self.sign() * self.sometimes(0.25)
        fast = standard(
            self.echo(self.shocks(), day * self.log_uniform(0.005, 0.3), self.uniform(0, 1) * self.sometimes(0.4))
        )
        fast *= self.log_uniform(0.1, 1.2) * (1 + height * self.uniform(0, 1) * self.sometimes(0.5)) / 1.5
        signal = signal + sway * weather + unrest * fast + trend
        return self._observe(standard(signal + self._upsets(unrest, height) * ~is_exact), is_exact)

    def bodies(self) -> Floats:
        """Smooth rises and slow falls around a resting level, as after meals, read with little noise."""
        pace = self.log_uniform(1.5, 15)
        meals = self.events(1 / (pace * self.log_uniform(4, 25)) * np.exp(self._shape() * self.uniform(0, 1.2) - 0.3))
        rises = self.echo(meals * self.rng.exponential(size=self.shape), pace, self.uniform(0.5, 2.5))
        sway = self.noise(pace * self.log_uniform(0.5, 4), self.uniform(1.6, 3)) * self.log_uniform(0.05, 1)
        jitter = self.noise(self.log_uniform(0.1, 2), 1.2) * self.log_uniform(0.002, 0.08)
        slow = self.noise(pace * self.log_uniform(5, 100), 1.2) * self.log_uniform(0.02, 0.5)
        values = np.exp(self.log_uniform(0.05, 0.6) * standard(rises * self.sometimes(0.7) + sway + slow + jitter))
        grain = self.log_uniform(0.002, 0.02)
        return np.where(self.sometimes(0.6), np.round(values / grain) * grain, values)

    def _shape(self) -> Floats:
        """A wave, humps such as rush hours, or opening hours."""
        time = np.arange(self._day) / self._day

        def hump(widest: float) -> Floats:
            away = (time - self.uniform(0, 1) + 0.5) % 1 - 0.5
            width = self.log_uniform(0.025, widest) * np.where(away > 0, self.log_uniform(0.5, 2), 1)
            form: Floats = np.exp(-np.minimum(np.abs(away / width) ** self.log_uniform(1.5, 6), 30))
            return form

        shape = np.sin(2 * np.pi * (time + self.uniform(0, 1))) * self.log_uniform(0.05, 1) + hump(0.35)
        shape += sum(hump(0.12) * self.uniform(-0.3, 1) * self.sometimes(0.5) for _ in range(3))
        shape += self.rng.normal(size=shape.shape) * self.log_uniform(0.005, 0.2) * self.sometimes(0.35)
        return np.take_along_axis(standard(shape).astype(np.float32), self._phase, 1)

    def _upsets(self, unrest: Floats, height: Floats) -> Floats:
        """Spikes, of which prices have most at their peak hours; slumps of a day or so; and lasting shifts."""
        day = self._day
        sizes = np.abs(self.shocks()) * self.sign(0.7) * (unrest + 0.1) * self.log_uniform(1.5, 8)
        pulses = self.events(self.log_uniform(0.03, 1) / day * (0.3 + height**2 / 5)) * sizes
        spikes = self.echo(pulses, day * self.log_uniform(0.005, 0.4)) * self.sometimes(0.4)
        shifts = np.cumsum(self.events(self.log_uniform(0.01, 0.15) / day) * self.shocks(), axis=1)
        upsets: Floats = spikes + shifts * (unrest + 0.2) * self.log_uniform(0.5, 5) * self.sometimes(0.25)
        return upsets

    def _observe(self, signal: Floats, is_exact: Bools) -> Floats:
        above = signal - np.quantile(signal, 0.02, axis=1, keepdims=True)
        kinds = [
            above + self.log_uniform(0.3, 20),
            np.exp(signal.clip(-5, 5) * self.log_uniform(0.1, 1.1)),
            np.logaddexp(0, 3 * (above - self.uniform(0, 1.5))),
            np.maximum(above - self.uniform(0, 2), 0),
            signal + self.uniform(-2, 2),
        ]
        values = np.choose(self.rng.choice(5, (self.lines, 1), p=[0.38, 0.3, 0.14, 0.08, 0.1]), kinds)
        is_counted = (self.sometimes(0.18) & ~is_exact & (values.min(axis=1, keepdims=True) >= 0))[:, 0]
        rates = values / (values.mean(axis=1, keepdims=True) + 1e-3) * self.log_uniform(0.2, 2000)
        values[is_counted] = self.rng.poisson(rates[is_counted].clip(0, 1e6))
        grain = values.std(axis=1, keepdims=True) * self.log_uniform(0.005, 0.1) + 1e-9
        return np.where(self.sometimes(0.25) & ~is_counted[:, None], np.round(values / grain) * grain, values)
