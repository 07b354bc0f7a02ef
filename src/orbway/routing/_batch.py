"""Many routes in a whole world, a kernel call's worth at a time, on threads."""

from collections import deque
from collections.abc import Callable

from orbway.base._arrays import Ints
from orbway.routing._cache import GraphCache
from orbway.routing._query import Query

_MOST_AT_ONCE = 128
_PIECES_FOR_THREAD = 4


def find_all(
    cache: GraphCache,
    pairs: Ints,
    algorithm: str,
    max_nodes: int | None,
    threads: int,
    take: Callable[[int, list[bytes]], None],
) -> None:
    """Find the routes between (start, goal) rows of nodes. `take` gets the records from one row on, on any thread."""
    size = min(_MOST_AT_ONCE, -(-len(pairs) // (_PIECES_FOR_THREAD * threads if threads > 1 else 1))) or 1
    pieces = deque((first, min(first + size, len(pairs))) for first in range(0, len(pairs), size))

    def work(_: int) -> None:
        """One call, so that Ctrl-C is soon seen. What it leaves goes back for any thread to take."""
        try:
            first, end = pieces.popleft()
        except IndexError:
            return
        records = cache.query(lambda scratch: Query(cache, scratch, max_nodes).find_some(pairs[first:end], algorithm))
        if first + len(records) < end:
            pieces.append((first + len(records), end))
        take(first, records)

    while pieces:
        # Spare turns take what is put back, so that threads seldom wait for the next round.
        cache.for_each(work, len(pieces) * (1 if threads == 1 else 8), min(threads, len(pieces)))
