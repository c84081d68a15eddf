"""The tensors of an ONNX file, without its graph. An ONNX runtime would be a second engine of 90 MB."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Field numbers from onnx.proto: of the model, of its graph, and of a tensor.
_GRAPH = 7
_TENSOR = 5
_DIMENSION, _NUMBER_TYPE, _FLOATS, _INTEGERS, _NAME, _BYTES = 1, 2, 4, 5, 8, 9
_NUMBER_TYPES = {1: "<f4", 2: "u1", 3: "i1", 10: "<f2"}
# Protocol Buffers' wire types.
_VARIABLE_INTEGER, _WITH_LENGTH = 0, 2
_FIXED_LENGTHS = {1: 8, 5: 4}


def read_tensors(path: Path) -> dict[str, NDArray[Any]]:
    """By name. Raises `ValueError` or `LookupError` for a file that is damaged or no ONNX model."""
    graph = dict(_fields(memoryview(path.read_bytes())))[_GRAPH]
    tensors = {}
    for tensor in (list(_fields(value)) for number, value in _fields(graph) if number == _TENSOR):
        fields = dict(tensor)
        if kind := _NUMBER_TYPES.get(fields[_NUMBER_TYPE]):
            shape = [value for number, value in tensor if number == _DIMENSION]
            tensors[bytes(fields[_NAME]).decode()] = _numbers(fields, kind).reshape(shape)
    return tensors


def _numbers(fields: dict[int, Any], kind: str) -> NDArray[Any]:
    if _INTEGERS not in fields:
        return np.frombuffer(fields[_BYTES if _BYTES in fields else _FLOATS], kind)
    packed = bytes(fields[_INTEGERS])
    if packed.isascii():  # Each integer is then one byte.
        return np.frombuffer(packed, "u1").astype(kind)
    integers, place = [], 0
    while place < len(packed):
        integer, place = _integer(packed, place)
        integers.append(integer)
    return np.array(integers, np.uint64).astype(kind)


def _fields(message: memoryview) -> Iterator[tuple[int, Any]]:
    """The number and the value of each field: an integer, or bytes."""
    place = 0
    while place < len(message):
        key, place = _integer(message, place)
        number, wire_type = divmod(key, 8)
        if wire_type == _VARIABLE_INTEGER:
            integer, place = _integer(message, place)
            yield number, integer
            continue
        if wire_type == _WITH_LENGTH:
            length, place = _integer(message, place)
        else:
            length = _FIXED_LENGTHS.get(wire_type, len(message))
        if place + length > len(message):
            raise ValueError("the file is cut off, or is no ONNX model")
        yield number, message[place : place + length]
        place += length


def _integer(data: bytes | memoryview, place: int) -> tuple[int, int]:
    """The integer that starts there, seven bits to a byte, and the place after it."""
    value = shift = 0
    while data[place] & 0x80:
        value |= (data[place] & 0x7F) << shift
        place, shift = place + 1, shift + 7
    return value | data[place] << shift, place + 1
