"""Messages that know where they name an argument, so that the command can put its flag there."""

from collections.abc import Mapping
from typing import NamedTuple, Self


class Argument(NamedTuple):
    """A keyword of the library in a message."""

    name: str
    value: object
    """The value that the message gives it, or None."""
    text: str


class Message(str):
    """Text that keeps its `parts` when it is joined to other text with +. An f-string makes plain text of it."""

    parts: tuple[str | Argument, ...]

    def __new__(cls, *pieces: str | Argument) -> Self:
        parts = tuple(part for piece in pieces for part in (piece.parts if isinstance(piece, Message) else (piece,)))
        message = super().__new__(cls, "".join(part.text if isinstance(part, Argument) else part for part in parts))
        message.parts = parts
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)

    def renamed(self, names: Mapping[str, str]) -> "Message":
        """For a caller whose own arguments have other names."""
        return Message(*(_renamed(part, names) for part in self.parts))

    def with_flags(self, flags: Mapping[str, str]) -> str:
        """As the command says it: `kind="heights"` becomes `--kind heights`."""
        return "".join(part if isinstance(part, str) else _as_flag(part, flags) for part in self.parts)


def argument(name: str) -> Message:
    """An argument that a message is about."""
    return Message(Argument(name, None, name))


def keyword(name: str, value: object = None) -> Message:
    """An argument as it is typed: `bounds=`, or `kind="heights"`."""
    typed = "" if value is None else f'"{value}"' if isinstance(value, str) else value
    return Message(Argument(name, value, f"{name}={typed}"))


def message_of(problem: BaseException | str) -> Message:
    """What an error or a warning was given to say."""
    given = (problem,) if isinstance(problem, str) else problem.args
    return Message(*(piece if isinstance(piece, str) else str(piece) for piece in given))


def _renamed(part: str | Argument, names: Mapping[str, str]) -> str | Argument:
    if isinstance(part, str) or part.name not in names:
        return part
    return Argument(names[part.name], part.value, names[part.name] + part.text[len(part.name) :])


def _as_flag(part: Argument, flags: Mapping[str, str]) -> str:
    if part.name not in flags:
        return part.text
    if part.value is False:
        return "--no-" + flags[part.name].removeprefix("--")
    return flags[part.name] if part.value is None or part.value is True else f"{flags[part.name]} {part.value}"
