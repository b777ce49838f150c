import math

import numpy as np
import torch

from gapcast.models.networks import new_network
from gapcast.training.checkpoints import Checkpoint
from gapcast.training.fit import Course, fit
from gapcast.training.gap_batches import GapBatches
from gapcast.training.generated_gaps import generated_question
from gapcast.training.objectives import Objective
from gapcast.training.pretraining import general_manifest
from gapcast.training.settings import FitSettings, LossSettings


def test_a_fit_that_was_stopped_goes_on_from_its_step_and_its_weights(tmp_path):
    manifest, seen = general_manifest("impute"), []
    source = GapBatches(manifest, generated_question, pool=200, uses=8)
    objective = Objective(manifest, LossSettings(), torch.device("cpu"), np.ones(0))

    def report(share, status):
        seen.append((round(40 * share), float(status.split()[-1])))
        if len(seen) == 30:
            raise KeyboardInterrupt

    for has_finished in (False, True):
        settings, rng = FitSettings(steps=40), np.random.default_rng(0)
        course = Course(objective, source, source, 16, settings, rng, Checkpoint(tmp_path / "saved"), 4)
        assert fit(new_network(manifest), course, math.inf, report) is has_finished
    steps, losses = zip(*seen, strict=True)
    assert steps == tuple(range(1, 41))
    assert losses[30] <= losses[29] < losses[0]
