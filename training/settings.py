"""What a user may set for training: the few options of the command, and the rest in a TOML file."""

import os
import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gapcast.errors import InputError, UnreadableError, explain

Architecture = Literal["uasa", "timeflies"]


def process_rank() -> int:
    """0, unless this is a further process of `torchrun`."""
    return int(os.environ.get("RANK", "0")) if "WORLD_SIZE" in os.environ else 0


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class FitSettings(Section):
    learning_rate: float = Field(3e-3, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    batch: int | None = Field(None, ge=1)
    steps: int | None = Field(None, ge=1)
    """Sizes the schedule in place of the clock, which makes a run exactly repeatable."""


class LossSettings(Section):
    imputation: float = Field(1.0, ge=0)
    """UASA's α₁."""
    reconstruction: float = Field(0.02, ge=0)
    """UASA's α₂."""
    existence: float = Field(1.0, ge=0)
    """Timeflies' η; 0 gives its value-only form."""
    spread: float = Field(1.0, ge=0)
    """For the heads that size intervals, and for the distilled map."""
    value: Literal["l1", "mse"] = "l1"
    focal: bool = False


class Config(Section):
    model: dict[str, Any] = {}
    """Fields of `UasaConfig` or `TimefliesConfig`."""
    fit: FitSettings = FitSettings()
    loss: LossSettings = LossSettings()
    credit: str | None = None

    @classmethod
    def read(cls, path: Path) -> "Config":
        try:
            return cls.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
        except ValidationError as error:
            raise InputError(f"{path}: {explain(error).detail}") from None
        except ValueError as error:
            raise UnreadableError(f"{path}: {error}") from None


class TrainingSettings(Section):
    window: int | None = Field(None, ge=2, le=4096)
    horizon: int | None = Field(None, ge=1, le=4096)
    model: Architecture | None = None
    minutes: float = Field(10, gt=0)
    seed: int = Field(0, ge=0, lt=2**63)
    device: str = "auto"
    config: Config = Config()
