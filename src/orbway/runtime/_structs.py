"""Bundles of arrays that kernels take by reference.

Numba unpacks every array of a NamedTuple at each call from Python, and copies them all again at each call between
compiled functions. A Struct is packed once, into 64-bit words, and after that only their address is passed.
"""

import dataclasses
import functools
import itertools
import zlib
from array import array
from collections.abc import Iterable, Iterator
from ctypes import addressof, c_char
from struct import pack
from typing import Any, Self, dataclass_transform

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import NativeValue, infer_getattr, lower_getattr_generic, models, register_model, unbox

from orbway.runtime.compiling._numba import AttributeTemplate, array_from, cgutils

_WORD = ir.IntType(64)
_TRUTH, _WHOLE = (bool, np.bool_), (int, np.integer, np.bool_)
_known_types: dict[tuple[object, ...], Any] = {}
"""Of Structs and tuples, by their class and the ids of their members' types, which Numba is slow to hash."""


@dataclass_transform(frozen_default=True, eq_default=False)
class Struct:
    """A frozen dataclass of contiguous arrays, numbers, tuples and other Structs. Kernels can read but not make one."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self._members().values())

    def replaced(self, **changes: Any) -> Self:
        """A copy with other members. Unless that changes a type, only those are packed anew."""
        packed, words = vars(self), list(vars(self)["_words"])
        for name, value in changes.items():
            (first, kind), own = packed["_numba_type_"].fields[name], list[int]()
            if _append(value, own) is not kind:
                return type(self)(**self._members() | changes)
            words[first : first + len(own)] = own
        copy = object.__new__(type(self))
        vars(copy).update(self._members(), **changes)
        copy._hold(words, packed["_numba_type_"])
        return copy

    def _members(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # type: ignore[attr-defined]

    def __post_init__(self) -> None:
        """Packs it now, since Numba would swallow a Ctrl-C that struck while it asked for these."""
        words: list[int] = []
        self._hold(words, _append_members(type(self), vars(self).values(), words))

    def _hold(self, words: list[int], kind: Any) -> None:
        memory = array("q", words)
        vars(self).update(_words=words, _memory=memory, _address=memory.buffer_info()[0], _numba_type_=kind)


class StructType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, fields: tuple[tuple[str, Any], ...]) -> None:
        offsets = itertools.accumulate((_size(kind) for _, kind in fields), initial=0)
        self.fields = {field: (offset, kind) for (field, kind), offset in zip(fields, offsets, strict=False)}
        """The first word and the type of each."""
        super().__init__(f"{name}_{zlib.crc32(repr(fields).encode()):08x}")


struct_type = functools.cache(StructType)


@functools.cache
def _array_type(dtype: np.dtype[Any], dimensions: int, writeable: bool) -> Any:
    return types.Array(numba.from_dtype(dtype), dimensions, "C", readonly=not writeable)


def _append_members(owner: Any, members: Iterable[Any], words: list[int]) -> Any:
    """`_append`, for those of a Struct or a tuple of the class `owner`."""
    kinds = [_append(member, words) for member in members]
    if (key := (owner, *map(id, kinds))) not in _known_types:
        if issubclass(owner, Struct):
            kind = struct_type(owner.__name__, tuple(zip(owner.__dataclass_fields__, kinds, strict=True)))
        else:
            kind = types.BaseTuple.from_types(kinds, owner)
        # The members' types are kept, so that no others can come to have their ids.
        _known_types[key] = kind, kinds
    return _known_types[key][0]


def _append(value: Any, words: list[int]) -> Any:
    """Add the words of a value, and give its type."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        assert flags.c_contiguous
        # The first is four times as quick, but takes only an array that has something to write to.
        is_open = flags.writeable and value.size
        words.append(addressof(c_char.from_buffer(value)) if is_open else value.ctypes.data)  # type: ignore[arg-type]
        words += value.shape
        return _array_type(value.dtype, value.ndim, flags.writeable)
    if isinstance(value, Struct):
        packed = vars(value)
        words += packed["_words"]
        return packed["_numba_type_"]
    if isinstance(value, tuple):
        return _append_members(type(value), value, words)
    if isinstance(value, float):
        words.append(int.from_bytes(pack(">d", value), signed=True))
        return types.float64
    assert isinstance(value, _WHOLE)
    words.append(int(value))
    return types.boolean if isinstance(value, _TRUTH) else types.int64


def _size(kind: Any) -> int:
    if isinstance(kind, StructType):
        return sum(_size(member) for _, member in kind.fields.values())
    if isinstance(kind, types.BaseTuple):
        return sum(map(_size, kind))
    return 1 + int(kind.ndim) if isinstance(kind, types.Array) else 1


def _load(context: Any, builder: Any, words: Any, offset: int, kind: Any) -> Any:
    def loaded(index: int, what: Any = _WORD) -> Any:
        value = builder.load(builder.bitcast(builder.gep(words, [_WORD(offset + index)]), what.as_pointer()))
        # Otherwise every store to an array would make the compiler fetch all addresses again.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    def members() -> Iterator[Any]:
        at = offset
        for member in kind:
            yield _load(context, builder, words, at, member)
            at += _size(member)

    if isinstance(kind, StructType):
        return builder.gep(words, [_WORD(offset)])
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, list(members()))
    if not isinstance(kind, types.Array):
        return (
            cgutils.is_not_null(builder, loaded(0))
            if kind == types.boolean
            else loaded(0, context.get_value_type(kind))
        )
    data = loaded(0, context.get_data_type(kind.dtype).as_pointer())
    return array_from(context, builder, kind, data, [loaded(1 + axis) for axis in range(kind.ndim)])


@register_model(StructType)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: StructType) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        return kind.fields[name][1] if name in kind.fields else None


@lower_getattr_generic(StructType)  # type: ignore[untyped-decorator]
def read_field(context: Any, builder: Any, kind: StructType, words: Any, name: str) -> Any:
    return _load(context, builder, words, *kind.fields[name])


@unbox(StructType)  # type: ignore[untyped-decorator]
def unbox_struct(_: StructType, struct: Any, unboxing: Any) -> Any:
    builder, python = unboxing.builder, unboxing.pyapi
    address, words = python.object_getattr_string(struct, "_address"), cgutils.alloca_once(builder, _WORD.as_pointer())
    with cgutils.if_likely(builder, cgutils.is_not_null(builder, address)):
        builder.store(builder.bitcast(python.long_as_voidptr(address), _WORD.as_pointer()), words)
        python.decref(address)
    return NativeValue(builder.load(words), is_error=cgutils.is_null(builder, address))
