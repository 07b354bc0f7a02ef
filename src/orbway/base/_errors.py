"""The exceptions that Orbway raises. Each is also the fitting built-in."""

from typing import Any

from orbway.base._messages import Message, argument, keyword, message_of
from orbway.base._public import public


@public
class OrbwayError(Exception):
    """The base of every error that Orbway raises for bad input."""

    @property
    def _message(self) -> Message:
        """The text, with the arguments that it names."""
        return message_of(self)

    def __str__(self) -> str:
        return str(self._message)

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled as the nearest class that isn't private, with plain text."""
        kind = next(kind for kind in type(self).__mro__ if not kind.__module__.startswith("orbway."))
        if kind.__module__ != "orbway":
            return kind, self.args, vars(self)
        return kind, (str(self),), {name: part for name, part in vars(self).items() if name == "__notes__"}


@public
class InvalidValueError(OrbwayError, ValueError):
    """An argument has the right type and a value that isn't allowed."""


@public
class InvalidTypeError(OrbwayError, TypeError):
    """An argument has the wrong type."""


class InvalidElementError(InvalidValueError):
    """One value in an array isn't allowed. The fields let a caller say where in its own terms."""

    def __init__(self, name: str, index: tuple[int, ...], value: float, allowed: str) -> None:
        super().__init__(name, index, value, allowed)
        self.name, self.index, self.value, self.allowed = name, index, value, allowed

    @property
    def _message(self) -> Message:
        subject = f"{self.name}[{', '.join(map(str, self.index))}]" if self.index else argument(self.name)
        return Message(subject, f" is {self.value:g}, but ", self.allowed, ".")


class InapplicableOptionError(InvalidValueError):
    """An option was given that would have no effect."""

    def __init__(self, option: str, subject: str) -> None:
        super().__init__(option, subject)
        self.option, self.subject = option, subject

    @property
    def _message(self) -> Message:
        return keyword(self.option) + f" doesn't apply to {self.subject}."


@public
class OutOfBoundsError(InvalidValueError, IndexError):
    """A cell or a level isn't in the world."""


@public
class UnknownIdError(InvalidValueError, KeyError):
    """An id or a name refers to nothing."""


@public
class FormatError(InvalidValueError):
    """A file is damaged, ambiguous or of a kind that Orbway doesn't read."""


class DamagedStateError(FormatError):
    """A saved state breaks a rule."""

    @property
    def reason(self) -> str:
        return str(self.args[0])

    @property
    def _message(self) -> Message:
        return Message(f"The saved state is damaged: {self.reason}")


@public
class LimitError(InvalidValueError):
    """A size is over a stated limit or a memory budget."""


class TooManyCellsError(LimitError):
    """A map is past `max_cells`."""


@public
class FileAccessError(OrbwayError, OSError):
    """A file or a port can't be opened, read or written."""


@public
class MissingFileError(FileAccessError, FileNotFoundError):
    """A file doesn't exist."""


@public
class MissingExtraError(OrbwayError, ImportError):
    """A feature needs an optional dependency that isn't installed."""
