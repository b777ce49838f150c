"""Points in time, as integers, and their ISO 8601 spelling."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import repeat
from operator import attrgetter, sub

import numpy as np

from gapcast.errors import InputError, quote
from gapcast.series.arrays import Ints

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LARGEST_TICK = 2**62 - 1  # any two can be subtracted in 64 bits
SAMPLE = 500_000  # stamps that are enough to show a step or a phase, and that are worked on at a time

_EPOCH = datetime(1970, 1, 1)
_PARTS = ("days", "seconds", "microseconds")
_ITEMS_A_CALL = 20_000  # none lets go of the interpreter's lock


@dataclass(frozen=True)
class Stamps:
    """Integer steps, or microseconds on the wall clock with its offset from UTC where that is known."""

    ticks: Ints
    dated: bool
    offsets: Ints | None = None
    is_local: bool = False
    """Whether the offsets only tell summer time from winter time, so that they are never shown."""

    def __len__(self) -> int:
        return len(self.ticks)

    def __getitem__(self, rows: slice | Ints) -> "Stamps":
        return Stamps(self.ticks[rows], self.dated, None if self.offsets is None else self.offsets[rows], self.is_local)

    @property
    def instants(self) -> Ints:
        """Ticks that never run backwards when the clocks change."""
        return self.ticks if self.offsets is None else self.ticks - self.offsets

    @property
    def has_offsets(self) -> bool:
        return self.offsets is not None and not self.is_local

    @property
    def kind(self) -> str:
        if not self.dated:
            return "integers"
        return "dates with a UTC offset" if self.has_offsets else "dates without a UTC offset"


def join_stamps(parts: Sequence[Stamps]) -> Stamps:
    """End to end. All are of one kind."""
    offsets = [part.offsets for part in parts if part.offsets is not None and not part.is_local]
    ticks = np.concatenate([part.ticks for part in parts])
    return Stamps(ticks, parts[0].dated, np.concatenate(offsets) if offsets else None)


def parse_stamp(stamp: str | int, place: str) -> Stamps:
    """One stamp, which on a command line or in a query string is text even where it is an integer."""
    return parse_stamps([int(stamp) if re.fullmatch(r"-?[0-9]{1,30}", str(stamp)) else stamp], place)


def parse_stamps(items: Sequence[object], place: str) -> Stamps:
    """Reads integers, or ISO 8601 text. `place` names an item in errors, with `{}` for its index."""
    if type(items[0]) is int:
        if set(map(type, items)) != {int} or max(map(abs, items)) > LARGEST_TICK:  # type: ignore[arg-type]
            index = next(at for at, item in enumerate(items) if type(item) is not int or abs(item) > LARGEST_TICK)
            raise _refuse(place.format(index), "an integer below 2^62", items[index])
        return Stamps(np.array(items, np.int64), dated=False)

    wanted = "an ISO 8601 date or time"
    return parse_iso(items, wanted, lambda index, expected: _refuse(place.format(index), expected, items[index]))


def parse_iso(items: Sequence[object], wanted: str, refuse: Callable[[int, str], Exception]) -> Stamps:
    """`refuse` is given the index of an item, and what was expected there."""
    ticks, offsets = np.empty(len(items), np.int64), []
    for start in range(0, len(items), _ITEMS_A_CALL):
        some = items[start : start + _ITEMS_A_CALL]
        try:
            moments = list(map(datetime.fromisoformat, some))  # type: ignore[arg-type]
            epoch = _EPOCH.replace(tzinfo=datetime.fromisoformat(str(items[0])).tzinfo and UTC)
            ticks[start : start + len(some)] = _ticks(list(map(sub, moments, repeat(epoch))))
        except (TypeError, ValueError):
            raise _first_wrong(items, wanted, refuse) from None
        if epoch.tzinfo:
            offsets.append(_ticks(list(map(datetime.utcoffset, moments))))  # type: ignore[arg-type]
    if not offsets:
        return Stamps(ticks, True)
    every = np.concatenate(offsets)
    return Stamps(ticks + every, True, every)


def _ticks(spans: Sequence[timedelta]) -> Ints:
    days, seconds, rest = (np.fromiter(map(attrgetter(part), spans), np.int64, len(spans)) for part in _PARTS)
    return days * DAY + seconds * SECOND + rest


def _first_wrong(items: Sequence[object], wanted: str, refuse: Callable[[int, str], Exception]) -> Exception:
    kinds = set()
    for index, item in enumerate(items):
        try:
            kinds.add(datetime.fromisoformat(item).tzinfo is None)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            return refuse(index, wanted)
        if len(kinds) > 1:
            break
    return refuse(index, "a UTC offset on every stamp or on none")


def spell_stamps(stamps: Stamps) -> list[str] | list[int]:
    """The inverse of `parse_stamps`."""
    if not stamps.dated:
        steps: list[int] = stamps.ticks.tolist()
        return steps
    moments = stamps.ticks.astype("datetime64[us]")
    text: list[str] = np.datetime_as_string(moments, "us" if (stamps.ticks % SECOND).any() else "s").tolist()
    if stamps.offsets is None or stamps.is_local:
        return text
    offsets = stamps.offsets.tolist()
    suffixes = {offset: _spell_offset(offset) for offset in set(offsets)}
    return [clock + suffixes[offset] for clock, offset in zip(text, offsets, strict=True)]


def _spell_offset(offset: int) -> str:
    minutes, seconds = divmod(abs(offset) // SECOND, 60)
    hours, minutes = divmod(minutes, 60)
    rest = f":{seconds:02}" if seconds else ""  # as local mean times had
    return f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}{rest}" if offset else "Z"


def _refuse(place: str, expected: str, found: object) -> InputError:
    return InputError(f"{place}: expected {expected}, found {quote(found)}", "bad_timestamp")
