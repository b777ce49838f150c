"""gapcast: imputes, classifies and forecasts time series with gaps."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gapcast.api.classification import Classification
    from gapcast.api.estimates import Forecast, Imputation
    from gapcast.api.model import Model, load
    from gapcast.api.training import train
    from gapcast.client import Client
    from gapcast.errors import GapcastError

    __version__: str

__all__ = ["Classification", "Client", "Forecast", "GapcastError", "Imputation", "Model", "load", "train"]

_HOMES = {
    "Classification": "api.classification",
    "Client": "client",
    "Forecast": "api.estimates",
    "GapcastError": "errors",
    "Imputation": "api.estimates",
    "Model": "api.model",
    "errors": "errors",
    "load": "api.model",
    "sklearn": "sklearn",
    "train": "api.training",
}


def __getattr__(name: str) -> Any:
    """Imports a name when it is first used, so that each command pays only for what it needs."""
    if name == "__version__":
        return import_module("gapcast.version").VERSION
    if name not in _HOMES:
        raise AttributeError(f"module 'gapcast' has no attribute {name!r}")
    module = import_module(f"gapcast.{_HOMES[name]}")
    return module if name == _HOMES[name] else getattr(module, name)
