"""What every command shares: groups of options, the compile notice, and messages that name flags."""

import functools
import inspect
import warnings
from collections.abc import Callable
from typing import Any

from orbway.base._errors import OrbwayError
from orbway.base._messages import message_of
from orbway.cli._output import encode_any_output, note

# Keywords of the library whose flag has another name.
_RENAMED = {"start": "--from", "goal": "--to", "algorithm": "--algo", "client": "--scheduler"}


class OptionGroup:
    """The base of a dataclass whose fields are Typer parameters. A command takes them all as one parameter."""


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """`function` as Typer needs it, with the fields of each OptionGroup in that parameter's place."""
    groups: dict[str, type] = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(function).parameters.values():
        if isinstance(parameter.annotation, type) and issubclass(parameter.annotation, OptionGroup):
            groups[parameter.name] = parameter.annotation
        else:
            parameters.append(parameter)
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    parameters += [field for group in fields.values() for field in group.values()]
    # WORLD leads the arguments, while the groups' options follow the command's own in its help.
    parameters.sort(key=lambda parameter: parameter.name != "world")
    flags = {parameter.name: "--" + parameter.name.replace("_", "-") for parameter in parameters}
    flags |= {keyword: flag for keyword, flag in _RENAMED.items() if keyword in flags}

    @functools.wraps(function)
    def command(**arguments: Any) -> None:
        from orbway.runtime._kernels import when_compiling

        encode_any_output()
        notice = "Compiling for this machine. This happens once; later runs start at once."
        with when_compiling(lambda: note(notice)), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"orbway: {message_of(message).with_flags(flags)}")
            try:
                for name, group in groups.items():
                    arguments[name] = group(**{field: arguments.pop(field) for field in fields[name]})
                function(**arguments)
            except OrbwayError as error:
                raise OrbwayError(error._message.with_flags(flags)) from error

    keywords = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    command.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command
