"""Argument checks for the public API. Each error names the argument and the value."""

import importlib
import math
import reprlib
from collections.abc import Collection
from numbers import Integral, Real
from types import ModuleType
from typing import TypeVar

import numpy as np

from orbway.base._arrays import Array, Floats
from orbway.base._errors import InvalidElementError, InvalidTypeError, InvalidValueError, MissingExtraError
from orbway.base._messages import argument

_T = TypeVar("_T")


def shown(value: object) -> str:
    """A short, single-line form of `value` for a message."""
    if isinstance(value, np.ndarray | np.generic):
        if value.size > 8:
            return f"an array of shape {value.shape}"
        value = value.tolist()
    try:
        return reprlib.repr(value)
    except ValueError:
        return "a number too long to show"


def _span(low: float, high: float) -> str:
    if high == math.inf:
        return "" if low == -math.inf else f" of at least {low:,}"
    return f" from {low:,} to {high:,}"


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InvalidTypeError(argument(name) + f" must be a number, not {shown(value)}.")
    try:
        result = float(value)
    except OverflowError:
        result = math.inf
    if not (math.isfinite(result) and low <= result <= high):
        raise InvalidValueError(argument(name) + f" must be a finite number{_span(low, high)}, not {shown(value)}.")
    return result


def positive(name: str, value: object) -> float:
    """A finite number above zero."""
    result = number(name, value)
    if result <= 0:
        raise InvalidValueError(argument(name) + f" must be above 0, not {shown(value)}.")
    return result


def whole(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> int:
    """A whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InvalidTypeError(argument(name) + f" must be a whole number, not {shown(value)}.")
    exact = int(value) if isinstance(value, Integral) else float(value)
    if exact % 1 != 0 or not low <= exact <= high:
        raise InvalidValueError(argument(name) + f" must be a whole number{_span(low, high)}, not {shown(value)}.")
    return int(exact)


def flag(name: str, value: object) -> bool:
    """True or False."""
    if not isinstance(value, bool | np.bool_):
        raise InvalidTypeError(argument(name) + f" must be True or False, not {shown(value)}.")
    return bool(value)


def choice(name: str, value: object, allowed: Collection[str]) -> str:
    """One of the `allowed` words."""
    if not isinstance(value, str) or value not in allowed:
        raise InvalidValueError(
            argument(name) + f" must be one of {', '.join(map(repr, allowed))}, not {shown(value)}."
        )
    return value


def instance(name: str, value: object, kind: type[_T]) -> _T:
    """An instance of `kind`."""
    if not isinstance(value, kind):
        raise InvalidTypeError(argument(name) + f" must be a {kind.__name__}, not {shown(value)}.")
    return value


def numbers(name: str, values: object, masked: float = math.nan) -> Floats:
    """An array of floats of any shape, with `masked` where a masked array hides its value."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(values), masked, np.ma.getdata(values))
    try:
        array = np.asarray(values)
    except ValueError:
        raise InvalidValueError(argument(name) + f" must have rows of one length, not {shown(values)}.") from None
    if array.dtype.kind not in "biuf":
        raise InvalidTypeError(argument(name) + f" must hold numbers, not {shown(values)}.")
    return array.astype(np.float64, copy=False)


def reals(name: str, values: object) -> Array:
    """As `numbers`, but an array that float32 holds exactly isn't widened to float64."""
    if type(values) is np.ndarray and values.dtype.kind in "iuf" and np.can_cast(values.dtype, np.float32):
        return values.astype(np.float32, copy=False)
    return numbers(name, values)


def refuse(name: str, values: Array, bad: Array, allowed: str) -> None:
    """Raise for the first of `values` where `bad` is set."""
    if np.count_nonzero(bad):
        index = tuple(map(int, np.unravel_index(np.argmax(bad), bad.shape)))
        raise InvalidElementError(name, index, float(values[index]), allowed)


def wholes(name: str, values: object, low: int, high: int) -> Array:
    """An array of whole numbers from `low` to `high`, of any shape."""
    if isinstance(values, int) and low <= values <= high:
        return np.array(int(values))
    array = numbers(name, values)
    good = (array >= low) & (array <= high) & (array == np.rint(array))
    refuse(name, array, ~good, f"it must be a whole number from {low} to {high}")
    return array.astype(np.int64)


def callback(name: str, value: object) -> None:
    if value is not None and not callable(value):
        raise InvalidTypeError(f"{name} must be a function, not {shown(value)}.")


def optional_module(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that an extra brings, or say which extra to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs Orbway's '{extra}' extra. In the Orbway folder, run: pip install \".[{extra}]\""
        ) from error
