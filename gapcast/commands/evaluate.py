"""`gapcast evaluate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gapcast.commands.inputs import Inputs, print_notes
from gapcast.commands.outputs import sink_for
from gapcast.console import score_lines
from gapcast.errors import InputError, checked, quote
from gapcast.evaluation.backtest import Backtest
from gapcast.evaluation.evaluate import Evaluation, evaluate
from gapcast.inference.query import Options
from gapcast.series.series import Series
from gapcast.series.stamps import parse_stamp
from gapcast.tables.answers import for_columns
from gapcast.tables.table import Table


def run(inputs: Inputs, since: str | None, as_json: bool, report: Path | None, **settings: Any) -> None:
    options = checked(Options, **settings)
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report: expected a file that ends in .html, found {quote(report.name)}")
    predictor, table = inputs.open(None, options)
    options = for_columns(table, options)
    manifest, dataset = predictor.manifest, table.dataset
    if manifest.classes and not dataset.classes:
        raise InputError(
            "a classifier is scored against labels; give --label, and --labels if they are in another file"
        )
    if since is not None:
        firsts = [_step_of(since, each, table) for each in dataset.series]
    else:  # a forecast needs some history
        firsts = [min(manifest.window, len(each) // 2) if manifest.horizon else 0 for each in dataset.series]
    backtest = Backtest(predictor, dataset.channels, dataset.series)
    evaluation = evaluate(backtest, dataset.series, firsts, options)
    print_notes(table.notes)
    print(evaluation.model_dump_json(indent=2) if as_json else "\n".join(_lines(evaluation)))
    if report:
        from gapcast.reporting.report import render_report

        with sink_for(report, inputs) as sink:
            sink.write(render_report(evaluation, backtest, dataset.series, firsts, options, table.notes).encode())


def _step_of(since: str, series: Series, table: Table) -> int:
    stamp, stamps = parse_stamp(table.records.clock.as_iso(since), "--since"), table.records.stamps
    if stamp.kind != (kind := stamps.kind if stamps else "integers"):
        raise InputError(f"--since: expected the same kind of stamp as the data's {kind}")
    return max(int((series.timeline.steps(stamp) if series.timeline else stamp.ticks)[0]), 0)


def _lines(evaluation: Evaluation) -> Iterator[str]:
    for question, scores in evaluation.scores.items():
        yield from score_lines(question, scores, evaluation.baseline)
        yield ""
    if coverage := evaluation.coverage:
        yield from score_lines(
            f"{coverage.level:.0%} intervals", {"interval_score": coverage.interval_score}, "constant width"
        )
        yield f"\n{'coverage':<34}{coverage.overall.covered:>9.1%}  of {coverage.overall.cells:,} cells"
        for kind, groups in coverage.groups.items():
            for name, group in groups.items():
                title = f"{kind} {quote(name, 22) if kind == 'channel' else name}"
                yield f"  {title:<32}{group.covered:>9.1%}  of {group.cells:,}"
