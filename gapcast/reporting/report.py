"""One HTML file that answers: can I trust this model on my data?"""

from collections.abc import Iterator, Sequence

from gapcast.errors import count_is, counted, figure, quote
from gapcast.evaluation import listings
from gapcast.evaluation.coverage import Coverage
from gapcast.evaluation.evaluate import Evaluation
from gapcast.evaluation.listings import Listing
from gapcast.evaluation.rivals import GENERAL, MODEL
from gapcast.evaluation.scores import units
from gapcast.evaluation.trials import Trial
from gapcast.evaluation.verdict import change, has_both_outcomes, spoken
from gapcast.reporting import charts
from gapcast.reporting.examples import plot_examples
from gapcast.reporting.markup import glossary, page, pictures, section, table, text, wrap
from gapcast.reporting.recommendation import Concluded

_METHODS = {
    "last reading": "It repeats the latest reading.",
    "seasonal naive": "It repeats the reading from one season before, such as the same hour of the day before.",
    "seasonal mean": "It is the mean of earlier readings at the same point of the season.",
    "linear interpolation": "It draws a straight line across each gap.",
    GENERAL: "It ships with gapcast, and needs no training.",
}
_MEASURES = {
    "Mean error": "This is the average distance from the true reading, in the channel's own units.",
    "MASE": "This is the error over the series' usual change from one season, or one step, to the next.",
    "WAPE": "This is the sum of the errors as a share of the sum of the readings.",
    "Bias": "This is how far the answers add up to more (+) or less (−) than the readings. Near 0 is best.",
    "Quantile loss": "This is like MASE, but scores the whole range of outcomes that a method allows for.",
}
_UNTESTED = "Whether it foresees gaps was not tested, since the steps that were scored have none."
_OF_CLASSES = {
    "accuracy": ("Accuracy", ".1%", "This is the share of cases whose likeliest class is the true one."),
    "roc_auc": ("ROC-AUC", ".3f", "This is how often a case of a class outranks one that is not. Chance is 0.5."),
    "pr_auc": ("PR-AUC", ".3f", "This is the precision, averaged over all thresholds. The best is 1."),
    "log_loss": ("Log loss", ".3f", "This grows as the true class is given less probability. The best is 0."),
}


def render_report(evaluation: Concluded, trial: Trial, file: str, caveats: Sequence[str]) -> str:
    """`caveats` are those of the notes that say which readings were scored."""
    title = f"Can I trust {evaluation.model} on {file}?"
    notes = [text("li", note) for note in evaluation.notes if note not in caveats]
    return page(
        title,
        wrap("header", text("h1", title), text("p", _what_was_asked(evaluation, trial))),
        _verdict(evaluation, caveats),
        *(_of_classes(evaluation, trial) if evaluation.task == "classify" else _of_values(evaluation, trial)),
        section(
            "What its answers look like",
            "These examples are evenly spaced through the file, and were not chosen for how well they went.",
            pictures(*plot_examples(trial)),
        ),
        _gaps(trial),
        section("What was done to the input", "The file was read as follows.", wrap("ul", *notes) if notes else ""),
    )


def _what_was_asked(evaluation: Evaluation, trial: Trial) -> str:
    series = counted(len(trial.series), "series")
    answers = evaluation.coverage.overall.cells if evaluation.coverage else sum(map(sum, evaluation.confusion))
    asked = {
        "impute": f"filled readings that were hidden from it in {series}",
        "classify": f"classified the labelled cases of {series}",
        "forecast": f"forecast {_horizon(trial)} ahead, from many moments in the past of {series}",
    }
    scored = f"{count_is(answers, 'answer')} set against the truth"
    return f"Version {evaluation.version} of the model {asked[evaluation.task]}, and {scored}."


def _horizon(trial: Trial) -> str:
    freqs = {each.timeline.grid.freq for each in trial.series if each.timeline and each.timeline.grid.dated}
    return counted(int(trial.options.horizon or 0), "step") + (f" of {freqs.pop()}" if len(freqs) == 1 else "")


def _verdict(evaluation: Concluded, caveats: Sequence[str]) -> str:
    advice = evaluation.recommendation
    is_clean = all(each.passed for each in evaluation.verdict)
    kind = "fail" if advice.use == "neither" else "pass" if is_clean else "mixed"
    lead = [text("h2", advice.headline), *(text("p", each) for each in advice.reasons)]
    checks = [text("li", each.text, "pass" if each.passed else "fail") for each in evaluation.verdict]
    if evaluation.task == "forecast" and not has_both_outcomes(evaluation):
        checks.append(text("li", _UNTESTED, "untested"))
    return wrap("section", *lead, *(text("p", each, "caveat") for each in caveats), kind=f"verdict {kind}") + section(
        "The checks", f"Each is about {evaluation.model}, on this file.", wrap("ul", *checks, kind="checks")
    )


def _of_values(evaluation: Evaluation, trial: Trial) -> Iterator[str]:
    if not (coverage := evaluation.coverage):
        return
    deviations = units(trial.backtest.manifest)[trial.backtest.columns]
    unit = float(deviations[0]) if len(deviations) == 1 else None
    methods = {name.capitalize(): meaning for name, meaning in _METHODS.items() if name in evaluation.methods}
    yield section(
        "How close it comes, beside other methods",
        "All methods answered the same questions. Lower is better.",
        table(listings.methods(evaluation)),
        table(listings.channels(evaluation)),
        wrap("div", glossary(_MEASURES), glossary(methods), kind="grid"),
    )
    reach, groups = list(coverage.groups.items())[-1]
    yield section(
        "Where it errs",
        f"The baseline is {spoken(evaluation.baseline)}. The {reach} is counted in steps.",
        wrap(
            "div",
            pictures(charts.plot_errors(reach, groups, evaluation.baseline, unit)),
            table(_by_question(evaluation, unit)),
            kind="grid",
        ),
    )
    if len(evaluation.worst_series) > 1 and len(trial.series) > 1:
        explanation = "An average hides these. They are the series with the highest MASE."
        yield section("Where it does worst", explanation, table(listings.worst_series(evaluation)))
    yield from _of_intervals(evaluation, coverage, reach)
    if has_both_outcomes(evaluation):
        brier = next(iter(evaluation.scores.values()))["brier"]
        yield section(
            "Whether it foresees gaps",
            "Each forecast has the probability that a reading arrives at all. The Brier score is that probability's"
            f" mean squared error: {brier.model:.3f} for the model, and {brier.baseline:.3f} for"
            f" {spoken(evaluation.baseline)}. A point on the dotted line is a probability that means what it says.",
            pictures(charts.plot_reliability(evaluation.reliability)),
        )


def _by_question(evaluation: Evaluation, unit: float | None) -> Listing:
    """A forecast's first question is the whole, which the table of methods has."""
    is_forecast = evaluation.task == "forecast"
    errors = {name: each["mae"] for name, each in listings.distinct_scores(evaluation).items() if "mae" in each}
    rows = [
        [name, *([figure(each.model * unit)] if unit else []), f"{change(each.model, each.baseline)} the baseline's"]
        for name, each in list(errors.items())[is_forecast:]
    ]
    return Listing(["series with" if is_forecast else "with", *["mean error"] * bool(unit), "its error is"], rows)


def _of_intervals(evaluation: Evaluation, coverage: Coverage, reach: str) -> Iterator[str]:
    widths = evaluation.methods[MODEL].interval_width
    rows = [
        [quote(name, 24), f"{group.covered:.1%}", figure(widths[name]), f"{group.cells:,}"]
        for name, group in coverage.groups["channel"].items()
        if name in widths and len(widths) > 1
    ]
    yield section(
        "Whether its intervals hold",
        "Coverage is the share of true readings that lie inside their interval."
        f" It should be near {coverage.level:.0%}, which is the dotted line. Larger points rest on more answers.",
        wrap(
            "div",
            pictures(charts.plot_coverage(reach, coverage)),
            table(Listing(["channel", "coverage", "mean width", "answers"], rows)),
            kind="grid",
        ),
    )
    yield section(
        "Where it is least sure",
        "These intervals are the widest for the range of their series' readings.",
        table(listings.widest_bands(evaluation)),
    )


def _of_classes(evaluation: Evaluation, trial: Trial) -> Iterator[str]:
    given = next(iter(evaluation.scores.values()))
    shown = {name: each for name, each in _OF_CLASSES.items() if name in given}
    rows = [
        [
            label,
            *(f"{each[name].model:{format}}" if name in each else "" for each in evaluation.scores.values()),
            f"{given[name].baseline:{format}}",
        ]
        for name, (label, format, _) in shown.items()
    ]
    yield section(
        "How often it is right",
        "The model saw each case as it is, and again with half of its readings hidden."
        " The baseline knows only how common each class is.",
        table(Listing(["figure", *evaluation.scores, "baseline"], rows)),
        glossary({label: meaning for label, _, meaning in shown.values()}),
    )
    yield section(
        "Which classes it confuses, and whether its probabilities hold",
        "The matrix counts the cases by their true class and the model's answer."
        " A point on the dotted line is a probability that means what it says.",
        pictures(
            charts.plot_confusion(evaluation.confusion, trial.backtest.manifest.classes),
            charts.plot_reliability(evaluation.reliability),
            side_by_side=True,
        ),
    )
    yield section(
        "Where to set a threshold",
        "A case is flagged as a class from that probability on. Precision is the share of flagged cases that are"
        " of the class, and recall is the share of the class that is flagged.",
        wrap("div", *map(table, listings.thresholds(evaluation)), kind="grid"),
    )


def _gaps(trial: Trial) -> str:
    if all(each.mask.all() for each in trial.series):
        return ""
    explanation = "The darker a stretch is, the more of its readings are missing. Steps count from each series' start."
    return section(
        "Where the file's gaps are", explanation, pictures(charts.plot_gaps(trial.series, trial.backtest.names))
    )
