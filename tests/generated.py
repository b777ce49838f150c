"""The data that tests run on."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

START = datetime(2025, 6, 2)  # a Monday


def hours(count, start=START, minutes=60):
    return [start + timedelta(minutes=minutes * step) for step in range(count)]


def weather(steps=2400, seed=0, missing=0.15):
    """A summer's hourly temperature, a load that follows it, rainfall, and a constant."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(0, 1.5, steps)
    temp = 22 + 5 * np.sin(2 * np.pi * np.arange(steps) / 24) + shared
    columns = {
        "temp": temp,
        "load": 300 + 12 * temp + rng.normal(0, 2, steps),
        "rain": rng.exponential(2, steps) * (rng.random(steps) < 0.1),
        "volts": np.full(steps, 230.0),
    }
    holed = {name: np.where(rng.random(steps) < missing, np.nan, each.round(2)) for name, each in columns.items()}
    return pl.DataFrame({"time": hours(steps), **holed}, nan_to_null=True)


def walks(count=240, seed=0):
    """Short series of unequal length, in two classes that differ in pace."""
    rng = np.random.default_rng(seed)
    frames = []
    for index in range(count):
        steps, fast = np.arange(rng.integers(14, 21)), index % 3 == 0
        angle = (1.1 if fast else 0.45) * steps + rng.uniform(0, 6)
        readings = np.stack([np.sin(angle), np.cos(angle)]) + rng.normal(0, 0.1, (2, len(steps)))
        x, y = np.where(rng.random(readings.shape) < 0.15, np.nan, readings)
        columns = {"walk": f"{index:03}", "step": steps, "x": x, "y": y, "pace": "fast" if fast else "slow"}
        frames.append(pl.DataFrame(columns, nan_to_null=True))
    return pl.concat(frames)


def shops(days=56, seed=0):
    """Hourly sales of four shops, reported from 8:00 to 19:00 and never on a Sunday."""
    rng = np.random.default_rng(seed)
    steps = np.arange(24 * days)
    is_open = (steps % 24 >= 8) & (steps % 24 < 20) & (steps // 24 % 7 != 6)
    shape = (2 + np.sin(2 * np.pi * steps / 24)) * np.where(steps // 24 % 7 == 5, 1.8, 1)
    frames = [
        pl.DataFrame({"shop": name, "time": hours(len(steps)), "sales": rng.poisson(size * shape)}).filter(is_open)
        for name, size in (("007", 20), ("012", 40), ("north", 80), ("south", 160))
    ]
    return pl.concat(frames)


def sales(stores=("a", "b"), weeks=120, seed=0):
    """A lower price sells more, and so does a flyer. `expected` is without the noise."""
    rng, frames = np.random.default_rng(seed), []
    for size, store in enumerate(stores, 1):
        price, promo = rng.choice([2.0, 2.5, 3.0], weeks), rng.choice(["none", "none", "flyer"], weeks)
        expected = 900 * size * price**-2 * np.where(promo == "flyer", 1.6, 1)
        columns = {"store": store, "week": [date(2023, 1, 2) + timedelta(7 * each) for each in range(weeks)]}
        units = np.rint(expected * np.exp(rng.normal(0, 0.04, weeks)))
        frames.append(pl.DataFrame({**columns, "units": units, "price": price, "promo": promo, "expected": expected}))
    return pl.concat(frames)


def recording(steps=9000, seed=0):
    """One long vibration recording, in which about 4% of the steps are a fault."""
    rng = np.random.default_rng(seed)
    fault = (np.arange(steps) + 200) % 450 < 18
    shake = rng.normal(0, 1, steps) * np.where(fault, 4, 1) + 3 * fault
    return pl.DataFrame({"shake": shake, "state": np.where(fault, "fault", "ok")})


def hourly(memory, count, steps, seed=0):
    """A daily shape, and noise that keeps that share of itself from hour to hour."""
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(count, steps + 200))
    for step in range(1, steps + 200):
        noise[:, step] += memory * noise[:, step - 1]
    return (50 + 5 * np.sin(np.arange(steps) * np.pi / 12) + noise[:, 200:])[..., None]
