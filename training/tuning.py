"""Fine-tuning: what a new model keeps of the bundle that it starts from."""

from dataclasses import replace

import numpy as np

from gapcast.bundle.manifest import Calibration, Manifest, describe_channels
from gapcast.bundle.signature import Task
from gapcast.bundle.storage import Bundle, general_bundle
from gapcast.errors import InputError, listing, quote
from gapcast.series.dataset import Dataset
from gapcast.series.names import match_channels
from gapcast.training.settings import TrainingSettings
from gapcast.training.sizing import choose_horizon
from gapcast.training.split import Split, split

_FEW_READINGS = 10_000


def default_starts(task: Task, dataset: Dataset, settings: TrainingSettings) -> list[Bundle | None]:
    """What to fit, unless a network was asked for: a new one, as None, or the general model, or both in turn."""
    if task == "forecast" and not asks_for_a_network(settings):
        general = general_bundle(task)
        return [general, None] if (settings.horizon or 0) <= (general.manifest.horizon or 0) else [None]
    readings = sum(int(each.mask.sum()) for each in dataset.series)
    if leaves_the_imputer_open(task, settings) and readings <= _FEW_READINGS:
        general = general_bundle(task)  # on a few long series, it beats a new one
        if np.median([len(each) for each in dataset.series]) >= 2 * general.manifest.window:
            return [general]
    return [None]


def asks_for_a_network(settings: TrainingSettings) -> bool:
    return bool(settings.model or settings.config.model)


def leaves_the_imputer_open(task: Task, settings: TrainingSettings) -> bool:
    return task == "impute" and not (settings.window or settings.horizon or asks_for_a_network(settings))


def continued(
    start: Bundle, task: Task, dataset: Dataset, settings: TrainingSettings, rng: np.random.Generator
) -> tuple[Manifest, Split]:
    """A general network takes on the data's channels, grid and horizon. Any other has its own already."""
    old, place = start.manifest, f"--from {quote(start.name)}"
    if old.task != task:
        raise InputError(f"{place}: it was trained to {old.task}, and the task is {task}", "wrong_task")
    if settings.config.model or settings.model not in (None, old.architecture):
        raise InputError(f"{place}: it brings its own network; leave out --model and the config's [model]")
    takes_any = old.signature.channels == "apart"
    usual = choose_horizon(dataset, task, settings) if takes_any else old.horizon or 0
    horizon = settings.horizon or min(usual, old.horizon or 0)
    window = settings.window or old.window
    is_free = task == "forecast" and not old.signature.graphs[task].fixed_length
    for name, asked, own in (("horizon", horizon, old.horizon or 0), ("window", window, old.window)):
        if asked > own or (asked < own and not is_free):
            raise InputError(f"{place}: expected --{name} {'up to ' * is_free}{own}, found {asked}")
    if not takes_any:
        dataset = _in_its_terms(dataset, old, place)
    parts = split(dataset, task, horizon, rng)
    channels = describe_channels(dataset.channels, np.concatenate([each.values for each in parts.train.series]))
    if not takes_any:  # the weights were fitted to the old scale
        channels = [
            new.model_copy(
                update={"center": each.center, "spread": each.spread, "readings": new.readings + each.readings}
            )
            for new, each in zip(channels, old.channels, strict=True)
        ]
    update = {"channels": channels, "window": window, "horizon": horizon or None, "calibration": Calibration()}
    # Until it is calibrated, on data that has been coded and explained already.
    update |= {"kinds": {}, "bounds": {}, "known": [], "holidays": None, "contest": None}
    signature = old.signature.model_copy(update={"bounds": "training"})
    return old.model_copy(update={**update, "signature": signature, "grid": dataset.grid or old.grid}), parts


def _in_its_terms(dataset: Dataset, old: Manifest, place: str) -> Dataset:
    """With the model's channels in the model's order."""
    if dataset.classes != old.classes:
        raise InputError(f"{place}: expected the classes {listing(old.classes)}, found {listing(dataset.classes)}")
    columns, series = match_channels(old.channel_names, dataset.channels, f"{place}: channels"), []
    for each in dataset.series:
        values = np.full((len(each), len(old.channels)), np.nan)
        values[:, columns] = each.values
        series.append(replace(each, values=values))
    return replace(dataset, series=series, channels=old.channel_names)
