"""Round numbers, and the short texts that stand for numbers."""

import math


def round_step(least: float, factors: tuple[float, ...] = (1, 2, 2.5, 5)) -> float:
    """The smallest power of ten, times one of `factors`, that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (*factors, 10) if power * factor >= least)


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is over `low` and at most `high`, which is the greater."""
    power = 10.0 ** math.ceil(math.log10(max(abs(low), abs(high))))
    while True:
        for step in (power, power / 2, power / 5):
            if (found := math.floor(high / step) * step) > low:
                return found
        power /= 10


def metres(value: float, largest: float | None = None) -> str:
    """A length, in the unit and precision that suit the `largest` of those beside it."""
    size = abs(value if largest is None else largest)
    if size >= 10_000:
        return f"{value / 1000:z,.{0 if size >= 100_000 else 1}f} km"
    return f"{value:z,.{0 if size >= 100 else 1 if size >= 1 or size == 0 else 2}f} m"


def figure(value: float, digits: int = 3) -> str:
    """A number of any size, short enough for a label."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 10 ** max(digits, 6) else f"{value:.{digits}g}"


def exact(value: float) -> str:
    """A round number with all its digits."""
    return f"{value:z,.12g}" if 1e-4 <= abs(value) < 1e8 else f"{value:z.12g}"


def round_length(value: float, largest: float) -> str:
    return f"{exact(value / 1000)} km" if 5000 <= largest < 1e11 else f"{exact(value)} m"


def cost_label(value: float, in_metres: bool) -> str:
    if in_metres and (1 <= abs(value) < 1e9 or value == 0):
        return metres(value)
    return figure(value) + " m" * in_metres


def time_unit(seconds: float) -> tuple[int, str]:
    """The seconds in the unit that suits a duration, and its symbol."""
    return (3600, "h") if seconds >= 7200 else (60, "min") if seconds >= 180 else (1, "s")


def duration_label(seconds: float) -> str:
    unit, symbol = time_unit(seconds)
    return f"{figure(seconds / unit)} {symbol}"
