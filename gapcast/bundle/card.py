"""What a model tells its callers about itself."""

from typing import Any

from pydantic import BaseModel, Field

from gapcast.bundle.manifest import Score
from gapcast.bundle.signature import Task
from gapcast.bundle.storage import Bundle
from gapcast.series.grid import Grid
from gapcast.series.kinds import Kind


class Card(BaseModel):
    name: str
    version: str
    architecture: str
    tasks: list[Task]
    channels: list[str] = Field(description="Empty for a general model, which takes any.")
    kinds: dict[str, Kind] = Field({}, description="Of the channels that are no plain numbers.")
    bounds: dict[str, tuple[float | None, float | None]] = Field({}, description="As given for training.")
    known: list[str] = Field([], description="The known inputs that a request must have.")
    holidays: str | None = None
    window: int
    horizon: int | None
    default_horizon: int | None
    classes: list[str]
    freq: str | None
    grid: Grid | None
    table: dict[str, Any]
    engine: str
    device: str
    fallback: str | None = Field(None, description="Why it is on the CPU, where `auto` found a GPU that failed.")
    scores: dict[str, Score]
    credit: str | None

    @classmethod
    def of(cls, bundle: Bundle, engine: str, device: str, fallback: str | None = None) -> "Card":
        manifest = bundle.manifest
        return cls(
            name=bundle.name,
            version=bundle.version,
            tasks=manifest.tasks,
            channels=manifest.reading_names,
            freq=manifest.grid.freq if manifest.grid else None,
            default_horizon=manifest.default_horizon,
            engine=engine,
            device=device,
            fallback=fallback,
            **{name: value for name, value in manifest if name in cls.model_fields and name != "channels"},
        )

    def names_for(self, given: list[str] | None, width: int) -> list[str]:
        """The names of an input's columns: as given, or the model's channels, or else their positions."""
        return given or self.channels or [str(position) for position in range(width)]


class Limits(BaseModel):
    """What one request may hold."""

    body_bytes: int
    cells: int
    cell_passes: int


class ServedCard(Card):
    limits: Limits
