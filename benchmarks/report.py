"""Timing, the yardstick W, and the printed table."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from benchmarks import peers, terrain


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def mean_seconds(call: Callable[..., object], queries: Iterable[Any], passes: int = 3) -> float:
    """The mean time of `call(*query)` in the quickest of some passes, so that the first can warm up."""
    queries = list(queries)

    def one_pass() -> None:
        for query in queries:
            call(*query)

    return min(seconds(one_pass) for _ in range(passes)) / len(queries)


def side_by_side(calls: Sequence[Callable[..., object]], queries: Iterable[Any], passes: int = 3) -> list[float]:
    """The `mean_seconds` of each call. They take turns, so that a machine's changes of pace fall on all alike."""
    queries = list(queries)
    return np.min([[mean_seconds(call, queries, 1) for call in calls] for _ in range(passes)], 0).tolist()


class Report:
    def __init__(self) -> None:
        self.targets = 0
        self.missed: list[str] = []

    @cached_property
    def W(self) -> float:
        """The mean seconds of w9-pathfinding's A* over long routes on the 512² cost grid."""
        costs = terrain.costs(512)
        return mean_seconds(peers.w9_astar(costs), terrain.long_routes(costs))

    def row(
        self, name: str, value: float, unit: str = "", at_most: float | None = None, at_least: float | None = None
    ) -> None:
        figure = np.format_float_positional(float(value), precision=3, fractional=False, trim="-")
        bounds = [f"{word} {bound:g}" for word, bound in (("≥", at_least), ("≤", at_most)) if bound is not None]
        verdict = ""
        if bounds:
            met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
            verdict = f"{' '.join(bounds):<8} {'met' if met else 'MISSED'}"
            self.targets += 1
            self.missed += [] if met else [name]
        print(f"  {name:<72} {figure:>8} {unit:<7} {verdict}".rstrip(), flush=True)
