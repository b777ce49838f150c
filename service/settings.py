"""The server's settings. Each is also an environment variable: `GAPCAST_` and its name in capitals."""

from typing import Literal

from pydantic import BaseModel, Field, SecretStr


class ServeOptions(BaseModel):
    """Those that `gapcast serve` takes as options."""

    host: str = Field("127.0.0.1", description="The address to listen on.  [default: 127.0.0.1]")
    port: int = Field(8000, ge=0, le=65535, description="The port to listen on.  [default: 8000]")
    device: str = Field("auto", description="auto, cpu, cuda or cuda:N.  [default: auto]")
    engine: Literal["auto", "onnx", "torch"] = Field(
        "auto", description="onnx, which auto means, or torch.  [default: auto]"
    )
    workers: int = Field(1, ge=1, description="Processes.  [default: 1]")
    threads: int | None = Field(
        None, ge=1, description="Inference threads a process.  [default: its share of the cores]"
    )


class Settings(ServeOptions):
    models: str | None = None
    """Bundles, or folders of them, separated as in `PATH`."""
    api_key: SecretStr | None = None
    auth: Literal["on", "off"] = "on"
    max_body_bytes: int = Field(64 * 2**20, ge=1)
    max_cells: int = Field(5_000_000, ge=1)
    max_cell_passes: int = Field(60_000_000, ge=1)
    max_memory_bytes: int = Field(1_200_000_000, ge=1)
    max_seconds: int = Field(300, ge=1)
    max_queued_cell_passes: int = Field(100_000_000, ge=1)
    max_queued_requests: int = Field(256, ge=1)
    body_timeout: float = Field(30, gt=0)
    reload_seconds: float = Field(1, ge=0)
    drain_seconds: float = Field(2, ge=0)
    shutdown_seconds: int = Field(60, ge=1)
    log_level: Literal["info", "warning", "error"] = "info"
