"""The index of a pandas answer. pandas assigns by label, so `df["z"] = answer["y"]` has to find each row's own."""

from itertools import count, islice
from typing import Any

import numpy as np

from gapcast.series.arrays import Ints


def with_row_labels(answer: Any, labels: Any, rows: Ints, *, is_keyed: bool) -> Any:
    """Each of the input's rows keeps its label. `rows` has their positions among `labels`, and -1 for a new row.

    With `is_keyed`, the answer's index is its ids and stamps, which label the new rows as far as they can.
    """
    is_new = rows < 0
    count_new = int(is_new.sum())
    if count_new:
        keys = answer.index[is_new] if is_keyed else None
        every = labels.append(_new_labels(labels, count_new, keys)).set_names(labels.names)
        index = every[np.where(is_new, len(labels) + is_new.cumsum() - 1, rows)]
    else:
        index = labels[rows]
    answer = answer.set_axis(index)
    if labels.is_unique:
        return answer
    # Repeated labels are matched by position, so the rows go back to their order, with new ones after their forerunner.
    forerunner = np.maximum.accumulate(np.where(is_new, 0, np.arange(len(rows))))
    return answer.iloc[np.argsort(rows[forerunner], kind="stable")]


def _new_labels(labels: Any, wanted: int, keys: Any) -> Any:
    import pandas as pd

    if isinstance(labels, pd.MultiIndex):
        if keys is None:
            return pd.MultiIndex.from_arrays([_fresh(level, wanted) for level in labels.levels])
        columns = [
            _new_labels(level, wanted, keys.get_level_values(level.name) if level.name in keys.names else None)
            for level in labels.levels
        ]
        return pd.MultiIndex.from_arrays(columns)
    if keys is None or keys.hasnans:
        return _fresh(labels, wanted)
    return keys.to_period(labels.freq) if isinstance(labels, pd.PeriodIndex) else keys


def _fresh(labels: Any, wanted: int) -> Any:
    """Labels that clash with none: the numbers after the highest, or else the first that are free."""
    import pandas as pd

    start = int(labels.max()) + 1 if labels.dtype.kind in "iuf" and labels.notna().any() else len(labels)
    if labels.dtype.kind in "iuf":
        return pd.RangeIndex(start, start + wanted)
    return pd.Index(list(islice((each for each in count(start) if each not in labels), wanted)))
