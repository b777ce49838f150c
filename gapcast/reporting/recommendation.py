"""What someone should do about an evaluation: use this model, use the general one, or trust neither."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel

from gapcast.errors import counted, figure, quote
from gapcast.evaluation.evaluate import Evaluation
from gapcast.evaluation.rivals import GENERAL, MODEL
from gapcast.evaluation.verdict import Check, best_simple, judge, spoken

_CHANNELS_TOLD = 3


class Recommendation(BaseModel):
    use: Literal["model", "general", "neither"]
    exceptions: list[str] = []
    """What is not to be trusted of the model that is to be used."""
    headline: str
    reasons: list[str]


class Concluded(Evaluation):
    recommendation: Recommendation


def conclude(evaluation: Evaluation, general: Evaluation | None, *, is_general: bool = False) -> Concluded:
    """`general` is the general model's evaluation on the same questions, unless it `is_general` itself."""
    checks, theirs = judge(evaluation), judge(general) if general else []
    reasons = [*_in_own_units(evaluation), *(f"This model is ruled out. {text}" for text in _failures(checks)[:1])]
    if not _failures(checks):
        reasons += _weak_series(evaluation)
        recommendation = _use("general" if is_general else "model", checks, reasons)
    elif general and not _failures(theirs):
        flaws = "".join(f" {each.text}" for each in theirs if not each.passed)
        reasons.append(f"On the same questions, {general.model} beats the simple methods.{flaws}")
        recommendation = _use("general", theirs, reasons)
    else:
        reasons += [f"The general model is ruled out too. {text}" for text in _failures(theirs)[:1]]
        headline = "Trust neither this model nor the general one" if general else "Do not trust this model"
        recommendation = Recommendation(use="neither", headline=f"{headline} on this data.", reasons=reasons)
    return Concluded(**dict(evaluation) | {"verdict": checks}, recommendation=recommendation)


def _failures(checks: Sequence[Check]) -> list[str]:
    """Those that rule a model out."""
    return [each.text for each in checks if not each.passed and each.spoils is None]


def _use(choice: Literal["model", "general"], checks: Sequence[Check], reasons: list[str]) -> Recommendation:
    exceptions = list(dict.fromkeys(each.spoils for each in checks if each.spoils and not each.passed))
    headline = "Use this model" if choice == "model" else "Use the general model"
    if exceptions:
        headline += f", but do not rely on {', or on '.join(exceptions)}"
    return Recommendation(use=choice, exceptions=exceptions, headline=f"{headline}.", reasons=reasons)


def _in_own_units(evaluation: Evaluation) -> Iterator[str]:
    if evaluation.task == "classify":
        right, cases = next(iter(evaluation.scores.values()))["accuracy"], sum(map(sum, evaluation.confusion))
        guess = f"Always naming the commonest class would be right in {right.baseline:.1%}."
        yield f"This model names the right class in {right.model:.1%} of {counted(cases, 'case')}. {guess}"
    if not (methods := evaluation.methods):
        return
    answers = "forecasts" if evaluation.task == "forecast" else "fills"
    rivals = [best_simple(methods), *[GENERAL] * (GENERAL in methods)]
    errors = [(name, error) for name, error in methods[MODEL].mean_error.items() if error]
    for name, error in errors[:_CHANNELS_TOLD]:
        others = " and ".join(f"{figure(methods[each].mean_error[name])} for {spoken(each)}" for each in rivals)
        yield f"This model's {answers} of {quote(name, 40)} are off by {figure(error)} on average, against {others}."


def _weak_series(evaluation: Evaluation) -> list[str]:
    worst = [each for each in evaluation.worst_series if each.id is not None]
    lost = sum(each.mae > each.baseline_mae for each in worst)
    return [f"It trails {spoken(evaluation.baseline)} on {lost} of its {len(worst)} worst series."] if lost else []
