"""What a request will take, worked out before it is admitted.

The constants were set by `benchmarks/extremes.py`, on the shipped general models, which cost the most.
"""

from collections.abc import Iterable
from typing import NamedTuple

from gapcast.errors import InputError, TooLargeError, quote
from gapcast.guides.blocks import SHARED_STEPS, takes_guides
from gapcast.inference.job import PIECE_CELLS
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Query
from gapcast.series.periods import longest_period
from gapcast.service.settings import Settings

LONGEST_NAME, MOST_SERIES = 1000, 200_000
WORK_A_SECOND = 500_000
"""In cells × passes, which the queue is measured in."""

_PARSED_BYTES = {b",": 50, b"[": 90, b'"': 30, b"{": 700}
_MOST_PARSED_BYTES = 142_000_000  # parsing holds the interpreter's lock, for 1 to 3 ms a megabyte

# A line is one channel of one series. A number is one of an answer's.
_SERIES_BYTES, _LINE_BYTES, _THRESHOLD_LINE_BYTES, _READING_BYTES = 4500, 1000, 10_000, 40
_NUMBER_BYTES, _TABLE_NUMBER_BYTES = 18, 55
_WINDOWED_BYTES, _GUIDED_BYTES, _AHEAD_BYTES, _JOINT_BYTES, _LEVEL_BYTES, _DRAW_BYTES = 450, 250, 620, 400, 70, 40
_GRAPH_BYTES = 1200  # for a cell of a pass
_SERIES_SECONDS, _LINE_SECONDS, _AHEAD_SECONDS, _NUMBER_SECONDS = 5e-5, 2e-4, 1e-5, 2e-7
_FITTED_SECONDS = 1e-5  # for a cell, by each of guides, known inputs, thresholds and a fold of anomalies


class Cost(NamedTuple):
    cells: int
    """On the grid, with padding."""
    passes: int
    memory: int
    seconds: float
    """On one core."""


def check_json(body: bytes) -> None:
    """By the memory that it takes once parsed, where `[],` is nearly fifty times its three bytes."""
    memory = sum(size * body.count(sign) for sign, size in _PARSED_BYTES.items()) if len(body) > 100_000 else 0
    if memory > _MOST_PARSED_BYTES:
        detail = "the body has too many numbers, lists, stamps or series for JSON; send fewer, or Parquet or Arrow"
        raise TooLargeError(detail, "too_many_cells")


def check_names(names: Iterable[object], place: str) -> None:
    for name in names:
        if isinstance(name, str) and len(name) > LONGEST_NAME:
            raise InputError(f"{place}: expected at most {LONGEST_NAME:,} characters, found {quote(name[:100])}")


def estimate(predictor: Predictor, query: Query, body_bytes: int, row_bytes: int | None) -> Cost:
    """An answer that is a table repeats `row_bytes` of text on each row. Any other is written as it is sent."""
    size = _Size(predictor, query)
    memory = 2 * body_bytes + size.held_bytes() + size.piece_bytes() + size.answer_bytes(row_bytes)
    return Cost(size.cells, size.passes, memory, size.seconds())


class _Size:
    def __init__(self, predictor: Predictor, query: Query) -> None:
        self._manifest, self._query, self._options = predictor.manifest, query, query.options
        self.cells, self.passes = predictor.size(query)
        self._channels: int = query.series[0].values.shape[1]
        self._lengths, self._horizons = list(map(len, query.series)), query.horizons(self._manifest)
        self._imputes = query.task == "impute" or self._options.imputation
        self._is_guided = self._imputes and takes_guides(self._manifest.signature.graphs["impute"].inputs)
        self._rows = sum(self._horizons) + sum(self._lengths) * self._imputes + len(self._lengths)
        options = self._options
        self._fields = 5 + 2 * options.anomalies + len(options.quantiles or []) + len(options.thresholds)

    def held_bytes(self) -> int:
        """From first to last."""
        padded = self.cells // self._query.copies(self._channels)
        series = len(self._lengths) * (_SERIES_BYTES + self._channels * _LINE_BYTES)
        return series + max(sum(self._lengths) * self._channels, padded) * _READING_BYTES

    def piece_bytes(self) -> int:
        """Series are worked on a piece at a time, but a piece has all channels, and but for an imputation all steps."""
        manifest, options, task = self._manifest, self._options, self._query.task
        width, longest = max(self._channels, manifest.graph_channels), max(self._lengths)
        copies = self._query.copies(self._channels)
        distribution = len(options.levels) * _LEVEL_BYTES + options.is_joint * _JOINT_BYTES
        total = manifest.run_length(task, longest) * manifest.graph_channels * (1 + self.passes) * _GRAPH_BYTES
        if task == "forecast":
            ahead = max(max(self._horizons) * width, min(sum(self._horizons) * width, PIECE_CELLS // (4 * copies)))
            total += ahead * (_AHEAD_BYTES + distribution)
        else:
            windows = min(longest, 4 * manifest.window) * width * (copies if options.explain else 1)
            total += max(min(self.cells, PIECE_CELLS) // copies, windows) * (_WINDOWED_BYTES + distribution)
        if options.imputation:
            total += longest * width * (_WINDOWED_BYTES + distribution)
        if self._is_guided:
            total += min(longest, 2 * SHARED_STEPS) * width * _GUIDED_BYTES * (1 + 2 * options.anomalies)
        total += self._totalled_steps() * width * _JOINT_BYTES
        lines = min(len(self._lengths) * width, max(width, PIECE_CELLS // (copies * min(self._lengths))))
        return total + lines * (bool(options.thresholds) * _THRESHOLD_LINE_BYTES + (options.samples or 0) * _DRAW_BYTES)

    def _totalled_steps(self) -> int:
        """A series' periods are all held to its end, and a forecast's first reaches back into the history."""
        period, longest = self._options.totals, max(self._lengths)
        if not (period and (steps := longest_period(self._query.series[0], period))):
            return 0
        return min(longest, steps) if self._query.task == "forecast" else min(longest, 4 * longest // steps)

    def answer_bytes(self, row_bytes: int | None) -> int:
        draws = self._options.samples or 0
        arrays = self._rows * self._channels * (self._fields + draws) * _NUMBER_BYTES
        if row_bytes is None:
            return arrays
        table_rows = self._rows * max(draws, 1)
        table_row_bytes = self._channels * self._fields * _TABLE_NUMBER_BYTES + 3 * row_bytes
        return arrays + table_rows * table_row_bytes

    def seconds(self) -> float:
        options, series = self._options, self._query.series
        is_explained = bool(options.holidays or self._manifest.holidays or any(each.known for each in series))
        fits = self._is_guided * (1 + 5 * options.anomalies) + 2 * is_explained + bool(options.thresholds)
        each_line = len(series) * _LINE_SECONDS * (1 + 5 * is_explained + 5 * options.is_joint)
        each_line += sum(self._lengths) * fits * _FITTED_SECONDS + sum(self._horizons) * _AHEAD_SECONDS
        each_line += self._rows * (self._fields + (options.samples or 0)) * _NUMBER_SECONDS
        graph = self.cells // self._query.copies(self._channels) if not options.explain else self.cells
        return graph * (1 + self.passes) / WORK_A_SECOND + len(series) * _SERIES_SECONDS + each_line * self._channels


def check_cost(cost: Cost, settings: Settings) -> None:
    for found, limit, what in (
        (cost.cells, settings.max_cells, "has {:,} cells, padding included"),
        (cost.cells * cost.passes, settings.max_cell_passes, "has {:,} cells × passes, padding included"),
        (cost.memory, settings.max_memory_bytes, "and its answer would take about {:,} bytes of memory"),
        (round(cost.seconds), settings.max_seconds, "would take up to {:,} seconds"),
    ):
        if found > limit:
            detail = f"the request {what.format(found)}, and the limit is {limit:,}"
            raise TooLargeError(detail, "too_many_cells")
