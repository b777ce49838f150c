"""A network that gapcast has never heard of is served from its manifest alone."""

import numpy as np
import polars as pl
import pytest
from onnx import TensorProto, helper

import gapcast
from gapcast.bundle.manifest import Manifest
from gapcast.bundle.signature import Graph, Signature
from gapcast.bundle.storage import Bundle
from gapcast.errors import InputError
from tests.serving import gapcast_command, running

TABLE = pl.DataFrame({"a": [0.0, 10, None, 20, 50], "b": [None, 1.0, 2, 3, 10]})


def window_mean():
    """Fills each gap with the mean of its window's readings, and expects an error of one scaled unit."""
    nodes = [
        helper.make_node("Constant", [], ["steps"], value_ints=[1]),
        helper.make_node("Constant", [], ["one"], value_float=1.0),
        helper.make_node("Cast", ["mask"], ["seen"], to=TensorProto.FLOAT),
        helper.make_node("ReduceSum", ["values", "steps"], ["total"]),
        helper.make_node("ReduceSum", ["seen", "steps"], ["count"]),
        helper.make_node("Div", ["total", "count"], ["mean"]),
        helper.make_node("Shape", ["values"], ["shape"]),
        helper.make_node("Expand", ["mean", "shape"], ["value"]),
        helper.make_node("Expand", ["one", "shape"], ["scale"]),
    ]
    kinds = {
        "values": TensorProto.FLOAT,
        "mask": TensorProto.BOOL,
        "value": TensorProto.FLOAT,
        "scale": TensorProto.FLOAT,
    }
    cells = [helper.make_tensor_value_info(name, kind, ["batch", "step", 1]) for name, kind in kinds.items()]
    graph = helper.make_graph(nodes, "window mean", cells[:2], cells[2:])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10).SerializeToString()


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    graphs = {"impute": Graph(inputs=("mask", "values"), outputs=("value", "scale"))}
    signature = Signature(graphs=graphs, channels="apart", scale="series", bounds=None)
    manifest = Manifest(task="impute", architecture="window mean", signature=signature, window=16, channels=[])
    folder = tmp_path_factory.mktemp("bundles") / "toy"
    Bundle("toy", manifest, {"impute.onnx": window_mean()}).write(folder)
    return folder


def test_python_the_command_and_http_serve_it(toy, tmp_path):
    TABLE.write_csv(tmp_path / "in.csv")
    done = gapcast_command("impute", toy, tmp_path / "in.csv")
    assert done.returncode == 0, done.stderr
    with running(toy) as http:
        (answer,) = http.post("/impute", json={"series": [{"values": TABLE.rows()}]}).json()["series"]
        assert http.get("/models/toy").json()["architecture"] == "window mean"
        remote = gapcast.Client(str(http.base_url)).model("toy").impute(TABLE).to_frame()
    assert (answer["values"][2][0], answer["values"][0][1]) == pytest.approx((20, 4))
    for table in (gapcast.load(toy).impute(TABLE).to_frame(), pl.read_csv(done.stdout.encode()), remote):
        np.testing.assert_allclose(table.select("a", "b"), answer["values"], rtol=1e-6)
        assert table["a_upper"][2] == pytest.approx(20 + (45.5 - 1.5) / 2)  # half the 5–95% range


def test_what_its_signature_lacks_is_refused(toy):
    with pytest.raises(InputError, match="makes no masked passes"):
        gapcast.load(toy).impute(TABLE, anomalies=True)
