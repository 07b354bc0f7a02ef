"""Holding Ctrl-C back until a change is whole.

Python runs signal handlers on the main thread, between any two instructions. For the length of an uninterrupted
call, SIGINT's handler is swapped for one that only takes note, and the program's own is called afterwards. The
installed handler is all the state of a hold, so an exception can leave nothing behind.

Each swap also resets the system's action for SIGINT. One that the host has set, as `faulthandler` and engines do, is
put back at once.
"""

# `signal` turns each handler into an enum by trial and error, which costs several times the swap itself.
import _signal  # type: ignore[import-not-found]
import ctypes
import functools
import os
import struct
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar, cast

SIGINT: int = _signal.SIGINT
_F = TypeVar("_F", bound=Callable[..., Any])

_PATIENCE = 1.0
"""Seconds after which a second Ctrl-C is told why nothing happens."""
_NOTICE = "Orbway stops as soon as this edit or tick is whole. A first one may have to compile, or build tables."

_sigaction: Callable[..., object] = ctypes.pythonapi["sigaction"] if os.name == "posix" else lambda *_: None
_action = ctypes.create_string_buffer(256)
"""Room for a `struct sigaction`."""
_read_action = functools.partial(_sigaction, SIGINT, None, ctypes.byref(_action))
_gist = functools.partial(struct.Struct("2Q120xi").unpack_from, _action)
"""What holds its handler, mask and flags on Linux and macOS. glibc leaves rubbish in the rest."""
_pythons_gist: object = None
"""That of the action which a swap sets, once one has been seen."""


def _swap_keeping(hosts_action: bytes, _: int, handler: object) -> None:
    global _pythons_gist
    try:
        _signal.signal(SIGINT, handler)
        _read_action()
        _pythons_gist = _gist()
    finally:
        if _signal.getsignal(SIGINT) is handler:
            _sigaction(SIGINT, hosts_action, None)


class _Hold:
    """Stands in for the program's handler."""

    handler: Callable[[int, FrameType | None], object]
    swap: Callable[[int, object], object]
    disposable: bool
    thread: int
    pressed_at: float | None = None
    frame: FrameType | None = None

    def __call__(self, _: int, frame: FrameType | None) -> None:
        if self.pressed_at is None:
            self.pressed_at, self.frame = time.monotonic(), frame
        elif time.monotonic() - self.pressed_at > _PATIENCE:
            self.pressed_at = time.monotonic()
            print(_NOTICE, file=sys.stderr)

    def deliver(self) -> None:
        if self.pressed_at is not None:
            frame, self.pressed_at, self.frame = self.frame, None, None
            self.handler(SIGINT, frame)


def _holding(function: _F, disposable: bool) -> _F:
    @functools.wraps(function)
    def held(*arguments: Any, **keywords: Any) -> Any:
        handler = _signal.getsignal(SIGINT)
        # SIG_IGN, SIG_DFL and a handler written in C aren't callable, and raise nothing in Python.
        if type(handler) is _Hold or not callable(handler):
            return function(*arguments, **keywords)
        _read_action()
        swap = _signal.signal if _gist() == _pythons_gist else functools.partial(_swap_keeping, _action.raw)
        hold = _Hold()
        hold.handler, hold.swap, hold.disposable, hold.thread = handler, swap, disposable, threading.get_ident()
        try:
            try:  # noqa: SIM105
                swap(SIGINT, hold)
            except ValueError:
                # This isn't the main thread. `threading` can't tell, as it takes for that whichever imported it.
                pass
            return function(*arguments, **keywords)
        finally:
            if _signal.getsignal(SIGINT) is hold:
                swap(SIGINT, handler)
            if hold.pressed_at is not None:
                hold.deliver()

    return cast(_F, held)


def uninterrupted(function: _F) -> _F:
    """Ctrl-C takes effect when the outermost such call ends."""
    return _holding(function, disposable=False)


def abandonable(function: _F) -> _F:
    """For work on what is thrown away if it fails: Ctrl-C also takes effect at any `chance_to_abandon` within it."""
    return _holding(function, disposable=True)


def completed(function: _F) -> _F:
    """`uninterrupted`, and run again if a debugger or another thread raises KeyboardInterrupt in it without a signal.

    Running the function twice must do no more than running it once.
    """

    @functools.wraps(function)
    def complete(*arguments: Any) -> None:
        try:
            function(*arguments)
        except KeyboardInterrupt:
            function(*arguments)
            raise

    return uninterrupted(cast(_F, complete))


def interrupt_waits() -> bool:
    """Whether this thread holds back a Ctrl-C, so that a long uninterrupted call should return at its next chance."""
    hold = _signal.getsignal(SIGINT)
    return type(hold) is _Hold and hold.pressed_at is not None and hold.thread == threading.get_ident()


def chance_to_abandon() -> None:
    """Let a waiting Ctrl-C take effect here, if the outermost call that holds it back is `abandonable`."""
    if interrupt_waits() and (hold := _signal.getsignal(SIGINT)).disposable:
        hold.deliver()


def _end_orphaned_hold() -> None:
    """A child that another thread forked lacks the thread that would put the handler back."""
    hold = _signal.getsignal(SIGINT)
    if type(hold) is _Hold and hold.thread != threading.get_ident():
        hold.swap(SIGINT, hold.handler)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_end_orphaned_hold)
