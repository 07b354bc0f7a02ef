"""Ctrl-C at a chosen call or moment, and small simulations in which all kinds of things happen."""

import inspect
import itertools
import os
import signal
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np

import orbway as ow

PACKAGE = os.path.dirname(ow.__file__)


@contextmanager
def handling(handler):
    before = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def press():
    signal.raise_signal(signal.SIGINT)


def throw():
    raise KeyboardInterrupt


def interrupted(action, at_call, interrupt=press):
    """Run an action with Ctrl-C at the start of one of Orbway's functions. False if it calls fewer than that."""
    calls, tracer = itertools.count(), sys.gettrace()

    def trace(frame, *_):
        # Closing a generator counts as a call too, and Python drops what is raised there.
        code = frame.f_code
        if code.co_filename.startswith(PACKAGE) and not code.co_flags & inspect.CO_GENERATOR and next(calls) == at_call:
            interrupt()

    with handling(signal.default_int_handler):
        sys.settrace(trace)
        try:
            action()
        except KeyboardInterrupt:
            return True
        finally:
            sys.settrace(tracer)
            assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert next(calls) <= at_call, "Ctrl-C was lost"
    return False


def until_signalled(action, seconds):
    """Repeat an action until a signal from another thread ends it."""
    timer = threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT))
    with handling(signal.default_int_handler):
        try:
            timer.start()
            # Python itself drops an exception that strikes in a finalizer, and then this waits in vain.
            give_up = time.monotonic() + seconds + 2
            while time.monotonic() < give_up:
                action()
        except KeyboardInterrupt:
            return True
        finally:
            timer.join()
    return False


def on_another_thread(action):
    """What an action gives there. It would wait for good for a lock that this thread has kept."""
    results = []
    thread = threading.Thread(target=lambda: results.append(action()), daemon=True)
    thread.start()
    thread.join(300)
    (result,) = results
    return result


def lazy_planet():
    def hills(directions):
        return np.sin(2e5 * directions[:, 0]) - 0.9

    return ow.World.planet(1e6, 10**6, heights=hills, sea_level=-1.7, memory_budget=2**24)


def busy(kind, size=20):
    """A simulation with a spring, a drain, runoff and movers, and a function that names its cells."""
    if kind == "flat":
        world, cell = ow.World.flat(size, size, heights=np.indices((size, size))[1] * -0.05), lambda x, y: (x, y)
    elif kind == "planet":
        world, cell = ow.World.planet(size, size), lambda x, y: (4, x, y)
    else:
        world, cell = lazy_planet(), lambda x, y: (4, 500_000 + x, 500_000 + y)
    sim = ow.Simulation(world, threads=2)
    world.add_spring(cell(3, 3), 1.0)
    world.add_drain(cell(17, 3))
    world.add_link(cell(1, 18), cell(18, 18), 3)
    sim.weather.runoff_rate = 0.002
    sim.weather.rain()
    sim.movers.send(sim.movers.spawn([cell(1, 12), cell(18, 14)], 30), [cell(4, 12), cell(1, 15)])
    return sim, cell
