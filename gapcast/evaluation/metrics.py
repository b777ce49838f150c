"""Scores of probabilities and intervals. In NumPy, so that evaluating needs no more than serving does."""

import numpy as np

from gapcast.series.arrays import Bools, Floats, Ints


def roc_auc(truth: Bools, score: Floats) -> float:
    """The chance that a positive outranks a negative, ties counting half; NaN without both."""
    positives, negatives = _counts_by_score(truth, score)
    pairs = positives.sum() * negatives.sum()
    return float(negatives @ (positives.cumsum() - positives / 2) / pairs) if pairs else np.nan


def average_precision(truth: Bools, score: Floats) -> float:
    positives, negatives = _counts_by_score(truth, score)
    precision = positives.cumsum() / (positives + negatives).cumsum()
    return float(precision @ positives / positives.sum()) if positives.any() else np.nan


def brier(truth: Bools, probability: Floats) -> float:
    return float(np.mean((probability - truth) ** 2))


def log_loss(truth: Bools, probability: Floats) -> float:
    return float(-np.log(np.where(truth, probability, 1 - probability).clip(1e-6)).mean())


def calibration_error(truth: Bools, probability: Floats) -> float:
    """The expected calibration error over ten bins of equal width."""
    return float(np.abs(np.bincount(tenths(probability), probability - truth)).sum() / len(truth))


def tenths(probability: Floats) -> Ints:
    return np.minimum(probability * 10, 9).astype(int)


def smape(truth: Floats, estimate: Floats) -> float:
    size = np.abs(truth) + np.abs(estimate)
    return float(np.mean(2 * np.abs(truth - estimate) / np.where(size > 0, size, 1)))


def interval_score(truth: Floats, lower: Floats, upper: Floats, level: float) -> Floats:
    """The width, plus a penalty for a miss that makes honest bounds score lowest (Gneiting and Raftery)."""
    miss = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    score: Floats = upper - lower + 2 / (1 - level) * miss
    return score


def _counts_by_score(truth: Bools, score: Floats) -> tuple[Floats, Floats]:
    """Positives and negatives at each distinct score, from the highest down."""
    _, rank = np.unique(-score, return_inverse=True)
    return np.bincount(rank, truth).astype(float), np.bincount(rank, ~truth).astype(float)
