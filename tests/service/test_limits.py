"""Small bodies that would grow huge are refused before they do."""

import io
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from gapcast.tables.media import Format
from tests.service.extremes import kilobytes
from tests.serving import running

ROWS = 30_000_000


def parquet(table):
    sink = io.BytesIO()
    pa.parquet.write_table(table, sink, compression="zstd", store_schema=False)
    return Format.PARQUET.value, sink.getvalue()


def arrow(table, compression=None):
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table)
    return Format.ARROW.value, sink.getvalue()


def zeros():
    return pa.table({"x": np.zeros(ROWS)})


def one_long_text():
    return pa.table({"x": np.zeros(5000), "note": pa.DictionaryArray.from_arrays(np.zeros(5000, int), ["a" * 200_000])})


def one_long_list(items):
    return pa.table({"x": [0.0], "list": pa.ListArray.from_arrays([0, ROWS], items)})


BODIES = {
    "parquet zeros": lambda: parquet(zeros()),
    "parquet text": lambda: parquet(one_long_text()),
    "parquet list": lambda: parquet(one_long_list(np.zeros(ROWS))),
    "arrow zstd": lambda: arrow(zeros(), "zstd"),
    "arrow lz4": lambda: arrow(zeros(), "lz4"),
    "arrow nulls": lambda: arrow(pa.table({"x": pa.nulls(10 * ROWS)})),
    "arrow list of nulls": lambda: arrow(one_long_list(pa.nulls(ROWS))),
    "arrow text": lambda: arrow(one_long_text()),
    "csv blank lines": lambda: ("text/csv", ",".join(f"c{n}" for n in range(500)).encode() + b"\n" * 200_000 + b"1"),
    "json empty lists": lambda: ("application/json", b'{"series": [{"values": [' + b"[]," * 5_000_000 + b"[]]}]}"),
    "json grid": lambda: (
        "application/json",
        b'{"freq": 1, "series": [{"values": [1, 2], "timestamps": [0, 4000000000]}]}',
    ),
}


@pytest.fixture(scope="module")
def limited():
    with running(GAPCAST_MAX_CELLS="200000") as client:
        for kind, body in (parquet(pa.table({"x": [1.0]})), arrow(pa.table({"x": [1.0]}), "zstd")):
            client.post("/impute", content=body, headers={"content-type": kind}).raise_for_status()
        yield client


def peak_megabytes(http):
    return kilobytes(http, "VmHWM") / 1000


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads the peak memory from /proc")
@pytest.mark.parametrize("name", BODIES)
def test_a_body_that_expands_hugely_is_refused_within_100_mb(limited, name):
    (kind, body), before = BODIES[name](), peak_megabytes(limited)
    response = limited.post("/impute", content=body, headers={"content-type": kind})
    assert (response.status_code, response.json()["code"]) == (413, "too_many_cells")
    assert peak_megabytes(limited) < before + 100


@pytest.mark.parametrize(("depth", "status"), [(1000, 422), (100_000, 400)])
@pytest.mark.parametrize("template", ['{"series": [{"values": %s}]}', '{"series": [{"values": [1], "id": %s}]}'])
def test_deep_nesting_is_refused(limited, template, depth, status):
    assert limited.post("/impute", content=template % ("[" * depth + "]" * depth)).status_code == status


def test_a_models_name_never_reaches_the_file_system(limited, bundles):
    response = limited.post("/impute", json={"model": str(bundles / "weather"), "series": [{"values": [1]}]})
    assert response.status_code == 404
