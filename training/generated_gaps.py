"""Made-up series with made-up gaps, as questions for the general imputer."""

import numpy as np

from gapcast.evaluation.hiding import hide_evenly, hide_mixed, hide_outages
from gapcast.series.series import Series
from gapcast.training.gap_batches import Question
from gapcast.training.generator import Generator


def generated_question(rng: np.random.Generator) -> Question:
    """Short series are cheap and give few windows, so most are short."""
    periods, is_short = Generator.draw_periods(rng), rng.random() < 0.7
    steps = int(np.exp(rng.uniform(*np.log([3, 130] if is_short else [130, 6000]))))
    channels = int(rng.choice([1, 2, 4, 7, 12, 24] if steps < 500 else [1, 1, 1, 2, 2, 4, 7, 11]))
    generator = Generator(rng, channels, steps + 100, periods)
    truth = generator.related()
    lost = generator.gaps(truth, rng.choice([0.1, 0.7]))[:, 100:].T
    truth = truth[:, 100:].T.astype(float)
    lost = np.where(rng.random(channels) < rng.choice([0, 0.8], p=[0.7, 0.3]), lost[:, :1], lost)
    if rng.random() < (0.12 if is_short else 0.5):
        lost |= hide_outages(np.ones_like(lost), rng)
    else:
        lost |= hide_evenly(np.ones_like(lost), rng.uniform(0.03, 0.35), rng.choice([1, 1, 3, 6, 12, 24]), rng)
        lost |= hide_mixed(~lost[None], rng)[0] & (rng.random() < 0.15)
    # With stamps the periods are known, and without them they are found.
    told = np.tile(periods, (1, channels, 1)) if rng.random() < 0.6 and 1.2 * periods[0] <= steps else None
    return Question(Series(truth), lost, 20 if is_short else 56, periods=told)
