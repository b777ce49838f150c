"""Where a command's answer goes."""

import errno
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from gapcast.commands.inputs import Inputs
from gapcast.errors import InputError


@contextmanager
def sink_for(out: Path | None, inputs: Inputs) -> Iterator[IO[bytes]]:
    """A file appears under its name only once it is whole."""
    if out is None:
        if hasattr(signal, "SIGPIPE"):  # `| head` ends the command quietly
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        yield sys.stdout.buffer
        return
    if out.exists() and any(each and each.exists() and out.samefile(each) for each in (inputs.data, inputs.labels)):
        raise InputError(f"{out} is an input file, which the answer would replace")
    if not out.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(out.parent))
    with tempfile.TemporaryDirectory(prefix=".gapcast-", dir=out.parent) as scratch:
        with Path(scratch, out.name).open("wb") as file:
            yield file
        Path(scratch, out.name).replace(out)
