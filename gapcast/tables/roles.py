"""Which column is what: from the options, from what a model remembers, and from the table itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gapcast.errors import InputError, quote
from gapcast.series.grid import Grid
from gapcast.series.kinds import Kind
from gapcast.series.names import Names
from gapcast.tables.options import TableOptions
from gapcast.tables.sheet import Sheet
from gapcast.tables.time_search import find_time


@dataclass(frozen=True)
class Trained:
    """What a model brings to the reading of a table. Before training, it is empty."""

    channels: Sequence[str] = ()
    grid: Grid | None = None
    classes: Sequence[str] = ()
    options: TableOptions = field(default_factory=TableOptions)
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    """With those that the request gives."""


@dataclass(frozen=True)
class Roles:
    """Columns, spelled as the table spells them."""

    time: list[str]
    id: str | None
    variable: str | None
    value: str | None
    label: str | None
    known: Sequence[str] = ()

    @property
    def taken(self) -> list[str]:
        return [name for name in (*self.time, self.id, self.variable, self.value, self.label, *self.known) if name]


def assign_roles(sheet: Sheet, options: TableOptions, trained: Trained, *, label_is_here: bool) -> Roles:
    """A column that an option names must exist; one that the model remembers need not."""
    names = Names(sheet.frame.columns)

    def column(option: str) -> str | None:
        if (given := getattr(options, option)) is not None:
            return sheet.find(given, f"--{option}") if given else None
        return names.find(remembered) if (remembered := getattr(trained.options, option)) else None

    id, variable, value = column("id"), column("variable"), column("value")
    label = column("label") if label_is_here else None
    if not (variable and value):
        if options.variable or options.value:
            raise InputError("long form needs both --variable and --value")
        variable = value = None
    known = [sheet.find(name, "--known") for name in options.known or []]
    if options.known is None:
        known = [found for name in trained.options.known or [] if (found := names.find(name))]
    time = [sheet.find(name, "--time") for name in options.time or []]
    remembered = [found for name in trained.options.time or [] if (found := names.find(name))]
    if options.time is None and len(remembered) == len(trained.options.time or []):
        time = remembered
    if not time and options.time is None:
        channels = [*trained.channels, *(options.channels or []), *(options.static or []), *trained.kinds]
        taken = set(filter(None, [id, variable, value, label, *known, *map(names.find, channels)]))
        keys = list(filter(None, [id, variable]))
        time = find_time(sheet.frame, taken, keys, options.time_format, wants_dates(options, trained))
    for asked, what in ((variable, "long form"), (options.freq, "--freq"), (options.time_format, "--time-format")):
        if asked and not time:
            raise InputError(f"{what} needs a time column; name it with --time")

    roles = Roles(time, id, variable, value, label, known)
    for name in roles.taken:
        if roles.taken.count(name) > 1:
            raise InputError(f"column {quote(name)} is given two roles")
    return roles


def wants_dates(options: TableOptions, trained: Trained) -> bool | None:
    """Whether the grid is one of dates or of integers; None where the table decides."""
    grid = trained.grid or (Grid.parse(options.freq) if options.freq else None)
    return grid.dated if grid else None
