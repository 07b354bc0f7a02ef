"""The instructions of a sweep: relaxing a row of cells at once, and a lock between kernels. For kernels only."""

import math
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from orbway.base._arrays import Array, Floats, Ints
from orbway.runtime._intrinsics import LANES, _address, _in_all_lanes
from orbway.runtime.compiling._numba import cgutils


def _lower_row(_: Any, costs: Any, at: Any, weights: Any, steps: Any, limit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row, index = ir.VectorType(ir.DoubleType(), LANES), cgutils.int32_t
        unreached, bound = row([math.inf] * LANES), _in_all_lanes(builder, arguments[4])

        def place(argument: int, offset: Any) -> Any:
            start = builder.add(arguments[1], offset)
            address = _address(context, builder, signature.args[argument], arguments[argument], start)
            return builder.bitcast(address, row.as_pointer())

        def least(a: Any, b: Any) -> Any:
            return builder.select(builder.fcmp_ordered("<", a, b), a, b)

        def below(new: Any, old: Any) -> Any:
            return builder.and_(builder.fcmp_ordered("<", new, old), builder.fcmp_ordered("<=", new, bound))

        def bits(lanes: Any) -> Any:
            return builder.zext(builder.bitcast(lanes, ir.IntType(LANES)), ir.IntType(64))

        def carried(start: Any, weight: Any, lanes: range) -> Any:
            cost, found = builder.extract_element(start, index(lanes[0])), start
            for lane in map(index, lanes[1:]):
                through = builder.fadd(cost, builder.extract_element(weight, lane))
                cost = least(through, builder.extract_element(start, lane))
                found = builder.insert_element(found, cost, lane)
            return found

        own, pairs = place(0, arguments[1].type(0)), cgutils.unpack_tuple(builder, arguments[3])
        offsets, planes = zip(*(cgutils.unpack_tuple(builder, pair) for pair in pairs), strict=True)
        step_weights = [builder.load(place(2, plane), align=8) for plane in planes]
        offers = [
            builder.fadd(builder.load(place(0, offset), align=8), weight)
            for offset, weight in zip(offsets, step_weights, strict=True)
        ]
        while len(offers) > 1:
            offers = [*offers[2:], least(*offers[:2])]
        before = builder.load(own, align=8)
        lowered = cgutils.alloca_once_value(builder, bits(below(offers[0], before)))
        with builder.if_then(cgutils.is_not_null(builder, builder.load(lowered))):
            best = builder.select(below(offers[0], before), offers[0], before)
            builder.store(best, own, align=8)
            beside = [
                builder.shuffle_vector(best, unreached, ir.VectorType(index, LANES)(lanes))
                for lanes in ([LANES, *range(LANES - 1)], list(range(1, LANES + 1)))
            ]
            along = least(*(builder.fadd(*pair) for pair in zip(beside, step_weights, strict=False)))
            with builder.if_then(cgutils.is_not_null(builder, bits(below(along, best)))):
                ways = range(LANES), range(LANES - 1, -1, -1)
                along = least(*(carried(best, *pair) for pair in zip(step_weights, ways, strict=False)))
                builder.store(builder.select(below(along, before), along, before), own, align=8)
                builder.store(bits(below(along, before)), lowered)
        return builder.load(lowered)

    step = types.UniTuple(types.int64, 2)
    return types.int64(costs, types.int64, weights, types.UniTuple(step, len(steps)), types.float64), generate


def _copy_row(_: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = ir.VectorType(ir.IntType(source.dtype.bitwidth), LANES).as_pointer()
        taken = builder.bitcast(_address(context, builder, source, *arguments[:2]), row)
        given = builder.bitcast(_address(context, builder, target, *arguments[2:]), row)
        builder.store(builder.load(taken, align=1), given, align=1)
        return context.get_dummy_value()

    return types.none(source, types.int64, target, types.int64), generate


def _exchange(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("xchg", _address(context, builder, array, *arguments[:2]), arguments[2], "acq_rel")

    return types.int64(array, types.int64, types.int64), generate


def _peek(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, array, *arguments), "acquire", 8)

    return types.int64(array, types.int64), generate


lower_row = cast(Callable[[Floats, int, Floats, Any, float], int], intrinsic(_lower_row))
"""Lowers LANES `costs` from `at` as far as steps into them allow, to at most `limit`. Gives a bit for each that fell.

Each of the `steps` is what to add to a place to get that of its neighbour in `costs`, and that of the step's weight in
`weights`. The first two come from the place before and the place after, and are followed all along the row.
"""

copy_row = cast(Callable[[Array, int, Array, int], None], intrinsic(_copy_row))
"""Copies the bits of LANES entries from a place in one array to a place in another, whose entries are as wide."""

exchange = cast(Callable[[Ints, int, int], int], intrinsic(_exchange))
"""Sets an entry and gives what it held. What a thread wrote before that is seen by the next to do so."""

peek = cast(Callable[[Ints, int], int], intrinsic(_peek))
"""Reads an entry that other threads write, anew each time."""
