"""The time grid: a step and a phase.

Each kind of step has a *line* on which steps are equally long: the clock itself, the clock without its
weekends, or a calendar of 31-day months. Snapping is then integer division, whatever the kind.
"""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gapcast.errors import InputError, quote
from gapcast.series.arrays import Ints
from gapcast.series.stamps import DAY, HOUR, MINUTE, SECOND

Line = Literal["integer", "clock", "business", "month"]

MONTH = 31 * DAY
HALF_MONTH = MONTH // 2
UNITS: dict[str, tuple[Line, int]] = {
    "": ("integer", 1),
    "us": ("clock", 1),
    "ms": ("clock", 1000),
    "s": ("clock", SECOND),
    "min": ("clock", MINUTE),
    "h": ("clock", HOUR),
    "d": ("clock", DAY),
    "w": ("clock", 7 * DAY),
    "bd": ("business", DAY),
    "sm": ("month", HALF_MONTH),
    "mo": ("month", MONTH),
    "y": ("month", 12 * MONTH),
}
_LONGEST_STEP = 2**55
_MONDAY = 4 * DAY  # 1970 began on a Thursday
ROUND_STEPS = np.array(
    [count * unit for unit in (1, 1000) for count in (1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500)]
    + [count * unit for unit in (SECOND, MINUTE) for count in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)]
    + [count * HOUR for count in (1, 2, 3, 4, 6, 8, 12)]
    + [count * DAY for count in (1, 2, 3, 4, 5, 6, 7, 10, 14, 21)]
)


@dataclass(frozen=True)
class Grid:
    """Step number `n` lies at `phase + n * step` on the line.

    Two days of each month are not equally far apart. The phase is then the first, plus `MONTH` times the second's
    number from 0, which is by default the 15th's.
    """

    line: Line
    step: int
    phase: int = 0

    @classmethod
    def parse(cls, freq: str | int) -> "Grid":
        match = re.fullmatch(r"([0-9]{0,16})\s*([a-z]*)", str(freq).strip().lower())
        if match and match[0] and match[2] in UNITS:
            line, unit = UNITS[match[2]]
            step = int(match[1] or 1) * unit
            if 0 < step < _LONGEST_STEP and (unit != HALF_MONTH or step == unit):
                return cls(line, step)
        raise InputError(
            f"freq: expected a step such as 30s, 30min, 1h, 1d, 1bd, 1w, 1sm, 1mo or an integer, found {quote(freq)}"
        )

    @property
    def freq(self) -> str:
        """The step, spelled as `parse` reads it."""
        fitting = [name for name, (line, unit) in UNITS.items() if line == self.line and not self.step % unit]
        return f"{self.step // UNITS[fitting[-1]][1]}{fitting[-1]}"

    @property
    def dated(self) -> bool:
        return self.line != "integer"

    @property
    def by_the_calendar(self) -> "Grid":
        """This step from midnight, from Monday, or from the first of the month."""
        return replace(self, phase=_MONDAY * (self.line == "clock" and not self.step % (7 * DAY)))

    def nearest(self, ticks: Ints) -> Ints:
        """The number of the step nearest to each tick."""
        return self._nearest_on_line(self._to_line(ticks))

    def period_starts(self, ticks: Ints) -> Ints:
        """Where the last step that is not after each tick lies."""
        numbers = self.nearest(ticks)
        return self.ticks(numbers - (self.ticks(numbers) > ticks))

    def ticks(self, numbers: Ints) -> Ints:
        """Where each step lies on the wall clock."""
        position = self._positions(numbers)
        if self.line == "business":
            days = np.busday_offset(np.datetime64(0, "D"), position // DAY)
            return days.astype(np.int64) * DAY + position % DAY
        if self.line == "month":
            first, length = _month_span(position // MONTH)
            return (first + np.minimum(position % MONTH // DAY, length - 1)) * DAY + position % DAY
        return position

    def misfit(self, ticks: Ints) -> Ints:
        """How far along the line each tick is from its nearest step."""
        positions = self._to_line(ticks)
        return np.asarray(np.abs(positions - self._positions(self._nearest_on_line(positions))))

    def phased(self, ticks: Ints) -> "Grid":
        """This step at the phase that the ticks share, exactly or roughly; else fixed to the clock."""
        if self._is_twice_a_month:
            return twice_a_month(ticks) or self
        residues = self._to_line(ticks) % self.step
        distinct, counts = np.unique(residues, return_counts=True)
        if 2 * counts.max() > len(ticks):
            return replace(self, phase=int(distinct[counts.argmax()]))
        mean = np.exp(2j * np.pi * distinct / self.step) @ counts / len(ticks)
        if abs(mean) < 0.5:
            return replace(self, phase=0)
        finer = ROUND_STEPS[self.step / 4 >= ROUND_STEPS]
        quantum = int(finer[-1]) if self.dated and len(finer) else max(1, self.step // 4)
        phase = round(float(np.angle(mean)) / (2 * np.pi) * self.step / quantum) * quantum
        return replace(self, phase=phase % self.step)

    @property
    def _is_twice_a_month(self) -> bool:
        return self.line == "month" and self.step == HALF_MONTH

    def _positions(self, numbers: Ints) -> Ints:
        """Where each step lies on the line."""
        if not self._is_twice_a_month:
            return numbers * self.step + self.phase
        second_day, first = divmod(self.phase, MONTH)
        second = (second_day or 14) * DAY + first % DAY
        return numbers // 2 * MONTH + np.where(numbers % 2, second, first)

    def _nearest_on_line(self, positions: Ints) -> Ints:
        phase = self.phase % MONTH if self._is_twice_a_month else self.phase
        return (positions - (phase - self.step // 2)) // self.step

    def _to_line(self, ticks: Ints) -> Ints:
        if self.line == "month":
            return _on_month_line(ticks)
        if self.line != "business":
            return ticks
        days, time = np.divmod(ticks, DAY)
        dates = days.astype("datetime64[D]")
        nearest = np.busday_offset(np.where(weekday(days) == 5, dates - 1, dates), 0, roll="forward")
        return np.busday_count(np.datetime64(0, "D"), nearest) * DAY + time


def twice_a_month(ticks: Ints) -> Grid | None:
    """The grid of stamps that keep to two days of the month, about half a month apart."""
    distinct = np.unique(ticks)
    places = _on_month_line(distinct) % MONTH
    counts = np.bincount(places // DAY, minlength=31)
    first, second = sorted(counts.argsort()[-2:].tolist())
    fewer, more = sorted(counts[[first, second]])
    if fewer < max(2, more / 3) or fewer + more < 0.8 * len(distinct) or not 13 <= second - first <= 17:
        return None
    return Grid("month", HALF_MONTH, first * DAY + int(np.median(places % DAY)) + second * MONTH)


def weekday(days: Ints) -> Ints:
    return (days + 3) % 7  # Monday is 0, and 1970 began on a Thursday


def _on_month_line(ticks: Ints) -> Ints:
    days, time = np.divmod(ticks, DAY)
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    first, length = _month_span(months)
    # Every month's last day is its 31st, so that month ends share a phase.
    line: Ints = months * MONTH + np.where(days - first == length - 1, 30, days - first) * DAY + time
    return line


def _month_span(months: Ints) -> tuple[Ints, Ints]:
    """Each month's first day and its length in days."""
    first, following = (
        (months + ahead).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) for ahead in (0, 1)
    )
    return first, following - first
