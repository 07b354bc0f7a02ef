"""The work that a slice of planning may do.

It is counted in path cells, as a simulation's `plan_budget` is, and one stands for about 2 µs. No price depends on
what happens to be cached, so the same calls take the same slices on any machine, and across a save and a load.
"""

import math

EXPANSIONS_FOR_CELL = 16
"""A power of two, so that sums of prices are exact."""


class Budget:
    """One that may be `overdrawn` allows its first piece of work at any price, so that all work gets done."""

    def __init__(self, cells: float = math.inf, overdrawn: bool = True) -> None:
        self._cells, self._overdrawn, self.spent = cells, overdrawn, 0.0
        self._fee = 0.0

    @property
    def left(self) -> float:
        return self._cells - self.spent

    def allows(self, price: float) -> bool:
        return price <= self.left or (self._overdrawn and self.spent == self._fee)

    def pay_fee(self, price: float) -> bool:
        """As `pay`, for getting to work. That is not the first piece of it, and leaves room for one."""
        if self._overdrawn and not self.spent:
            self.spent = self._fee = min(price, self._cells / 2)
            return True
        return self.pay(price)

    def pay(self, price: float) -> bool:
        """Spend a price if that is allowed, and tell whether it was."""
        allowed = self.allows(price)
        self.spent += price * allowed
        return allowed
