"""A lock that many searches share, and that an update takes alone."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class SharedLock:
    """A waiting writer holds back new readers, so that a stream of queries can't starve an update."""

    def __init__(self) -> None:
        self._entry = threading.Lock()
        self._idle = threading.Condition(threading.Lock())
        self._readers: set[int] = set()

    def __enter__(self) -> None:
        with self._entry:
            self._readers.add(threading.get_ident())

    def __exit__(self, *_: object) -> None:
        self._readers.discard(threading.get_ident())
        if self._entry.locked():
            with self._idle:
                self._idle.notify()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._entry:
            # Ctrl-C can strike between a reader's entry and the block that would undo it.
            self._readers.discard(threading.get_ident())
            with self._idle:
                self._idle.wait_for(lambda: not self._readers)
            yield
