"""Every colour of the pictures and the sandbox, defined once."""

from collections.abc import Sequence

import numpy as np
from PIL import ImageColor

from orbway.base._arrays import Array
from orbway.store._tiles import Tile

Ramp = Sequence[tuple[float, str]]
"""Colours at rising places from 0 to 1."""

COLORS = {
    "space": "#0a0f1c",
    "panel": "#111827",
    "text": "#e8edf5",
    "faint": "#8b98ad",
    "air": "#6fb4ff",
    "dust": "#e8a070",
    "shallows": "#41aec9",
    "spring": "#38e1ff",
    "drain": "#1b2a5c",
    "stuck": "#8b98ad",
    "hole": "#151a24",
    "paper": "#e9e4d6",
    "sand": "#dfd09b",
    "cliff": "#7f7573",
    "mud": "#6a4629",
    "cave": "#c9b48e",
    "snow": "#f6faff",
    "route": "#ffd23f",
    "raw route": "#ffffff",
    "start": "#3ddc84",
    "goal": "#ff4757",
    "mover": "#ff7a2f",
    "mover route": "#ffb347",
    "fence": "#4a1c08",
    "outline": "#141821",
    "late route": "#d94fe0",
    "stop": "#3d8bff",
    "shelter": "#1fa85a",
    "flooded shelter": "#8b98ad",
    "open": "#bfe3c0",
    "waiting": "#7a8597",
    "walking": "#ffd23f",
    "queueing": "#b13fd0",
    "caught": "#e8202a",
    "cut off": "#38c8ff",
    "beyond": "#d4d3cf",
    "road": "#fffdf5",
    "rule": "#273247",
    "profile": "#ffd23f",
}

ON_PAPER = {"panel": "#ffffff", "text": "#1b2230", "faint": "#4b5565", "rule": "#dde1e8", "profile": "#b57d00"}
"""The colours that differ round the map of a report."""

TILES = {
    Tile.SOIL: "#8a6440",
    Tile.ROCK: "#7d7f88",
    Tile.WALL: "#3d4454",
    Tile.BUSH: "#2f6b3a",
    Tile.FLOOR: "#ecdcc0",
    Tile.DOOR: "#c8643c",
    Tile.LADDER: "#e9a820",
    **dict.fromkeys((Tile.RAMP_N, Tile.RAMP_E, Tile.RAMP_S, Tile.RAMP_W), "#a287d8"),
}

RAMPS: dict[str, Ramp] = {
    "living": [
        (0, "#6a9c54"), (0.15, "#88ac5e"), (0.32, "#aab36e"), (0.5, "#ab9a72"), (0.72, "#988b7e"), (1, "#e2ddd8"),
    ],
    "barren": [
        (0, "#4d353a"), (0.18, "#8f533d"), (0.4, "#c07848"), (0.62, "#d9a068"), (0.8, "#e3c193"), (1, "#f7efe2"),
    ],
    "airless": [(0, "#3f4148"), (0.35, "#7b7c80"), (0.7, "#b3b1ae"), (1, "#f1eee8")],
    "water": [(0, "#63c8d8"), (0.15, "#39a3cc"), (0.45, "#2274b0"), (1, "#143c78")],
    "cost": [(0, "#fdf8e1"), (0.3, "#b9d88f"), (0.55, "#e0a458"), (0.8, "#b5524b"), (1, "#57275f")],
    "depth": [(0, "#b4e1f5"), (0.35, "#4aa8e0"), (0.7, "#1d5cb8"), (1, "#14206b")],
    "field": [(0, "#fff3a3"), (0.25, "#fca85c"), (0.5, "#e2557a"), (0.75, "#8c3aa0"), (1, "#2f2a7a")],
}  # fmt: skip

SANDBOX_RAMPS: dict[str, Ramp] = {
    "living": [(0, "#6a9c54"), (0.15, "#88ac5e"), (0.4, "#b0bc6c"), (0.7, "#8fae94"), (1, "#9394ba")],
    "barren": [(0, "#b0503f"), (0.4, "#c97a4a"), (1, "#e3b778")],
    "airless": [(0, "#484e5e"), (0.5, "#7b7c80"), (1, "#a9a8a6")],
}
"""Where the weather comes and goes, heights keep clear of the brown of mud and the white of snow."""

ISLANDS = ["#4cc38a", "#f2994a", "#9b7bf0", "#f26d9b", "#f2d94a", "#4ad2f2", "#e5533d", "#b5e04a"]
"""The first is for the largest island alone; the others repeat."""

CATCHMENTS = [
    "#e08214", "#3f8fc5", "#4f9e4a", "#c94f7c", "#8468c2", "#c9b22c", "#2aa79b", "#a5643c", "#d94a3d", "#6f86a3",
]  # fmt: skip
"""They repeat, so a line parts one catchment from the next."""

MUD_OPACITY = (0.0, 0.16, 0.72, 0.88)
SNOW_OPACITY = (0.0, 0.6, 0.82, 0.97)

_RAMP_STEPS = 512


def rgb(color: str) -> Array:
    """Red, green and blue from 0 to 1, for a name in COLORS or a hex code."""
    return np.array(ImageColor.getrgb(COLORS.get(color, color)), np.float32) / 255


def ramp_colors(name: str, places: Array) -> Array:
    """The colours at places from 0 to 1 along a ramp."""
    stops, colors = zip(*RAMPS[name], strict=True)
    steps = np.linspace(0, 1, _RAMP_STEPS)
    table = np.stack([np.interp(steps, stops, part) for part in np.array([rgb(color) for color in colors]).T], 1)
    indices = (np.fmin(np.fmax(places, 0), 1) * (_RAMP_STEPS - 1)).astype(np.intp)
    return table.astype(np.float32).take(indices, axis=0)


def island_color_indices(numbers: Array) -> Array:
    return np.where(numbers == 1, 0, 1 + (numbers - 2) % (len(ISLANDS) - 1))


def mix(base: Array, color: Array, opacity: Array | float) -> Array:
    """Lay `color` over `base`, in place."""
    base += (color - base) * np.asarray(opacity, np.float32)[..., None]
    return base
