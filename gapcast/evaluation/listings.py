"""An evaluation's further figures as small tables of text, which the terminal and the report both show."""

from collections.abc import Iterator
from typing import NamedTuple

from gapcast.errors import quote
from gapcast.evaluation.evaluate import Evaluation
from gapcast.evaluation.extremes import Place

_MOST_CLASSES = 12


class Listing(NamedTuple):
    header: list[str]
    """The first is its title."""
    rows: list[list[str]]


def listings(evaluation: Evaluation) -> Iterator[Listing]:
    if methods := evaluation.methods:
        rows = [
            [
                name,
                _shown(each.mase, ".3f"),
                _shown(each.wape, ".1%"),
                _shown(each.bias, "+.1%"),
                _shown(each.quantile_loss, ".3f"),
            ]
            for name, each in methods.items()
        ]
        yield Listing(["method", "MASE", "WAPE", "bias", "quantile loss"], rows)
    if worst := evaluation.worst_series:
        rows = [
            [_named(each), f"{each.mase:.2f}", f"{each.mae:.5g}", f"{each.baseline_mae:.5g}", f"{each.cells:,}"]
            for each in worst
        ]
        yield Listing(["worst series", "MASE", "mean error", f"that of {evaluation.baseline}", "cells"], rows)
    if widest := evaluation.widest_bands:
        rows = [
            [
                _named(each),
                str(each.time),
                f"{each.lower:.5g} to {each.upper:.5g}",
                f"{each.lowest_reading:.5g} to {each.highest_reading:.5g}",
            ]
            for each in widest
        ]
        yield Listing(["widest bands", "at", "band", "the series' readings"], rows)
    for name, thresholds in list(evaluation.thresholds.items())[:_MOST_CLASSES]:
        rows = [
            [f"{each.threshold:.2f}", _shown(each.precision, ".1%"), _shown(each.recall, ".1%"), f"{each.flagged:,}"]
            for each in thresholds
        ]
        yield Listing([f"{quote(name, 24)} from a probability of", "precision", "recall", "flagged"], rows)


def _named(place: Place) -> str:
    return quote(place.channel, 24) + ("" if place.id is None else f" of {quote(place.id, 24)}")


def _shown(figure: float | None, format: str) -> str:
    return "" if figure is None else f"{figure:{format}}"
