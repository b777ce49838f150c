"""`gapcast serve`: reads the settings, loads the models, and runs uvicorn."""

import gc
import os
import socket
import sys
import tempfile
from functools import partial
from logging import INFO
from typing import Any

import uvicorn
from fastapi import FastAPI
from pydantic_settings import BaseSettings, SettingsConfigDict

from gapcast.errors import InputError, checked
from gapcast.hosts import is_loopback
from gapcast.service.app import create_app
from gapcast.service.logs import log, start_logging
from gapcast.service.metrics import SHARED_FOLDER
from gapcast.service.registry import Registry
from gapcast.service.sending import Impatient
from gapcast.service.settings import Settings
from gapcast.version import VERSION

_KEEP_ALIVE = 75  # longer than load balancers' 60 s, or they meet closed connections


class EnvironmentSettings(BaseSettings, Settings):
    model_config = SettingsConfigDict(env_prefix="GAPCAST_", env_ignore_empty=True)


def serve(given: dict[str, Any]) -> None:
    """`given` overrides the environment."""
    settings = checked(EnvironmentSettings, **given)
    if not is_loopback(settings.host):
        require_key(settings, f"--host {settings.host}")
    start_logging(settings.log_level)
    registry = Registry(settings, strict=True)
    # Bound here, so that a port in use is one plain message.
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    socket.create_server((settings.host, settings.port), family=family).close()
    log(INFO, "serving", version=VERSION, models={each.name: each.engine.device for each in registry})
    options: dict[str, Any] = {
        "host": settings.host,
        "port": settings.port,
        "timeout_keep_alive": _KEEP_ALIVE,
        "timeout_graceful_shutdown": settings.shutdown_seconds,
        "http": partial(Impatient, seconds=settings.body_timeout),
        "log_config": None,
        "access_log": False,
        "proxy_headers": False,
        "ws": "none",
    }
    if settings.workers == 1:
        uvicorn.run(_tuned(create_app(settings, registry)), workers=1, **options)
        return
    del registry
    with tempfile.TemporaryDirectory(prefix="gapcast-metrics-") as shared:
        # Workers are new processes, which learn everything from the environment.
        os.environ.update({f"GAPCAST_{name.upper()}": str(value) for name, value in given.items()})
        os.environ[SHARED_FOLDER] = shared
        uvicorn.run(f"{__name__}:worker_app", factory=True, workers=settings.workers, **options)


def worker_app(**given: Any) -> FastAPI:
    """A worker may replace another at any time, so a bundle that cannot be served does not stop it."""
    settings = EnvironmentSettings(**given)
    start_logging(settings.log_level)
    return _tuned(create_app(settings, Registry(settings, strict=False)))


def require_key(settings: Settings, exposure: str) -> None:
    if not settings.api_key and settings.auth != "off":
        raise InputError(f"{exposure} is open to other machines; set GAPCAST_API_KEY, or else GAPCAST_AUTH=off")


def _tuned(app: FastAPI) -> FastAPI:
    """Keeps a large request from holding up small ones, through the interpreter's lock or its collector."""
    sys.setswitchinterval(0.0005)
    gc.freeze()
    gc.set_threshold(50_000)
    return app
