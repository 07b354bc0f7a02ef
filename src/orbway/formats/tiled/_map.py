"""Maps from the Tiled editor: walls, costs and named places."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from orbway import _checks
from orbway._arrays import Array, Floats
from orbway._errors import FormatError, InvalidTypeError, InvalidValueError, MissingFileError
from orbway.formats._files import as_typed, checked_path
from orbway.formats._options import WORLD_OPTIONS, Options
from orbway.formats.tiled._documents import TILE_ID_MASK, Part, read_document, tile_ids
from orbway.formats.tiled._objects import Outline, covered_cells, outline_of
from orbway.world._cost import BLOCKED, PLAIN_COST, checked_costs
from orbway.world._world import World

_OPTIONS = WORLD_OPTIONS | {"solid_layers", "cost_layers", "cost_scale"}
_DEEPEST_GROUP = 64


class _Effect(NamedTuple):
    """What a layer, tile or object does to its cells. None leaves it to the layer or group around it."""

    solid: bool | None = None
    cost: int | None = None

    def within(self, outer: "_Effect") -> "_Effect":
        return _Effect(*(inherited if own is None else own for own, inherited in zip(self, outer, strict=True)))  # type: ignore[arg-type]


class _Layer(NamedTuple):
    part: Part
    effect: _Effect
    offset: Floats


class _Block(NamedTuple):
    """A finite layer's tiles, or one chunk of an infinite layer's."""

    part: Part
    x: int
    y: int
    width: int
    height: int


def read_tiled(path: Path, options: Options) -> World:
    options.allow_only(_OPTIONS, "a Tiled map")
    return _Reader(path, options).world()


class _Reader:
    def __init__(self, path: Path, options: Options) -> None:
        self._path, self._options = path, options
        self._map = read_document(path, options)
        if self._map.text("type", "map") != "map" or "tilewidth" not in self._map:
            raise FormatError(f"{path} isn't a Tiled map.")
        orientation = self._map.text("orientation", "orthogonal")
        if orientation not in ("orthogonal", "isometric"):
            raise FormatError(f"{path} is {orientation}. Orbway's cells are squares: orthogonal or isometric.")
        self._is_isometric = orientation == "isometric"
        # Tiled measures an isometric map's objects in tile heights along both axes.
        sides = ("tileheight" if self._is_isometric else "tilewidth", "tileheight")
        self._tile_size = np.array([self._map.whole(side, least=1) for side in sides], float)
        self._documents: dict[Path, Part] = {}
        self._tileset_effects: dict[Part, dict[int, _Effect]] = {}
        self._named = self._named_effects()
        self._layer_names: set[str] = set()
        self._layers = list(self._flattened(self._map, _Effect(), np.zeros(2), ()))
        if unknown := sorted(self._named.keys() - self._layer_names):
            raise InvalidValueError(
                f"{path} has no layer {unknown[0]!r}. It has {', '.join(sorted(self._layer_names))}."
            )
        self._tilesets = sorted(
            ((part.whole("firstgid", least=1), self._tileset(part, path)) for part in self._map.parts("tilesets")),
            key=lambda numbered: numbered[0],
        )
        self._tile_effects = {
            first + number: effect
            for first, tileset in self._tilesets
            for number, effect in self._effects_in(tileset).items()
        }
        self._origin, shape = self._extent()
        self._costs, self._walls = np.full(shape, PLAIN_COST, np.uint8), np.zeros(shape, bool)
        self._places: dict[str, tuple[int, ...]] = {}

    def world(self) -> World:
        for layer in self._layers:
            for block in self._blocks(layer.part):
                self._lay_tiles(layer, block)
            for item in layer.part.parts("objects"):
                self._lay_object(layer, item)
        self._costs[self._walls] = BLOCKED
        if len(self._layers) > 1 and not self._named and (self._costs == PLAIN_COST).all():
            warnings.warn(
                f"{self._path} has no walls or costs. Give a layer or a tile the property 'solid', or name walls "
                f"with solid_layers=. Its layers are {', '.join(sorted(self._layer_names))}.",
                stacklevel=2,
            )
        world = World.from_costs(self._costs, origin=self._origin, **self._options.given(WORLD_OPTIONS))
        world._addressing.places.update(self._places)
        return world

    def _named_effects(self) -> dict[str, _Effect]:
        solid = self._options.solid_layers or ()
        solid = [solid] if isinstance(solid, str) else solid
        costs = self._options.cost_layers or {}
        if not isinstance(solid, list | tuple | set) or not all(isinstance(name, str) for name in [*solid, *costs]):
            raise InvalidTypeError("solid_layers= and cost_layers= must give the names of layers.")
        effects = {name: _Effect(solid=True) for name in solid}
        for name, cost in costs.items():
            given = BLOCKED if cost in (None, np.inf) else _checks.number(f"The cost of layer {name!r}", cost)
            effects[name] = _Effect(name in solid or None, self._cost(f"The cost of layer {name!r}", given))
        return effects

    def _cost(self, name: str, cost: float) -> int:
        return int(checked_costs(name, cost, self._options.cost_scale))

    def _effect(self, part: Part) -> _Effect:
        properties = part.properties()
        return _Effect(
            properties.flag("solid") if "solid" in properties else None,
            self._cost(f"{part.where}: cost", properties.number("cost")) if "cost" in properties else None,
        )

    def _flattened(self, group: Part, outer: _Effect, offset: Floats, names: tuple[str, ...]) -> Iterator[_Layer]:
        """The layers from the bottom up, each with what it inherits from its groups."""
        if len(names) > _DEEPEST_GROUP:
            raise FormatError(f"{self._path} has groups more than {_DEEPEST_GROUP} deep.")
        for part in group.parts("layers"):
            trail, effect = (*names, part.text("name")), self._effect(part).within(outer)
            for name in (trail[-1], "/".join(trail)):
                self._layer_names.add(name)
                effect = self._named.get(name, _Effect()).within(effect)
            shift = (0, 0) if self._is_isometric else (part.number("offsetx", 0), part.number("offsety", 0))
            yield _Layer(part, effect, offset + shift)
            yield from self._flattened(part, effect, offset + shift, trail)

    def _linked(self, owner: Part, key: str, beside: Path) -> tuple[Path, Part]:
        """A tileset or template in a file of its own."""
        path = beside.parent / checked_path(f"{owner.where}: {key}", owner.text(key).replace("\\", "/"))
        if path not in self._documents:
            try:
                self._documents[path] = read_document(path, self._options)
            except MissingFileError:
                if not self._named:
                    raise MissingFileError(
                        f"{beside} needs {path}, which doesn't exist. "
                        "To do without it, name the walls with solid_layers=."
                    ) from None
                warnings.warn(f"{path} doesn't exist, so its properties aren't used.", stacklevel=2)
                self._documents[path] = Part(str(path), {})
        return path, self._documents[path]

    def _tileset(self, reference: Part, beside: Path) -> Part:
        # A source that starts with a colon is built into the editor.
        if "source" not in reference or reference.text("source").startswith(":"):
            return reference
        return self._linked(reference, "source", beside)[1]

    def _effects_in(self, tileset: Part) -> dict[int, _Effect]:
        if tileset not in self._tileset_effects:
            tiles = tileset.parts("tiles")
            self._tileset_effects[tileset] = {tile.whole("id", least=0): self._effect(tile) for tile in tiles}
        return self._tileset_effects[tileset]

    def _blocks(self, layer: Part) -> list[_Block]:
        if layer.text("type") != "tilelayer":
            return []
        parts = layer.parts("chunks") if "chunks" in layer or self._map.flag("infinite") else [layer]
        return [
            _Block(
                part,
                part.whole("x", 0),
                part.whole("y", 0),
                *(part.whole(side, least=1) for side in ("width", "height")),
            )
            for part in parts
        ]

    def _extent(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The origin and the shape, once it is sure that the layers fit the limits."""
        blocks = [block for layer in self._layers for block in self._blocks(layer.part)]
        self._options.limit_bytes(f"{self._path}, unpacked,", sum(4 * block.width * block.height for block in blocks))
        if not (blocks and self._map.flag("infinite")):
            whole = _Block(self._map, 0, 0, self._map.whole("width", least=1), self._map.whole("height", least=1))
            self._options.limit_cells(str(self._path), whole.width * whole.height)
            for block in blocks:
                if (
                    min(block.x, block.y, whole.width - block.x - block.width, whole.height - block.y - block.height)
                    < 0
                ):
                    raise FormatError(f"{block.part.where} doesn't fit the map's {whole.width} x {whole.height} tiles.")
            blocks = [whole]
        left, top = min(block.x for block in blocks), min(block.y for block in blocks)
        shape = (
            max(block.y + block.height for block in blocks) - top,
            max(block.x + block.width for block in blocks) - left,
        )
        self._options.limit_cells(str(self._path), shape[0] * shape[1])
        return (left, top), shape

    def _lay_tiles(self, layer: _Layer, block: _Block) -> None:
        ids = tile_ids(layer.part, block.part, (block.height, block.width))
        x, y = block.x - self._origin[0], block.y - self._origin[1]
        window = (slice(y, y + block.height), slice(x, x + block.width))
        alike: dict[_Effect, list[int]] = {}
        for tile in np.unique(ids[ids != 0]).tolist():
            alike.setdefault(self._tile_effects.get(tile, _Effect()).within(layer.effect), []).append(tile)
        for effect, tiles in alike.items():
            self._apply(effect, window, np.isin(ids, tiles))

    def _apply(self, effect: _Effect, window: tuple[slice, slice], cells: Array) -> None:
        if effect.solid or effect.cost == BLOCKED:
            self._walls[window] |= cells
        elif effect.cost is not None:
            self._costs[window][cells] = effect.cost

    def _lay_object(self, layer: _Layer, item: Part) -> None:
        effect, tilesets = self._effect(item), self._tilesets
        if "template" in item:
            path, template = self._linked(item, "template", self._path)
            model = Part(f"{path}, object", template.entries.get("object", {}))
            if "gid" not in item and "tileset" in template:
                reference = Part(f"{path}, tileset", template.entries["tileset"])
                tilesets = [(reference.whole("firstgid", least=1), self._tileset(reference, path))]
            effect, item = effect.within(self._effect(model)), Part(item.where, model.entries | item.entries)
        alignment = "topleft"
        if tile := item.whole("gid", 0, least=0) & TILE_ID_MASK:
            first, tileset = next((found for found in reversed(tilesets) if found[0] <= tile), (0, Part("", {})))
            effect = effect.within(self._effects_in(tileset).get(tile - first, _Effect()))
            alignment = tileset.text("objectalignment", "unspecified")
            if alignment == "unspecified":
                alignment = "bottomright" if self._is_isometric else "bottomleft"
        outline = outline_of(item, alignment, layer.offset, self._tile_size)
        outline = Outline(outline.points - self._origin, outline.closed)
        effect = effect.within(layer.effect)
        if effect.solid or effect.cost is not None:
            self._apply(effect, *covered_cells(outline, self._costs.shape))
        (x, y), name = outline.middle, as_typed(item.text("name"))
        if name and 0 <= y < self._costs.shape[0] and 0 <= x < self._costs.shape[1]:
            label = f"{name}#{item.whole('id', 0)}" if name in self._places else name
            self._places[label] = (x + self._origin[0], y + self._origin[1], 0)
