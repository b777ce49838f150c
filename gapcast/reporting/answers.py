"""One series and what a model said of it. `result.plot()` and the report both draw with this."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from plotly import graph_objects as go

from gapcast.inference.answers import SeriesAnswer
from gapcast.reporting.style import BAND, EXISTENCE, MODEL, READING, TRUTH, as_text, panels
from gapcast.series.arrays import Floats, Ints

_MANY_POINTS = 5000  # past which SVG is slow
_HORIZONS_OF_HISTORY = 6


def plot_answer(
    parts: Sequence[SeriesAnswer], channels: dict[int, str], classes: Sequence[str], truth: Floats | None = None
) -> go.Figure:
    """`parts` are the stretches of one series, and `channels` names the columns to draw.

    `truth` starts on the series' first step, and is NaN but for the cells that the model was not shown.
    """
    first, readings = parts[0], np.concatenate([each.series.values for each in parts])
    extra = ["Class probabilities"] if first.classified else ["Probability of a reading"] if first.future else []
    figure = panels([*channels.values(), *extra])
    named: set[str] = set()
    kind = go.Scattergl if len(readings) > _MANY_POINTS else go.Scatter

    def draw(row: int, name: str, steps: Ints, values: Floats, **style: Any) -> None:
        shown = {"name": name, "legendgroup": name, "showlegend": name not in named and "hoverinfo" not in style}
        figure.add_trace(kind(x=first.series.spelled(steps), y=values, **shown, **style), row, 1)
        if shown["showlegend"]:
            named.add(name)

    def estimate(row: int, name: str, steps: Ints, value: Floats, lower: Floats, upper: Floats) -> None:
        draw(row, "interval", steps, lower, mode="lines", line_width=0, hoverinfo="skip")
        draw(row, "interval", steps, upper, mode="lines", line_width=0, fill="tonexty", fillcolor=BAND)
        draw(row, name, steps, value, mode="lines", line={"color": MODEL, "width": 1.5})

    steps = np.arange(len(readings))
    ahead = len(readings) + np.arange(len(first.future.values) if first.future else 0)
    recent = steps[-_HORIZONS_OF_HISTORY * len(ahead) :]
    for row, (column, name) in enumerate(channels.items(), 1):
        if first.filled:
            cells = [np.stack([f.values, f.lower, f.upper])[..., column] for each in parts if (f := each.filled)]
            estimate(row, "filled", steps, *np.concatenate(cells, axis=1))
        if future := first.future:
            estimate(row, "forecast", ahead, *(each[:, column] for each in (future.values, future.lower, future.upper)))
            color = {"line_color": EXISTENCE} if len(channels) == 1 else {}
            draw(
                len(channels) + 1,
                as_text(name),
                ahead,
                future.existence[:, column],
                mode="lines",
                line_shape="hvh",
                **color,
            )
        draw(row, "observed", recent, readings[recent, column], mode="markers", marker={"color": READING, "size": 4})
        if truth is not None:
            known = np.flatnonzero(~np.isnan(truth[:, column]))
            draw(row, "truth", known, truth[known, column], mode="markers", marker={"color": TRUTH, "size": 5})
    if windows := first.classified:
        for name, shares in zip(classes, windows.probabilities.T, strict=True):
            draw(len(channels) + 1, as_text(name), windows.ends, shares, mode="lines+markers")
    return figure.update_yaxes(range=[-0.05, 1.05], row=len(channels) + 1) if extra else figure
