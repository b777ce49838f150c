"""Which column is what: from the options, from what a model remembers, and from the table itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gapcast.errors import InputError, listing, quote
from gapcast.series.grid import Grid
from gapcast.series.kinds import Kind
from gapcast.series.names import Names
from gapcast.tables.clock import find_time
from gapcast.tables.options import TableOptions
from gapcast.tables.sheet import Sheet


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

    @property
    def taken(self) -> list[str]:
        return [name for name in (*self.time, self.id, self.variable, self.value, self.label) if name]


def assign_roles(sheet: Sheet, options: TableOptions, trained: Trained, *, label_is_here: bool) -> Roles:
    """A column that an option names must exist; one that the model remembers need not."""
    names = Names(sheet.frame.columns)

    def column(option: str) -> str | None:
        if (given := getattr(options, option)) is not None:
            return sheet.find(given, f"--{option}") if given else None
        return names.find(getattr(trained.options, option) or "")

    id, variable, value = column("id"), column("variable"), column("value")
    label = column("label") if label_is_here else None
    if not (variable and value):
        if options.variable or options.value:
            raise InputError("long form needs both --variable and --value")
        variable = value = None
    time = [sheet.find(name, "--time") for name in options.time or []]
    remembered = [found for name in trained.options.time or [] if (found := names.find(name))]
    if options.time is None and len(remembered) == len(trained.options.time or []):
        time = remembered
    if not time and options.time is None and (trained.grid is None or trained.grid.dated):
        time = find_time(sheet.frame, [name for name in (id, variable, value, label) if name])
    if not time and (variable or options.freq):
        raise InputError(f"{'long form' if variable else '--freq'} needs a time column; name it with --time")

    roles = Roles(time, id, variable, value, label)
    for name in roles.taken:
        if roles.taken.count(name) > 1:
            raise InputError(f"column {quote(name)} is given two roles")
    return roles


def choose_channels(available: Sequence[str], options: TableOptions, trained: Trained) -> list[str] | None:
    """Those of the available names that are asked for or that the model knows; None leaves it open."""
    names = Names(available)
    if options.channels:
        for name in options.channels:
            if names.find(name) is None:
                detail = f"--channels: expected one of {listing(available)}, found {quote(name)}"
                raise InputError(detail, "unknown_column")
        return list(dict.fromkeys(str(names.find(name)) for name in options.channels))
    if not trained.channels:
        return None
    found = {names.find(name) for name in trained.channels}
    if found == {None}:
        detail = (
            f"expected at least one of the model's channels {listing(trained.channels)}, found {listing(available)}"
        )
        raise InputError(detail, "unknown_channel")
    return [name for name in available if name in found]
