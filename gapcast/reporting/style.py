"""What every picture has in common."""

from html import escape

from plotly import graph_objects as go
from plotly.subplots import make_subplots

READING, MODEL, TRUTH, BASELINE, EXISTENCE = "#64748b", "#2563eb", "#ea580c", "#94a3b8", "#0d9488"
BAND = "rgba(37, 99, 235, 0.18)"


def as_text(name: object) -> str:
    """Plotly reads tags and links in any label."""
    return escape(str(name), quote=False)


def panels(titles: list[str], height: int = 190) -> go.Figure:
    """One under the other, on one x axis."""
    rows = len(titles)
    figure = make_subplots(
        rows, 1, shared_xaxes=True, subplot_titles=list(map(as_text, titles)), vertical_spacing=0.2 / rows
    )
    figure.update_annotations(font_size=13)
    return figure.update_layout(
        template="plotly_white",
        height=90 + height * rows,
        margin={"l": 10, "r": 10, "t": 30, "b": 10},
        legend={"orientation": "h", "yref": "container", "y": 0},
        font={"family": "system-ui, sans-serif"},
    )
