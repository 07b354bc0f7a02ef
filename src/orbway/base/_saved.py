"""Saved state: a flat dict of arrays and JSON values. Reading it checks everything, since kernels don't."""

import hashlib
import json
import math
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from orbway.base import _checks
from orbway.base._arrays import Array
from orbway.base._errors import DamagedStateError, FormatError, InvalidTypeError, InvalidValueError, LimitError

State = dict[str, Any]
_LARGE = 1 << 14
"""Bytes."""


class Part(NamedTuple):
    """A piece of state, as saves, marks and the hash all read it.

    An array of its state is a copy, or else is never written again. A large one that seldom changes is best given as
    the same read-only array each time, which is then neither copied, compared nor hashed again.
    """

    state: Callable[[], State]
    restore: Callable[[Mapping[str, Any]], None]
    """Replaces all that the part holds, in place. It may keep the arrays, and write to those that are writeable."""

    def put_back(self, marked: State) -> None:
        """Restore an earlier `state`, which stays as it is, unless nothing has changed since."""
        if not is_same(self.state(), marked):
            self.restore(copied(marked))


def is_same(one: State, other: State) -> bool:
    def are_equal(a: Any, b: Any) -> bool:
        if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
            return a is b or (a.shape == b.shape and a.tobytes() == b.tobytes())
        return type(a) is type(b) and bool(a == b)

    return one.keys() == other.keys() and all(are_equal(value, other[key]) for key, value in one.items())


def copied(state: State) -> State:
    return {
        key: value.copy() if isinstance(value, np.ndarray) and value.flags.writeable else value
        for key, value in state.items()
    }


def prefixed(prefix: str, state: Mapping[str, Any]) -> State:
    """`state` with its keys as "prefix.key"."""
    return {f"{prefix}.{key}": value for key, value in state.items()}


def part(state: Mapping[str, Any], prefix: str) -> State:
    """The inverse of `prefixed`."""
    return {key.removeprefix(f"{prefix}."): value for key, value in state.items() if key.startswith(f"{prefix}.")}


def entry(state: Mapping[str, Any], key: str) -> Any:
    if key not in state:
        raise DamagedStateError(f"{key} is missing.")
    return state[key]


def refuse_unknown(what: str, found: Iterable[str], known: Iterable[str]) -> None:
    """A later Orbway may add to a state, and leaving its additions out would give another world."""
    if unknown := set(found).difference(known):
        raise FormatError(
            f"The saved state has the {what} {_checks.shown(min(unknown, key=str))}, which is from a newer Orbway. "
            "Upgrade Orbway to open it."
        )


def array(
    state: Mapping[str, Any],
    key: str,
    dtype: DTypeLike,
    shape: tuple[int | None, ...],
    low: float = -math.inf,
    high: float = math.inf,
) -> Array:
    """An array of this type and shape, where None is any length, with no value under `low` or over `high`."""
    found = entry(state, key)
    fits = isinstance(found, np.ndarray) and found.dtype == dtype and found.ndim == len(shape)
    if not fits or any(length not in (None, actual) for length, actual in zip(shape, found.shape, strict=True)):
        what = f"{found.dtype} of shape {found.shape}" if isinstance(found, np.ndarray) else _checks.shown(found)
        raise DamagedStateError(f"{key} must be {np.dtype(dtype)} of shape {shape}, not {what}.")
    if found.size and (np.fmin.reduce(found, None).item() < low or np.fmax.reduce(found, None).item() > high):
        raise DamagedStateError(f"{key} has values outside {low} to {high}.")
    return np.asarray(found)


@contextmanager
def reading() -> Iterator[None]:
    """Report as damage a saved value that the usual argument checks refuse."""
    try:
        yield
    except (FormatError, LimitError):
        raise
    except (InvalidValueError, InvalidTypeError) as error:
        raise DamagedStateError(str(error)) from None


def as_json(name: str, value: Any, sort_keys: bool = False) -> str:
    try:
        return json.dumps(value, sort_keys=sort_keys)
    except ValueError:
        raise LimitError(
            f"{name} holds a whole number of over {sys.get_int_max_str_digits():,} digits, which can't be saved or "
            "hashed. Use a smaller one."
        ) from None


def digest(state: Mapping[str, Any]) -> str:
    """A hash of a state that is the same on every machine."""
    total = hashlib.sha256()
    for key, value in sorted(state.items()):
        if isinstance(value, np.ndarray):
            value = np.ascontiguousarray(value, value.dtype.newbyteorder("<"))
            total.update(json.dumps([key, value.dtype.str, value.shape]).encode())
            total.update(value.ravel().view(np.uint8).data)
        else:
            total.update(as_json(key, [key, value], sort_keys=True).encode())
    return total.hexdigest()


class Hasher:
    """As `digest`, for states that are hashed again and again. It remembers the large arrays that are read-only."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[weakref.ref[Array], bytes]] = {}

    def __call__(self, state: Mapping[str, Any]) -> str:
        total, values, layout = hashlib.sha256(), {}, []
        for key in sorted(state):
            if not isinstance(value := state[key], np.ndarray):
                values[key] = value
                continue
            layout.append((key, value.dtype.kind, value.itemsize, value.shape))
            total.update(self._of_large(key, value) if value.nbytes > _LARGE else _little_endian(value))
        try:
            total.update(json.dumps([layout, values], sort_keys=True).encode())
        except ValueError:
            # This names the entry that is at fault.
            digest(values)
            raise
        return total.hexdigest()

    def _of_large(self, key: str, value: Array) -> bytes:
        if key in self._known and self._known[key][0]() is value:
            return self._known[key][1]
        found = hashlib.sha256(_little_endian(value)).digest()
        if not value.flags.writeable:
            self._known[key] = weakref.ref(value), found
        return found


def _little_endian(value: Array) -> Any:
    return np.ascontiguousarray(value, None if sys.byteorder == "little" else value.dtype.newbyteorder("<"))
