"""What a model tells its callers about itself."""

from typing import Any

from pydantic import BaseModel

from gapcast.data.grid import Grid
from gapcast.inference.bundle import Bundle
from gapcast.inference.manifest import Architecture, Score, Task


class Card(BaseModel):
    name: str
    version: str
    architecture: Architecture
    tasks: list[Task]
    channels: list[str]
    window: int
    horizon: int | None
    classes: list[str]
    freq: str | None
    grid: Grid | None
    table: dict[str, Any]
    device: str
    scores: dict[str, Score]
    credit: str | None

    @classmethod
    def of(cls, bundle: Bundle, device: str) -> "Card":
        manifest = bundle.manifest
        return cls(
            name=bundle.name,
            version=bundle.version,
            tasks=manifest.tasks,
            channels=manifest.channel_names,
            freq=manifest.grid.freq if manifest.grid else None,
            device=device,
            **{name: value for name, value in manifest if name in cls.model_fields and name != "channels"},
        )


class Limits(BaseModel):
    """What one request may hold."""

    body_bytes: int
    cells: int
    cell_passes: int


class ServedCard(Card):
    limits: Limits
