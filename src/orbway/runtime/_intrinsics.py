"""Instructions that Numba has no call for. All are for kernels only."""

import functools
import math
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from orbway.base._arrays import Array
from orbway.runtime.compiling._numba import cgutils

LANES = 16
"""The float32 values that a vector instruction works on at once."""
BALL_LANES = LANES // 2


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # For reading, kept in every level of the cache, as data.
        builder.call(function, [address, cgutils.int32_t(0), cgutils.int32_t(3), cgutils.int32_t(1)])
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


def _count_up(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("add", _address(context, builder, array, *arguments), ir.IntType(64)(1), "monotonic")

    return types.int64(array, types.int64), generate


def _highest_bit(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(ir.IntType(64)(63), builder.ctlz(arguments[0], cgutils.true_bit))

    return types.int64(types.int64), generate


def _lowest_bit(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return value(value), generate


def _count_bits(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


def _use_widest_vectors(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # llvmlite's own `add` knows only the attributes that take no value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')
        return context.get_dummy_value()

    return types.none(), generate


def _reinterpreting(source: Any, target: Any) -> Any:
    def reinterpret(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), generate

    return intrinsic(reinterpret)


def _in_all_lanes(builder: Any, value: Any, lanes: int = LANES) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, lanes)(None))


def _lower_lanes(_: Any, costs: Any, choices: Any, row: Any, offers: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def lanes_at(argument: int, row: Any, element: Any) -> Any:
            start = builder.mul(row, row.type(LANES))
            address = _address(context, builder, signature.args[argument], arguments[argument], start)
            return builder.bitcast(address, ir.VectorType(element, LANES).as_pointer())

        own_costs, own_choices = lanes_at(0, arguments[2], ir.FloatType()), lanes_at(1, arguments[2], cgutils.int32_t)
        best = before = builder.load(own_costs, align=4)
        chosen = builder.load(own_choices, align=4)
        for offer in cgutils.unpack_tuple(builder, arguments[3]):
            other, weight, choice = cgutils.unpack_tuple(builder, offer)
            through = builder.fadd(
                builder.load(lanes_at(0, other, ir.FloatType()), align=4), _in_all_lanes(builder, weight)
            )
            better = builder.fcmp_ordered("<", through, best)
            best = builder.select(better, through, best)
            chosen = builder.select(better, _in_all_lanes(builder, builder.trunc(choice, cgutils.int32_t)), chosen)
        builder.store(best, own_costs, align=4)
        builder.store(chosen, own_choices, align=4)
        lowered = builder.bitcast(builder.fcmp_ordered("<", best, before), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", lowered, lowered.type(0))

    offer = types.Tuple([types.int64, types.float32, types.int64])
    return types.boolean(costs, choices, types.int64, types.UniTuple(offer, len(offers))), generate


def _lanes_that_match(_: Any, reached: Any, costs: Any, at: Any, labels: Any, first: Any, limit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def lanes_at(argument: int, element: Any) -> Any:
            address = _address(context, builder, signature.args[argument], *arguments[argument : argument + 2])
            return builder.load(builder.bitcast(address, ir.VectorType(element, LANES).as_pointer()), align=4)

        def bits(lanes: Any) -> Any:
            return builder.zext(builder.bitcast(lanes, ir.IntType(LANES)), ir.IntType(64))

        edges, held = lanes_at(1, ir.FloatType()), lanes_at(3, ir.IntType(64))
        wider = builder.fpext(edges, ir.VectorType(ir.DoubleType(), LANES))
        through = builder.bitcast(builder.fsub(_in_all_lanes(builder, arguments[0]), wider), held.type)
        finite = builder.fcmp_ordered("<", edges, _in_all_lanes(builder, ir.FloatType()(math.inf)))
        matches = bits(builder.and_(finite, builder.icmp_signed("<=", through, held)))
        cheap = bits(builder.fcmp_ordered("<", edges, _in_all_lanes(builder, arguments[5])))
        return context.make_tuple(builder, signature.return_type, [matches, cheap])

    return types.UniTuple(types.int64, 2)(
        types.float64, costs, types.int64, labels, types.int64, types.float32
    ), generate


def _greatest_gap(_: Any, rows: Any, row: Any, own: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats, bits = (ir.VectorType(element, lanes.literal_value) for element in (ir.FloatType(), cgutils.int32_t))

        def lanes_at(argument: int, row: Any) -> Any:
            start = builder.mul(row, row.type(floats.count))
            address = _address(context, builder, signature.args[argument], arguments[argument], start)
            return builder.load(builder.bitcast(address, floats.as_pointer()), align=4)

        centre, factor, less = (lanes_at(2, ir.IntType(64)(index)) for index in range(3))
        gaps = builder.and_(builder.bitcast(builder.fsub(lanes_at(0, arguments[1]), centre), bits), bits(2**31 - 1))
        gaps = builder.bitcast(builder.fsub(builder.fmul(builder.bitcast(gaps, floats), factor), less), bits)
        # The bits of positive floats compare as they do.
        kind, name = ir.FunctionType(cgutils.int32_t, [bits]), f"llvm.vector.reduce.smax.v{bits.count}i32"
        return builder.bitcast(
            builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [gaps]), ir.FloatType()
        )

    return (types.float32(rows, types.int64, own, lanes), generate) if isinstance(lanes, types.IntegerLiteral) else None


def _balls_that_meet(_: Any, balls: Any, first: Any, ball: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        doubles = ir.VectorType(ir.DoubleType(), BALL_LANES)
        width = builder.extract_value(context.make_array(balls)(context, builder, arguments[0]).shape, 1)
        squares = []
        for row, own in enumerate(cgutils.unpack_tuple(builder, arguments[2])):
            start = builder.add(builder.mul(width, width.type(row)), arguments[1])
            address = builder.bitcast(_address(context, builder, balls, arguments[0], start), doubles.as_pointer())
            combine = builder.fsub if row < 3 else builder.fadd
            part = combine(builder.load(address, align=8), _in_all_lanes(builder, own, BALL_LANES))
            squares.append(builder.fmul(part, part))
        meet = builder.fcmp_ordered("<", functools.reduce(builder.fadd, squares[:3]), squares[3])
        return builder.zext(builder.bitcast(meet, ir.IntType(BALL_LANES)), ir.IntType(64))

    return types.int64(balls, types.int64, types.UniTuple(types.float64, 4)), generate


prefetch = cast(Callable[[Array, int], None], intrinsic(_prefetch))
"""Asks for memory ahead of its use. Takes a contiguous array and a flat index, which may lie outside it."""

count_up = cast(Callable[[Array, int], int], intrinsic(_count_up))
"""Adds 1 to an int64 entry and gives what it held, safely from many threads."""

highest_bit = cast(Callable[[int], int], intrinsic(_highest_bit))
"""The index of the highest bit that is set."""

lowest_bit = cast(Callable[[Any], int], intrinsic(_lowest_bit))
"""The index of the lowest bit that is set."""

count_bits = cast(Callable[[int], int], intrinsic(_count_bits))
"""How many are set."""

use_widest_vectors = cast(Callable[[], None], intrinsic(_use_widest_vectors))
"""Lets the loops of the kernel or routine that calls it use AVX-512 where there is any. LLVM stops at half that."""

float_to_bits = cast(Callable[[float], int], _reinterpreting(types.float64, types.int64))
bits_to_float = cast(Callable[[int], float], _reinterpreting(types.int64, types.float64))
bits_to_float32 = cast(Callable[[Any], float], _reinterpreting(types.uint32, types.float32))

lanes_that_match = cast(Callable[[float, Array, int, Array, int, float], tuple[int, int]], intrinsic(_lanes_that_match))
"""A bit for each of LANES finite float32 `costs` from `at` that gives as good a label as `labels` has from `first`.

Also a bit for each that is under `limit`. `reached` is the label that they extend, as a float. Both arrays are read
that far, even past their ends.
"""

greatest_gap = cast(Callable[[Array, int, Array, int], float], intrinsic(prefer_literal=True)(_greatest_gap))
"""The greatest of |rows[row] - own[0]| * own[1] - own[2], in float32 rows of a constant number of lanes.

If all are negative, it is any of them.
"""

balls_that_meet = cast(Callable[[Array, int, tuple[float, ...]], int], intrinsic(_balls_that_meet))
"""A bit for each of BALL_LANES columns from `first` that overlaps a ball. The float64 rows are x, y, z and radius."""

lower_lanes = cast(Callable[[Array, Array, int, Any], bool], intrinsic(_lower_lanes))
"""Relaxes LANES searches at once, in float32 `costs` and int32 `choices` that are indexed [row, lane].

Each of the `offers` is (other row, weight, choice). Where the other row's cost plus the weight is less than the
cost in `row`, that lane takes the sum and the choice. Tells whether any did.
"""
