"""From scaled windows to a graph's inputs, and from its outputs back. Serving and training both come through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gapcast.bundle.manifest import Manifest
from gapcast.bundle.signature import Task
from gapcast.engines.engine import Arrays
from gapcast.guides.future.outlook import look_ahead
from gapcast.guides.future.seasons import Seasons
from gapcast.inference.folds import hidden_cells
from gapcast.series.arrays import Floats, Ints
from gapcast.series.scaling import Scaler


@dataclass(frozen=True)
class Windows:
    """All that a graph may be told. It is given the parts that its signature names."""

    values: Floats
    """Window × step × channel, scaled, with NaN in the gaps."""
    lengths: Ints | None = None
    """The real steps of each window, or of each of its channels: a forecast's last ones, and else the first."""
    fitted: Mapping[str, Floats] = field(default_factory=dict)
    """`context`, `guides` and `adjusted`, as window × step × channel × guide."""
    calendar: Floats | None = None
    """Window × step ahead × feature."""
    periods: Ints | None = None
    """Window × channel × 2."""
    outlook: Floats | None = None
    """Window × step ahead × feature, for windows of one channel."""


def encode(
    manifest: Manifest, task: Task, windows: Windows, placement: Ints | None = None, length: int | None = None
) -> Arrays:
    """All inputs but `hidden`. `placement` has each channel's place among the graph's, if they differ."""
    count, size, channels = windows.values.shape
    length = length or max(manifest.run_length(task, size), size)
    real = slice(length - size, None) if task == "forecast" else slice(size)
    rows_each = channels if manifest.signature.channels == "apart" else 1

    def as_rows(cells: NDArray[Any], padding: float) -> NDArray[Any]:
        if rows_each > 1:
            cells = cells.swapaxes(1, 2).reshape(count * channels, size, 1, *cells.shape[3:])
        if length == size and placement is None:
            return np.ascontiguousarray(cells)
        rows = np.full((len(cells), length, manifest.graph_channels, *cells.shape[3:]), padding, np.float32)
        rows[:, real, slice(None) if placement is None else placement] = cells
        return rows

    values = as_rows(windows.values, np.nan)
    mask, present = ~np.isnan(values), np.zeros(values.shape[:2], bool)
    if windows.lengths is None:
        present[:, real] = True
    else:
        steps = np.arange(size)[:: -1 if task == "forecast" else 1]
        lengths = np.broadcast_to(windows.lengths.reshape(count, -1), (count, rows_each))
        present[:, real] = steps < lengths.reshape(-1, 1)

    inputs = {"values": np.where(mask, values, np.float32(0)), "mask": mask, "present": present}
    inputs |= {name: as_rows(each, 0) for name, each in windows.fitted.items()}
    if windows.calendar is not None:
        inputs["calendar"] = windows.calendar.repeat(rows_each, axis=0)
    if windows.outlook is not None:
        inputs["outlook"] = windows.outlook[:, :, None]
    if windows.periods is not None:
        inputs["periods"] = windows.periods[:, :rows_each].reshape(-1, 2)
    return inputs


def encode_histories(lines: Floats, scaler: Scaler, seasons: Sequence[Seasons], leads: Ints) -> Arrays:
    """What a guided forecaster's inputs are made from. `lines` is line × step × 1, and each has a scale of its own."""
    return {
        "values": scaler.scale(lines),
        "zero": (-scaler.center / scaler.spread)[..., 0],
        "periods": np.array(seasons),
        "leads": np.broadcast_to(leads, (len(lines), len(leads))),
    }


def with_outlook(manifest: Manifest, histories: Arrays, length: int | None = None) -> Arrays:
    """Fits the guides, for histories that share their seasons. `length` pads the graph's own window."""
    values, seasons = histories["values"], Seasons(*histories["periods"][0].tolist())
    ahead, adjusted, lengths = look_ahead(values[..., 0], histories["zero"], seasons, histories["leads"][0])
    windows = Windows(values[:, -adjusted.shape[1] :], lengths, {"adjusted": adjusted[:, :, None]}, outlook=ahead)
    return encode(manifest, "forecast", windows, length=length)


def graph_inputs(manifest: Manifest, task: Task, encoded: Arrays, passes: int) -> Arrays:
    """Those that the graph names, in its order. `hidden` and `outlook` are made only now, being the largest by far."""
    if "leads" in encoded:
        encoded = with_outlook(manifest, encoded)
    return {
        name: hidden_cells(encoded["mask"], passes) if name == "hidden" else encoded[name]
        for name in manifest.signature.graphs[task].inputs
    }


def decode(output: NDArray[Any], steps: int, channels: int, placement: Ints | None = None) -> NDArray[Any]:
    """The inverse of `encode` for one of a graph's outputs: window × step × channel, without padding."""
    output = output[:, :steps] if placement is None else output[:, :steps].take(placement, axis=2)
    if output.shape[2] == channels:
        return output
    by_channel = output.reshape(-1, channels, steps, *output.shape[3:])  # each was a row of its own
    return by_channel.swapaxes(1, 2)
