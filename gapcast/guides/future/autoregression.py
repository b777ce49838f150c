"""A regression of each lead's change on the latest changes and levels. It follows a smooth signal round its bends."""

import numpy as np

from gapcast.guides.future.lines import Lines, pick, running_sums
from gapcast.guides.future.questions import Questions
from gapcast.series.arrays import Floats

_LEADS = np.array([1, 2, 3, 4, 6, 8, 12, 18, 27, 40, 60])
"""Those between are interpolated, and those beyond get the last one's answer."""
_SPANS = (4, 12, 48)
_ORDER = 3
_MOST_STEPS = 1024
_RIDGE = 3.0  # readings


def autoregress(lines: Lines, questions: Questions, held: Floats) -> Floats:
    """Line × question. `held` has the last reading through each gap."""
    leads = _LEADS[: max(_LEADS.searchsorted(lines.length / 5), 1)]
    features = _features(lines, held)
    fitted = slice(max(lines.length - _MOST_STEPS, 0), lines.length - leads[-1])
    changes = np.array([held[:, fitted.start + lead : fitted.stop + lead] for lead in leads]) - held[:, fitted]
    weights = lines.mask[:, fitted] * lines.mask[:, fitted.start + 1 : fitted.stop + 1]
    weighted = (features[..., fitted] * weights).swapaxes(0, 1)

    gram = weighted @ features[..., fitted].transpose(1, 2, 0)
    diagonal = np.einsum("...ii->...i", gram)
    diagonal *= 1 + _RIDGE / (1 + weights.sum(axis=1, keepdims=True))
    diagonal += 1e-9
    coefficients = np.linalg.solve(gram, weighted @ changes.transpose(1, 2, 0))
    foreseen = pick(features, questions.latest).transpose(1, 2, 0) @ coefficients
    foreseen += pick(held, questions.latest)[..., None]

    place = np.interp(questions.distance, leads, np.arange(len(leads)))
    cells = questions.origin * len(leads) + np.array([place, np.ceil(place)], int)
    nearer, further = pick(foreseen.reshape(lines.count, -1), cells)
    guess: Floats = nearer + (place % 1).astype(np.float32) * (further - nearer)
    return guess


def _features(lines: Lines, held: Floats) -> Floats:
    """Feature × line × step. Successive differences are nearly unrelated in a smooth signal, where lags are alike."""
    longest, centred = _SPANS[-1], held - lines.mean(held)
    padded = np.concatenate([centred[:, :1].repeat(longest, axis=1), centred], axis=1)
    sums, features = running_sums(padded), [centred, np.ones_like(held)]
    for span in _SPANS:
        features.append(centred - (sums[:, longest + 1 :] - sums[:, longest + 1 - span : -span]) / span)
    for _ in range(_ORDER):
        padded = padded[:, 1:] - padded[:, :-1]
        features.append(padded[:, -lines.length :])
    return np.array(features)
