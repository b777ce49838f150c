"""An evaluation's further figures as small tables of text, which the terminal and the report both show."""

from collections.abc import Iterator
from typing import NamedTuple

from gapcast.bundle.manifest import Score
from gapcast.errors import figure, quote
from gapcast.evaluation.evaluate import Evaluation
from gapcast.evaluation.extremes import Place
from gapcast.evaluation.rivals import MODEL

_MOST_CLASSES = 12


class Listing(NamedTuple):
    header: list[str]
    """The first is its title."""
    rows: list[list[str]]


def listings(evaluation: Evaluation) -> Iterator[Listing]:
    """Those that have any rows."""
    every = (methods(evaluation), channels(evaluation), worst_series(evaluation), widest_bands(evaluation))
    return (each for each in (*every, *thresholds(evaluation)) if each.rows)


def methods(evaluation: Evaluation) -> Listing:
    """Errors in the user's units stand here if there is one channel, and in `channels` if there are several."""
    is_one = all(len(each.mean_error) == 1 for each in evaluation.methods.values())
    rows = [
        [
            name,
            *(map(figure, each.mean_error.values()) if is_one else []),
            _shown(each.mase, ".3f"),
            _shown(each.wape, ".1%"),
            _shown(each.bias, "+.1%"),
            _shown(each.quantile_loss, ".3f"),
        ]
        for name, each in evaluation.methods.items()
    ]
    return Listing(["method", *["mean error"] * is_one, "MASE", "WAPE", "bias", "quantile loss"], rows)


def channels(evaluation: Evaluation) -> Listing:
    every = evaluation.methods
    names = list(every[MODEL].mean_error) if every else []
    rows = [[quote(name, 24), *(figure(each.mean_error[name]) for each in every.values())] for name in names]
    return Listing(["mean error", *every], rows if len(rows) > 1 else [])


def worst_series(evaluation: Evaluation) -> Listing:
    rows = [
        [_named(each), f"{each.mase:.2f}", figure(each.mae), figure(each.baseline_mae), f"{each.cells:,}"]
        for each in evaluation.worst_series
    ]
    return Listing(["worst series", "MASE", "mean error", f"that of {evaluation.baseline}", "answers"], rows)


def widest_bands(evaluation: Evaluation) -> Listing:
    rows = [
        [
            _named(each),
            str(each.time).replace("T", " "),
            f"{figure(each.lower)} to {figure(each.upper)}",
            f"{figure(each.lowest_reading)} to {figure(each.highest_reading)}",
        ]
        for each in evaluation.widest_bands
    ]
    return Listing(["widest bands", "at", "band", "the series' readings"], rows)


def thresholds(evaluation: Evaluation) -> Iterator[Listing]:
    """Of the classes that the file has cases of."""
    present = [(name, own) for name, own in evaluation.thresholds.items() if own[0].recall is not None]
    for name, own in present[:_MOST_CLASSES]:
        rows = [
            [f"{each.threshold:.2f}", _shown(each.precision, ".1%"), _shown(each.recall, ".1%"), f"{each.flagged:,}"]
            for each in own
        ]
        yield Listing([f"{quote(name, 24)} from a probability of", "precision", "recall", "flagged"], rows)


def distinct_scores(evaluation: Evaluation) -> dict[str, dict[str, Score]]:
    """Where all series miss a like share of their readings, that band's scores are those of the whole again."""
    scores = {question: each for question, each in evaluation.scores.items() if each}
    return dict(list(scores.items())[:1]) if evaluation.task == "forecast" and len(scores) == 2 else scores


def _named(place: Place) -> str:
    return quote(place.channel, 24) + ("" if place.id is None else f" of {quote(place.id, 24)}")


def _shown(value: float | None, format: str) -> str:
    return "" if value is None else f"{value:{format}}"
