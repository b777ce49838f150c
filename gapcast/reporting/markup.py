"""The report's HTML. All text passes through here, and is escaped."""

from collections.abc import Mapping
from html import escape
from importlib.resources import files

from plotly import graph_objects as go
from plotly.offline import get_plotlyjs

from gapcast.evaluation.listings import Listing


def text(tag: str, words: str, kind: str = "") -> str:
    return wrap(tag, escape(words), kind=kind)


def wrap(tag: str, *markup: str, kind: str = "") -> str:
    attribute = f' class="{kind}"' if kind else ""
    return f"<{tag}{attribute}>{''.join(markup)}</{tag}>"


def section(title: str, explanation: str, *markup: str) -> str:
    """Nothing, where there is nothing to show."""
    return wrap("section", text("h2", title), text("p", explanation), *markup) if any(markup) else ""


def table(listing: Listing) -> str:
    header = wrap("tr", *(text("th", each[:1].upper() + each[1:]) for each in listing.header))
    rows = (wrap("tr", *(text("td", each) for each in row)) for row in listing.rows)
    return wrap("div", wrap("table", header, *rows), kind="scrolls") if listing.rows else ""


def glossary(meanings: Mapping[str, str]) -> str:
    return wrap("dl", *(text("dt", term) + text("dd", meaning) for term, meaning in meanings.items()))


def pictures(*figures: go.Figure, side_by_side: bool = False) -> str:
    drawn = [
        each.to_html(full_html=False, include_plotlyjs=False, config={"displayModeBar": False}) for each in figures
    ]
    return wrap("div", *drawn, kind="grid" if side_by_side else "") if drawn else ""


def page(title: str, *markup: str) -> str:
    """It holds its style and its scripts, so it needs no network."""
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">',
        '<link rel="icon" href="data:,">',
        text("title", title),
        wrap("style", (files(__package__) / "report.css").read_text("utf-8")),
        wrap("script", get_plotlyjs()),
    )
    return f'<!doctype html><html lang="en">{wrap("head", *head)}\n{wrap("body", *markup)}</html>\n'
