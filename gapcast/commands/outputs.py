"""Where a command's answer goes."""

import errno
import gzip
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from gapcast.commands.inputs import Inputs
from gapcast.errors import InputError, UnsupportedTypeError, quote
from gapcast.tables.media import Format

STANDARD_OUTPUT = Path("-")


def format_of(out: Path | None) -> Format:
    """What the extension names, before any `.gz`. Standard output, and a pipe that has none, get CSV."""
    if out is None or out == STANDARD_OUTPUT or (not out.suffix and _is_stream(out)):
        return Format.CSV
    format = Format.of(out.with_suffix("") if _is_gzip(out) else out)
    if format.is_compressed:
        raise UnsupportedTypeError(f"{quote(out.name)}: a compressed answer ends in .csv.gz or the like")
    return format


@contextmanager
def sink_for(out: Path | None, inputs: Inputs) -> Iterator[IO[bytes]]:
    if out is None or out == STANDARD_OUTPUT:
        if hasattr(signal, "SIGPIPE"):  # `| head` ends the command quietly
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        yield sys.stdout.buffer
        return
    if out.is_file() and any(
        each and each.exists() and out.samefile(each) for each in (inputs.data, inputs.labels, inputs.future)
    ):
        raise InputError(f"{out} is an input file, which the answer would replace")
    if inputs.data.is_dir() and out.suffix == ".parquet" and out.resolve().is_relative_to(inputs.data.resolve()):
        raise InputError(f"{out} is inside the input folder, and would become a part of the input")
    with out.open("ab") if _is_stream(out) else _replacing(out.resolve()) as file:
        if _is_gzip(out):
            with gzip.GzipFile("", "wb", 6, file) as packed:
                yield cast(IO[bytes], packed)
        else:
            yield file


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    """A file appears under its name only once it is whole, with the permissions and owner of the one before."""
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(target.parent))
    with tempfile.TemporaryDirectory(prefix=".gapcast-", dir=target.parent) as scratch:
        new = Path(scratch, target.name)
        with new.open("wb") as file:
            yield file
        if target.exists():
            if hasattr(os, "chown"):
                with suppress(PermissionError):
                    os.chown(new, target.stat().st_uid, target.stat().st_gid)
            shutil.copymode(target, new)
        new.replace(target)


def _is_stream(out: Path) -> bool:
    """`/dev/stdout` may lead to a file, which the shell holds open."""
    return out.exists() and (not out.is_file() or out.parent in (Path("/dev"), Path("/dev/fd")))


def _is_gzip(out: Path) -> bool:
    return out.suffix.lower() == ".gz"
