"""Maps from the Tiled editor: walls, costs, fences and named places.

A tile that its layer's offset shifts takes the cell under its middle. An infinite map grows to hold it, and a finite
map leaves out what is shifted off it. A named object's place is its middle, or on an isometric map a tile's foot.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array, Floats
from orbway.base._errors import FormatError, InvalidTypeError, InvalidValueError
from orbway.base._messages import Message, keyword
from orbway.files._files import as_typed
from orbway.files._options import WORLD_OPTIONS, Options
from orbway.formats.tiled._canvas import Canvas
from orbway.formats.tiled._cover import NO_SIDES, Cover, Outline, cover_of, pinches
from orbway.formats.tiled._documents import Part, read_document, tile_ids
from orbway.formats.tiled._links import Links, Tileset, find_tile
from orbway.formats.tiled._objects import TILE_ID_MASK, Picture, Projection
from orbway.formats.tiled._properties import Effect, Properties
from orbway.world._core import core_of
from orbway.world._cost import BLOCKED, checked_costs
from orbway.world._world import World

_OPTIONS = WORLD_OPTIONS | {
    "solid_layers",
    "solid_property",
    "cost_layers",
    "cost_scale",
    "collision_shapes",
    "object_costs",
    "encoding",
}
_DEEPEST_GROUP = 64


class _Layer(NamedTuple):
    """A layer with what it inherits from its groups."""

    part: Part
    names: tuple[str, ...]
    effect: Effect
    offset: Floats
    parallax: Floats


class _Block(NamedTuple):
    """A finite layer's tiles, or one chunk of an infinite layer's."""

    part: Part
    corner: Array
    width: int
    height: int

    @property
    def beyond(self) -> Array:
        return np.add(self.corner, (self.width, self.height))


class _Brush(NamedTuple):
    """What one tile does when a layer has it at (0, 0)."""

    effect: Effect
    cell: tuple[int, ...]
    shapes: list[tuple[Effect, Outline]]


def read_tiled(path: Path, options: Options) -> World:
    options.allow_only(_OPTIONS, "a Tiled map")
    return _Reader(path, options).world()


class _Reader:
    def __init__(self, path: Path, options: Options) -> None:
        self._path, self._options = path, options
        self._map = read_document(path, options)
        if (kind := self._map.text("type", "map")) != "map":
            raise FormatError(f"{path} isn't a Tiled map: its type is {_checks.shown(kind)}, not 'map'.")
        if "tilewidth" not in self._map:
            raise FormatError(f"{path} isn't a Tiled map: it has no tilewidth.")
        orientation = self._map.text("orientation", "orthogonal")
        if orientation not in ("orthogonal", "isometric"):
            raise FormatError(f"{path} is {orientation}. Orbway's cells are squares: orthogonal or isometric.")
        tile_size = np.array([self._map.whole(side, least=1) for side in ("tilewidth", "tileheight")], float)
        self._grid = Projection(tile_size, orientation == "isometric")
        self._named = _named_effects(options)
        self._properties, self._links = Properties(path, options), Links(options, may_be_missing=bool(self._named))
        self._layer_names: set[str] = set()
        self._layers = list(self._flattened(_Layer(self._map, (), Effect(), np.zeros(2), np.ones(2))))
        if unknown := sorted(self._named.keys() - self._layer_names):
            raise InvalidValueError(
                f"{path} has no layer {unknown[0]!r}. It has {', '.join(sorted(self._layer_names))}."
            )
        self._tilesets = [self._links.tileset(part, path) for part in self._map.parts("tilesets")]
        self._brushes: dict[tuple[Part, int], _Brush] = {}
        self._canvas = Canvas(*self._extent())
        self._places: dict[str, tuple[int, ...]] = {}

    def world(self) -> World:
        for layer in self._layers:
            laid = [self._lay_tiles(layer, block) for block in self._blocks(layer.part)]
            laid += [self._lay_object(layer, item) for item in layer.part.parts("objects")]
            if any(laid) and (layer.parallax != 1).any():
                warnings.warn(
                    f"{layer.part.where} has a parallax factor, so its place depends on the view. "
                    "Its walls and costs are laid as if it had none.",
                    stacklevel=2,
                )
        costs, fences = self._canvas.costs(), self._canvas.fences()
        self._properties.warn_of_ignored()
        if not (len(fences) or (costs == BLOCKED).any()):
            self._warn_of_no_walls()
        world = World.from_costs(costs, origin=tuple(self._canvas.least.tolist()), **self._options.given(WORLD_OPTIONS))
        if len(fences):
            world.add_fence(fences[:, 0], fences[:, 1])
        core_of(world).addressing.places.update(self._places)
        return world

    def _warn_of_no_walls(self) -> None:
        advice: list[str | Message] = [
            f"{self._path} has no walls. Give a layer, tile or object the property {self._properties.solid_name!r}, "
            "name the game's own with " + keyword("solid_property") + ", or name layers with ",
            keyword("solid_layers") + f". Its layers are {', '.join(sorted(self._layer_names)) or 'none'}.",
        ]
        if not self._options.collision_shapes:
            advice.append(
                " If its tiles have collision shapes, " + keyword("collision_shapes", True) + " makes walls of those."
            )
        if classes := sorted(self._properties.unknown_classes):
            advice.append(f" No .tiled-project beside or above it defines its classes {_checks.shown(classes)}.")
        warnings.warn(Message(*advice), stacklevel=2)

    def _flattened(self, group: _Layer) -> Iterator[_Layer]:
        """The layers in a group, from the bottom up."""
        if len(group.names) > _DEEPEST_GROUP:
            raise FormatError(f"{self._path} has groups more than {_DEEPEST_GROUP} deep.")
        for part in group.part.parts("layers"):
            names, effect = (*group.names, part.text("name")), self._properties.of_layer(part).within(group.effect)
            for name in (names[-1], "/".join(names)):
                self._layer_names.add(name)
                effect = self._named.get(name, Effect()).within(effect)
            offset = group.offset + part.pair(("offsetx", "offsety"))
            layer = _Layer(part, names, effect, offset, group.parallax * part.pair(("parallaxx", "parallaxy"), (1, 1)))
            yield layer
            yield from self._flattened(layer)

    def _blocks(self, layer: Part) -> list[_Block]:
        if layer.text("type") != "tilelayer":
            return []
        parts = layer.parts("chunks") if "chunks" in layer or self._map.flag("infinite") else [layer]
        return [_block(part, part.whole("x", 0), part.whole("y", 0)) for part in parts]

    def _extent(self) -> tuple[Array, Array]:
        """The first cell and the one beyond the last, once it is sure that the layers fit the limits."""
        blocks = [(layer, block) for layer in self._layers for block in self._blocks(layer.part)]
        size = sum(4 * block.width * block.height for _, block in blocks)
        self._options.limit_bytes(f"{self._path}, unpacked,", size)
        if blocks and self._map.flag("infinite"):
            corners = []
            for layer, block in blocks:
                # The map takes in each chunk, and wherever offsets move its tiles.
                gids = _gids(tile_ids(layer.part, block.part, (block.height, block.width)))
                for shift in {(0, 0), *(self._brush(layer, gid).cell for gid in gids)}:
                    corners += [block.corner + shift, block.beyond + shift]
        else:
            whole = _block(self._map, 0, 0)
            corners = [whole.corner, whole.beyond]
            self._options.limit_cells(str(self._path), whole.width * whole.height)
            for _, block in blocks:
                if (block.corner < 0).any() or (block.beyond > whole.beyond).any():
                    raise FormatError(f"{block.part.where} doesn't fit the map's {whole.width} x {whole.height} tiles.")
        least, beyond = np.min(corners, axis=0), np.max(corners, axis=0)
        self._options.limit_cells(str(self._path), np.prod(beyond - least, dtype=float))
        return least, beyond

    def _brush(self, layer: _Layer, gid: int) -> _Brush:
        if (layer.part, gid) not in self._brushes:
            tileset, tile = find_tile(self._tilesets, gid)
            effect = self._properties.of_item([tile], is_terrain=True).within(layer.effect)
            picture = Picture.in_layer(tileset.part, tile, gid, self._grid)
            centre = self._grid.tile_size * (0 if self._grid.is_isometric else 0.5, 0.5)
            foot = self._grid.screen_to_cells(picture.standing(centre, self._grid) + layer.offset)
            shapes = [
                (shape_effect, self._grid.snapped(Outline(points + layer.offset, closed)))
                for shape_effect, (points, closed) in self._collision_shapes(tileset, tile, picture, effect)
            ]
            # A tile midway between two cells covers the first, as a rectangle there does.
            self._brushes[layer.part, gid] = _Brush(effect, tuple(int(at) - 1 for at in np.ceil(foot)), shapes)
        return self._brushes[layer.part, gid]

    def _collision_shapes(
        self, tileset: Tileset, tile: Part, picture: Picture, effect: Effect
    ) -> Iterator[tuple[Effect, Outline]]:
        """They are walls unless they say otherwise. Points aren't, since they mark anchors and the like."""
        if not self._options.collision_shapes or effect.solid is False:
            return
        for item in tile.part("objectgroup").parts("objects"):
            shape = self._links.instance(item, tileset.path, ())
            own = self._properties.of_item(shape.sources)
            own = own.within(Effect(solid=own.cost is None))
            if own.matters and not shape.part.flag("point"):
                yield own, picture.collision_outline(shape.part)

    def _lay_tiles(self, layer: _Layer, block: _Block) -> bool:
        """Whether any of them had an effect."""
        ids = tile_ids(layer.part, block.part, (block.height, block.width))
        brushes = {gid: self._brush(layer, gid) for gid in _gids(ids)}
        alike: dict[tuple[Effect, tuple[int, ...]], list[int]] = {}
        for gid, brush in brushes.items():
            if brush.effect.matters:
                alike.setdefault((brush.effect, brush.cell), []).append(gid)
        for (effect, cell), gids in alike.items():
            self._canvas.lay(effect, Cover(block.corner + cell, np.isin(ids, gids), NO_SIDES))
        reach = self._canvas.beyond - self._canvas.least
        for gid, brush in brushes.items():
            for effect, outline in brush.shapes:
                self._canvas.stamp(effect, _cover(effect, outline, -reach, reach), block.corner, ids == gid)
        return bool(alike) or any(brush.shapes for brush in brushes.values())

    def _lay_object(self, layer: _Layer, item: Part) -> bool:
        """Whether it had an effect."""
        item, sources, found = self._links.instance(item, self._path, self._tilesets)
        own = self._properties.of_item(sources, with_cost=self._options.object_costs is not False)
        effect, grid, shapes = own.within(layer.effect), self._grid, []
        if found is None:
            footprint = grid.outline(item)
        else:
            tileset, tile = found
            picture = Picture.of_object(tileset.part, tile, item, grid)
            # An isometric picture stands upright, so most of it is height and not ground.
            footprint = Outline(
                grid.placed(item, picture.foot(grid)[None] if grid.is_isometric else picture.frame()), True
            )
            shapes = [
                (shape_effect, Outline(grid.placed(item, points), closed))
                for shape_effect, (points, closed) in self._collision_shapes(tileset, tile, picture, effect)
            ]
        if any(shape_effect.is_wall for shape_effect, _ in shapes):
            # Collision shapes say which part of a solid picture is solid.
            effect = Effect(cost=effect.cost or None)
        is_thing = found is not None or (footprint.points == footprint.points[:1]).all()
        if is_thing and own.cost is not None and not effect.solid and self._options.object_costs is None:
            raise FormatError(
                f"{item.where} has a cost, which on a tile object or a point may be a price. "
                "If objects' costs are those of movement, give " + keyword("object_costs", True) + ". "
                "To ignore them, give " + keyword("object_costs", False) + "."
            )
        shapes = [(effect, footprint), *shapes] if effect.matters else shapes
        for shape_effect, (points, closed) in shapes:
            outline = grid.snapped(Outline(points + layer.offset, closed))
            self._canvas.lay(shape_effect, _cover(shape_effect, outline, self._canvas.least, self._canvas.beyond))
        if name := as_typed(item.text("name")):
            corners = grid.screen_to_cells(footprint.points + layer.offset)
            middle = np.floor(np.round((corners.min(axis=0) + corners.max(axis=0)) / 2, 8))
            if self._canvas.holds(middle):
                label = f"{name}#{item.whole('id', 0)}" if name in self._places else name
                self._places[label] = (int(middle[0]), int(middle[1]), 0)
        return bool(shapes)


def _cover(effect: Effect, outline: Outline, least: Array, beyond: Array) -> Cover:
    """A slanting wall also holds against walkers that cut corners."""
    cover = cover_of(outline, least, beyond)
    return cover._replace(sides=np.concatenate([cover.sides, pinches(cover)])) if effect.is_wall else cover


def _block(part: Part, x: int, y: int) -> _Block:
    return _Block(part, np.array([x, y]), part.whole("width", least=1), part.whole("height", least=1))


def _gids(ids: Array) -> list[int]:
    return [gid for gid in np.unique(ids).tolist() if gid & TILE_ID_MASK]


def _named_effects(options: Options) -> dict[str, Effect]:
    solid = options.solid_layers or ()
    solid = [solid] if isinstance(solid, str) else solid
    costs = options.cost_layers or {}
    if not isinstance(solid, list | tuple | set) or not all(isinstance(name, str) for name in [*solid, *costs]):
        raise InvalidTypeError(
            keyword("solid_layers") + " and " + keyword("cost_layers") + " must give the names of layers."
        )
    effects = {name: Effect(solid=True) for name in solid}
    for name, cost in costs.items():
        subject = f"The cost of layer {name!r}"
        given = BLOCKED if cost in (None, np.inf) else _checks.number(subject, cost)
        effects[name] = Effect(name in solid or None, int(checked_costs(subject, given, options.cost_scale)))
    return effects
