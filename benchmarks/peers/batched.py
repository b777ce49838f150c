"""The peers as a server calls them: from a batch of series, and the request's fields, to arrays by name."""

from collections.abc import Callable

import numpy as np

Run = Callable[[np.ndarray, dict], dict[str, np.ndarray]]


def saits(device: str = "cpu") -> Run:
    """SAITS-base, untrained, which is as fast as trained. With passes, it too hides a tenth of the readings in each."""
    import torch
    from pypots.imputation import SAITS
    from run import SAITS_BASE

    network = SAITS(48, 37, **SAITS_BASE, device=device, verbose=False).model.eval()

    @torch.inference_mode()
    def run(values: np.ndarray, fields: dict) -> dict[str, np.ndarray]:
        if values.shape[1] < 48:  # its length is fixed
            values = np.pad(values, ((0, 0), (48 - values.shape[1], 0), (0, 0)), constant_values=np.nan)
        cells = torch.from_numpy(values).to(device).expand(1 + fields.get("passes", 10), *values.shape)
        mask = ~cells.isnan()
        mask[1:] &= torch.rand(mask[1:].shape, device=device) > 0.1
        inputs = {"X": cells.where(mask, 0).flatten(0, 1), "missing_mask": mask.flatten(0, 1).float()}
        filled = network(inputs)["imputation"].view(cells.shape)
        found = {"values": filled[0]} | ({"uncertainty": filled[1:].std(0)} if len(filled) > 1 else {})
        return {name: each.cpu().numpy() for name, each in found.items()}

    return run


def bolt() -> Run:
    """Values and their quantiles only. Forecasting the mask as well would double its work."""
    import torch
    from chronos import BaseChronosPipeline

    pipeline = BaseChronosPipeline.from_pretrained("amazon/chronos-bolt-tiny")

    def run(values: np.ndarray, fields: dict) -> dict[str, np.ndarray]:
        quantiles, _ = pipeline.predict_quantiles(torch.from_numpy(values), fields["horizon"], [0.1, 0.5, 0.9])
        return dict(zip(("lower", "values", "upper"), quantiles.permute(2, 0, 1).contiguous().numpy(), strict=True))

    return run
