"""Getting every kernel that a game can reach, before it starts."""

from collections.abc import Callable

from orbway.base import _checks
from orbway.runtime.compiling import _catalogue
from orbway.runtime.compiling._supply import prepare

_NOT_FOR_GAMES = {"pictures", "commands", "files"}


def warm_up(*, progress: Callable[[float], object] | None = None) -> None:
    """Load, or compile on all cores, all that worlds, routes and simulations run, so that no frame waits for it.

    `progress` is called on this thread with the share that is done, from 0 to 1, and about 20 times a second while
    other processes compile. Without it a terminal gets a progress bar. Pictures and rasters compile on first use.
    """
    _checks.callback("progress", progress)
    prepare([group for group in _catalogue.groups() if group not in _NOT_FOR_GAMES], progress)
