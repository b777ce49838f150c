"""The model and the file that a command works on."""

import sys
from dataclasses import dataclass
from pathlib import Path

from gapcast.api.frames import to_sheet
from gapcast.bundle.signature import Task
from gapcast.bundle.storage import find_bundle
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Options
from gapcast.tables.answers import read_for
from gapcast.tables.options import TableOptions
from gapcast.tables.table import Table


@dataclass(frozen=True)
class Inputs:
    model: Path
    data: Path
    labels: Path | None
    device: str
    options: TableOptions
    future: Path | None = None

    def open(self, task: Task | None, options: Options, now: str | None = None) -> tuple[Predictor, Table]:
        """Reads the file for that task, or else for the model's own."""
        predictor = Predictor.open(find_bundle(self.model, task), self.device)
        labels = to_sheet(self.labels) if self.labels else None
        future = to_sheet(self.future) if self.future else None
        task = task or predictor.manifest.task
        sheet = to_sheet(self.data, self.options, predictor.card.channels)
        return predictor, read_for(
            predictor.card, task, sheet, self.options, labels=labels, future=future, now=now, kinds=options.kinds
        )


def print_notes(notes: list[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
