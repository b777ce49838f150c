"""An evaluation in a few sentences, each a check that passed or failed."""

from collections.abc import Iterator

import numpy as np

from gapcast.errors import listing
from gapcast.evaluation.coverage import Coverage
from gapcast.evaluation.evaluate import Evaluation, Finding
from gapcast.evaluation.scores import Bin

_LOSSES = {"mae": "error", "log_loss": "log loss", "brier": "Brier score for existence"}
_JUDGED = {"impute": ["mae"], "classify": ["log_loss"], "forecast": ["mae", "brier"]}
_NEGLIGIBLE = 1e-3
_SLACK = 0.05
_ENOUGH_CELLS = 500
_ABSURD, _ALL_READINGS, _FEW_CELLS = 4, 3.3, 30  # times the width that is needed; deviations


def _finding(passed: bool, text: str) -> Finding:
    return Finding(passed=passed, text=text)


def judge(evaluation: Evaluation) -> list[Finding]:
    findings = list(_against_baseline(evaluation))
    if evaluation.coverage:
        findings += [*_intervals(evaluation.coverage), _widths(evaluation.coverage)]
    if evaluation.reliability:
        findings.append(_probabilities(evaluation.reliability))
    return findings


def _against_baseline(evaluation: Evaluation) -> Iterator[Finding]:
    for question, scores in list(evaluation.scores.items())[: 1 if evaluation.task == "forecast" else None]:
        for name in filter(scores.__contains__, _JUDGED[evaluation.task]):
            ours, theirs = scores[name].model, scores[name].baseline
            change = (
                f", {abs(ours / theirs - 1):.0%} {'lower' if ours <= theirs else 'higher'}"
                if theirs > _NEGLIGIBLE
                else ""
            )
            text = f"{question.capitalize()}: its {_LOSSES[name]} is {ours:.3f}"
            text += f" against {theirs:.3f} for {evaluation.baseline}{change}."
            yield _finding(ours <= theirs + _NEGLIGIBLE, text)


def _intervals(coverage: Coverage) -> Iterator[Finding]:
    level, covered = coverage.level, coverage.overall.covered
    yield _finding(
        covered >= level - _SLACK, f"Its {level:.0%} intervals cover {covered:.1%} of {coverage.overall.cells:,} cells."
    )
    for kind, groups in coverage.groups.items():
        large = {name: group for name, group in groups.items() if group.cells >= _ENOUGH_CELLS}
        if short := [name for name, group in large.items() if group.covered < level - _SLACK]:
            yield _finding(False, f"They cover under {level - _SLACK:.0%} at {kind} {listing(short)}.")
        elif len(large) > 1:
            yield _finding(True, f"They cover {level - _SLACK:.0%} or more at each {kind} with {_ENOUGH_CELLS} cells.")


def _widths(coverage: Coverage) -> Finding:
    """Any band covers if it is wide enough."""
    for kind, groups in coverage.groups.items():
        if absurd := [
            name
            for name, group in groups.items()
            if group.cells >= _FEW_CELLS and group.width.model > max(_ABSURD * group.width.baseline, _ALL_READINGS)
        ]:
            text = f"They are too wide at {kind} {listing(absurd)}: wider than the readings vary,"
            return _finding(False, f"{text} and over {_ABSURD} times what its errors need.")
    score, width = coverage.interval_score, coverage.overall.width
    is_too_wide = score.model > 2 * score.baseline + _SLACK and width.model > 2 * width.baseline
    text = f"They are {'too wide: ' * is_too_wide}{width.model:.2f} deviations wide on average"
    return _finding(not is_too_wide, f"{text}, where one width for all would need {width.baseline:.2f}.")


def _probabilities(bins: list[Bin]) -> Finding:
    """Few cases leave even a perfectly calibrated model off, by about a standard error a bin."""
    probability, happened, cases = np.array([(each.probability, each.happened, each.cases) for each in bins]).T
    error, chance = (
        np.average(each, weights=cases)
        for each in (abs(probability - happened), np.sqrt(probability * (1 - probability) / cases))
    )
    return _finding(
        bool(error <= max(0.03, 1.5 * chance)), f"Its probabilities are off by {100 * error:.1f} points on average."
    )
