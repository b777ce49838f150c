"""The network that a manifest describes."""

import safetensors.torch
from torch import nn

from gapcast.bundle.manifest import Manifest, Task
from gapcast.bundle.storage import WEIGHTS, Bundle
from gapcast.errors import BundleError, quote
from gapcast.models import uasa
from gapcast.models.timeflies import Timeflies, TimefliesConfig


def new_network(manifest: Manifest) -> nn.Module:
    if manifest.architecture == "timeflies":
        return Timeflies(TimefliesConfig(**manifest.config))
    kinds = {"impute": uasa.Imputer, "classify": uasa.Classifier, "forecast": uasa.Forecaster}
    network: nn.Module = kinds[manifest.task](uasa.UasaConfig(**manifest.config))
    return network


def load_network(bundle: Bundle) -> nn.Module:
    try:
        network = new_network(bundle.manifest)
        network.load_state_dict(safetensors.torch.load(bundle.files[WEIGHTS]))
    except (TypeError, ValueError, RuntimeError, safetensors.SafetensorError) as error:
        raise BundleError(f"bundle {quote(bundle.name)}: the weights do not fit: {str(error)[:300]}") from None
    return network.eval()


def modules_by_task(network: nn.Module, manifest: Manifest) -> dict[Task, nn.Module]:
    return {task: network if task == manifest.task else network.get_submodule("imputer") for task in manifest.tasks}
