"""Made-up sensors, and made-up gaps in any series. The general models are trained on nothing but made-up series.

Everything is drawn for many lines at once, as arrays of line × step. `periods` are a day and a week, in steps.
"""

import numpy as np

from gapcast.series.arrays import Bools, Floats
from gapcast.training.draws import Draws, standard

Periods = tuple[int, int]
# Hours, half-hours, quarters, 10 and 5 minutes, days, business days, weeks, months, quarters of a year, 3 and 6 hours.
_DAYS = {24: 10, 48: 3, 96: 1.5, 144: 0.7, 288: 0.4, 7: 2.5, 5: 0.5, 52: 0.5, 12: 1, 4: 0.5, 8: 0.4}


class Generator(Draws):
    def __init__(self, rng: np.random.Generator, lines: int, steps: int, periods: Periods) -> None:
        super().__init__(rng, lines, steps)
        self._periods = periods
        self._clock = np.arange(steps) + rng.integers(periods[1], size=(lines, 1))
        self._is_calm = False
        """Sampled fast and measured well, so that a line or a curve through its neighbours is nearly right."""

    @staticmethod
    def draw_periods(rng: np.random.Generator) -> Periods:
        chances = np.array(list(_DAYS.values()))
        day = int(rng.choice(list(_DAYS), p=chances / chances.sum()))
        if rng.random() < 0.2:
            day = 1 if rng.random() < 0.5 else int(np.exp(rng.uniform(1, 5)))
        return day, 7 * day

    def separate(self) -> Floats:
        """Lines that have nothing to do with each other. Some, and more of the short ones, grow as totals do."""
        lines = self._observe(self._signal())
        pace = 1 + self.noise(self.log_uniform(10, 500), 1.5) * self.log_uniform(0.02, 1)
        slope = lines.std(axis=1, keepdims=True) * self.log_uniform(0.03, 30) * np.sign(self.uniform(-0.4, 1))
        grown: Floats = lines + self.sometimes(0.25 if len(self.steps) < 250 else 0.03) * slope * pace.cumsum(axis=1)
        return grown

    def processes(self) -> Floats:
        """Lines of sunshine, loads, showers and heaters, which have nothing to do with each other."""
        return self._process(self._signal())

    def related(self) -> Floats:
        """The channels of one series, which share a clock and a few causes."""
        rng, lines = self.rng, self.lines
        self._clock = np.broadcast_to(self._clock[0], self._clock.shape)
        self._is_calm = rng.random() < (0.4 if len(self.steps) < 200 else 0.15)
        own, causes = self._signal(), int(rng.integers(1, lines // 2 + 2))
        loadings = rng.normal(size=(lines, causes)) * (rng.random((lines, causes)) < 0.7)
        shared = loadings.astype(np.float32) @ own[:causes]
        late = self.sometimes(0.15)
        shared = np.where(late, np.roll(shared, rng.integers(1, 4), axis=1), shared)
        noise = self.noise(self.log_uniform(0.1, 10), self.uniform(0.5, 1.2))
        apart = np.where(
            self.sometimes(0.4 * (not self._is_calm)),
            noise * self.log_uniform(0.01, 0.3),
            own * self.log_uniform(0.05, 2),
        )
        signal = standard(shared + apart)
        return self._hold(
            np.where(self.sometimes(0.3 * (lines < 3 or rng.random() < 0.3)), self._process(own), self._observe(signal))
        )

    def gaps(self, values: Floats, kinds: float = 1.0) -> Bools:
        """True where a reading is lost. `kinds` scales how many of the causes strike a line."""
        rng, shape, (day, week) = self.rng, values.shape, self._periods

        def struck(chance: float) -> Bools:
            return self.sometimes(chance * kinds)

        rate = np.where(self.sometimes(0.2), self.uniform(0.3, 0.9), self.log_uniform(0.002, 0.4))
        lost = struck(0.45) & (rng.random(shape, np.float32) < rate)
        for longest, most in ((24, 0.4), (400, 0.3)):
            lost |= struck(0.3) & self.outages(self.log_uniform(1.5, longest), self.log_uniform(0.01, most))
        days = self._clock // day
        daily = np.take_along_axis(rng.random((len(values), days.max() + 1)), days, 1)
        opens = self.uniform(0, day) + np.round((daily - 0.5) * 3 * self.sometimes(0.3))
        keeps_hours = struck(0.22) & (day > 1)
        lost |= keeps_hours & ((self._clock - opens) % day > self.uniform(0.2, 0.9) * day)
        lost |= (struck(0.04) | keeps_hours & self.sometimes(0.3)) & (
            self._clock % week >= day * self.uniform(5, 7) // day * day
        )
        lost |= (struck(0.04) | keeps_hours & self.sometimes(0.5)) & (daily * 7919 % 1 < self.log_uniform(0.01, 0.2))
        cycle = np.round(self.log_uniform(2, 40))
        lost |= struck(0.04) & (self._clock % cycle >= np.maximum(cycle * self.uniform(0, 0.9), 1))
        lost |= struck(0.05) & (
            standard(values) * np.sign(self.uniform(-1, 1)) + rng.normal(0, 0.5, shape) > self.uniform(0.5, 2)
        )
        found: Bools = lost | struck(0.03) & (self.steps > self.uniform(0.3, 1) * shape[1])
        return found

    def _signal(self) -> Floats:
        """Seasons, fast and slow noise, a trend and shifts of level, each in any strength."""
        rng, (day, _), length = self.rng, self._periods, len(self.steps)
        is_seasonal = self.sometimes(0.7) & (day > (20 if self._is_calm else 1))
        season = self._season() * is_seasonal
        smoothness = np.where(self.sometimes(0.25) | self._is_calm, self.uniform(1.3, 3.5), self.uniform(0.6, 1.3))
        fast = self.noise(self.log_uniform(0.3 + self._is_calm, 30), smoothness)
        slow = self.noise(self.log_uniform(10, 1500), np.maximum(smoothness, self.uniform(0.8, 2)))
        fast *= np.exp(self.noise(self.log_uniform(3, 200), 1.5) * self.uniform(0, 0.7) * self.sometimes(0.5))
        loud = np.where(is_seasonal, self.log_uniform(0.03, 6), 1)
        signal = season + loud * (
            fast * self.log_uniform(0.1, 1.5) + slow * self.log_uniform(0.05, 2) * self.sometimes(0.8)
        )
        pace = 2 * np.pi / self.log_uniform(3, 200)
        phase = pace * (self.steps + self.uniform(0, 200)) + self.noise(10 / pace, 2) * self.log_uniform(0.01, 2)
        signal += self.sometimes(0.12) * self.log_uniform(0.3, 5) * np.sin(phase)
        size = signal.std(axis=1, keepdims=True)
        bend = np.maximum(self.steps / length - self.uniform(0, 1), 0) * self.sometimes(0.4)
        trend = (self.steps / length + bend * self.uniform(-2, 2)) * np.sign(self.uniform(-1, 1))
        signal += size * self.sometimes(0.25) * self.log_uniform(0.5, 60) * trend
        shifts = rng.standard_normal(signal.shape, np.float32) * (
            rng.random(signal.shape, np.float32) < self.log_uniform(3e-4, 0.03)
        )
        return standard(signal + size * self.sometimes(0.2) * self.log_uniform(0.3, 4) * shifts.cumsum(axis=1))

    def _season(self) -> Floats:
        """A day's shape, another for weekends and holidays, and a slow change of both."""
        rng, (day, week), lines = self.rng, self._periods, self.lines
        harmonics = np.arange(day // 2 + 1)
        power = (harmonics > 0) / (1 + (harmonics / self.log_uniform(0.7, 4)) ** self.uniform(1.5, 5))
        waves = power * (rng.normal(size=(3, lines, len(harmonics))) + 1j * rng.normal(size=(3, lines, len(harmonics))))
        shapes = standard(np.fft.irfft(waves, day)).astype(np.float32)
        shapes = np.where(self.sometimes(0.3), standard(np.maximum(shapes, self.uniform(-1, 0.5))), shapes)
        usual, other, drifting = (np.take_along_axis(each, self._clock % day, 1) for each in shapes)
        days = self._clock // day
        is_off = (self._clock % week >= 5 * day) | (
            np.take_along_axis(rng.random((lines, days.max() + 1)), days, 1) < 0.02
        )
        height = usual - shapes[0].min(axis=1, keepdims=True)
        off = other * self.uniform(0, 0.7) - height * self.uniform(-0.2, 0.8)
        weekdays = np.take_along_axis(rng.normal(size=(lines, 7)), days % 7, 1) * self.log_uniform(0.02, 0.3)
        season = usual + self.sometimes(0.55 if day > 7 else 0.1) * (is_off * off + weekdays * (height + 0.3 * other))
        swell = self.noise(day * self.log_uniform(0.1, 10), 1.5) * self.log_uniform(0.02, 0.5)
        change = self.noise(day * self.log_uniform(0.5, 30), 1.5) * self.log_uniform(0.02, 0.7)
        found: Floats = season + swell * (season + (height - usual) * self.sometimes(0.5)) + change * drifting
        return found.astype(np.float32)

    def _process(self, signal: Floats) -> Floats:
        """What is no sum of noises: the sun behind clouds, a load with a base, showers that wash out, a heater."""
        rng, (day, _), shape = self.rng, self._periods, signal.shape
        weather = self.noise(day * self.log_uniform(0.05, 3), self.uniform(0.8, 1.6))
        noon = np.cos(2 * np.pi * (self._clock / max(day, 4) + self.uniform(0, 1)))
        sun = np.maximum(noon + self.uniform(-0.5, 0.4), 0) ** self.uniform(1, 2)
        sun *= 1 / (1 + np.exp(-self.log_uniform(0.2, 3) * (weather + self.uniform(0, 2))))

        season = self._season()
        height = season - season.min(axis=1, keepdims=True) + self.log_uniform(0.02, 2)
        load = height * np.exp(
            self.log_uniform(0.02, 0.4) * weather
            + self.log_uniform(0.01, 0.2) * self.noise(self.log_uniform(0.3, 10), 1)
        )

        showers = (rng.random(shape) * day * self.log_uniform(1, 10) < 1) * rng.exponential(size=shape)
        lags = np.arange(shape[1]) / (day * self.log_uniform(0.03, 1))
        waves = np.fft.rfft([showers, lags ** self.uniform(0, 1) * np.exp(-lags)], 2 * shape[1])
        wash = np.fft.irfft(waves[0] * waves[1])[:, : shape[1]].clip(0)
        washed = np.where(self.sometimes(0.5), load / (1 + self.log_uniform(0.5, 8) * wash), wash + 0.1 * load)

        is_on = weather + season * self.log_uniform(0.1, 5) > self.uniform(-1, 1)
        heater = is_on * (3 + self.log_uniform(0.01, 1) * signal) + self.sometimes(0.5) * 0.05 * signal
        return np.choose(rng.choice(4, (shape[0], 1), p=[0.15, 0.4, 0.3, 0.15]), [sun, load, washed, heater])

    def _hold(self, values: Floats) -> Floats:
        """Some loggers ask faster than their sensors answer, and write the last reading again."""
        rng = self.rng
        if rng.random() > (0.4 if self._is_calm else 0.06):
            return values
        draws = rng.random(values.shape)[rng.integers(min(3, self.lines), size=self.lines)]
        is_fresh = draws > self.log_uniform(0.03, 0.5)
        return np.take_along_axis(values, np.maximum.accumulate(is_fresh * np.arange(values.shape[1]), axis=1), 1)

    def _observe(self, signal: Floats) -> Floats:
        """Through an instrument: skewed, clipped, counted, noisy, spiked or rounded."""
        rng, shape = self.rng, signal.shape
        if self._is_calm:
            return signal + rng.standard_normal(shape, np.float32) * self.log_uniform(1e-4, 0.02)
        kind = rng.choice(4, (len(signal), 1), p=[0.58, 0.22, 0.1, 0.1])
        heavy = np.exp(rng.standard_normal(shape, np.float32) * self.uniform(0, 0.9))
        noisy = signal + rng.standard_normal(shape, np.float32) * heavy * self.log_uniform(0.003, 0.5) * self.sometimes(
            0.75
        )
        spikes = (rng.random(shape, np.float32) < self.log_uniform(1e-3, 0.02)) & self.sometimes(0.12)
        noisy += spikes * heavy * self.uniform(-4, 6)
        skew = self.uniform(0.2, 1.1)
        values = np.where(kind == 1, np.exp(skew * noisy.clip(-5, 5)), noisy)
        values = np.where(kind == 2, np.maximum(noisy - self.uniform(-1.5, 1.7), 0), values)
        counted = kind[:, 0] == 3
        values[counted] = rng.poisson((np.exp(skew * signal.clip(-4, 4)) * self.log_uniform(0.1, 200))[counted])
        grain = values.std(axis=1, keepdims=True) * self.log_uniform(0.02, 0.7) + 1e-9
        return np.where(self.sometimes(0.2) & (kind < 3), np.round(values / grain) * grain, values)
