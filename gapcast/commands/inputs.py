"""The model and the file that a command works on."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gapcast.api.frames import to_sheet
from gapcast.bundle.signature import Task
from gapcast.bundle.storage import find_bundle
from gapcast.errors import checked
from gapcast.inference.options import Options
from gapcast.inference.predictor import Predictor
from gapcast.tables.options import TableOptions
from gapcast.tables.queries import read_for
from gapcast.tables.table import Table


@dataclass(frozen=True)
class Inputs:
    model: Path
    data: Path
    labels: Path | None
    device: str
    table_options: TableOptions
    options: Options
    future: Path | None = None

    @classmethod
    def of(
        cls,
        model: Path,
        data: Path,
        labels: Path | None,
        device: str,
        given: dict[str, Any],
        future: Path | None = None,
    ) -> "Inputs":
        """`given` has the table's options and the model's together."""
        table = {name: given.pop(name) for name in TableOptions.model_fields if name in given}
        return cls(model, data, labels, device, checked(TableOptions, **table), checked(Options, **given), future)

    def open(self, task: Task | None, now: str | None = None) -> tuple[Predictor, Table]:
        """Reads the file for that task, or else for the model's own. `general` then forecasts if it has a horizon."""
        meant = task or ("forecast" if self.options.horizon else "impute")
        predictor = Predictor.open(find_bundle(self.model, meant), self.device)
        labels = to_sheet(self.labels) if self.labels else None
        future = to_sheet(self.future) if self.future else None
        task = task or predictor.manifest.task
        sheet = to_sheet(self.data, self.table_options, predictor.card.channels)
        return predictor, read_for(
            predictor.card,
            task,
            sheet,
            self.table_options,
            labels=labels,
            future=future,
            now=now,
            kinds=self.options.kinds,
        )


def print_notes(notes: list[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
