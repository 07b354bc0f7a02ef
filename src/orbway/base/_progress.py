"""Progress bars."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_on_screen = threading.Lock()


def is_on_terminal() -> bool:
    return bool(sys.stderr and sys.stderr.isatty())


@contextmanager
def progress_bar(description: str, total: int | None, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and nothing elsewhere or under another bar.

    Call what this yields with each amount of work just finished.
    """
    if not (shown and is_on_terminal() and _on_screen.acquire(blocking=False)):
        yield lambda _: None
        return
    try:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

        columns = (*Progress.get_default_columns(), TimeElapsedColumn() if total is None else MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(description), total=total)
            yield lambda finished: bar.advance(task, finished)
    finally:
        _on_screen.release()
