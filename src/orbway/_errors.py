"""The exceptions that Orbway raises. Each is also the fitting built-in."""


class OrbwayError(Exception):
    """The base of every error that Orbway raises for bad input."""


class InvalidValueError(OrbwayError, ValueError):
    """An argument has the right type and a value that isn't allowed."""


class InvalidTypeError(OrbwayError, TypeError):
    """An argument has the wrong type."""


class InvalidElementError(InvalidValueError):
    """One value in an array isn't allowed. The fields let a caller say where in its own terms."""

    def __init__(self, name: str, index: tuple[int, ...], value: float, allowed: str) -> None:
        super().__init__(name, index, value, allowed)
        self.name, self.index, self.value, self.allowed = name, index, value, allowed

    def __str__(self) -> str:
        where = f"[{', '.join(map(str, self.index))}]" if self.index else ""
        return f"{self.name}{where} is {self.value:g}, but {self.allowed}."


class OutOfBoundsError(InvalidValueError, IndexError):
    """A cell or a level isn't in the world."""


class UnknownIdError(InvalidValueError, KeyError):
    """An id or a name refers to nothing."""

    # KeyError would print the message in quotes.
    __str__ = Exception.__str__


class FormatError(InvalidValueError):
    """A file is damaged, ambiguous or of a kind that Orbway doesn't read."""


class LimitError(InvalidValueError):
    """A size is over a stated limit or a memory budget."""


class FileAccessError(OrbwayError, OSError):
    """A file or a port can't be opened, read or written."""


class MissingFileError(FileAccessError, FileNotFoundError):
    """A file doesn't exist."""


class MissingExtraError(OrbwayError, ImportError):
    """A feature needs an optional dependency that isn't installed."""
