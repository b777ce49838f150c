"""What Prometheus scrapes. Labels come from routes and bundles, never from a request's text."""

import os

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest, multiprocess

_BUCKETS = [round(base * 10**power, 5) for power in range(-4, 2) for base in (1, 2.5, 5)]


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self.duration = Histogram(
            "gapcast_request_duration_seconds",
            "From a request's first byte to its answer's last.",
            ["endpoint", "model", "status"],
            buckets=_BUCKETS,
            registry=self._registry,
        )

    def render(self) -> bytes:
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self._registry)
        every_worker = CollectorRegistry()
        multiprocess.MultiProcessCollector(every_worker)  # type: ignore[no-untyped-call]
        return generate_latest(every_worker)
