"""Many routes in a whole world, a kernel call's worth at a time, on threads."""

from collections import deque
from collections.abc import Callable

from orbway.base._arrays import Ints
from orbway.routing._cache import GraphCache
from orbway.routing._query import Query
from orbway.routing._scratch import Scratch
from orbway.store._history import Snapshot

_MOST_AT_ONCE = 128
_PIECES_FOR_THREAD = 4


def find_all(
    cache: GraphCache,
    jobs: Ints,
    algorithm: str,
    max_nodes: int | None,
    threads: int,
    take: Callable[[int, list[bytes], Snapshot | None], None],
    allowance: int = 0,
) -> None:
    """Find the routes for rows of nodes: a start and its ends. `take` gets the records from one row on, on any thread.

    With an `allowance`, as in `Query.find_some`, the caller keeps edits out, and `take` gets no snapshot.
    """
    size = min(_MOST_AT_ONCE, -(-len(jobs) // (_PIECES_FOR_THREAD * threads if threads > 1 else 1))) or 1
    pieces = deque((first, min(first + size, len(jobs))) for first in range(0, len(jobs), size))

    def work(_: int) -> None:
        """One call, so that Ctrl-C is soon seen. What it leaves goes back for any thread to take."""
        try:
            first, end = pieces.popleft()
        except IndexError:
            return

        def find(scratch: Scratch, snapshot: Snapshot | None = None) -> tuple[list[bytes], Snapshot | None]:
            return Query(cache, scratch, max_nodes).find_some(jobs[first:end], algorithm, allowance), snapshot

        records, snapshot = cache.query(find) if allowance else cache.query_now(find)
        if first + len(records) < end:
            pieces.append((first + len(records), end))
        take(first, records, snapshot)

    while pieces:
        # Spare turns take what is put back, so that threads seldom wait for the next round.
        cache.for_each(work, len(pieces) * (1 if threads == 1 else 8), min(threads, len(pieces)))
