"""The table options, as every interface takes them."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from gapcast.series.spelling import Texts


class TableOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    time: Texts = Field(None, description="The time column; or two, a date and a time of day or hour.")
    time_format: str | None = Field(None, description="A strptime format, of the whole stamp or of its date.")
    id: str | None = Field(None, description="The column that tells series apart.")
    channels: Texts = Field(None, description="The value columns.")
    variable: str | None = Field(None, description="Long form: the column that names each reading's channel.")
    value: str | None = Field(None, description="Long form: the column of readings.")
    label: str | None = Field(None, description="The column of classes.")
    static: Texts = Field(None, description="Numeric columns that are constant within a series.")
    freq: str | None = Field(None, description="The grid step: 30min, 1h, 1d, 1bd, 1w, 1mo, or an integer.")
    missing: Texts = Field(None, description="Further marks of a missing value: -200, or temp=0 for one column.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, where 1,234 is ambiguous.")

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)
