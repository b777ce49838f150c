"""What may be asked of a model beside the series, whichever interface it came through."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, WithJsonSchema

from gapcast.bundle.signature import Task
from gapcast.errors import InputError, listing, quote
from gapcast.intervals import level_of
from gapcast.joint.marginals import KNOT_LEVELS
from gapcast.series.grid import Grid
from gapcast.series.holidays import check_calendar
from gapcast.series.periods import ALL
from gapcast.series.spelling import ChannelBounds, Kinds, Texts, Thresholds, as_list

_OF_A_DISTRIBUTION = ("mean", "quantiles", "samples", "totals", "below", "above", "kinds", "bounds")
FIELDS: dict[Task, tuple[str, ...]] = {
    "impute": ("values", "mask", "uncertainty", "lower", "upper", "anomaly", "faults", *_OF_A_DISTRIBUTION),
    "forecast": ("values", "lower", "upper", "existence", "silent", *_OF_A_DISTRIBUTION, "imputation"),
    "classify": ("label", "probabilities", "windows", "peak", "stale", "explanation", "imputation", "kinds", "bounds"),
}
_ALWAYS_SENT = ("id", "timestamps")
_WITHOUT_A_BAND = {"values", "mask", "kinds", "bounds", *_ALWAYS_SENT}
_JOINT = ("samples", "totals", "below", "above")
_GIVEN_BY = {name: name for name in ("quantiles", *_JOINT, "imputation")}
_GIVEN_BY |= {"anomaly": "anomalies", "faults": "anomalies", "explanation": "explain"}
"""The fields that are there only with an option, and that option."""


def _not_one(passes: int) -> int:
    if passes == 1:
        raise ValueError("expected 0, or 2 to 64")
    return passes


def _ascending(quantiles: list[float] | None) -> list[float] | None:
    return sorted(set(quantiles)) if quantiles else None


def _span(least: int, *words: str) -> Any:
    """A number of steps, a stretch of time that is spelled as `freq` is, or one of the `words`."""
    expected = f"expected {' or '.join([f'an integer from {least}', 'a time such as 6h, 1d or 1mo', *words])}"

    def check(given: Any) -> int | str | None:
        if isinstance(given, str):
            given = given.strip().lower()
            given = int(given) if given.isdecimal() and len(given) < 12 else given
        if given is None or (isinstance(given, str) and given in words):
            return given
        if hasattr(given, "__index__") and not isinstance(given, bool) and least <= given < 2**30:
            return int(given)
        try:
            if isinstance(given, str) and Grid.parse(given).dated:
                return given
        except InputError:
            pass
        raise ValueError(f"{expected}, found {quote(given)}")

    return PlainValidator(check)


_SPAN = WithJsonSchema({"type": ["integer", "string", "null"]})
Horizon = Annotated[int | str | None, _span(1), _SPAN]
Quantile = Annotated[float, Field(ge=0.005, le=0.995)]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    passes: Annotated[int, AfterValidator(_not_one)] = Field(
        10, ge=0, le=64, description="K masked passes, 2 to 64; 0 is the fast path. Timeflies ignores it."
    )
    level: float = Field(0.9, ge=0.5, le=0.99, description="The coverage of the intervals.")
    quantiles: Annotated[list[Quantile] | None, BeforeValidator(as_list), AfterValidator(_ascending)] = Field(
        None, max_length=99, description="Adds these quantiles, from 0.005 to 0.995, such as 0.1,0.5,0.9."
    )
    horizon: Horizon = Field(
        None, description="Steps ahead, or a time such as 2d. By default the model's, or all that known inputs cover."
    )
    holidays: Annotated[str, AfterValidator(check_calendar)] | None = Field(
        None, max_length=20, description="A public calendar to take as known inputs, such as DE or US-CA."
    )
    max_gap: Annotated[int | str | None, _span(0), _SPAN] = Field(
        None, description="Gaps of more steps than this, or of a longer time, such as 6h, stay empty."
    )
    imputation: bool = Field(False, description="Adds the `/impute` answer to a class or a UASA forecast.")
    anomalies: bool = Field(False, description="Scores each reading, and names faults. Needs 10 passes or more.")
    kinds: Kinds = Field(
        {}, description="By channel, as in kwh=counter: number, counter, angle or state. Else inferred."
    )
    bounds: ChannelBounds = Field(
        {}, description="By channel, the least and the greatest answer: rh=0:100, or t=: for none. Else inferred."
    )
    non_negative: Texts = Field(None, description="Channels that have a floor at 0, and no ceiling.")
    samples: int | None = Field(None, ge=1, le=10_000, description="Adds so many joint draws of all cells.")
    seed: int = Field(0, ge=0, lt=2**63, description="The same seed gives the same samples.")
    totals: Annotated[int | str | None, _span(1, ALL), _SPAN] = Field(
        None, description="Adds each period's sum, with its interval: 1d, 1w, 1mo and so on, or all."
    )
    below: Thresholds = Field(None, description="Adds the chance of being under this: one number, or one by channel.")
    above: Thresholds = Field(None, description="Adds the chance of being over this: one number, or one by channel.")
    explain: bool = Field(False, description="Adds how much each channel and each stretch supports the label.")
    fields: Texts = Field(None, description="Only these fields of the answer, such as values, are computed and sent.")

    @property
    def all_bounds(self) -> dict[str, list[float | None]]:
        return {name: [0.0, None] for name in self.non_negative or []} | self.bounds

    @property
    def thresholds(self) -> dict[str, float | dict[str, float]]:
        return {side: given for side in ("below", "above") if (given := getattr(self, side)) is not None}

    @property
    def is_joint(self) -> bool:
        """Whether anything is asked of the cells together."""
        return bool(self.samples or self.totals) or self.below is not None or self.above is not None

    @property
    def needs_bands(self) -> bool:
        return self.fields is None or not _WITHOUT_A_BAND.issuperset(self.fields)

    @property
    def levels(self) -> tuple[float, ...]:
        """Of all the intervals whose bounds are needed."""
        asked = (level_of(each) for each in self.quantiles or [] if each != 0.5)
        return self.level, *asked, *KNOT_LEVELS * self.is_joint

    def wants(self, field: str) -> bool:
        """Whether the answer is to have that field, if its task has one."""
        option = _GIVEN_BY.get(field)
        return (self.fields is None or field in self.fields) and (option is None or self.has(option))

    def for_task(self, task: Task) -> "Options":
        """Checked against the task, and without the options whose answers `fields` leaves out."""
        if self.explain and task != "classify":
            raise InputError(f"explain: only a class is explained, and the task is {task}")
        if task == "classify" and self.is_joint and not self.imputation:
            raise InputError(f"{next(filter(self.has, _JOINT))}: needs an imputation or a forecast, and not a class")
        if self.fields is None:
            return self
        if not self.fields:
            raise InputError(f"fields: expected one or more of {listing(FIELDS[task], 20)}")
        for field in self.fields:
            if field not in (*FIELDS[task], *_ALWAYS_SENT):
                raise InputError(f"fields: expected some of {listing(FIELDS[task], 20)}, found {quote(field)}")
            if field in _GIVEN_BY and not self.has(_GIVEN_BY[field]):
                raise InputError(f"fields: {quote(field)} is there only with the option {_GIVEN_BY[field]}")
        unused = set(_GIVEN_BY.values()) - {_GIVEN_BY.get(field) for field in self.fields}
        return self.model_copy(update={option: Options.model_fields[option].default for option in unused})

    def has(self, option: str) -> bool:
        """Whether it was given, if it is one that is off by default."""
        return getattr(self, option) is not None and getattr(self, option) is not False
