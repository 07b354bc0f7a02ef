"""Lists of numbers and NAME=COST pairs, as they are typed."""

from collections.abc import Collection, Sequence

from orbway.base._errors import InvalidValueError

_WALL_WORDS = ("wall", "none", "inf")


def numbers(text: str) -> list[float] | None:
    """The numbers in `1,2.5`, or None if it is anything else."""
    try:
        return [float(part) for part in text.replace("\N{MINUS SIGN}", "-").strip(" ()[]").split(",")]
    except ValueError:
        return None


def required_numbers(flag: str, text: str, counts: Collection[int], form: str) -> list[float]:
    found = numbers(text)
    if found is None or len(found) not in counts:
        raise InvalidValueError(f"{flag} must be {form}, not {text!r}.")
    return found


def cost_pairs(flag: str, texts: Sequence[str], example: str) -> dict[str, float | None]:
    """`mud=10,bush=wall`, in one text or several, with None for a wall."""
    pairs: dict[str, float | None] = {}
    for pair in (pair for text in texts for pair in text.split(",")):
        name, _, cost = (part.strip() for part in pair.rpartition("="))
        found = numbers(cost)
        if not name or not (found or cost.lower() in _WALL_WORDS):
            raise InvalidValueError(f"{flag} takes pairs such as {example}, not {pair!r}.")
        pairs[name] = found[0] if found and cost.lower() not in _WALL_WORDS else None
    return pairs
