"""A fit that has ended is worth the seconds that it takes to calibrate and write it."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def finishing_first(tell: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Gives a function after which the next Ctrl-C or SIGTERM only calls `tell`. A further one stops as usual."""
    with ExitStack() as handlers:

        def defer(*_: object) -> None:
            handlers.close()
            tell()

        def begin() -> None:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    handlers.callback(signal.signal, number, signal.signal(number, defer))

        yield begin
