"""`gapcast serve`: reads the settings, loads the models, and runs uvicorn."""

import ipaddress
import os
import socket
import sys
import tempfile
from typing import Any

import uvicorn
from fastapi import FastAPI
from pydantic_settings import BaseSettings, SettingsConfigDict

from gapcast.errors import InputError, checked, listing
from gapcast.service.app import create_app
from gapcast.service.registry import Registry
from gapcast.service.settings import Settings

_KEEP_ALIVE = 75  # longer than load balancers' 60 s, or they meet closed connections


class EnvironmentSettings(BaseSettings, Settings):
    model_config = SettingsConfigDict(env_prefix="GAPCAST_", env_ignore_empty=True)


def serve(given: dict[str, Any]) -> None:
    """`given` overrides the environment."""
    settings = checked(EnvironmentSettings, **given)
    if not (settings.api_key or settings.auth == "off" or _is_loopback(settings.host)):
        raise InputError(
            f"--host {settings.host} is open to other machines; set GAPCAST_API_KEY, or else GAPCAST_AUTH=off"
        )
    registry = Registry.load(settings.models, settings.device)
    # Bound here, so that a port in use is one plain message.
    socket.create_server(
        (settings.host, settings.port), family=socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    ).close()
    devices = ", ".join(sorted({each.card.device for each in registry}))
    print(f"serving {listing(each.name for each in registry)} on {devices}", file=sys.stderr)
    options: dict[str, Any] = {
        "host": settings.host,
        "port": settings.port,
        "timeout_keep_alive": _KEEP_ALIVE,
        "access_log": False,
        "ws": "none",
    }
    if settings.workers == 1:
        uvicorn.run(create_app(settings, registry), workers=1, **options)
        return
    del registry
    with tempfile.TemporaryDirectory(prefix="gapcast-metrics-") as shared:
        # Workers are new processes, which learn everything from the environment.
        os.environ.update(
            {f"GAPCAST_{name.upper()}": str(value) for name, value in given.items()},
            PROMETHEUS_MULTIPROC_DIR=shared,
        )
        uvicorn.run(f"{__name__}:worker_app", factory=True, workers=settings.workers, **options)


def worker_app() -> FastAPI:
    settings = EnvironmentSettings()
    return create_app(settings, Registry.load(settings.models, settings.device))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
