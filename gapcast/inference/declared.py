"""The kinds and bounds of a query's channels: as it gives them, as the bundle remembers them, or else inferred."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from gapcast.bundle.manifest import Manifest
from gapcast.errors import InputError, listing, quote
from gapcast.inference.options import Options
from gapcast.series.arrays import Floats
from gapcast.series.bounds import Bounds, infer_bounds
from gapcast.series.coding import CODED_AS, Coding, Holds
from gapcast.series.kinds import Kind, infer_kinds
from gapcast.series.names import Names

Given = TypeVar("Given")


class Declared:
    """Its lists and arrays have an entry for each of the query's channels."""

    def __init__(self, manifest: Manifest, names: Sequence[str], options: Options) -> None:
        self._infers = manifest.signature.bounds == "series"
        by_name = {channel.name: channel for channel in manifest.channels}
        finder = Names(by_name)
        trained = [by_name[str(finder.find(name))] for name in names] if by_name else []
        kinds = by_channel(manifest.kinds, names) | by_channel(options.kinds, names, "kinds", by_name)
        self.kinds: list[Kind | None] = [kinds.get(channel) for channel in range(len(names))]
        self._holds: list[Holds] = [channel.holds for channel in trained]
        bounds: dict[int, Sequence[float | None]] = {
            **by_channel(manifest.bounds, names),
            **by_channel(options.all_bounds, names, "bounds", by_name),
        }
        self._coding = checked_coding(self._code(self.kinds), names, bounds)
        self.has_bounds = np.isin(np.arange(len(names)), list(bounds))
        self._given = _as_bounds([bounds.get(channel, (None, None)) for channel in range(len(names))])
        seen_in_training = [(each.floor, each.ceiling) for each in trained if manifest.signature.bounds == "training"]
        self._trained = _as_bounds(seen_in_training) if seen_in_training else None

    def codings(self, values: Floats, ends: tuple[Floats, Floats]) -> dict[Coding, list[int]]:
        """The series that are coded alike, of series × step × channel and its extremes."""
        found = infer_kinds(values, *ends) if self._infers else {}
        if not found:
            return {self._coding: list(range(len(values)))}
        groups = defaultdict(list)
        for member in range(len(values)):
            kinds = [
                kind or self._if_free(found.get((member, channel)), channel) for channel, kind in enumerate(self.kinds)
            ]
            groups[self._code(kinds)].append(member)
        return groups

    def bounds(self, coding: Coding, values: Floats, ends: tuple[Floats, Floats]) -> Bounds:
        """Series × 1 × channel. One that was inferred in training is lifted for a series that passes it."""
        lowest, highest = ends
        if self._infers:
            floor, ceiling = infer_bounds(values, lowest, highest)
        elif trained := self._trained:
            floor = np.where(lowest < trained.floor, -np.inf, trained.floor)
            ceiling = np.where(highest > trained.ceiling, np.inf, trained.ceiling)
        else:
            floor, ceiling = np.full(lowest.shape, -np.inf), np.full(lowest.shape, np.inf)
        if coding.is_plain and not self.has_bounds.any():
            return Bounds(floor, ceiling)
        is_given = self.has_bounds | np.not_equal(coding.kinds, "number")
        return Bounds(np.where(is_given, self._given.floor, floor), np.where(is_given, self._given.ceiling, ceiling))

    def _if_free(self, inferred: Kind | None, channel: int) -> Kind | None:
        """Whoever gives a channel bounds means a line, and no circle."""
        is_bounded = np.isfinite([side[channel] for side in self._given]).any()
        return None if inferred == "angle" and is_bounded else inferred

    def _code(self, given: Sequence[Kind | None]) -> Coding:
        kinds = tuple(kind or "number" for kind in given)
        return Coding(kinds, tuple(self._holds or [CODED_AS[kind] for kind in kinds]))


def checked_coding(coding: Coding, names: Sequence[str], bounds: Mapping[int, Sequence[float | None]]) -> Coding:
    for channel, (name, kind, holds) in enumerate(zip(names, coding.kinds, coding.holds, strict=True)):
        if holds not in ("reading", CODED_AS[kind]):
            raise InputError(f"kinds: the model was trained on the {holds}s of {quote(name)}, so it is no {kind}")
        if kind in ("angle", "state") and any(side is not None for side in bounds.get(channel, ())):
            raise InputError(f"bounds: {quote(name)} is of the kind {kind}, which takes none")
    return coding


def by_channel(
    given: Mapping[str, Given], names: Sequence[str], option: str | None = None, others: Mapping[str, object] = {}
) -> dict[int, Given]:
    """An `option` must name the query's channels, or the model's `others`. What a bundle remembers need not."""
    finder, place, found = Names(names), {name: channel for channel, name in enumerate(names)}, {}
    for name, setting in given.items():
        if (match := finder.find(name)) is not None:
            found[place[match]] = setting
        elif option and Names(others).find(name) is None:
            raise InputError(f"{option}: expected one of {listing(names)}, found {quote(name)}", "unknown_channel")
    return found


def _as_bounds(pairs: Sequence[Sequence[float | None]]) -> Bounds:
    floor, ceiling = np.array(pairs, float).T
    return Bounds(np.where(np.isnan(floor), -np.inf, floor), np.where(np.isnan(ceiling), np.inf, ceiling))
