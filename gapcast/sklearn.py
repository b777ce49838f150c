"""A scikit-learn transformer. It needs the `[sklearn]` extra."""

import os
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from gapcast.api.model import load
from gapcast.series.arrays import Floats
from gapcast.series.statistics import observed_quantiles


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fills the gaps of one series, whose rows are its steps, in order, and whose columns are its channels.

    `options` are those of `Model.impute`, such as `max_gap` and `bounds`. Nothing is trained: `fit` opens the model,
    and learns each column's median, for a column that has no reading at all when it is transformed.
    """

    def __init__(self, model: str | os.PathLike[str] = "general", **options: Any) -> None:
        self.model = model
        self._options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"model": self.model, **self._options}

    def set_params(self, **params: Any) -> Self:
        self.model = params.pop("model", self.model)
        self._options = self._options | params
        return self

    def fit(self, X: Any, y: object = None) -> Self:
        values = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan")
        self.model_ = load(self.model)
        self.medians_ = np.nan_to_num(observed_quantiles(values, [0.5])[0][0])
        self._fill(self.medians_[None])  # so that a wrong option or channel shows now
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        given = validate_data(self, X, reset=False, dtype=[np.float64, np.float32], ensure_all_finite="allow-nan")
        is_unread = np.isnan(given).all(axis=0)
        filled = given if is_unread.all() else self._fill(given)
        return np.where(is_unread & np.isnan(filled), self.medians_, filled).astype(given.dtype)

    def _fill(self, values: Floats) -> Floats:
        names = {"channels": self.feature_names_in_.tolist()} if hasattr(self, "feature_names_in_") else {}
        filled: Floats = self.model_.impute(values, **{**names, **self._options, "fields": ["values"]}).values
        return filled

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
