"""The protocol's bodies: a JSON header, and then the bytes of any tensors that are binary."""

import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError
from pydantic_core import from_json

from gapcast.errors import InputError, UnreadableError, explain, listing, quote
from gapcast.service.asked import Reply
from gapcast.service.bodies import JSON
from gapcast.service.json_pieces import Long, by_rows, encode
from gapcast.service.sizing import check_json

HEADER_LENGTH = "Inference-Header-Content-Length"
_TYPES = {"BOOL": "?", "UINT8": "u1", "INT8": "i1", "INT32": "<i4", "INT64": "<i8", "FP32": "<f4", "FP64": "<f8"}
_NAMES = {np.dtype(kind): name for name, kind in _TYPES.items()} | {np.dtype(object): "BYTES"}

Parameters = dict[str, bool | int | float | str]


class Output(BaseModel):
    name: str
    parameters: Parameters = {}


class Input(Output):
    shape: list[NonNegativeInt] = Field(max_length=3)
    datatype: str
    data: Any = None


class InferRequest(BaseModel):
    id: str | None = Field(None, max_length=1000)
    parameters: Parameters = {}
    inputs: list[Input] = Field(min_length=1, max_length=2)
    outputs: list[Output] = Field([], max_length=50)

    def is_binary(self, output: str) -> bool:
        own = next((each.parameters for each in self.outputs if each.name == output), {})
        return bool(own.get("binary_data", self.parameters.get("binary_data_output")))


def read_message(body: bytes, header_length: str | None) -> tuple[InferRequest, dict[str, NDArray[Any]]]:
    """The header, and the inputs by name."""
    if header_length is not None and not (header_length.isdecimal() and len(header_length) < 12):
        raise InputError(f"{HEADER_LENGTH}: expected a number of bytes, found {quote(header_length)}")
    end = len(body) if header_length is None else int(header_length)
    check_json(header := body[:end])
    try:
        request = InferRequest.model_validate(from_json(header, allow_inf_nan=True))  # clients write a gap as NaN
    except ValidationError as error:
        raise explain(error) from None
    except ValueError as error:
        raise UnreadableError(f"the body is not JSON: {error}", "invalid_json") from None

    tensors, rest = {}, memoryview(body)[end:]
    for each in request.inputs:
        size = each.parameters.get("binary_data_size", 0)
        size = size if isinstance(size, int) and size > 0 else 0
        tensors[each.name], rest = _tensor(each, rest[:size]), rest[size:]
        each.data = None
    if len(rest):
        raise InputError(f"the body has {len(rest):,} bytes that no input's binary_data_size accounts for")
    return request, tensors


def _tensor(given: Input, binary: memoryview) -> NDArray[Any]:
    place = f"input {quote(given.name)}"
    if (kind := _TYPES.get(given.datatype)) is None:
        raise InputError(f"{place}: expected one of the types {listing(_TYPES)}, found {quote(given.datatype)}")
    try:
        if given.data is None:
            return np.frombuffer(binary, kind).reshape(given.shape)
        numbers = np.array(given.data, object)
        is_complete = numbers.size == math.prod(given.shape)
        if is_complete and str not in set(map(type, numbers.flat)):  # NumPy would read text as a number
            with np.errstate(over="ignore"):
                return numbers.astype(kind).reshape(given.shape)
    except (TypeError, ValueError, OverflowError):
        pass
    detail = f"expected {math.prod(given.shape):,} numbers of the type {given.datatype}, for the shape {given.shape}"
    raise InputError(f"{place}: {detail}", "shape_mismatch")


def write_message(header: dict[str, Any], tensors: Mapping[str, NDArray[Any]], request: InferRequest) -> Reply:
    outputs: list[dict[str, Any]] = []
    binaries = []
    for name, tensor in tensors.items():
        outputs.append({"name": name, "datatype": _NAMES[tensor.dtype], "shape": tensor.shape})
        if request.is_binary(name):
            binaries.append(_as_bytes(tensor))
            outputs[-1]["parameters"] = {"binary_data_size": len(binaries[-1])}
        else:
            outputs[-1]["data"] = tensor.ravel().tolist() if tensor.dtype == object else by_rows(tensor.ravel())
    is_long = any(isinstance(each.get("data"), Long) for each in outputs)
    text = encode({**header, "outputs": Long(len(outputs), 2**30, outputs.__getitem__) if is_long else outputs})
    if not binaries:
        return Reply(text, JSON)
    text = text if isinstance(text, bytes) else b"".join(text)
    return Reply(b"".join([text, *binaries]), "application/octet-stream", {HEADER_LENGTH: str(len(text))})


def _as_bytes(tensor: NDArray[Any]) -> bytes:
    if tensor.dtype != object:
        return tensor.tobytes()
    texts = (each.encode() for each in tensor.flat)
    return b"".join(struct.pack("<I", len(each)) + each for each in texts)
