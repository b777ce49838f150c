"""`gapcast impute`, `classify` and `forecast`: a file in, a file out, a piece at a time."""

import sys
from collections.abc import Iterator
from pathlib import Path

from gapcast.bundle.signature import Task
from gapcast.commands.inputs import Inputs, print_notes
from gapcast.commands.outputs import format_of, sink_for
from gapcast.console import progress_bar
from gapcast.inference.answers import SeriesAnswer
from gapcast.tables.queries import query_of
from gapcast.tables.writing import write_answer


def run(task: Task, inputs: Inputs, out: Path | None, now: str | None = None) -> None:
    format = format_of(out)
    notes: list[str] = []
    with sink_for(out, inputs) as sink, progress_bar(task, quiet=out is None and sys.stdout.isatty()) as show:
        predictor, table = inputs.open(task, now)
        query = query_of(table, task, inputs.options)

        def pieces() -> Iterator[list[SeriesAnswer]]:
            total, done = sum(map(len, query.series)), 0
            for piece in predictor.stream(query, notes):
                yield piece
                done += sum(len(answer.series) for answer in piece)
                show(done / total, "")

        write_answer(table, predictor.card, query, pieces(), sink, format)
    print_notes(notes)
