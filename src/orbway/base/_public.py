"""Marks the classes that `orbway` exports."""

from typing import TypeVar

_Class = TypeVar("_Class", bound=type)


def public(cls: _Class) -> _Class:
    """Have pickles and tracebacks call a class `orbway.Name`, so that its module is free to move. It goes outermost.

    What such a class pickles holds only plain values, arrays and other public classes.
    """
    cls.__module__ = "orbway"
    return cls
