import numpy as np
import pytest

import gapcast
from gapcast.errors import InputError
from tests import generated


def traces(figure):
    return {each.name: np.array(each.y) for each in figure.data}


def test_a_plot_shows_the_results_own_numbers_for_the_series_that_is_asked_for(shops):
    result = shops.forecast(generated.shops(21))
    drawn = traces(result.plot("north"))
    np.testing.assert_array_equal(drawn["forecast"], result.values.filter(shop="north")["sales"])
    np.testing.assert_array_equal(drawn["sales"], result.existence.filter(shop="north")["sales"])
    with pytest.raises(InputError, match="expected one of '007'"):
        result.plot("west")


def test_a_plot_of_classes_has_a_line_for_each(walks):
    result = walks.classify(np.sin(np.arange(120).reshape(60, 2)))
    assert [traces(result.plot())[name][-1] for name in result.classes] == result.probabilities.tolist()


def test_a_channels_name_is_drawn_as_text():
    figure = gapcast.load("general").impute([1, None, 3], channels=["<a href='x'>y</a>"]).plot()
    assert figure.layout.annotations[0].text == "&lt;a href='x'&gt;y&lt;/a&gt;"
