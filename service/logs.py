"""Logs are one JSON object a line on standard error. They never hold a request's data."""

import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson

_logger = logging.getLogger("uvicorn")


def log(level: int, message: str, error: BaseException | None = None, **fields: Any) -> None:
    """Not through a logger's handlers, which would take a twentieth of a small request's time."""
    if not _logger.isEnabledFor(level):
        return
    if error:  # without its message, which may quote the input
        fields |= {"error": type(error).__name__, "traceback": traceback.format_tb(error.__traceback__)}
    message = message.encode(errors="replace").decode()
    line = {"time": datetime.now(UTC), "level": logging.getLevelName(level).lower(), "message": message, **fields}
    sys.stderr.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE).decode())


class _AsJson(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log(record.levelno, record.getMessage(), record.exc_info[1] if record.exc_info else None)


def start_logging(level: str) -> None:
    """uvicorn's own lines take the same form."""
    _logger.handlers, _logger.propagate = [_AsJson()], False
    _logger.setLevel(level.upper())
