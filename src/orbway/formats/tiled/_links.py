"""The tilesets and templates that a map refers to."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from orbway.base._errors import MissingFileError
from orbway.base._messages import keyword
from orbway.files._files import checked_path
from orbway.files._options import Options
from orbway.formats.tiled._documents import Part, read_document
from orbway.formats.tiled._objects import TILE_ID_MASK

_SHAPES = ("polygon", "polyline", "ellipse", "capsule", "point", "gid")
"""An object has one of these, so its own replaces that of its template."""


class Tileset(NamedTuple):
    first_gid: int
    path: Path
    part: Part
    tiles: dict[int, Part]


def find_tile(tilesets: Sequence[Tileset], gid: int) -> tuple[Tileset, Part]:
    """The tileset that a tile's number falls in, and the tile's entry there, which is empty for most."""
    gid &= TILE_ID_MASK
    nothing = Part(f"tile {gid}", {})
    before = (tileset for tileset in tilesets if tileset.first_gid <= gid)
    tileset = max(before, key=lambda tileset: tileset.first_gid, default=Tileset(0, Path(), nothing, {}))
    return tileset, tileset.tiles.get(gid - tileset.first_gid, nothing)


class Instance(NamedTuple):
    """An object, completed from its template."""

    part: Part
    sources: list[Part]
    """Where its properties come from, the highest in rank first."""
    tile: tuple[Tileset, Part] | None


class Links:
    """Reads each linked file once."""

    def __init__(self, options: Options, may_be_missing: bool) -> None:
        self._options, self._may_be_missing = options, may_be_missing
        self._documents: dict[Path, Part] = {}
        self._tiles: dict[Part, dict[int, Part]] = {}

    def tileset(self, reference: Part, beside: Path) -> Tileset:
        path, part = beside, reference
        # A source that starts with a colon is built into the editor.
        if "source" in reference and not reference.text("source").startswith(":"):
            path, part = self._linked(reference, "source", beside)
        if part not in self._tiles:
            self._tiles[part] = {tile.whole("id", least=0): tile for tile in part.parts("tiles")}
        return Tileset(reference.whole("firstgid", least=1), path, part, self._tiles[part])

    def instance(self, item: Part, beside: Path, tilesets: Sequence[Tileset]) -> Instance:
        sources = [item]
        if "template" in item:
            path, template = self._linked(item, "template", beside)
            if "gid" not in item and "tileset" in template:
                tilesets = [self.tileset(template.part("tileset"), path)]
            sources.append(template.part("object"))
            inherited = sources[1].entries
            if any(item.entries.get(shape) for shape in _SHAPES):
                inherited = {key: value for key, value in inherited.items() if key not in _SHAPES}
            item = Part(item.where, inherited | item.entries)
        gid = item.whole("gid", 0, least=0)
        if not gid & TILE_ID_MASK:
            return Instance(item, sources, None)
        tileset, tile = find_tile(tilesets, gid)
        return Instance(item, [*sources, tile], (tileset, tile))

    def _linked(self, owner: Part, key: str, beside: Path) -> tuple[Path, Part]:
        path = beside.parent / checked_path(f"{owner.where}: {key}", owner.text(key).replace("\\", "/"))
        if path not in self._documents:
            try:
                self._documents[path] = read_document(path, self._options)
            except MissingFileError:
                if not self._may_be_missing:
                    raise MissingFileError(
                        f"{beside} needs {path}, which doesn't exist. "
                        "To do without it, name the walls with " + keyword("solid_layers") + "."
                    ) from None
                warnings.warn(f"{path} doesn't exist, so its properties aren't used.", stacklevel=2)
                self._documents[path] = Part(str(path), {})
        return path, self._documents[path]
