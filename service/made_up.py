"""A series that the playground offers to someone who has no file."""

import numpy as np

from gapcast.bundle.manifest import Manifest
from gapcast.evaluation.hiding import hide_evenly
from gapcast.series.arrays import Floats
from gapcast.series.grid import Grid
from gapcast.series.scaling import Scaler
from gapcast.series.series import Series
from gapcast.series.stamps import parse_stamp
from gapcast.series.timeline import place


def made_up_series(manifest: Manifest) -> tuple[list[str], Series]:
    """On a model's own channels, scale and grid: cycles with noise, lost readings, and one spike."""
    rng, is_forecast = np.random.default_rng(), manifest.task == "forecast"
    is_general = not manifest.channels
    period, grid = (manifest.periods or (24 if is_general else max(manifest.window, 8),))[0], manifest.grid
    names, scaler = manifest.channel_names, manifest.scaler if manifest.channels else None
    if scaler is None:
        names, grid = ["demand", "temperature", "pressure"], Grid.parse("1h")
        scaler = Scaler(np.array([420, 12, 1010]), np.array([150, 5, 6]))
    steps = np.arange(min(max((14 if is_forecast else 10) * period, 60), 2000))[:, None]
    angle = 2 * np.pi * steps / period - 2 - 0.5 * np.arange(len(names))
    drift = np.convolve(rng.normal(size=len(steps) + 15), np.hanning(16), "valid")[:, None] / 12
    wave = 0.7 * np.sin(angle) + 0.2 * np.sin(2 * angle + 1) + drift + rng.normal(0, 0.05, angle.shape)
    lost = hide_evenly(np.ones(wave.shape, bool), 0.16, max(period // 3, 2), rng) | (rng.random(wave.shape) < 0.05)
    if is_forecast:  # silent at night
        lost = (rng.random(wave.shape) < 0.04) | (abs(steps % period / period - 0.51) > 0.19 + 0.1 * is_general)
    else:
        wave[np.flatnonzero(~lost[:, 0])[-len(steps) // 5], 0] += 1
    values = np.round(scaler.unscale(wave), 3)
    if manifest.channels:
        values = values.clip(*np.array([(each.lowest, each.highest) for each in manifest.channels]).T)
        names, values = manifest.reading_names, _as_their_kinds(values, wave, manifest)
    start = parse_stamp("2026-03-02T00:00" if grid and grid.dated else 0, "start")
    return names, Series(
        np.where(lost[:, : len(names)], np.nan, values), "example", place(start, grid)[0] if grid else None
    )


def _as_their_kinds(values: Floats, wave: Floats, manifest: Manifest) -> Floats:
    columns = []
    for channel, own, shape in zip(manifest.channels, values.T, wave.T, strict=True):
        state = np.where(shape > 0, channel.highest, channel.lowest)
        reading = state if manifest.kinds.get(channel.name) == "state" else own
        if channel.holds != "sine":
            columns.append({"reading": reading, "increment": own.cumsum(), "cosine": 90 * shape % 360}[channel.holds])
    return np.round(columns, 3).T
