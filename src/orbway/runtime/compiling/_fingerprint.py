"""A hash of a function and of all that it calls or reads. Neither its file's place nor the rest of that file counts."""

import enum
import hashlib
import zlib
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import numba
import numpy as np

from orbway.runtime.compiling._numba import function_of

_known: dict[FunctionType, str] = {}


def short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def is_ours(function: object) -> bool:
    return isinstance(function, FunctionType) and function.__module__.startswith("orbway.")


def fingerprint(value: Any, callers: tuple[FunctionType, ...] = ()) -> str:
    """Stands for all that a value puts into compiled code."""
    if isinstance(value, int | float | str | np.generic | np.dtype | numba.types.Type):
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
        yield from (code.co_code.hex(), " ".join(code.co_names))
        yield from (constant for constant in code.co_consts if constant != function.__doc__ or not constant)
        yield from (function.__globals__[name] for name in code.co_names if name in function.__globals__)


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)
