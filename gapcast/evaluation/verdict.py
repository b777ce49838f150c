"""An evaluation as checks, each a plain sentence. A check that these readings could not have failed is left out."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from gapcast.errors import counted, figure, listing, quote
from gapcast.evaluation.coverage import Coverage
from gapcast.evaluation.evaluate import Evaluation, Finding
from gapcast.evaluation.listings import distinct_scores
from gapcast.evaluation.rivals import GENERAL, MODEL, Figures
from gapcast.intervals import REACHES, WHOLE_CHANNEL

_MEASURES = {"mase": "MASE", "wape": "WAPE", "quantile_loss": "quantile loss"}
_NEGLIGIBLE = 1e-3
_TIE = 0.05  # by how much a model may trail on one part of the data, which rests on fewer readings than the whole
_SLACK = 0.05
_ENOUGH_CELLS = 500
_ABSURD, _ALL_READINGS, _FEW_CELLS = 4, 3.3, 30  # times the width that is needed; deviations


class Check(Finding):
    spoils: str | None = None
    """What is not to be trusted if it fails, such as "its intervals". None is the model as a whole."""


def judge(evaluation: Evaluation) -> list[Check]:
    if evaluation.task == "classify":
        return list(_of_classes(evaluation))
    if evaluation.coverage is None or (evaluation.methods and evaluation.methods[MODEL].mase is None):
        return [
            Check(
                passed=False,
                text="No reading that varies could be scored, so this file cannot show whether the model is any good.",
            )
        ]
    return [
        *_against_methods(evaluation.methods),
        *_by_question(evaluation),
        *_by_channel(evaluation.methods),
        *_by_reach(evaluation.coverage, evaluation.baseline),
        *_intervals(evaluation.coverage, evaluation.methods.get(MODEL)),
        *_of_existence(evaluation),
    ]


def best_simple(methods: dict[str, Figures]) -> str:
    return min(_simple(methods), key=lambda name: methods[name].mase or 0)


def has_both_outcomes(evaluation: Evaluation) -> bool:
    """Of a forecast: whether some of the readings that it was asked about arrived, and some did not."""
    return 0 < sum(each.happened for each in evaluation.reliability) < len(evaluation.reliability)


def spoken(method: str) -> str:
    """A method's name as it stands in a sentence."""
    return {"linear interpolation": method, "seasonal naive": "the seasonal naive guess"}.get(method, f"the {method}")


def change(ours: float, theirs: float) -> str:
    """What comes before "that of": `12% lower than`."""
    if ours == theirs:
        return "the same as"
    side = "lower" if ours < theirs else "higher"
    if not theirs:
        return f"{side} than"
    share = abs(ours / theirs - 1)
    size = "less than 1%" if share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:,.0%}"
    return f"{size} {side} than"


def _against_methods(methods: dict[str, Figures]) -> Iterator[Check]:
    if methods:
        yield _against(methods, _simple(methods))
    if GENERAL in methods:
        yield _against(methods, [GENERAL])


def _against(methods: dict[str, Figures], rivals: list[str]) -> Check:
    """It has to lead or draw by every measure, to the last digit that the table of methods shows."""
    sentences, lost = {}, []
    for measure, label in _MEASURES.items():
        if (ours := getattr(methods[MODEL], measure)) is not None:
            theirs, rival = min((getattr(methods[name], measure), name) for name in rivals)
            best = ", the best of the simple methods" * (len(rivals) > 1)
            sentences[label] = f"By {label}, its error is {change(ours, theirs)} that of {spoken(rival)}{best}."
            lost += [label] * (round(ours, 3) > round(theirs, 3))
    if not lost:
        return Check(passed=True, text=sentences["MASE"])
    others = f" It also trails by {' and '.join(lost[1:])}." * (len(lost) > 1)
    return Check(passed=False, text=sentences[lost[0]] + others)


def _simple(methods: dict[str, Figures]) -> list[str]:
    return [name for name in methods if name not in (MODEL, GENERAL)]


def _by_question(evaluation: Evaluation) -> Iterator[Check]:
    """An imputer's questions are ways of hiding. A forecaster's first is the whole, and the others parts of it."""
    errors = {name: scores["mae"] for name, scores in distinct_scores(evaluation).items() if "mae" in scores}
    baseline, is_forecast = spoken(evaluation.baseline), evaluation.task == "forecast"
    lost = {name: each for name, each in errors.items() if each.model > each.baseline + _NEGLIGIBLE}
    for name, error in lost.items():
        is_part = is_forecast and name != next(iter(errors))
        case = f"series with {name}" if is_part else name
        text = f"{'On' if is_forecast else 'With'} {case}, its error is {change(error.model, error.baseline)} that of"
        yield Check(passed=False, text=f"{text} {baseline}.", spoils=f"its answers for {case}" if is_part else None)
    if not lost and len(errors) > 1:
        cases = (
            "however much of a series is missing" if is_forecast else "in each of the ways that readings were hidden"
        )
        yield Check(passed=True, text=f"It keeps up with {baseline} {cases}.")


def _by_channel(methods: dict[str, Figures]) -> Iterator[Check]:
    errors = methods[MODEL].mean_error if methods else {}
    if len(errors) < 2:
        return
    best = {name: min((each.mean_error[name], method) for method, each in methods.items()) for name in errors}
    if not (lost := [name for name, error in errors.items() if error > (1 + _TIE) * best[name][0]]):
        yield Check(passed=True, text=f"On each channel, it leads or is within {_TIE:.0%} of the best method.")
        return
    sentences = [
        f"On {quote(name, 40)} it is off by {figure(errors[name])} on average,"
        f" and {spoken(best[name][1])} by only {figure(best[name][0])}."
        for name in lost[:3]
    ]
    sentences += [f"It also trails on {listing(lost[3:])}."] * (len(lost) > 3)
    yield Check(passed=False, text=" ".join(sentences), spoils=f"its answers for {listing(lost, 3)}")


def _by_reach(coverage: Coverage, baseline: str) -> Iterator[Check]:
    for kind, groups in coverage.groups.items():
        errors = {name: each.mae for name, each in groups.items() if kind != "channel" and each.cells >= _FEW_CELLS}
        if lost := [name for name, each in errors.items() if each.model > (1 + _TIE) * each.baseline + _NEGLIGIBLE]:
            place = _place(kind, lost)
            yield Check(
                passed=False, text=f"It errs more than {spoken(baseline)} {place}.", spoils=f"its answers {place}"
            )


def _place(kind: str, names: list[str]) -> str:
    """Neighbouring groups of steps are named as one span."""
    if kind == "channel":
        return f"on {listing(names)}"
    spans = []
    for is_named, group in groupby(REACHES[:WHOLE_CHANNEL], names.__contains__):
        if is_named:
            first, *rest = "-".join(group).split("-")
            last = rest[-1] if rest else first
            is_open = last.endswith("+")
            spans.append(f"{first.rstrip('+')} or more" if is_open else f"{first} to {last}" if rest else first)
    steps = f"{' or '.join(spans)} step{'s' * (spans != ['1'])}"
    places = [f"at {steps} ahead" if kind == "horizon" else f"in gaps of {steps}"] if spans else []
    return " and ".join(places + ["on a channel with no reading"] * (REACHES[WHOLE_CHANNEL] in names))


def _intervals(coverage: Coverage, figures: Figures | None) -> Iterator[Check]:
    """Intervals that hold too little earn no tick for being narrow."""
    least, overall, widths = coverage.level - _SLACK, coverage.overall, _widths(coverage, figures)
    share = f"{overall.covered:.1%} of {counted(overall.cells, 'answer')}"
    text = f"Its {coverage.level:.0%} intervals hold the true reading in {share}."
    yield Check(passed=overall.covered >= least, text=text, spoils="its intervals")
    if overall.covered >= least:
        yield from _coverage_by_group(coverage, least)
    if overall.covered >= least or not widths.passed:
        yield widths


def _coverage_by_group(coverage: Coverage, least: float) -> Iterator[Check]:
    for kind, groups in coverage.groups.items():
        large = {name: group.covered for name, group in groups.items() if group.cells >= _ENOUGH_CELLS}
        if short := [name for name, covered in large.items() if covered < least]:
            place = _place(kind, short)
            text = f"Its intervals hold as little as {min(large.values()):.1%} of the readings {place}."
            yield Check(passed=False, text=text, spoils=f"its intervals {place}")
        elif len(large) > 1:
            text = f"They hold {least:.0%} or more for each {kind} that has {_ENOUGH_CELLS} answers to judge by."
            yield Check(passed=True, text=text)


def _widths(coverage: Coverage, figures: Figures | None) -> Check:
    """Any band covers if it is wide enough."""
    for kind, groups in coverage.groups.items():
        if absurd := [
            name
            for name, group in groups.items()
            if group.cells >= _FEW_CELLS and group.width.model > max(_ABSURD * group.width.baseline, _ALL_READINGS)
        ]:
            place = _place(kind, absurd)
            text = f"Its intervals are too wide {place}: wider than the readings vary, and over {_ABSURD} times"
            return Check(passed=False, text=f"{text} what its errors need.", spoils=f"its intervals {place}")
    score, width = coverage.interval_score, coverage.overall.width
    is_too_wide = score.model > 2 * score.baseline + _SLACK and width.model > 2 * width.baseline
    text = f"Its intervals are {'too wide' if is_too_wide else 'not needlessly wide'}."
    if figures and len(figures.interval_width) == 1 and width.model:
        (ours,) = figures.interval_width.values()
        text += f" They span {figure(ours)} on average, and a band of one width would need"
        text += f" {figure(ours * width.baseline / width.model)}."
    elif width.baseline > _NEGLIGIBLE:
        text += f" On average they span {width.model / width.baseline:.1f} times what a band of one width would need."
    return Check(passed=not is_too_wide, text=text, spoils="its intervals")


def _of_existence(evaluation: Evaluation) -> Iterator[Check]:
    """Where every reading arrives, to say so is no skill. To say otherwise is still a failure."""
    if not evaluation.reliability:
        return
    spoils = "its probabilities that a reading arrives"
    calibration = _calibration(evaluation, spoils)
    if not has_both_outcomes(evaluation):
        yield from [] if calibration.passed else [calibration]
        return
    brier = next(iter(evaluation.scores.values()))["brier"]
    text = f"Its Brier score for whether a reading arrives is {change(brier.model, brier.baseline)} that of"
    passed = round(brier.model, 3) <= round(brier.baseline, 3)
    yield Check(passed=passed, text=f"{text} {spoken(evaluation.baseline)}.", spoils=spoils)
    yield calibration


def _of_classes(evaluation: Evaluation) -> Iterator[Check]:
    if sum(map(any, evaluation.confusion)) < 2:
        yield Check(
            passed=False, text="All cases are of one class, so this file cannot show whether the model is any good."
        )
        return
    for question, scores in evaluation.scores.items():
        case = "On the data as given" if question == "as given" else f"With {question}"
        loss, right = scores["log_loss"], scores["accuracy"]
        text = f"{case}, its log loss is {change(loss.model, loss.baseline)} that of knowing only each class's share."
        yield Check(passed=loss.model < loss.baseline, text=text)
        text = f"{case}, it is right in {right.model:.1%} of cases, and the commonest class in {right.baseline:.1%}."
        yield Check(passed=right.model > right.baseline, text=text, spoils="its labels, for which you need a threshold")
    yield _calibration(evaluation, "its probabilities")


def _calibration(evaluation: Evaluation, subject: str) -> Check:
    """Few cases leave even a perfectly calibrated model off, by about a standard error a bin."""
    bins = [(each.probability, each.happened, each.cases) for each in evaluation.reliability]
    probability, happened, cases = np.array(bins).T
    error, chance = (
        np.average(each, weights=cases)
        for each in (abs(probability - happened), np.sqrt(probability * (1 - probability) / cases))
    )
    text = f"{subject.capitalize()} are off by {100 * error:.1f} percentage points on average."
    return Check(passed=bool(error <= max(0.03, 1.5 * chance)), text=text, spoils=subject)
