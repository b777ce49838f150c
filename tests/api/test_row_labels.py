"""`df["z"] = model.impute(df).values["y"]` puts each value on its own row."""

import numpy as np
import pandas as pd
import pytest

import gapcast

GENERAL = gapcast.load("general")


def interleaved():
    """Two series in no order, at levels that tell them apart."""
    stamps = pd.date_range("2025-06-02", periods=12, freq="h")
    frame = pd.DataFrame({"id": ["b", "a"] * 12, "time": stamps.repeat(2), "y": np.arange(24.0) + [1000, 0] * 12})
    frame.loc[[6, 11], "y"] = np.nan
    return frame.sample(frac=1, random_state=0)


def assert_aligned(frame, **options):
    ids = frame.reset_index(allow_duplicates=True)["id"].to_numpy()
    frame = frame.assign(z=GENERAL.impute(frame, id="id", **options).values["y"])
    np.testing.assert_array_equal(frame["z"][frame["y"].notna()], frame["y"].dropna())
    np.testing.assert_array_equal(frame["z"] > 500, ids == "b")
    assert frame["z"].notna().all()


INDEXES = {
    "shuffled": lambda frame: frame,
    "default": lambda frame: frame.reset_index(drop=True),
    "text": lambda frame: frame.set_axis([f"row {each}" for each in frame.index]),
    "named": lambda frame: frame.set_axis(pd.Index([f"row {each}" for each in frame.index], name="record")),
    "named numbers": lambda frame: frame.reset_index(drop=True).rename_axis("row"),
    "id and time": lambda frame: frame.set_index(["id", "time"]),
    "id and period": lambda frame: frame.assign(time=frame["time"].dt.to_period("h")).set_index(["id", "time"]),
}


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("absent", [[], [8, 10, 15]], ids=["all steps", "absent steps"])
def test_values_land_on_their_own_rows(index, absent):
    assert_aligned(INDEXES[index](interleaved().drop(absent)))


@pytest.mark.parametrize("index", INDEXES)
def test_new_rows_get_labels_that_clash_with_none(index):
    frame = INDEXES[index](interleaved().drop([8, 10, 15]))
    labels = GENERAL.impute(frame, id="id").to_frame().index
    assert (labels.is_unique, len(labels), labels.isin(frame.index).sum()) == (True, 24, 21)


def test_repeated_labels_are_answered_in_the_inputs_order():
    frame = interleaved().sort_values(["id", "time"], ascending=[False, True])
    assert_aligned(frame.set_axis([*range(12)] * 2))
    assert_aligned(interleaved().set_index("time"))


def test_without_a_time_column_and_with_empty_rows():
    frame = interleaved().sort_index()
    assert_aligned(frame.drop(columns="time"))
    frame = pd.concat([frame[:3], frame[:0].reindex([99]), frame[3:]])
    filled = GENERAL.impute(frame, id="id").values["y"]
    pd.testing.assert_series_equal(filled[frame["y"].dropna().index], frame["y"].dropna())
