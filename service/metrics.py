"""What Prometheus scrapes. Labels come from routes, bundles and error codes, never from a request's text."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
    multiprocess,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gapcast.inference.drift import Drift
from gapcast.service.registry import Registry
from gapcast.version import VERSION

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = [round(base * 10**power, 5) for power in range(-4, 2) for base in (1, 2.5, 5)]
_DRIFT = {
    "cells": "Cells on the grid.",
    "missing_cells": "Cells without a reading.",
    "outlying_cells": "Readings outside their channel's range in training.",
    "checked_cells": "Readings that a masked pass hid.",
    "covered_cells": "Hidden readings that were inside their 90% interval.",
}


class Metrics:
    def __init__(self, models: Registry) -> None:
        self._registry, self._models = CollectorRegistry(), _Models(models)
        self._registry.register(self._models)
        ProcessCollector(registry=self._registry)

        def labelled(kind: Any, name: str, help: str, *labels: str, **options: Any) -> Any:
            return cache(kind(f"gapcast_{name}", help, labels, registry=self._registry, **options).labels)

        self.duration = labelled(
            Histogram,
            "request_duration_seconds",
            "From a request's first byte to its answer's last.",
            "endpoint",
            "model",
            "status",
            buckets=_SECONDS,
        )
        self.phase = labelled(
            Histogram,
            "phase_duration_seconds",
            "A request's time in each of prepare, queue, inference and finish.",
            "model",
            "phase",
            buckets=_SECONDS,
        )
        for each in models:  # an autoscaler never removes a pod that has no sample
            self.phase(each.name, "queue")
        self.batch = labelled(
            Histogram, "batch_windows", "Windows in one call of an engine.", "model", buckets=[2**n for n in range(11)]
        )
        self.rejections = labelled(Counter, "rejections", "Requests that were refused, by error code.", "code")
        self._drift = {name: labelled(Counter, name, help, "model") for name, help in _DRIFT.items()}
        self.queue_depth = Gauge(
            "gapcast_queue_depth",
            "Requests admitted and not yet answered.",
            registry=self._registry,
            multiprocess_mode="livesum",
        )

    def add_drift(self, model: str, drift: Drift) -> None:
        for name, count in vars(drift).items():
            series = self._drift[name](model)  # which exists from now on, so that a ratio of two is 0 and not absent
            if count:
                series.inc(count)

    def render(self) -> bytes:
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self._registry)
        _forget_dead_workers()
        every_worker = CollectorRegistry()
        every_worker.register(self._models)
        multiprocess.MultiProcessCollector(every_worker)  # type: ignore[no-untyped-call]
        return generate_latest(every_worker)


class _Models(Collector):
    """Read at each scrape, so that a replaced version leaves no series behind."""

    def __init__(self, models: Registry) -> None:
        self._models = models

    def collect(self) -> Iterator[Metric]:
        served = GaugeMetricFamily(
            "gapcast_model_info", "A model that is served.", labels=["model", "version", "engine", "device"]
        )
        for each in self._models:
            served.add_metric([each.name, each.version, each.engine.name, each.engine.device], 1)
        refused = GaugeMetricFamily(
            "gapcast_bundle_refused", "A bundle on disk that cannot be served.", labels=["model"]
        )
        for name in self._models.refused:
            refused.add_metric([name], 1)
        fallback = GaugeMetricFamily(
            "gapcast_device_fallback", "A model that is on the CPU because the GPU failed.", labels=["model"]
        )
        for each in self._models:
            fallback.add_metric([each.name], bool(each.fallback))
        missing = GaugeMetricFamily(
            "gapcast_folders_missing", "Served folders that are gone.", len(self._models.missing)
        )
        build = GaugeMetricFamily("gapcast_build_info", "The release that is running.", labels=["version"])
        build.add_metric([VERSION], 1)
        yield from (served, refused, fallback, missing, build)


def _forget_dead_workers() -> None:
    """A worker that was killed would leave its queue counted for ever."""
    for file in Path(os.environ[SHARED_FOLDER]).glob("gauge_livesum_*.db") if os.name == "posix" else ():
        try:
            os.kill(int(file.stem.rpartition("_")[2]), 0)
        except ProcessLookupError:
            file.unlink(missing_ok=True)
