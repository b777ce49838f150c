"""The table options, as every interface takes them."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from gapcast.series.names import Names
from gapcast.series.spelling import Combine, Texts

OF_ONE_FILE = ("across", "encoding", "sheet", "like_input")
"""Options that a bundle does not remember."""
_NAME_COLUMNS = ("time", "channels", "static", "known", "missing")


class TableOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    time: Texts = Field(None, description="The time column; or several, such as a date and an hour, or year,month,day.")
    time_format: str | None = Field(None, description="A strptime format, of the whole stamp or of its date; or excel.")
    across: bool | None = Field(None, description="Time runs across the columns. By default the header shows it.")
    id: str | None = Field(None, description="The column that tells series apart.")
    channels: Texts = Field(None, description="The value columns.")
    variable: str | None = Field(None, description="Long form: the column that names each reading's channel.")
    value: str | None = Field(None, description="Long form: the column of readings.")
    label: str | None = Field(None, description="The column of classes.")
    static: Texts = Field(None, description="Numeric columns that are constant within a series.")
    known: Texts = Field(None, description="Columns that are known ahead, such as a price, and are not answered.")
    freq: str | None = Field(None, description="The grid step: 30min, 1h, 1d, 1bd, 1w, 1sm, 1mo, or an integer.")
    combine: Combine | None = Field(None, description="For readings that share a step: mean, sum or last.")
    missing: Texts = Field(
        None, description="Further marks of a missing value: -200, or temp=0 for one column. none keeps every number."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, where 1,234 is ambiguous.")
    encoding: str | None = Field(None, description="A text file's encoding, such as cp1251. By default it is guessed.")
    sheet: str | None = Field(None, description="A workbook's sheet. By default the first.")
    like_input: bool | None = Field(None, description="Impute only: the table as it came, with its gaps filled.")

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)

    def with_whole_names(self, columns: Iterable[str]) -> "TableOptions":
        """Lists are split at commas, which some of the columns' names may hold."""
        if not (with_commas := [name for name in columns if "," in name]):
            return self
        lists = {option: parts for option in _NAME_COLUMNS if (parts := getattr(self, option))}
        return self.model_copy(update={option: Names(with_commas).rejoin(parts) for option, parts in lists.items()})
