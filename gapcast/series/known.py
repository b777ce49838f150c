"""Known inputs: what is known of the past and of the steps ahead, such as a price, and is not itself answered."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from gapcast.errors import InputError, counted, listing, quote
from gapcast.series.arrays import Floats, Ints
from gapcast.series.names import Names
from gapcast.series.series import LARGEST_READING, Series

NOT_FOR_CLASSES = "known inputs and holidays guide an imputation or a forecast, and not a class"
_MOST_COLUMNS = 128
_MOST_CATEGORIES = 24


def categories(texts: Sequence[str | None]) -> Floats:
    """Step × category, of 0 and 1, for the commonest. The rarest are 0 in every column."""
    common = sorted(text for text, _ in Counter(filter(None, texts)).most_common(_MOST_CATEGORIES))
    columns = np.array(texts, object)[:, None] == np.array(common or [""], object)
    return np.where(np.array([not text for text in texts], bool)[:, None], np.nan, columns)


def read_entries(entries: Sequence[Any], place: str) -> Floats:
    """Step × column, from numbers, true and false, or text; None is unknown."""
    kinds = set(map(type, entries)) - {type(None)}
    if kinds == {str}:
        return categories(entries)
    allowed = (str,) if type(next((each for each in entries if each is not None), 0)) is str else (int, float, bool)
    for index, entry in enumerate(entries):
        if entry is not None and (type(entry) not in allowed or (str not in allowed and abs(entry) >= LARGEST_READING)):
            expected = "text, as before it" if str in allowed else "a finite number, true, false or null"
            raise InputError(f"{place}[{index}]: expected {expected}, found {quote(entry)}", "bad_number")
    return np.array(entries, float)[:, None]


def by_step(rows: Floats, steps: Ints, length: int) -> Floats:
    """The mean of the `rows` that fall on each of so many steps. Those that fall outside are left out."""
    is_inside = (steps >= 0) & (steps < length)
    rows, steps = rows[is_inside], steps[is_inside]
    sums, counts = np.zeros((2, length, rows.shape[1]))
    np.add.at(sums, steps, np.nan_to_num(rows))
    np.add.at(counts, steps, ~np.isnan(rows))
    return sums / np.where(counts, counts, np.nan)


def padded(rows: Floats, steps: int) -> Floats:
    """Cut to so many steps, or unknown on those that they lack."""
    return np.vstack([rows[:steps], np.full((max(steps - len(rows), 0), rows.shape[1]), np.nan)])


def known_columns(series: Series) -> int:
    return sum(rows.shape[1] for rows in series.known.values())


def steps_covered(series: Sequence[Series]) -> int | None:
    """The steps ahead that all known inputs reach, if there are any."""
    return min((len(rows) - len(each) for each in series for rows in each.known.values()), default=None)


def check_known(series: Sequence[Series], needed: Sequence[str], horizons: Sequence[int] | None) -> None:
    """Each series has the inputs that the model was trained with, and they reach a forecast's `horizons`."""
    for member, each in enumerate(series):
        if not (each.known or needed) or not each.mask.any():
            continue
        whose = f"series {quote(member if each.id is None else each.id)}" if len(series) > 1 else "the series"
        if (columns := known_columns(each)) > _MOST_COLUMNS:
            raise InputError(
                f"known: expected at most {_MOST_COLUMNS} inputs and categories, and {whose} has {columns}"
            )
        if needed and (lacking := [name for name in needed if Names(each.known).find(name) is None]):
            detail = f"known: the model was trained with {listing(lacking)}, which {whose} lacks"
            raise InputError(detail, "missing_known_input")
        for name, rows in each.known.items():
            if horizons and (covered := len(rows) - len(each)) < max(horizons[member], 1):
                reach = counted(covered, "step") if covered > 0 else "no step"
                detail = f"{quote(name)} of {whose} covers {reach} ahead"
                raise InputError(
                    f"horizon: expected at most what the known inputs cover; {detail}", "short_known_input"
                )
