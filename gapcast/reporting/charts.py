"""Pictures of an evaluation."""

from collections.abc import Sequence

import numpy as np
from plotly import graph_objects as go

from gapcast.evaluation.coverage import Coverage, Group
from gapcast.evaluation.scores import Bin
from gapcast.reporting.style import BASELINE, MODEL, TRUTH, as_text, panels
from gapcast.series.series import Series

_COLUMNS = 300


def plot_gaps(series: Sequence[Series], channels: Sequence[str]) -> go.Figure:
    """The share of cells that are missing, by channel and by step from each series' start."""
    width = -(-max(map(len, series)) // _COLUMNS)
    columns = np.concatenate([np.arange(len(each)) // width for each in series])
    missing = np.concatenate([~each.mask for each in series])
    shares = [np.bincount(columns, each) / np.bincount(columns) for each in missing.T]
    figure = panels([""], 40 + 16 * min(len(channels), 40))
    figure.add_heatmap(
        z=shares,
        dx=width,
        y=list(map(as_text, channels)),
        zmin=0,
        zmax=1,
        colorscale=["#eff6ff", "#1e3a8a"],
        colorbar={"tickformat": ".0%", "thickness": 12},
        name="missing",
    )
    return figure.update_yaxes(type="category", autorange="reversed").update_xaxes(title="step")


def plot_errors(kind: str, groups: dict[str, Group], baseline: str, unit: float | None) -> go.Figure:
    """`unit` turns the errors into the user's units. Channels have no common one, so theirs are shares."""
    title = f"Mean error by {kind}" + ("" if unit else ", against the baseline's")
    figure, names = panels([title], 220), list(map(as_text, groups))
    errors = np.array([(each.mae.model, each.mae.baseline) for each in groups.values()]).T
    ours, theirs = errors * unit if unit else errors / np.where(errors[1] > 0, errors[1], np.nan)
    figure.add_bar(x=names, y=ours, name="model", marker_color=MODEL)
    figure.add_bar(x=names, y=theirs, name=baseline, marker_color=BASELINE)
    return figure.update_xaxes(type="category").update_yaxes(tickformat="" if unit else ".0%")


def plot_coverage(kind: str, coverage: Coverage) -> go.Figure:
    """Larger points rest on more cells."""
    figure, groups = panels([f"Coverage by {kind}"], 220), coverage.groups[kind]
    cells = np.array([each.cells for each in groups.values()])
    figure.add_scatter(
        x=list(map(as_text, groups)),
        y=[each.covered for each in groups.values()],
        text=[f"{each:,} answers" for each in cells],
        mode="markers",
        marker={"color": MODEL, "size": 4 + 9 * np.sqrt(cells / cells.max())},
        name="covered",
    )
    figure.add_hline(coverage.level, line={"color": TRUTH, "dash": "dot"})
    lowest = min(coverage.level - 0.15, *(each.covered - 0.03 for each in groups.values()))
    return figure.update_yaxes(tickformat=".0%", range=[lowest, 1.02]).update_xaxes(type="category")


def plot_reliability(bins: Sequence[Bin]) -> go.Figure:
    figure = panels(["Reliability"], 280)
    figure.add_scatter(x=[0, 1], y=[0, 1], mode="lines", line={"color": TRUTH, "dash": "dot"}, hoverinfo="skip")
    figure.add_scatter(
        x=[each.probability for each in bins],
        y=[each.happened for each in bins],
        text=[f"{each.cases:,} cases" for each in bins],
        mode="lines+markers",
        marker={"color": MODEL, "size": [4 + 2 * np.log10(each.cases) for each in bins]},
        name="",
    )
    return figure.update_layout(showlegend=False, xaxis_title="probability given", yaxis_title="share that happened")


def plot_confusion(counts: Sequence[Sequence[int]], classes: Sequence[str]) -> go.Figure:
    figure, names = panels(["Confusion matrix"], 280), list(map(as_text, classes))
    figure.add_heatmap(
        z=counts, x=names, y=names, texttemplate="%{z}", colorscale=["#eff6ff", MODEL], showscale=False, name=""
    )
    figure.update_xaxes(type="category", title="answered")
    return figure.update_yaxes(type="category", title="true", autorange="reversed")
