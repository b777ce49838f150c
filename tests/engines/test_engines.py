"""Every engine on every device that is present, against ONNX Runtime on the CPU. Uses only the shipped bundles."""

import os
from functools import cache, partial

import numpy as np
import onnx
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from gapcast.bundle.storage import Bundle, find_bundle, graph_name
from gapcast.engines import onnx_engine
from gapcast.engines.engine import buckets, in_bucket
from gapcast.engines.onnx_engine import OnnxEngine
from gapcast.errors import EngineError
from gapcast.inference.examples import example_inputs
from gapcast.inference.predictor import Predictor
from gapcast.models.networks import load_network, modules_by_task
from gapcast.models.torch_engine import TorchEngine

GRAPHS = [
    ("gait", "classify"),
    ("gait", "impute"),
    ("parking", "forecast"),
    ("general-impute", "impute"),
    ("general-forecast", "forecast"),
]


class BoundOnTheHost(OnnxEngine):
    """The GPU's path of buckets and bindings, on the one device that every machine has."""

    def __init__(self, bundle):
        self.device = "cpu"
        sessions = {task: onnx_engine._open(bundle.files[graph_name(task)], None) for task in bundle.manifest.tasks}
        self._graphs = {task: onnx_engine.BoundGraph(session, "cpu", 0) for task, session in sessions.items()}


ENGINES = {
    "onnx bound on cpu": (BoundOnTheHost, 1e-4),
    "torch on cpu": (partial(TorchEngine, device="cpu"), 1e-4),
    "torch half on cpu": (partial(TorchEngine, device="cpu", half=True), 1e-2),
    "onnx on cuda": (partial(OnnxEngine, device="cuda"), 1e-4),
    "torch on cuda": (partial(TorchEngine, device="cuda", half=False), 1e-2),  # cuDNN uses TF32
    "torch half on cuda": (partial(TorchEngine, device="cuda"), 1e-2),
}


@cache
def shipped(name):
    bundle = Bundle.read(find_bundle(name))
    return bundle, OnnxEngine(bundle, "cpu")


def assert_same(found, expected, tolerance):
    assert found.keys() == expected.keys()
    for name in expected.keys() - {"surprise"}:  # a ratio of two small errors
        np.testing.assert_allclose(found[name], expected[name], atol=tolerance, rtol=10 * tolerance, err_msg=name)


@pytest.mark.parametrize("kind", ENGINES)
@pytest.mark.parametrize(("name", "task"), GRAPHS)
def test_each_engine_gives_the_cpus_answers_as_shapes_come_and_go(kind, name, task):
    (bundle, reference), (open_engine, tolerance) = shipped(name), ENGINES[kind]
    try:
        engine = open_engine(bundle)
    except EngineError as error:
        if "cuda" not in kind or os.environ.get("GAPCAST_TEST_CUDA"):
            raise
        pytest.skip(error.detail)
    Predictor(bundle, engine).warm()
    window, answers = bundle.manifest.window, []
    for turn, shape in enumerate([(1, window, 10), (3, window // 2, 0), (4, window // 2, 0)] * 3):
        inputs = dict(example_inputs(bundle.manifest, task, *shape))
        inputs["values"] = inputs["values"] * (1 - turn / 10)
        answers.append((engine.run(task, inputs), reference.run(task, inputs)))
    for found, expected in answers:  # afterwards, since a later call must not overwrite an earlier answer
        assert_same(found, expected, tolerance)


@pytest.mark.parametrize(("name", "task"), GRAPHS)
def test_a_graph_fixed_to_a_recurring_shape_gives_the_same_answers(name, task, monkeypatch):
    monkeypatch.setattr(onnx_engine, "_HOT_CALLS", 2)
    bundle, _ = shipped(name)
    engine, inputs = OnnxEngine(bundle, "cpu"), example_inputs(bundle.manifest, task, 1, 9, 2)
    assert_same(engine.run(task, inputs), engine.run(task, inputs), 1e-4)
    assert len(engine._graphs[task]._fixed) == 1


@pytest.mark.parametrize(("name", "task"), GRAPHS)
def test_no_network_moves_data_to_or_from_the_host_which_a_cuda_graph_cannot_capture(name, task):
    bundle, _ = shipped(name)
    module = modules_by_task(load_network(bundle).to("meta"), bundle.manifest)[task]
    inputs = example_inputs(bundle.manifest, task, 2, 9, 2)
    tensors = {key: torch.from_numpy(each).to("cpu" if key == "periods" else "meta") for key, each in inputs.items()}
    crossings = []

    class Watch(TorchDispatchMode):
        """Reading a value of the meta device raises by itself."""

        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            result = op(*args, **(kwargs or {}))
            leaves = torch.utils._pytree.tree_leaves([args, result])
            if len({each.device for each in leaves if isinstance(each, torch.Tensor) and each.ndim}) > 1:
                crossings.append(op)
            return result

    with torch.no_grad(), Watch():
        module(**tensors)
    assert crossings == []


def test_a_gpu_is_given_few_sizes_of_call_each_filled_with_the_last_row():
    rows = {"values": np.arange(5.0)[:, None].repeat(1000, axis=1)}
    assert buckets(rows) == [1, 4, 32, 250]
    assert in_bucket(rows)["values"][:, 0].tolist() == [0, 1, 2, 3, *[4] * 28]


@pytest.mark.parametrize(("name", "task"), GRAPHS)
def test_no_graph_pads_integers_which_would_leave_the_gpu(name, task):
    graph = onnx.shape_inference.infer_shapes(onnx.load_from_string(shipped(name)[0].files[graph_name(task)])).graph
    types = {each.name: each.type.tensor_type.elem_type for each in graph.value_info}
    assert onnx.TensorProto.INT64 not in {types[node.output[0]] for node in graph.node if node.op_type == "Pad"}
