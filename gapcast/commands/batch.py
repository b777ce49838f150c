"""`gapcast impute`, `classify` and `forecast`: a file in, a file out, a piece at a time."""

import errno
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from gapcast.commands.inputs import Inputs, print_notes
from gapcast.console import progress_bar
from gapcast.data.tables.formats import write_frames
from gapcast.data.tables.media import Format
from gapcast.errors import InputError, checked
from gapcast.inference.manifest import Task
from gapcast.inference.query import Options, SeriesAnswer
from gapcast.tabular import AnswerTable, query_of


def run(task: Task, inputs: Inputs, out: Path | None, now: str | None = None, **settings: Any) -> None:
    options = checked(Options, **settings)
    format = Format.of(out) if out else Format.CSV
    if (
        out
        and out.exists()
        and any(each and each.exists() and out.samefile(each) for each in (inputs.data, inputs.labels))
    ):
        raise InputError(f"--out {out} is an input file, which the answer would replace")
    notes: list[str] = []
    with _sink(out) as sink, progress_bar(task, quiet=out is None and sys.stdout.isatty()) as show:
        predictor, table = inputs.open(task, now)
        query = query_of(table, task, options)

        def pieces() -> Iterator[list[SeriesAnswer]]:
            total, done = sum(map(len, query.series)), 0
            for piece in predictor.stream(query, notes):
                yield piece
                done += sum(len(answer.series) for answer in piece)
                show(done / total, "")

        write_frames(AnswerTable(table, predictor.card, query).frames(pieces()), sink, format)
    print_notes(notes)


@contextmanager
def _sink(out: Path | None) -> Iterator[IO[bytes]]:
    """A file appears under its name only once it is whole."""
    if out is None:
        if hasattr(signal, "SIGPIPE"):  # `| head` ends the command quietly
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        yield sys.stdout.buffer
        return
    if not out.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(out.parent))
    with tempfile.TemporaryDirectory(prefix=".gapcast-", dir=out.parent) as scratch:
        with Path(scratch, out.name).open("wb") as file:
            yield file
        Path(scratch, out.name).replace(out)
