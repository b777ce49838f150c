"""The Open Inference Protocol, through Triton's own client."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from tritonclient import http as triton

import gapcast
from tests import generated
from tests.serving import metric, running

VALUES = np.where(
    np.random.default_rng(0).random((3, 60, 2)) < 0.2, np.nan, generated.hourly(0.5, 6, 60).reshape(3, 2, 60).mT
)
GENERAL = gapcast.load("general")
either_way = pytest.mark.parametrize("binary", [False, True], ids=["json", "binary"])


@pytest.fixture
def client(shipped):
    with triton.InferenceServerClient(shipped.base_url.netloc.decode()) as opened:
        yield opened


def tensor(name, array, binary=True):
    kind = triton.np_to_triton_dtype(array.dtype)
    return triton.InferInput(name, list(array.shape), kind).set_data_from_numpy(array, binary_data=binary)


def test_health_and_metadata(client, shipped):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.get_server_metadata() == {
        "name": "gapcast",
        "version": gapcast.__version__,
        "extensions": ["binary_tensor_data"],
    }
    version = shipped.get("/models/gait").json()["version"]
    assert [client.is_model_ready(*each) for each in (["gait"], ["gait", version], ["gait", "1"], ["none"])] == [
        True,
        True,
        False,
        False,
    ]
    described = client.get_model_metadata("gait")
    assert described["inputs"][0] == {"name": "values", "datatype": "FP32", "shape": [-1, -1, 13]}
    assert {"name": "probabilities", "datatype": "FP32", "shape": [-1, 4]} in described["outputs"]


@either_way
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_an_imputation_is_pythons(client, binary, kind):
    values = VALUES.astype(kind)
    names = ["values", "mask", "upper", "quantiles", "samples", "totals.values", "below.any"]
    options = {"passes": 0, "quantiles": "0.1,0.9", "samples": 5, "totals": 24, "below": 48}
    outputs = [triton.InferRequestedOutput(name, binary_data=binary) for name in names]
    answer = client.infer(
        "general", [tensor("values", values, binary)], outputs=outputs, parameters=options, request_id="7"
    )
    result = GENERAL.impute(values, **options)
    quantiles = np.stack(list(result.quantiles.values()), axis=1)
    expected = [
        result.values,
        result.mask,
        result.upper,
        quantiles,
        result.samples,
        result.totals.values,
        result.below.any,
    ]
    assert [each["name"] for each in answer.get_response()["outputs"]] == names
    assert (answer.get_response()["id"], answer.as_numpy("values").dtype) == ("7", kind)
    for name, each in zip(names, expected, strict=True):
        np.testing.assert_allclose(answer.as_numpy(name), each, rtol=1e-4, atol=1e-3, err_msg=name)


def test_a_mask_marks_gaps_and_a_silent_series_is_nan(client, shipped):
    mask = ~np.isnan(VALUES) & (np.arange(3) != 1)[:, None, None]
    inputs = [tensor("values", np.where(mask, VALUES, -1)), tensor("mask", mask)]
    answer = client.infer("general", inputs, parameters={"task": "forecast", "horizon": 5})
    expected = GENERAL.forecast(np.where(mask, VALUES, np.nan), horizon=5)
    for name in ("values", "lower", "existence", "silent"):
        np.testing.assert_allclose(answer.as_numpy(name), getattr(expected, name), rtol=1e-4, atol=1e-5)
    assert np.isnan(answer.as_numpy("values")[1]).all()
    assert "not answered" in json.loads(answer.get_response()["parameters"]["notes"])[0]
    assert metric(
        shipped, "gapcast_request_duration_seconds_count", endpoint="/v2/models/{name}/infer", model="general-forecast"
    )


@either_way
def test_a_class_has_its_label_as_text(client, binary):
    values, names = VALUES[:, :11].astype(np.float32), ["gyro_x", "accel_z"]
    outputs = [triton.InferRequestedOutput(name, binary_data=binary) for name in ("label", "probabilities")]
    answer = client.infer(
        "gait", [tensor("values", values, binary)], outputs=outputs, parameters={"channels": ",".join(names)}
    )
    expected = gapcast.load("gait").classify(values, channels=names)
    assert answer.as_numpy("label").astype(str).tolist() == expected.label.tolist()
    np.testing.assert_allclose(answer.as_numpy("probabilities"), expected.probabilities, atol=1e-4)


def test_a_large_json_answer_is_whole(client):
    values = np.tile(VALUES, (200, 1, 1))
    outputs = [triton.InferRequestedOutput(name, binary_data=False) for name in ("values", "mask")]
    answer = client.infer("general", [tensor("values", values)], outputs=outputs)
    np.testing.assert_array_equal(answer.as_numpy("mask"), ~np.isnan(values))


@pytest.mark.parametrize(
    ("model", "inputs", "parameters", "message"),
    [
        ("gait", [tensor("values", VALUES)], {}, "expected series × steps × 13 channels"),
        ("general", [tensor("readings", VALUES)], {}, "expected 'values'"),
        ("general", [tensor("values", np.ones((1, 3, 1), np.int32))], {}, "FP32 or FP64"),
        ("general", [tensor("values", VALUES), tensor("mask", np.ones((1, 2, 3), bool))], {}, "the shape of 'values'"),
        ("general", [tensor("values", VALUES)], {"task": "guess"}, "task: expected one of"),
        ("general", [tensor("values", VALUES)], {"level": 2}, "level:"),
        ("nothing", [tensor("values", VALUES)], {}, "model: expected one of"),
    ],
)
def test_a_mistake_reaches_the_client_as_the_protocols_error(client, model, inputs, parameters, message):
    with pytest.raises(triton.InferenceServerException, match=message):
        client.infer(model, inputs, parameters=parameters)


@pytest.mark.parametrize(
    "given",
    [
        {"data": [1, 2]},
        {"data": [1, "2", 3]},
        {"data": [[1], [2, 3], {}]},
        {"parameters": {"binary_data_size": 12}},
        {},
    ],
)
def test_data_that_does_not_fill_its_shape_is_refused(shipped, given):
    body = {"inputs": [{"name": "values", "datatype": "FP32", "shape": [1, 3, 1], **given}]}
    response = shipped.post("/v2/models/general/infer", json=body)
    assert (response.status_code, "expected 3 numbers" in response.json()["error"]) == (422, True)


def test_keys_and_limits_apply():
    with (
        running(GAPCAST_API_KEY="sesame", GAPCAST_MAX_CELLS="300") as http,
        triton.InferenceServerClient(http.base_url.netloc.decode()) as client,
    ):
        assert client.is_server_ready()
        with pytest.raises(triton.InferenceServerException, match="Bearer"):
            client.infer("general", [tensor("values", VALUES[:1])])
        with pytest.raises(triton.InferenceServerException, match="the limit is 300"):
            client.infer("general", [tensor("values", VALUES)], headers={"Authorization": "Bearer sesame"})


def test_the_manuals_example_fills_its_gap(shipped):
    page = (Path(__file__).parents[2] / "docs/http.md").read_text()
    code, names = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {}
    exec(code.replace("localhost:8000", shipped.base_url.netloc.decode()), names)
    assert names["answer"].as_numpy("values")[0, 2, 0] == pytest.approx(3, abs=0.3)
