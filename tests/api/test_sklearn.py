import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import gapcast
from gapcast.errors import InputError
from gapcast.sklearn import Imputer
from tests import generated

WEATHER = generated.weather(300).drop("time").to_pandas().set_axis(range(100, 400))


@parametrize_with_checks([Imputer(), Imputer(passes=0, max_gap=50)])
def test_it_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_frame_comes_back_filled_with_its_names_and_its_index():
    imputer = clone(Imputer(bounds={"rain": (0, 0.5)})).set_output(transform="pandas")
    expected = gapcast.load("general").impute(WEATHER, bounds="rain=0:0.5").values
    pd.testing.assert_frame_equal(imputer.fit_transform(WEATHER), expected)


def test_a_trained_model_takes_its_channels_by_name(bundles, weather):
    shuffled = WEATHER[["load", "temp"]]
    np.testing.assert_allclose(Imputer(bundles / "weather").fit_transform(shuffled), weather.impute(shuffled).values)
    with pytest.raises(InputError, match="found 'heat'"):
        Imputer(bundles / "weather").fit(WEATHER.rename(columns={"temp": "heat"}))


def test_a_column_with_no_reading_gets_its_median_from_the_fit():
    filled = Imputer().fit(WEATHER).transform(WEATHER.assign(load=np.nan))
    assert set(filled[:, 1]) == {WEATHER["load"].median()}


def test_its_options_can_be_searched_in_parallel():
    load = generated.weather(300, missing=0)["load"].to_numpy()
    search = GridSearchCV(
        make_pipeline(Imputer(), Ridge()), {"imputer__max_gap": [10, None]}, cv=TimeSeriesSplit(2), n_jobs=2
    )
    assert search.fit(WEATHER[["temp"]], load).best_score_ > 0.9
