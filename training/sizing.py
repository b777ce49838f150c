"""Sizes a model to the data: its scaler, window, horizon and network."""

from dataclasses import asdict, fields
from typing import Any

import numpy as np
import torch
from pydantic import TypeAdapter, ValidationError
from torch import nn

from gapcast.bundle.manifest import Manifest, describe_channels
from gapcast.bundle.signature import Task
from gapcast.bundle.storage import general_bundle
from gapcast.errors import InputError, explain, listing, quote
from gapcast.models import uasa
from gapcast.models.features import CellFeatures
from gapcast.models.networks import load_network, new_network, signature_of
from gapcast.models.summary import SummaryHeads, summarise
from gapcast.models.timeflies import TimefliesConfig
from gapcast.models.weigher import Weigher
from gapcast.series.arrays import Floats
from gapcast.series.dataset import Dataset
from gapcast.series.scaling import CLIP, Scaler
from gapcast.series.seasons import find_periods
from gapcast.series.series import Series
from gapcast.training.sample import Sample
from gapcast.training.settings import TrainingSettings

_LONGEST_WINDOW = 4096
_GUIDED_STEPS = 200  # in shorter series, guides find little that training has not
_WINDOW_CELLS = 2400
_SET_BY_THE_DATA = {"channels", "window", "horizon", "classes", "general", "head_layers", "voters"}


def choose_horizon(dataset: Dataset, task: Task, settings: TrainingSettings) -> int:
    """By default the shortest season, as far as the data leaves room to learn and to score it."""
    if task != "forecast":
        if settings.horizon or settings.model == "timeflies":
            raise InputError(f"--horizon and --model timeflies are for forecasts, and the task is {task}")
        return 0
    periods = find_periods(dataset.series, dataset.grid)
    longest = max(len(each) for each in dataset.series)
    return settings.horizon or max(1, min(periods[0] if periods else 24, 96, longest // 8))


def draft_manifest(
    dataset: Dataset, train: list[Series], task: Task, horizon: int, settings: TrainingSettings
) -> Manifest:
    """All that can be said of the model before it is fitted. Only the training part is looked at."""
    values = np.concatenate([each.values for each in train])
    periods = find_periods(train, dataset.grid)
    window = settings.window or _default_window(dataset, train, task, periods, horizon)
    seasons = (*periods, 7 * periods[0]) if len(periods) == 1 else periods  # guides see far beyond the window
    # A season tells a forecast something from its first repeat on, and an imputation from within the window.
    periods = tuple(period for period in periods if period + (task != "forecast") <= window)
    architecture = settings.model or ("timeflies" if task == "forecast" else "uasa")
    shape = {"channels": len(dataset.channels), "window": window, "horizon": horizon, "periods": periods}
    if architecture == "uasa":
        sizes = _uasa_sizes(task, len(dataset.channels), window, int(np.isfinite(values).sum()))
        sizes["guided"] = task == "impute" and bool(np.median([len(each) for each in train]) >= _GUIDED_STEPS)
        config = _configure(uasa.UasaConfig, {**shape, **sizes, "classes": len(dataset.classes)}, settings)
    else:
        config = _configure(TimefliesConfig, {**shape, "patch": max(window // 28, min(window // 4, 8), 1)}, settings)
    if (is_guided := getattr(config, "guided", False)) and task != "impute":
        raise InputError(f"config: model.guided is for imputers, and the task is {task}")
    return Manifest(
        task=task,
        signature=signature_of(task, config),
        architecture=architecture,
        config=asdict(config),
        window=window,
        span=getattr(config, "span", 1),
        horizon=horizon or None,
        periods=seasons if is_guided else config.periods,
        channels=describe_channels(dataset.channels, values),
        classes=dataset.classes,
        grid=dataset.grid,
    )


def build_network(manifest: Manifest, train: list[Series], sample: Sample) -> nn.Module:
    """With the statistics that it keeps of the training data filled in."""
    network = new_network(manifest)
    values, mask = torch.from_numpy(sample.truth).clamp(-CLIP, CLIP), torch.from_numpy(sample.observed)
    for module in network.modules():
        if isinstance(module, CellFeatures):
            module.roughness.copy_(torch.from_numpy(_roughness(train, manifest.scaler))[:, None])
        elif isinstance(module, uasa.Downstream):
            module.bins.fit(values.where(mask, torch.nan).flatten(0, 1))
        elif isinstance(module, SummaryHeads):
            module.bins.fit(summarise(values, mask))
        elif isinstance(module, Weigher):
            module.load_state_dict(load_network(general_bundle("impute")).get_submodule("weigher").state_dict())
    return network


def default_batch(manifest: Manifest) -> int:
    cells = manifest.window * manifest.graph_channels
    if manifest.architecture == "timeflies":
        return int(np.clip(256 // manifest.graph_channels, 8, 64))
    if manifest.task == "classify" or manifest.signature.channels == "apart":
        return int(np.clip(64_000 // cells, 8, 64))
    if manifest.task != "impute":
        return 16
    # The optimiser's step costs the same for any batch, and with wide layers more than a small batch does.
    worth_a_step = min(manifest.config.get("mixing", 0) // 16, 128_000 // cells)
    return int(np.clip(max(min(32_000 // cells, 2048 // manifest.window), worth_a_step), 4, 64))


def _default_window(dataset: Dataset, train: list[Series], task: Task, periods: tuple[int, ...], horizon: int) -> int:
    longest = max(len(each) for each in train)
    if task == "classify" and not dataset.labels_vary:
        longest = max(len(each) for each in dataset.series)
        if longest > _LONGEST_WINDOW:
            raise InputError(
                f"the longest series has {longest:,} steps; choose a --window of {_LONGEST_WINDOW} or less"
            )
        return longest
    if task == "classify":
        wanted = 32
    elif task == "impute":
        # Three seasons, where channels are few. Many channels tell more of each other than the seasons do.
        wanted = min(max(96, 3 * max(periods, default=0)), 512, max(48, _WINDOW_CELLS // len(dataset.channels)))
    else:
        wanted = min(max(96, 4 * horizon, 4 * max(periods, default=0)), 2048)
    return max(2, min(wanted, longest))


def _uasa_sizes(task: Task, channels: int, window: int, readings: int) -> dict[str, Any]:
    """A step's tokens together are about equally wide, however many channels share them."""
    large = task == "impute" and readings > 500_000
    blocks = -(-window // 8)
    return {
        "layout": "steps" if large else "dense",
        "cell_mixing": 8 if large else 0,
        "width": int(np.clip(64 // channels, 4, 4 if task == "forecast" else 16)) // 4 * 4,
        "mixing": int(np.clip(4 * channels // 32 * 32 + 32, 128, 256)) if large else 64,
        "layers": 4 if task == "impute" else 2,
        "dropout": 0.0 if large else 0.1,
        "span": -(-window // blocks),
    }


def _configure(
    kind: type[uasa.UasaConfig | TimefliesConfig], defaults: dict[str, Any], settings: TrainingSettings
) -> uasa.UasaConfig | TimefliesConfig:
    known = [field.name for field in fields(kind) if field.name not in _SET_BY_THE_DATA]
    for name in settings.config.model:
        if name not in known:
            raise InputError(f"config: model.{quote(name)} is unknown; expected one of {listing(known, 20)}")
    try:
        return TypeAdapter(kind).validate_python({**defaults, **settings.config.model})
    except ValidationError as error:
        raise InputError(f"config: model.{explain(error).detail}") from None


def _roughness(train: list[Series], scaler: Scaler) -> Floats:
    """Per channel, how far a reading typically is from the middle of its two neighbours."""
    values = np.concatenate([scaler.adapt(each.values).scale(each.values) for each in train]).clip(-CLIP, CLIP)
    bends = [np.abs(np.diff(column[~np.isnan(column)], 2)) / 2 for column in values.T]
    return np.array([max(bend.mean() if len(bend) else 0, 1e-4) for bend in bends], np.float32)
