"""Telling that a file which is read in parts is no longer the one that was loaded."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from orbway.base._errors import FormatError, MissingFileError
from orbway.files._files import reading

_REMEDY = "The world reads it as needed, so put it back or load it again."


class Stamp(NamedTuple):
    path: Path
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        with reading(path):
            status = path.stat()
        return cls(path.absolute(), status.st_size, status.st_mtime_ns)

    def check(self) -> None:
        if not os.path.exists(self.path):
            raise MissingFileError(f"{self.path} has been moved or removed since it was loaded. {_REMEDY}")
        if Stamp.of(self.path) != self:
            raise FormatError(f"{self.path} has changed since it was loaded. {_REMEDY}")


@contextmanager
def unchanged(stamps: list[Stamp]) -> Iterator[None]:
    """Round a read. Checking afterwards too catches a change in its midst, and names that as the cause of a failure."""
    for stamp in stamps:
        stamp.check()
    try:
        yield
    finally:
        for stamp in stamps:
            stamp.check()
