"""One HTML file that answers: can I trust this model on my data?"""

from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files

import numpy as np
from plotly import graph_objects as go
from plotly.offline import get_plotlyjs

from gapcast.bundle.manifest import Score
from gapcast.evaluation.backtest import rolling_origins
from gapcast.evaluation.evaluate import Evaluation
from gapcast.evaluation.hiding import hide_evenly
from gapcast.evaluation.listings import Listing, listings
from gapcast.evaluation.trials import Trial
from gapcast.inference.query import Query
from gapcast.reporting import charts
from gapcast.reporting.answers import plot_answer

_EXAMPLES = 2
_EXAMPLE_CHANNELS = 2
_EXAMPLE_STEPS = 240


def render_report(evaluation: Evaluation, trial: Trial) -> str:
    findings, backtest, series = evaluation.verdict, trial.backtest, trial.series
    failed = sum(not each.passed for each in findings)
    headline = f"Passes all {len(findings)} checks" if not failed else f"Fails {failed} of {len(findings)} checks"
    body = [
        f"<header><h1>Can I trust {escape(evaluation.model)} on this data?</h1>",
        f"<p>To {evaluation.task}; version {evaluation.version}; {len(series):,} series.</p></header>",
        f'<section id="verdict" class="{"fail" if failed else "pass"}"><h2>{headline}</h2><ul>',
        *(f'<li class="{"pass" if each.passed else "fail"}">{escape(each.text)}</li>' for each in findings),
        "</ul></section>",
        *_section("Scores", [_table(_scores(*each, evaluation.baseline)) for each in evaluation.scores.items()]),
        *_section("What to decide on", list(map(_table, listings(evaluation)))),
        *_section("Where the gaps are", [charts.plot_gaps(series, backtest.names)], "wide"),
        *_section("Examples", list(_examples(trial)), "wide"),
    ]
    if coverage := evaluation.coverage:
        errors = [charts.plot_errors(*each, evaluation.baseline) for each in coverage.groups.items()]
        body += _section("Where it errs, in standard deviations", errors)
        body += _section(
            f"Do {coverage.level:.0%} intervals cover?",
            [charts.plot_coverage(each, coverage) for each in coverage.groups],
        )
    figures = [charts.plot_reliability(evaluation.reliability)] if evaluation.reliability else []
    figures += [charts.plot_confusion(evaluation.confusion, backtest.manifest.classes)] if evaluation.confusion else []
    body += _section("Can its probabilities be believed?", figures)
    body += _section("What was done to the input", [f"<p>{escape(note)}</p>" for note in evaluation.notes], "wide")
    style = (files(__package__) / "report.css").read_text("utf-8")
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    head += f'<link rel="icon" href="data:,"><title>{escape(evaluation.model)}: gapcast report</title>'
    page = f'<!doctype html><html lang="en"><head>{head}<style>{style}</style><script>{get_plotlyjs()}</script></head>'
    return "\n".join([page, "<body>", *body, "</body></html>\n"])


def _section(title: str, items: Sequence[str | go.Figure], kind: str = "") -> list[str]:
    shown = [
        each
        if isinstance(each, str)
        else each.to_html(full_html=False, include_plotlyjs=False, config={"displayModeBar": False})
        for each in items
    ]
    return [f'<section><h2>{title}</h2><div class="grid {kind}">', *shown, "</div></section>"] if items else []


def _scores(question: str, scores: dict[str, Score], baseline: str) -> Listing:
    return Listing(
        [question, "model", baseline],
        [[name, f"{each.model:.4f}", f"{each.baseline:.4f}"] for name, each in scores.items()],
    )


def _table(listing: Listing) -> str:
    rows = [("th", listing.header), *(("td", each) for each in listing.rows)]
    return (
        "<table>"
        + "".join("<tr>" + "".join(f"<{tag}>{escape(each)}" for each in row) for tag, row in rows)
        + "</table>"
    )


def _examples(trial: Trial) -> Iterator[go.Figure]:
    """Evenly spaced, not chosen, on the channels that have the most readings."""
    backtest, series, firsts, options = trial.backtest, trial.series, trial.firsts, trial.options
    manifest, rng = backtest.manifest, np.random.default_rng(0)
    horizon = backtest.horizon(series[0], options)
    usable = []
    for index, step in rolling_origins(series, firsts, horizon, 60):
        start = (
            max(step - manifest.window, 0)
            if horizon
            else max(min(step, len(series[index]) - _EXAMPLE_STEPS), firsts[index])
        )
        whole = series[index].cut(start, step + horizon if horizon else start + _EXAMPLE_STEPS)
        shown = whole.cut(0, step - start) if horizon else whole
        if manifest.task == "impute":
            shown = shown.hide(hide_evenly(shown.mask, 0.25, int(np.clip(len(shown) // 8, 1, 12)), rng))
        truth = whole.values.copy()
        truth[: len(shown)][shown.mask] = np.nan
        if shown.mask.any():
            usable.append((shown, truth))
    for shown, truth in usable[len(usable) // 4 :: len(usable) // _EXAMPLES + 1]:
        wanted = options.model_copy(update={"imputation": manifest.task == "classify"})
        answer = backtest.predictor.answer(Query(manifest.task, [shown], backtest.names, wanted))
        fullest = np.argsort(
            -shown.mask.sum(axis=0) * (np.fmax.reduce(shown.values) > np.fmin.reduce(shown.values)), kind="stable"
        )
        prefix = "" if shown.id is None else f"{shown.id}: "
        channels = {int(each): prefix + backtest.names[each] for each in fullest[:_EXAMPLE_CHANNELS]}
        yield plot_answer(answer, channels, manifest.classes, truth)
