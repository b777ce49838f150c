"""Matching the names that users write to the names that exist."""

from collections.abc import Iterable


class Names:
    """Finds a name as spelled or else, where that leaves one choice, ignoring case, spaces and underscores."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = set(names)
        self._loose: dict[str, str | None] = {}
        for name in self._exact:
            self._loose[_fold(name)] = None if _fold(name) in self._loose else name

    def find(self, name: str) -> str | None:
        return name if name in self._exact else self._loose.get(_fold(name))


def _fold(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())
