"""Lists of numbers and NAME=COST pairs, as they are typed."""

import re
from collections.abc import Collection, Sequence

import typer

from orbway.base._errors import InvalidValueError

_WALL_WORDS = ("wall", "none", "inf")


def numbers(text: str) -> list[float] | None:
    """The numbers in `1,2.5`, or None if it is anything else."""
    try:
        return [float(part) for part in text.replace("\N{MINUS SIGN}", "-").strip(" ()[]").split(",")]
    except ValueError:
        return None


def byte_count(text: str) -> int:
    """From `2000000`, `1.5GB` or `512 MiB`. A letter alone, as in `2G`, is a power of 1,024."""
    found = re.fullmatch(r"([\d_]+|\d*\.\d+)\s*(?:([kmgt])(i?b)?|b)?", text.strip().lower())
    if found is None:
        raise typer.BadParameter(f"A size is a number of bytes, or such as 500MB or 2GiB, not {text!r}.")
    size, prefix, ending = found.groups()
    return int(float(size) * (1000 if ending == "b" else 1024) ** " kmgt".index(prefix or " "))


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
