"""One query on its way through the pipeline, a piece at a time: `prepare`, then an engine, then `finish`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from gapcast.engines.engine import Arrays
from gapcast.guides.blocks import SHARED_STEPS
from gapcast.inference.answers import SeriesAnswer
from gapcast.inference.batches import Batch, group_by_kind, join, share_out
from gapcast.inference.declared import Declared
from gapcast.inference.drift import Drift
from gapcast.inference.finishing import Readings
from gapcast.inference.group import Group
from gapcast.inference.notes import Notes
from gapcast.inference.panel import stack
from gapcast.inference.pieces import Stretch, split
from gapcast.inference.query import Query
from gapcast.inference.setup import Setup
from gapcast.series.statistics import extremes

PIECE_CELLS = 250_000
_PANEL_CELLS = 50_000  # what a cache holds
_STEP_AHEAD_COST = 4  # a step ahead takes the memory of so many of history


class Job:
    """Pieces are taken in order, and each is finished before the next is prepared."""

    def __init__(
        self, setup: Setup, declared: Declared, query: Query, setup_for: Callable[[tuple[str, ...]], Setup]
    ) -> None:
        """`setup` is for the query's channels, and `setup_for` gives that for the ones that they are coded as."""
        self.setup, self.declared, self.query, self.setup_for = setup, declared, query, setup_for
        self.notes, self.drift = Notes(setup, declared, query), Drift()
        self._horizons = query.horizons(setup.manifest)
        self._groups: list[Group] = []
        self._kinds: list[list[Batch]] = []

    def pieces(self) -> Iterator[list[Stretch]]:
        """Only an imputation is cut along time, since only its answer is as long as the series."""
        manifest, task = self.setup.manifest, self.query.task
        width = max(manifest.graph_channels, len(self.setup.names)) * self.query.copies(len(self.setup.names))
        room = max(PIECE_CELLS // width, 4 * manifest.window if task == "impute" else 1)
        lengths = [len(each) for each in self.query.series]
        ahead = _STEP_AHEAD_COST * max(self._horizons)
        return split(
            lengths, room, least=max(manifest.run_length(task, 1), ahead), stretch=room if task == "impute" else None
        )

    def prepare(self, piece: list[Stretch]) -> list[Batch]:
        """The piece's windows, with those that can share a call joined."""
        if not piece[0].steps.start:  # or else it is a later stretch of a long series, which has been fitted already
            self._groups = [group for stretches in self._alike(piece) for group in self._coded_alike(stretches)]
        steps = dict(piece)
        batches = [batch for group in self._groups for batch in group.prepare(steps[group.members[0]])]
        self._kinds = group_by_kind(batches)
        return [join(kind) for kind in self._kinds]

    def finish(self, outputs: Sequence[Arrays]) -> list[SeriesAnswer]:
        """Takes the engine's outputs for each prepared batch, and gives the piece's answers in the query's order."""
        by_batch = {
            batch: share
            for kind, output in zip(self._kinds, outputs, strict=True)
            for batch, share in zip(kind, share_out(output, kind), strict=True)
        }
        answers = [answer for group in self._groups for answer in group.finish(by_batch)]
        return sorted(answers, key=lambda answer: answer.member)

    def _alike(self, piece: list[Stretch]) -> Iterator[list[Stretch]]:
        """Series of one length, one step and one horizon."""
        groups = defaultdict(list)
        for stretch in piece:
            timeline = self.query.series[stretch.member].timeline
            step = timeline and (timeline.grid.line, timeline.grid.step)
            groups[len(stretch.steps), step, self._horizons[stretch.member]].append(stretch)
        for (length, *_), stretches in groups.items():
            size = 1 if length >= SHARED_STEPS else max(_PANEL_CELLS // (length * len(self.setup.names)), 1)
            yield from (stretches[start : start + size] for start in range(0, len(stretches), size))

    def _coded_alike(self, stretches: list[Stretch]) -> Iterator[Group]:
        values = stack([self.query.series[each.member] for each in stretches])
        lowest, highest = extremes(values)
        codings = self.declared.codings(values, (lowest, highest))
        for coding, rows in codings.items():
            own = rows if len(codings) > 1 else slice(None)
            members = [stretches[row].member for row in rows]
            setup = self.setup if coding.is_plain else self.setup_for(tuple(coding.names(self.setup.names)))
            ends = lowest[own], highest[own]
            bounds = self.declared.bounds(coding, values[own], ends)
            notes = self.notes.of(members)
            if self.declared.has_bounds.any():
                notes.outside(bounds, *ends)
            yield Group(
                setup,
                self.query,
                self._horizons[members[0]],
                members,
                Readings(values[own], ends, coding, bounds),
                notes,
                self.drift,
            )
