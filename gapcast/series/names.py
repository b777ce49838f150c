"""Matching the names that users write to the names that exist."""

from collections.abc import Container, Iterable, Sequence
from functools import cached_property

from gapcast.errors import InputError, listing, quote

_MOST_PARTS = 8


class Names:
    """Finds a name as spelled or else, where that leaves one choice, ignoring case, spaces and underscores."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = set(names)

    @cached_property
    def _loose(self) -> dict[str, str | None]:
        loose: dict[str, str | None] = {}
        for name in self._exact:
            loose[_fold(name)] = None if _fold(name) in loose else name
        return loose

    def find(self, name: str) -> str | None:
        if name in self._exact:
            return name
        return self._loose.get(_fold(name)) if self._exact else None

    def rejoin(self, parts: Sequence[str]) -> list[str]:
        """Undoes the split of a list at commas that belong to a name. The name may be followed by `=SETTING`."""
        items, start = [], 0
        while start < len(parts):
            stop = min(start + _MOST_PARTS, len(parts))
            while stop > start + 1 and not self._begins(", ".join(parts[start:stop])):
                stop -= 1
            items.append(", ".join(parts[start:stop]))
            start = stop
        return items

    def _begins(self, item: str) -> bool:
        name, _, setting = item.rpartition("=")
        return bool(self.find(item) or (self.find(name) and "," not in setting))


def match_channels(known: Sequence[str], names: Sequence[str], place: str = "channels") -> list[int]:
    """Where each of the names stands among a model's channels."""
    finder, position = Names(known), {name: index for index, name in enumerate(known)}
    found: dict[int, None] = {}
    for index, name in enumerate(names):
        if (match := finder.find(name)) is None:
            detail = f"{place}[{index}]: expected one of {listing(known)}, found {quote(name)}"
            raise InputError(detail, "unknown_channel")
        if position[match] in found:
            raise InputError(f"{place}[{index}]: {quote(match)} is named twice", "duplicate_channel")
        found[position[match]] = None
    return list(found)


def unused_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _fold(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").replace(",", ", ").replace(" ,", ",").split())
