"""The example requests of `/docs` and `openapi.yaml`."""

import math
from datetime import datetime, timedelta
from typing import Any

from gapcast.bundle.signature import Task


def example(task: Task) -> dict[str, Any]:
    return _car_park() if task == "forecast" else _stride()


def _stride() -> dict[str, Any]:
    """Both hips over part of a stride, with one reading lost."""
    angles: list[list[float | None]] = [
        [round(0.3 + side * 0.35 * math.cos(step / 3), 2) for side in (1, -1)] for step in range(8)
    ]
    angles[3][0] = None
    return {
        "model": "gait",
        "channels": ["hip_angle_left", "hip_angle_right"],
        "series": [{"id": "walk-1", "values": angles}],
    }


def _car_park() -> dict[str, Any]:
    """Two days of a car park that reports from 8:00 to 16:30."""
    moments = [datetime(2026, 3, day, 8) + timedelta(minutes=30 * step) for day in (2, 3) for step in range(18)]
    values = [round(80 + 220 * math.sin((moment.hour + moment.minute / 60 - 7.5) / 3.4)) for moment in moments]
    stamps = [moment.isoformat(timespec="minutes") for moment in moments]
    return {"model": "parking", "series": [{"id": "north", "values": values, "timestamps": stamps}]}
