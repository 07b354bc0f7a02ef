"""A hash of a function and of all that it calls or reads. Neither its file's place nor the rest of that file counts."""

import dis
import enum
import hashlib
import re
import zlib
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import numba
import numpy as np

from orbway.runtime.compiling._numba import function_of

_known: dict[FunctionType, str] = {}
_PLAIN = (int, float, str, slice, np.generic, np.dtype, numba.types.Type)
_READS_CONSTANT = re.compile(rb"\x%02x*[%b]" % (dis.EXTENDED_ARG, re.escape(bytes(dis.hasconst))))
_START, _NOTHING = bytes([dis.opmap["RESUME"], 0]), bytes([dis.opmap["NOP"], 0])


def short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def is_ours(function: object) -> bool:
    return isinstance(function, FunctionType) and function.__module__.startswith("orbway.")


def fingerprint(value: Any, callers: tuple[FunctionType, ...] = ()) -> str:
    """Stands for all that a value puts into compiled code."""
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{zlib.crc32(value.tobytes())}"
    if isinstance(value, tuple | list):
        return short_hash([fingerprint(member, callers) for member in value])
    if isinstance(value, enum.EnumType):
        return repr(list(value))
    function = function_of(value)
    if not is_ours(function) or function in callers:
        return f"{getattr(value, '__name__', type(value).__name__)}{getattr(value, '_fields', '')}"
    if function not in _known:
        _known[function] = fingerprint(list(_parts(function)), (*callers, function))
    return _known[function]


def _parts(function: FunctionType) -> Iterator[object]:
    yield from (function.__qualname__, vars(function).get("compiled_as"), function.__defaults__)
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    for code in _codes_in(function.__code__):
        yield from (*_instructions(code), " ".join(code.co_names))
        yield from (function.__globals__[name] for name in code.co_names if name in function.__globals__)


def _instructions(code: CodeType) -> Iterator[object]:
    """The constants that are read, and the bytecode without their numbers.

    A docstring shifts those numbers, and `python -OO` leaves an empty instruction in its place.
    """
    prologue, start, body = code.co_code.partition(_START)
    while body.startswith(_NOTHING):
        body = body.removeprefix(_NOTHING)
    bytecode = prologue + start + body
    operations, operands = bytecode[::2], bytearray(bytecode[1::2])
    for found in _READS_CONSTANT.finditer(operations):
        place = slice(*found.span())
        yield code.co_consts[int.from_bytes(operands[place])]
        operands[place] = bytes(len(found[0]))
    yield (operations + operands).hex()


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)
