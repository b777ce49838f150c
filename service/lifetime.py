"""What a server does between requests: it watches its folders, returns memory, and drains before it stops."""

import asyncio
import ctypes
import multiprocessing
import platform
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from logging import ERROR
from types import FrameType

from gapcast.service.batcher import Batcher
from gapcast.service.logs import log
from gapcast.service.registry import Registry
from gapcast.service.settings import Settings

_GLIBC = ctypes.CDLL("libc.so.6") if platform.libc_ver()[0] == "glibc" else None


def _return_free_memory() -> None:
    """glibc keeps what a large request or a replaced model freed, in each thread's heap, unless it is told not to."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


class Lifetime:
    def __init__(self, settings: Settings, registry: Registry, batcher: Batcher) -> None:
        self._settings, self._registry, self._batcher = settings, registry, batcher
        self.is_draining = False

    @asynccontextmanager
    async def __call__(self, _: object) -> AsyncIterator[None]:
        stopped = threading.Event()
        watcher = threading.Thread(target=self._watch, args=[stopped], name="watcher", daemon=True)
        watcher.start()
        if threading.current_thread() is threading.main_thread():  # else a host, such as Ray, has the signals
            self._delay_sigterm()
        yield
        stopped.set()
        watcher.join()
        self._batcher.close()

    def _watch(self, stopped: threading.Event) -> None:
        """Polls, since change notices do not cross network volumes or a container's mounts."""
        parent = multiprocessing.parent_process()
        while not stopped.wait(self._settings.reload_seconds or 1):
            _return_free_memory()
            if parent and not parent.is_alive():  # it was killed, and nothing else would ever stop this worker
                signal.raise_signal(signal.SIGTERM)
                parent = None
            for predictor in self._registry:
                if predictor.is_broken:
                    predictor.probe()
            try:
                if self._settings.reload_seconds:
                    self._registry.refresh()
            except Exception as error:
                log(ERROR, "the served folders could not be read", error)

    def _delay_sigterm(self) -> None:
        """uvicorn closes its port at once, but a load balancer goes on sending until it has seen readiness fail."""
        loop, stop = asyncio.get_running_loop(), signal.getsignal(signal.SIGTERM)
        if not callable(stop):
            return

        def drain(number: int, frame: FrameType | None) -> None:
            self.is_draining = True
            loop.call_soon_threadsafe(lambda: loop.call_later(self._settings.drain_seconds, stop, number, None))

        signal.signal(signal.SIGTERM, drain)
