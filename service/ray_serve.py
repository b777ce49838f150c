"""The same app as a Ray Serve application: `serve run docker/ray.yaml`. Its settings are the GAPCAST_ variables."""

from typing import Any

import ray
from fastapi import FastAPI
from ray import serve

from gapcast.service.server import EnvironmentSettings, require_key, worker_app


@serve.ingress()
class Replica:
    def __serve_build_asgi_app__(self) -> FastAPI:
        # A replica cannot know who reaches the cluster's proxy.
        require_key(settings := EnvironmentSettings(), "Ray Serve")
        # Ray hides no GPU from a replica that asked for none.
        return worker_app(device="cpu") if settings.device == "auto" and not ray.get_gpu_ids() else worker_app()


app: Any = serve.deployment(name="gapcast", max_ongoing_requests=64, max_queued_requests=256)(Replica).bind()
