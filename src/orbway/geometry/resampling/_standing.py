"""Which pixels stand out from the ground on both sides of them, as those of a dike or a road do.

Smooth ground has none. Of cells on Mars or the Front Range, about 1 in 100 takes a line, or 5 in 100 where cells are
four pixels wide.
"""

import math
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Bytes
from orbway.geometry.resampling._pixels import Box
from orbway.runtime._kernels import inline, kernel, unsigned

ACROSS, DOWN = (1, 0, 1, -1), (0, 1, 1, 1)
"""The two axes, and then the two diagonals."""
BARRIER = np.float32(2.0**100)
"""The level of a wall, which may be the foot of a road."""
_SHARPNESS = np.float32(3)
"""A line falls to its foot over this many times as far as the ground goes on falling. A mountain's ridge doesn't."""
_GAP = np.float32(64)
_NONE = np.float32(0)


def standing_pixels(box: Box, levels: Array, reach: tuple[int, int], contrasts: tuple[float, float]) -> list[Array]:
    """For low lines and for high ones, a bit for each direction in which a pixel has its feet at `reach`.

    It must stand out over `contrasts` times as far as the ground there is rough.
    """
    margin = math.ceil(2.5 * reach[1]), math.ceil(2.5 * reach[0])
    rows, columns = (np.arange(-more, size + more) for size, more in zip((box.height, box.width), margin, strict=True))
    padded = levels.reshape(box.height, box.width).take(rows, 0, mode="clip")
    padded = padded.take(columns, 1, mode="wrap" if box.period else "clip")
    marks = np.zeros((box.height, box.width), np.uint8)
    _mark(padded, margin, reach, np.float32(contrasts[0] / 2), np.float32(contrasts[1] / 2), marks)
    return [marks.ravel() >> 4, marks.ravel() & 15]


@inline
def _bend(before: float, level: float, after: float) -> Any:
    bend = abs(before + after - level - level)
    return bend if bend + bend < BARRIER else _NONE


@inline
def _side(
    padded: Array, y: int, x: int, at: int, reach: tuple[int, int], across: int, down: int
) -> tuple[Any, Any, Any]:
    """The level at a foot, how far it falls beyond, and how rough it is there."""
    dx, dy, half_x, half_y = across * reach[0], down * reach[1], reach[0] // 2, reach[1] // 2
    aside_x, aside_y, on_x, on_y = -down * half_x, across * half_y, across * half_x, down * half_y
    y, x = y + dy, x + dx
    foot, beyond = _level(padded, y, x, at), _level(padded, y + dy, x + dx, at)
    near = _bend(_level(padded, y - aside_y, x - aside_x, at), foot, _level(padded, y + aside_y, x + aside_x, at))
    outward = _bend(foot, _level(padded, y + on_y, x + on_x, at), _level(padded, y + 2 * on_y, x + 2 * on_x, at))
    y, x = y + dy, x + dx
    far = _bend(_level(padded, y - aside_y, x - aside_x, at), beyond, _level(padded, y + aside_y, x + aside_x, at))
    # The middle one of three, since another line may pass. The gap in a line has feet that are smooth only outward.
    return foot, foot - beyond, min(max(min(near, far), min(max(near, far), outward)), _GAP * outward)


@inline
def _level(padded: Array, y: int, x: int, at: int) -> float:
    level: float = padded[unsigned(y), unsigned(x + at)]
    return level


@kernel
def _mark(padded: Array, margin: tuple[int, int], reach: tuple[int, int], low: Any, high: Any, out: Bytes) -> None:
    for row in range(out.shape[0]):
        y, x, marks = row + margin[0], margin[1], out[row]
        for direction in range(4):
            across, down, high_bit, low_bit = ACROSS[direction], DOWN[direction], 1 << direction, 16 << direction
            for at in range(len(marks)):
                level = _level(padded, y, x, at)
                first, first_fall, first_rough = _side(padded, y, x, at, reach, across, down)
                second, second_fall, second_rough = _side(padded, y, x, at, reach, -across, -down)
                first, second, rough = level - first, level - second, first_rough + second_rough
                is_high = (min(first, second) > high * rough) & (level < BARRIER)
                is_high &= (first > _SHARPNESS * first_fall) & (second > _SHARPNESS * second_fall)
                depth = -max(first, second)
                is_low = (depth > low * rough) & (depth + depth < BARRIER)
                is_low &= (first < _SHARPNESS * first_fall) & (second < _SHARPNESS * second_fall)
                marks[at] |= (high_bit if is_high else 0) | (low_bit if is_low else 0)
