"""How a search writes down the cost of reaching a node.

A label is the bits of the cost with the sign bit set, read as an int64. So labels compare as their costs do, and
all lie below 0, which is the label of a node that wasn't reached: new scratch needs no filling.
"""

import math

from orbway.base._arrays import Floats, Ints
from orbway.runtime._intrinsics import bits_to_float, float_to_bits
from orbway.runtime._kernels import inline

UNREACHED = 0
SIGN = -(2**63)
UNREACHED_INSIDE = -1
"""Higher than any cost's label. A confined search visits only the nodes that were given it."""


@inline
def label_of(cost: float) -> int:
    return float_to_bits(cost) | SIGN


@inline
def cost_in(label: int) -> float:
    """inf for a node that wasn't reached."""
    return -bits_to_float(label) if label < UNREACHED_INSIDE else math.inf


@inline
def extended(label: int, weight: float) -> int:
    """The label after a step. It is higher even where the step is too light to change the sum, so that no way loops."""
    return max(float_to_bits(bits_to_float(label) - weight), label + 1)


def costs_in(labels: Ints) -> Floats:
    """`cost_in` for the labels of an open search. They are overwritten."""
    unreached, costs = labels == UNREACHED, labels.view(float)
    costs *= -1
    costs[unreached] = math.inf
    return costs
