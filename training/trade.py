"""Made-up sales, visits and economies, by the day, week, month, quarter or year.

A line is the sum of a trend, seasons, events and noise, in units of that noise, and is then counted or measured.
"""

import numpy as np

from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.training.draws import Draws, standard

_DAYS_A_YEAR = 365.2425
_DAILY = 200  # steps a year, from which the week and the date matter


class Trade(Draws):
    def __init__(self, rng: np.random.Generator, lines: int, dates: np.ndarray) -> None:
        """`dates` has each step's day."""
        super().__init__(rng, lines, len(dates))
        self._dates, self._days = dates, dates.astype(int)
        self._year = _DAYS_A_YEAR * (len(dates) - 1) / int(self._days[-1] - self._days[0])
        """In steps."""
        self._is_clean = self.sometimes(0.08)
        """A formula, as people make up to try a forecaster."""

    def draw(self) -> Floats:
        year = self._year
        noise = self._noise() * np.where(self._is_clean, self.log_uniform(0.01, 2) * self.sometimes(0.75), 1)
        trend, seasons = self._trend(), np.zeros(self.shape, np.float32)
        if year > 2:
            seasons += self._yearly() * self.sometimes(0.68)
        if year > 20:
            seasons += self._monthly() * self.sometimes(0.22)
        is_closed = np.zeros(self.shape, bool)
        if year > _DAILY:
            week, is_off = self._weekly()
            seasons += week * self.sometimes(0.75)
            is_closed = is_off & self.sometimes(0.07)
        seasons *= np.exp(self.noise(year * self.log_uniform(1, 8), 1.3) * self.uniform(0, 0.4) * ~self._is_clean)
        signal = trend + seasons + noise + self._events() * ~self._is_clean
        return np.where(is_closed, 0, self._observe(signal, trend + seasons))

    def _noise(self) -> Floats:
        memory = np.where(self.sometimes(0.45) | self._is_clean, 0.01, self.log_uniform(0.2, 3))
        shocks = self.shocks()
        volatility = np.exp(
            self.noise(self._year * self.log_uniform(0.1, 6), 1.3) * self.uniform(0, 0.5) * ~self._is_clean
        )
        return (
            standard(self.echo(shocks, memory))
            * volatility
            * np.where(self.sometimes(0.25), self.log_uniform(0.05, 1), 1)
        )

    def _trend(self) -> Floats:
        """A drift that wanders and breaks, a random walk, and booms that come back."""
        year, years = self._year, self.steps / self._year
        pace = self.log_uniform(0.15, 12) * np.where(self.sometimes(0.18 if year < 20 else 0.3), 0.1, 1)
        drift = self.log_uniform(0.15, 5) * self.sign(0.78) * self.sometimes(0.8 if year < 6 else 0.6)
        wandering = self.noise(year * self.log_uniform(0.15, 8), self.uniform(1, 1.5)) * self.log_uniform(0.2, 2.5)
        breaks = self.held_between(self.events(1 / (year * self.log_uniform(1.5, 25))), self.shocks())
        slope = drift * (1 + breaks * self.uniform(0.2, 1.3) * self.sometimes(0.45)) + wandering * self.sometimes(0.55)
        slope *= np.exp(-years / self.log_uniform(3, 60) * self.sometimes(0.2))
        walk = self.shocks() * self.log_uniform(0.3, 1.6) * self.sometimes(0.8)
        booms = self.noise(year * self.log_uniform(0.03, 2), self.uniform(0.9, 2)) * self.log_uniform(0.1, 2)
        trend = np.cumsum(slope / year + walk / year**0.5, axis=1) + booms * self.sometimes(0.5)

        bend = (self.steps / len(self.steps) - self.uniform(0, 1.3)) * self.log_uniform(3, 15)
        curve = np.where(self.sometimes(0.75), drift * years, self.sign(0.8) * 10 * np.tanh(bend))
        paced: Floats = pace * np.where(self._is_clean, curve * self.sometimes(0.55 if year > 6 else 0.9), trend)
        return paced

    def _yearly(self) -> Floats:
        """A few waves, an offset for each month, and peaks on days of their own, all of which may change slowly."""
        rng, place = self.rng, self._place_in_the_year()
        harmonics = np.arange(1, min(self._year / 2 + 0.5, 13))
        angles = 2 * np.pi * harmonics[:, None] * place
        power = harmonics ** -self.uniform(0, 3.2 if self._year > 20 else 1.6)
        waves = np.vstack([np.sin(angles), np.cos(angles)])
        usual, other = standard((rng.normal(size=(2, self.lines, len(waves))) * np.tile(power, 2)) @ waves)
        change = self.noise(self._year * self.log_uniform(1, 10), 1.2) * self.log_uniform(0.03, 0.6) * ~self._is_clean
        season = (usual + change * other) * self.log_uniform(0.3, 12) * self.sometimes(0.85)
        if self._year > 6:
            has_peaks = self.sometimes(0.55 if self._year > 20 else 0.3)
            season += has_peaks * sum(self._peak(place) * self.sometimes(chance) for chance in (1, 0.5, 0.3, 0.2))
        return np.asarray(season, np.float32)

    def _peak(self, place: Floats) -> Floats:
        """A feast or a break: a plateau, or a rise to its day. Some move from year to year, as Easter does."""
        years = self._dates.astype("datetime64[Y]").astype(int)
        each_year = self.rng.normal(size=(2, self.lines, years[-1] - years[0] + 1))[..., years - years[0]]
        moves = each_year[0] * np.select([self.sometimes(0.65), self.sometimes(0.7)], [0, 2], 10) / _DAYS_A_YEAR
        before = (self.uniform(0, 1) + moves - place) % 1
        width = np.maximum(self.log_uniform(0.5, 50) / _DAYS_A_YEAR, 1 / self._year)
        form = np.where(self.sometimes(0.6), 1, 1 - before / (width + 1 / self._year)) * (before < width)
        is_a_lull = self.sometimes(0.3)  # such as a summer's, which comes and goes gently
        width = np.where(is_a_lull, self.uniform(0.08, 0.3), width)
        form = np.where(is_a_lull, np.sin(np.pi * np.minimum(before / width, 1)) ** 2, form)
        size = (
            self.log_uniform(2, 50)
            * self.sign(0.7)
            * np.exp(each_year[1] * self.log_uniform(0.01, 0.4) * ~self._is_clean)
        )
        peak: Floats = form * size
        return peak

    def _place_in_the_year(self) -> Floats:
        day = (self._dates - self._dates.astype("datetime64[Y]")).astype(int)
        place: Floats = day / 365 if self._year > 20 else np.round(day / 365 * 12) / 12
        return place

    def _monthly(self) -> Floats:
        """Bills and pay days: one day of the month stands out, and may fade over the next ones."""
        months = self._dates.astype("datetime64[M]")
        day, left = (self._dates - months).astype(int), (months + 1 - self._dates).astype(int) - 1
        marked = np.where(self.sometimes(0.6), 0, self.uniform(0, 28) // 1)
        since = np.where(self.sometimes(0.25), left, (day - marked) % 31)
        step = _DAYS_A_YEAR / self._year
        form = np.where(self.sometimes(0.5), since < round(step), np.exp(-since / self.log_uniform(1, 12)))
        monthly: Floats = form * self.log_uniform(1.5, 80 if step < 2 else 10) * self.sign(0.85)
        return monthly

    def _weekly(self) -> tuple[Floats, Bools]:
        """The week's shape, in which a public holiday is as a Sunday; and the days that are either."""
        rng, weekday = self.rng, (self._days + 3) % 7
        weekend = np.array([0, 0, 0, 0, 0, 1, 1]) * self.sign(0.3) * self.sometimes(0.75)
        week = standard(weekend + rng.normal(size=(self.lines, 7)) * self.log_uniform(0.03, 0.8))
        holidays = self._holidays() & self.sometimes(0.6)
        shape = np.where(holidays, week[:, 6:] * self.uniform(0.6, 1.4), week[:, weekday])
        change = self.noise(self.log_uniform(20, 600), 1.3) * self.log_uniform(0.02, 0.5) * ~self._is_clean
        shape = shape + change * rng.normal(size=(self.lines, 7))[:, weekday]
        return (shape * self.log_uniform(0.3, 15)).astype(np.float32), (weekday == 6) | holidays

    def _holidays(self) -> Bools:
        """On fixed dates, or on the first Monday from one."""
        day: Ints = (self._dates - self._dates.astype("datetime64[Y]")).astype(int)
        fixed, mondays = self.rng.random((2, self.lines, 372)) * 365 < [self.uniform(2, 12), self.uniform(-3, 6)]
        weeks = np.any([mondays[:, day + back] for back in range(7)], axis=0)
        holidays: Bools = fixed[:, day] | weeks & (self._days % 7 == 4) | self.events(self.uniform(0, 0.015))
        return holidays

    def _events(self) -> Floats:
        """Promotions, shocks that fade, and shifts that stay."""
        year = self._year
        promotions = self.outages(self.log_uniform(1, 3 if year < _DAILY else 10), self.log_uniform(0.02, 0.25))
        lift = promotions * self.log_uniform(1.5, 12) * np.exp(0.4 * self.shocks().clip(-3, 3)) * self.sign(0.8)
        rate = np.minimum(self.log_uniform(0.05, 3) / year, 0.08)
        shocks = self.events(rate) * (self.shocks() + self.uniform(-1.5, 1.5)) * self.log_uniform(2, 15)
        fading = np.where(self.sometimes(0.35), 1e4, self.log_uniform(0.2, 2 + year / 3))
        events: Floats = lift * self.sometimes(0.14 * (year > 6)) + self.echo(shocks, fading) * self.sometimes(0.4)
        return events

    def _observe(self, signal: Floats, expected: Floats) -> Floats:
        """As an amount that multiplies or adds, or as a count; some begin late, run out of stock or end."""
        size = signal.std(axis=1, keepdims=True) + 1e-6
        signal, expected = ((each - signal.mean(axis=1, keepdims=True)) / size for each in (signal, expected))
        spread = self.log_uniform(0.04, 0.9) * np.where(self._is_clean, 1.5, 1)
        adding = signal - signal.min(axis=1, keepdims=True) + self.log_uniform(0.05, 12)
        amounts = np.where(self.sometimes(0.55), np.exp((spread * signal).clip(-6, 6)), adding)
        amounts = np.where(self.sometimes(0.1), signal + self.uniform(-2, 2), amounts)

        is_counted = (self.sometimes(0.22 if self._year > 6 else 0.06) & ~self._is_clean)[:, 0]
        rate = self.log_uniform(0.06, 40) ** self.uniform(0.6, 1.4) * np.exp(
            self.uniform(-0.25, 1.2).clip(0) * expected.clip(-4, 3)
        )
        shape, lot = (
            self.log_uniform(0.4, 40)[is_counted],
            (self.log_uniform(0.05, 10) * self.sometimes(0.5))[is_counted],
        )
        orders = self.rng.poisson(rate[is_counted] * self.rng.gamma(shape, 1 / shape, rate[is_counted].shape))
        amounts[is_counted] = orders + np.floor(self.rng.gamma(orders, lot))

        share = self.steps / len(self.steps)
        is_out = self.outages(self.log_uniform(1, 20), self.log_uniform(0.01, 0.2)) & self.sometimes(0.04)
        is_out |= (share < self.uniform(0, 0.8)) & self.sometimes(0.04)
        is_out |= (share > self.uniform(0.5, 1)) & self.sometimes(0.02)
        return np.where(is_out & ~self._is_clean & (self._year > 6), 0, amounts)
