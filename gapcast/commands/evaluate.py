"""`gapcast evaluate`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from gapcast.bundle.manifest import Manifest
from gapcast.commands.backtest_rows import backtest_rows
from gapcast.commands.inputs import Inputs, print_notes
from gapcast.commands.outputs import STANDARD_OUTPUT, format_of, sink_for
from gapcast.console import score_lines, table_lines
from gapcast.errors import InputError, quote
from gapcast.evaluation.backtest import Backtest, Estimates, Labelled
from gapcast.evaluation.evaluate import Evaluation, evaluate_cases, evaluate_cells
from gapcast.evaluation.listings import distinct_scores, listings
from gapcast.evaluation.rivals import DECILES, compare, general_trial
from gapcast.evaluation.trials import Trial
from gapcast.evaluation.untrained import Scored, leave_out_trained
from gapcast.reporting.recommendation import Concluded, conclude
from gapcast.series.gridding import EACH
from gapcast.series.series import Series
from gapcast.series.stamps import parse_stamp
from gapcast.tables.formats import STANDARD_INPUT, write_frames
from gapcast.tables.queries import for_columns
from gapcast.tables.table import Table


class Outputs(NamedTuple):
    as_json: bool
    rows: Path | None
    report: Path | None


def run(inputs: Inputs, outputs: Outputs, since: str | None, include_trained: bool) -> None:
    if outputs.report and outputs.report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report: expected a file that ends in .html, found {quote(outputs.report.name)}")
    format = format_of(outputs.rows)
    predictor, table = inputs.open(None, EACH)
    manifest, dataset, notes = predictor.manifest, table.dataset, list(table.notes)
    if manifest.classes and not dataset.classes:
        raise InputError(
            "a classifier is scored against labels; give --label, and --labels if they are in another file"
        )
    caveats: list[str] = []
    scored = _to_score(manifest, table, since, include_trained, caveats)
    options = for_columns(table, inputs.options).model_copy(update={"quantiles": DECILES})
    trial = Trial(Backtest(predictor, dataset.channels, dataset.series), *scored, options)

    found: Mapping[str, Estimates | Labelled]
    if manifest.classes:
        figures, general = evaluate_cases(trial, found := trial.cases()), None
    else:
        found = cells = trial.cells()
        figures, general = _beside_the_general_model(trial, cells)
    figures.notes = notes + caveats
    evaluation = conclude(figures, general, is_general=not manifest.channels)

    print_notes(evaluation.notes)
    if outputs.rows != STANDARD_OUTPUT:
        print(evaluation.model_dump_json(indent=2) if outputs.as_json else "\n".join(_lines(evaluation)))
    if outputs.rows:
        with sink_for(outputs.rows, inputs) as sink:
            write_frames([backtest_rows(table, trial, found)], sink, format)
    if outputs.report:
        from gapcast.reporting.report import render_report

        with sink_for(outputs.report, inputs) as sink:
            sink.write(render_report(evaluation, trial, _name_of(inputs.data), caveats).encode())


def _beside_the_general_model(trial: Trial, cells: Mapping[str, Estimates]) -> tuple[Evaluation, Evaluation | None]:
    """The general model is evaluated in full as well, since it is advised only if it passes the same checks."""
    evaluation, general, theirs = evaluate_cells(trial, cells), None, None
    if rival := general_trial(trial):
        general = evaluate_cells(rival, theirs := rival.cells())
        general.methods = compare(rival, theirs)
    evaluation.methods = compare(trial, cells, theirs)
    return evaluation, general


def _name_of(data: Path) -> str:
    return "standard input" if data == STANDARD_INPUT else data.absolute().name


def _to_score(manifest: Manifest, table: Table, since: str | None, include_trained: bool, notes: list[str]) -> Scored:
    series = table.dataset.series
    firsts = [0 if since is None else _step_of(since, each, table) for each in series]
    scored = Scored(series, firsts) if include_trained else leave_out_trained(manifest, series, firsts, notes)
    if since is not None or not manifest.horizon:
        return scored
    # A forecast needs some history.
    firsts = [first or min(manifest.window, len(each) // 2) for each, first in zip(*scored, strict=True)]
    return scored._replace(firsts=firsts)


def _step_of(since: str, series: Series, table: Table) -> int:
    stamp, stamps = parse_stamp(table.records.clock.as_iso(since), "--since"), table.records.stamps
    if stamp.kind != (kind := stamps.kind if stamps else "integers"):
        raise InputError(f"--since: expected the same kind of stamp as the data's {kind}")
    return max(int((series.timeline.steps(stamp) if series.timeline else stamp.ticks)[0]), 0)


def _lines(evaluation: Concluded) -> Iterator[str]:
    for question, scores in distinct_scores(evaluation).items():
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
        yield ""
    for listing in listings(evaluation):
        yield from table_lines(*listing)
        yield ""
    yield "verdict"
    yield from (f"  {'pass' if each.passed else 'FAIL'}  {each.text}" for each in evaluation.verdict)
    yield f"\n{evaluation.recommendation.headline}"
    yield from (f"  {reason}" for reason in evaluation.recommendation.reasons)
