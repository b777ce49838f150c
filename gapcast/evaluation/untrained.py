"""The part of a file that a bundle was not trained on."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gapcast.bundle.manifest import Manifest
from gapcast.errors import count_is
from gapcast.series.series import Series


class Scored(NamedTuple):
    series: list[Series]
    firsts: list[int]
    """Each is scored from this step on."""

    @property
    def readings(self) -> int:
        return sum(int(each.mask[first:].sum()) for each, first in zip(self.series, self.firsts, strict=True))


def outside(scored: Scored, spans: Iterable[range]) -> Scored:
    """What follows each series' span or, where no reading does, what comes before it."""
    found = Scored([], [])
    for series, first, span in zip(*scored, spans, strict=True):
        if span and span.start < len(series) and span.stop > first:
            if span.start > first and not series.mask[span.stop :].any():
                series = series.cut(0, span.start)
            else:
                first = min(span.stop, len(series))
        found.series.append(series)
        found.firsts.append(first)
    return found


def leave_out_trained(manifest: Manifest, series: Sequence[Series], since: Sequence[int], notes: list[str]) -> Scored:
    """`since` has each series' first step that may be scored."""
    everything = Scored(list(series), list(since))
    if not manifest.channels:
        return everything
    if not manifest.trained_on.spans:
        notes.append("The bundle does not record what it was trained on, so everything is scored.")
        return everything
    rest = outside(everything, map(manifest.trained_on.seen, series))
    if not rest.readings:
        notes.append("The model was trained on all of this data, so everything is scored, and the figures flatter it.")
        return everything
    if left_out := everything.readings - rest.readings:
        subject = count_is(left_out, "reading")
        notes.append(f"{subject} left out for having been trained on. To score everything, give --include-trained.")
    return rest
