"""The catalogue: each kernel with the types that it is called with, so that it can be compiled before its first call.

`make catalogue` records it from a rehearsal. It is a guide to what to compile, and no result depends on it: a signature
that it lacks is compiled when it is needed.
"""

import ast
import functools
import json
import pkgutil
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types

from orbway.runtime._structs import StructType, read_field, struct_type, unbox_struct
from orbway.runtime.compiling._fingerprint import fingerprint, short_hash
from orbway.runtime.compiling._numba import Kernel

FILE = Path(__file__).with_name("catalogue.json")
_ARRAY = re.compile(r"(const )?(\w+)\[(\d+)([CFA])\]")


class Entry(NamedTuple):
    """A kernel and the types of its arguments."""

    kernel: Kernel
    signature: tuple[Any, ...]

    @property
    def key(self) -> str:
        """The same in every process, and whatever the kernel's code is."""
        return f"{_path_of(self.kernel)}({', '.join(map(_spelled, self.signature))})"

    @property
    def file_name(self) -> str:
        return _file_name(self)


@functools.cache
def _file_name(entry: Entry) -> str:
    sources = fingerprint([entry.kernel, read_field, unbox_struct])
    return f"{entry.kernel.__name__}-{short_hash((entry.key, sources, [*map(_layout, entry.signature)]))}"


def _path_of(named: Any) -> str:
    return f"{named.__module__.removeprefix('orbway.')}:{named.__qualname__}"


def _named(path: str) -> Any:
    return pkgutil.resolve_name(f"orbway.{path}")


def _members(kind: Any) -> dict[str, Any]:
    """The fields of a Struct or a NamedTuple."""
    if isinstance(kind, StructType):
        return {name: member for name, (_, member) in kind.fields.items()}
    return dict(zip(kind.fields, kind, strict=True)) if isinstance(kind, types.BaseNamedTuple) else {}


@functools.cache
def _layout(kind: Any) -> str:
    members = kind if isinstance(kind, types.BaseTuple) else _members(kind).values()
    return short_hash([_spelled(kind), *_members(kind), *map(_layout, members)])


@functools.cache
def _spelled(kind: Any) -> str:
    if isinstance(kind, types.Array):
        return f"{'' if kind.mutable else 'const '}{_spelled(kind.dtype)}[{kind.ndim}{kind.layout}]"
    if isinstance(kind, types.Record):
        return f"record_{short_hash(str(kind))[:8]}"
    if isinstance(kind, types.BaseNamedTuple):
        return f"{_path_of(kind.instance_class)}#{short_hash([*map(_spelled, kind)])[:4]}"
    return f"<{' '.join(map(_spelled, kind))}>" if isinstance(kind, types.BaseTuple) else str(kind)


def text_of(groups: Mapping[str, Iterable[Entry]]) -> str:
    """The catalogue's JSON. Under "types" stand the members of every Struct, tuple and record."""
    composites: dict[str, object] = {}

    def note(kind: Any) -> str:
        if members := _members(kind):
            composites[_spelled(kind)] = {name: note(member) for name, member in members.items()}
        elif isinstance(kind, types.BaseTuple):
            composites[_spelled(kind)] = [*map(note, kind)]
        elif isinstance(kind, types.Array) and isinstance(kind.dtype, types.Record):
            composites[_spelled(kind.dtype)] = str(kind.dtype.dtype)
        return _spelled(kind)

    def block(name: str, lines: Iterable[str], brackets: str) -> str:
        return f'"{name}": {brackets[0]}\n ' + ",\n ".join(lines) + f"\n{brackets[1]}"

    blocks = [
        block(group, (json.dumps([_path_of(kernel), *map(note, signature)]) for kernel, signature in entries), "[]")
        for group, entries in groups.items()
    ]
    blocks.append(block("types", (f'"{name}": {json.dumps(composites[name])}' for name in sorted(composites)), "{}"))
    return "{\n" + ",\n".join(blocks) + "\n}\n"


@functools.cache
def _contents() -> dict[str, Any]:
    return dict(json.loads(FILE.read_text(encoding="utf-8")))


def groups() -> list[str]:
    """Each has the kernels of one kind of work that no earlier one has, in the order of their first calls."""
    return [name for name in _contents() if name != "types"]


@functools.cache
def group_of(key: str) -> str | None:
    rows = ((group, row) for group in groups() for row in _contents()[group])
    return next((group for group, (path, *kinds) in rows if key == f"{path}({', '.join(kinds)})"), None)


@functools.cache
def entries(group: str) -> list[Entry]:
    found = []
    for path, *kinds in _contents()[group]:
        # While a kernel or its arguments are being changed, `make catalogue` must still run.
        with suppress(ImportError, AttributeError, TypeError, ValueError):
            found.append(Entry(_named(path), tuple(map(_parsed, kinds))))
    return [entry for entry in found if isinstance(entry.kernel, Kernel)]


@functools.cache
def _parsed(spelling: str) -> Any:
    members = _contents()["types"].get(spelling)
    if isinstance(members, str):
        return numba.from_dtype(np.dtype(ast.literal_eval(members)))
    if isinstance(members, list):
        return types.BaseTuple.from_types([*map(_parsed, members)])
    if members and "#" in spelling:
        named = _named(spelling.partition("#")[0])
        return types.BaseTuple.from_types([*named._make(map(_parsed, members.values()))], named)
    if members:
        return struct_type(spelling.rpartition("_")[0], tuple((name, _parsed(kind)) for name, kind in members.items()))
    if array := _ARRAY.fullmatch(spelling):
        return types.Array(_parsed(array[2]), int(array[3]), array[4], readonly=bool(array[1]))
    return types.boolean if spelling == "bool" else getattr(types, spelling)
