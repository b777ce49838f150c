"""The peers, in their own environment: `python run.py PEER IN.npz OUT.npy`. Arrays are series × step × channel."""

import sys
import time
import warnings
from functools import partial

import numpy as np

SAITS_BASE = {"n_layers": 2, "d_model": 256, "d_ffn": 128, "n_heads": 4, "d_k": 64, "d_v": 64, "dropout": 0.1}


def saits(train: np.ndarray, test: np.ndarray, minutes: np.ndarray) -> np.ndarray:
    """PyPOTS SAITS-base, for as many epochs as fit in the minutes, keeping the best on a tenth of the series."""
    from pypots.imputation import SAITS

    cut = len(train) // 10
    hidden = np.random.default_rng(0).random(train[:cut].shape) < 0.1
    validation = {"X": np.where(hidden, np.nan, train[:cut]), "X_ori": train[:cut]}

    def fit(epochs: int) -> SAITS:
        model = SAITS(*train.shape[1:], **SAITS_BASE, batch_size=32, epochs=epochs, verbose=False)
        model.fit({"X": train[cut:]}, validation)
        return model

    began = time.process_time()
    fit(1)
    epochs = max(1, round(60 * float(minutes) / (time.process_time() - began)))
    began = time.process_time()
    model = fit(epochs)
    print(f"SAITS: {epochs} epochs in {(time.process_time() - began) / 60:.1f} minutes", file=sys.stderr)
    return model.predict({"X": test})["imputation"]


def saits_on_gaps(shown: np.ndarray, minutes: np.ndarray) -> np.ndarray:
    """SAITS, trained on windows of the very step × channel series that it then fills."""
    window, mean, deviation = 96, np.nanmean(shown, axis=0), np.nanstd(shown, axis=0)
    scaled = np.pad((shown - mean) / deviation, ((0, -len(shown) % window), (0, 0)), constant_values=np.nan)
    windows = np.array([scaled[start : start + window] for start in range(0, len(scaled) - window, window // 8)])
    windows = windows[~np.isnan(windows).all(axis=(1, 2))]
    filled = saits(windows, scaled.reshape(-1, window, shown.shape[1]), minutes)
    return filled.reshape(scaled.shape)[: len(shown)] * deviation + mean


def decomposition(shown: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Takes out a robust STL's daily season, draws lines across the gaps, and puts the season back."""
    from statsmodels.tsa.seasonal import STL

    def across(line: np.ndarray) -> np.ndarray:
        read = np.flatnonzero(~np.isnan(line))
        return np.interp(np.arange(len(line)), read, line[read])

    def fill(line: np.ndarray) -> np.ndarray:
        filled = across(line)
        for _ in range(3):  # since the first lines flatten the season
            season = STL(filled, period=int(day), seasonal=11, robust=True).fit().seasonal
            filled = across(line - season) + season
        return filled

    return np.array([fill(line) for line in shown.T]).T


def kalman(shown: np.ndarray, day: np.ndarray) -> np.ndarray:
    """The smoother of a level, a daily season of four harmonics and autoregressive noise, by maximum likelihood."""
    from statsmodels.tsa.statespace.structural import UnobservedComponents

    def fill(line: np.ndarray) -> np.ndarray:
        mean, deviation, season = np.nanmean(line), np.nanstd(line), [{"period": int(day), "harmonics": 4}]
        model = UnobservedComponents((line - mean) / deviation, "local level", freq_seasonal=season, autoregressive=1)
        fitted = model.fit([1e-3, 1e-4, 1e-5, 0.03, 0.9], disp=False, cov_type="none")
        return fitted.smoother_results.smoothed_forecasts[0] * deviation + mean

    return np.array([fill(line) for line in shown.T]).T


def chronos(model: str, history: np.ndarray, horizon: np.ndarray) -> np.ndarray:
    """Zero-shot: its median of the values, and the mean of its quantiles of the mask."""
    import torch
    from chronos import BaseChronosPipeline

    pipeline = BaseChronosPipeline.from_pretrained(f"amazon/{model}")

    def deciles(context: np.ndarray) -> np.ndarray:
        inputs = context.transpose(0, 2, 1).astype(np.float32)
        if "bolt" in model:  # which takes one channel at a time
            lines = torch.from_numpy(inputs).flatten(0, 1).split(64)
            found = torch.cat([pipeline.predict_quantiles(each, int(horizon))[0] for each in lines])
            return found.unflatten(0, inputs.shape[:2]).numpy().transpose(0, 2, 1, 3)
        quantiles, _ = pipeline.predict_quantiles(inputs, prediction_length=int(horizon), batch_size=32)
        return np.stack(quantiles).transpose(0, 2, 1, 3)

    # Padding before a series' start is infinite, and is unknown in the mask too.
    values, mask = (np.where(np.isinf(history), np.nan, each) for each in (history, ~np.isnan(history)))
    return np.stack([deciles(values)[..., 4], deciles(mask).clip(0, 1).mean(-1)])


def lightgbm(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Gradient-boosted trees on each channel's mean, extremes, spread, count, first, last and change."""
    from lightgbm import LGBMClassifier

    def summary(values: np.ndarray) -> np.ndarray:
        seen = ~np.isnan(values)
        ends = seen.argmax(1), values.shape[1] - 1 - seen[:, ::-1].argmax(1)
        first, last = (np.take_along_axis(values, each[:, None], 1)[:, 0] for each in ends)
        moments = [each(values, axis=1) for each in (np.nanmean, np.nanmin, np.nanmax, np.nanstd)]
        return np.hstack([*moments, seen.sum(1), first, last, last - first])

    sampling = {"colsample_bytree": 0.3, "subsample": 0.8, "subsample_freq": 1}
    # With the default of 20, a few dozen series allow no split at all.
    leaves = {"num_leaves": 16, "min_child_samples": int(np.clip(len(train) // 20, 2, 20))}
    model = LGBMClassifier(n_estimators=400, learning_rate=0.025, verbose=-1, n_jobs=1, **leaves, **sampling)
    return model.fit(summary(train), labels).predict_proba(summary(test))


def minirocket(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    """With a ridge classifier, as its authors have it, on series whose gaps are filled by straight lines."""
    import pandas as pd
    from sklearn.linear_model import RidgeClassifierCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sktime.transformations.rocket import MiniRocketMultivariate

    def filled(values: np.ndarray) -> np.ndarray:
        frames = (pd.DataFrame(each).interpolate(limit_direction="both").fillna(0) for each in values)
        return np.stack([each.to_numpy().T for each in frames])

    kernels = MiniRocketMultivariate(random_state=0).fit(filled(train))
    known, asked = (np.asarray(kernels.transform(filled(each))) for each in (train, test))
    model = make_pipeline(StandardScaler(with_mean=False), RidgeClassifierCV(alphas=np.logspace(-3, 3, 10)))
    return np.eye(labels.max() + 1)[model.fit(known, labels).predict(asked)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peer, source, target = sys.argv[1:]
    forecasters = {"chronos": partial(chronos, "chronos-2"), "bolt": partial(chronos, "chronos-bolt-tiny")}
    others = {each.__name__: each for each in (saits, saits_on_gaps, decomposition, kalman, lightgbm, minirocket)}
    np.save(target, (forecasters | others)[peer](**np.load(source)))
