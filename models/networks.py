"""The network that a manifest describes."""

import safetensors.torch
from torch import nn

from gapcast.bundle.manifest import Manifest
from gapcast.bundle.signature import Graph, Input, Signature, Task
from gapcast.bundle.storage import WEIGHTS, Bundle
from gapcast.errors import BundleError, quote
from gapcast.models import uasa
from gapcast.models.guided_timeflies import GuidedPrediction, GuidedTimeflies
from gapcast.models.layers import Prediction
from gapcast.models.timeflies import Timeflies, TimefliesConfig
from gapcast.models.weigher import GuidedImputation, GuidedImputer
from gapcast.series.scaling import CLIP


def signature_of(task: Task, config: uasa.UasaConfig | TimefliesConfig) -> Signature:
    """How the network's graphs are called. A general one takes any channel, with what was fitted on its series."""
    window: tuple[Input, ...] = ("values", "mask", "present")
    if isinstance(config, TimefliesConfig) and config.guided:
        forecast = Graph(inputs=(*window, "adjusted", "outlook"), outputs=GuidedPrediction._fields)
        signature = Signature(graphs={"forecast": forecast}, cell_cost=0.5)
    elif isinstance(config, TimefliesConfig):
        forecast = Graph(inputs=(*window, "calendar"), outputs=Prediction._fields, fixed_length=True)
        signature = Signature(graphs={"forecast": forecast}, cell_cost=0.5)
    else:
        window = (*window, "hidden")
        takes: dict[Input, bool] = {"guides": config.guided, "context": config.general}
        fitted = [name for name, is_taken in takes.items() if is_taken]
        imputation = GuidedImputation if config.guided else uasa.Imputation
        graphs = {
            "impute": Graph(inputs=(*window, *fitted), outputs=imputation._fields),
            "classify": Graph(inputs=window, outputs=uasa.Classification._fields),
            "forecast": Graph(inputs=(*window, "calendar"), outputs=Prediction._fields, fixed_length=True),
        }
        signature = Signature(graphs={task: graphs[task], "impute": graphs["impute"]}, clip=CLIP)
    own = {"channels": "apart", "scale": "series", "periods": "series", "bounds": "series"}
    return signature.model_copy(update=own) if config.general else signature


def new_network(manifest: Manifest) -> nn.Module:
    if manifest.architecture not in ("uasa", "timeflies"):
        raise ValueError(f"gapcast has no network called {quote(manifest.architecture)}")
    if manifest.architecture == "timeflies":
        sizes = TimefliesConfig(**manifest.config)
        return GuidedTimeflies(sizes) if sizes.guided else Timeflies(sizes)
    kinds = {"impute": uasa.Imputer, "classify": uasa.Classifier, "forecast": uasa.Forecaster}
    config = uasa.UasaConfig(**manifest.config)
    network: nn.Module = GuidedImputer(config) if config.guided else kinds[manifest.task](config)
    return network


def load_network(bundle: Bundle) -> nn.Module:
    try:
        network = new_network(bundle.manifest)
        network.load_state_dict(safetensors.torch.load(bundle.files[WEIGHTS]))
    except (KeyError, TypeError, ValueError, RuntimeError, safetensors.SafetensorError) as error:
        raise BundleError(f"bundle {quote(bundle.name)}: the weights do not fit: {str(error)[:300]}") from None
    return network.eval()


def modules_by_task(network: nn.Module, manifest: Manifest) -> dict[Task, nn.Module]:
    return {task: network if task == manifest.task else network.get_submodule("imputer") for task in manifest.tasks}
