"""Users' NumPy arrays as series, and answers back in the shape that they gave."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from gapcast.errors import InputError, quote
from gapcast.series.arrays import Floats
from gapcast.series.known import read_entries
from gapcast.series.series import LARGEST_READING, Series


@dataclass(frozen=True)
class ArrayInput:
    """Steps; steps × channels; series × steps × channels; or a list of arrays of unequal length."""

    series: list[Series]
    container: type[list[Any]] | type[np.ndarray[Any, Any]] | None
    """What held the series, where there were several."""
    is_flat: bool
    is_boolean: bool

    @classmethod
    def read(cls, data: Any, channels: int | None) -> "ArrayInput":
        container: Any = None
        if isinstance(data, list | tuple) and data and isinstance(data[0], np.ndarray):
            container, arrays = list, [_numbers(each) for each in data]
        elif (array := _numbers(data)).ndim == 3 and len(array):
            container, arrays = np.ndarray, list(array)
        else:
            arrays = [array]
        shaped = [each[:, None] if each.ndim == 1 else each for each in arrays]
        for index, each in enumerate(shaped):
            if each.ndim != 2 or not each.size or each.shape[1] != (channels or shaped[0].shape[1]):
                wanted = f"steps × {channels} channels" if channels else "steps × channels"
                raise InputError(
                    f"series[{index}]: expected {wanted}, found shape {arrays[index].shape}", "shape_mismatch"
                )
        is_boolean = all(getattr(each, "dtype", None) == np.bool_ for each in (data if container is list else [data]))
        return cls([Series(each) for each in shaped], container, arrays[0].ndim == 1, is_boolean)

    def with_known(self, known: Mapping[str, Any]) -> "ArrayInput":
        """Each has an entry for each step and then for those ahead; for several series, it has so many for each."""
        if not known:
            return self
        found: list[dict[str, Floats]] = [{} for _ in self.series]
        for name, given in known.items():
            place = f"known[{quote(name)}]"
            lists = [_entries(each, place) for each in (given if self.container and np.iterable(given) else [given])]
            if len(lists) != len(self.series) or any(
                len(own) < len(each) for own, each in zip(lists, self.series, strict=True)
            ):
                raise InputError(f"{place}: expected an entry for each step of each series", "shape_mismatch")
            columns = read_entries(list(chain.from_iterable(lists)), place)
            for own, rows in zip(found, np.split(columns, np.cumsum(list(map(len, lists)))[:-1]), strict=True):
                own[str(name)] = rows
        return replace(self, series=[replace(each, known=own) for each, own in zip(self.series, found, strict=True)])

    def cells(self, fields: Sequence[Any]) -> Any:
        """One array for each series, whose last axis is its channels."""
        return self.gather([each[..., 0] for each in fields] if self.is_flat else fields)

    def gather(self, items: Sequence[Any]) -> Any:
        if self.container is None:
            return items[0]
        return list(items) if self.container is list else np.array(items)


def _entries(given: Any, place: str) -> list[Any]:
    if (array := np.asarray(given, object)).ndim != 1:
        raise InputError(f"{place}: expected a list for each series, found shape {array.shape}", "shape_mismatch")
    pandas = sys.modules.get("pandas")  # whoever holds its NA, which cannot be compared, has imported it
    is_missing = pandas.isna(array) if pandas else array != array
    return [
        each.item() if isinstance(each, np.generic) else each for each in np.where(is_missing, np.array(None), array)
    ]


def _numbers(data: Any) -> Floats:
    try:
        array = np.ma.filled(data.astype(float), np.nan) if np.ma.isMaskedArray(data) else np.asarray(data, float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"expected a table, or an array of numbers with NaN for the missing: {str(error)[:200]}"
        ) from None
    if (wild := np.abs(array) >= LARGEST_READING).any():
        raise InputError(
            f"expected finite numbers or NaN, found {array[wild][0]} at {np.argwhere(wild)[0].tolist()}",
            "bad_number",
        )
    return array
