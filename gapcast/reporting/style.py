"""What every picture has in common."""

from html import escape

from plotly import graph_objects as go
from plotly.subplots import make_subplots

READING, MODEL, TRUTH, BASELINE, EXISTENCE = "#64748b", "#2563eb", "#ea580c", "#94a3b8", "#0d9488"
BAND = "rgba(37, 99, 235, 0.18)"


def as_text(name: object) -> str:
    """Plotly reads tags and links in any label."""
    return escape(str(name), quote=False)


def panels(titles: list[str], height: int = 190, *, side_by_side: bool = False) -> go.Figure:
    rows, columns = (1, len(titles)) if side_by_side else (len(titles), 1)
    figure = make_subplots(
        rows,
        columns,
        shared_xaxes=not side_by_side,
        subplot_titles=list(map(as_text, titles)),
        vertical_spacing=0.2 / rows,
    )
    figure.update_annotations(font_size=13)
    return figure.update_layout(
        template="plotly_white",
        height=90 + height * rows,
        margin={"l": 10, "r": 10, "t": 30, "b": 10},
        legend={"orientation": "h", "yref": "container", "y": 0},
        font={"family": "system-ui, sans-serif"},
    )
