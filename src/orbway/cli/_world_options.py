"""WORLD and the options that say how to read or generate it."""

import dataclasses
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

import orbway
from orbway.base._errors import InapplicableOptionError, InvalidValueError
from orbway.cli._features import FeatureOptions
from orbway.cli._output import working
from orbway.cli._values import byte_count, cost_pairs, numbers, required_numbers

if TYPE_CHECKING:
    from orbway.simulation._simulation import Simulation
    from orbway.world._world import World

_PLANET_OPTIONS = {"cells", "radius", "levels", "sea_level", "voxels"}
_GENERATOR_OPTIONS = {"planet": _PLANET_OPTIONS, "earth": _PLANET_OPTIONS, "colony": {"cells"}}
_EARTH: dict[str, Any] = {"cells": 10_000_000, "radius": 6_371_000}
"""A generated planet of the Earth's size, with cells of one metre."""
WORLD_HELP = "A map's file, or 'planet', 'earth' or 'colony' to generate one."


def _option(help: str, *names: str, metavar: str | None = None, **more: Any) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="World", show_default=False, **more)


@dataclass(frozen=True, kw_only=True)
class WorldOptions(FeatureOptions):
    """The options alone, for a command that declares its own WORLD argument."""

    seed: Annotated[int, _option("The seed of a generated world or a new simulation. By default, 0.")] = 0
    cells: Annotated[int | None, _option("Cells along a planet's face, or along a colony's side.")] = None
    radius: Annotated[float | None, _option("A planet's radius in metres.")] = None
    cell_size: Annotated[float | None, _option("A flat world's cell width in metres.")] = None
    kind: Annotated[str | None, _option("What a grid holds.", metavar="costs|friction|heights|voxels")] = None
    voxels: Annotated[bool | None, _option("Generate a planet of blocks, with caves.", "--voxels")] = None
    height_scale: Annotated[float | None, _option("Metres for each unit of the file's heights.")] = None
    height_offset: Annotated[float | None, _option("Metres to add to every height.")] = None
    sea_level: Annotated[float | None, _option("Fill the sea up to this height.")] = None
    real: Annotated[bool | None, _option("Take the defaults of real ground, or of a game.", "--real/--no-real")] = None
    gravity: Annotated[float | None, _option("In m/s². By default the Earth's, the Moon's or Mars's.")] = None
    bounds: Annotated[str | None, _option("Read this part, in the file's coordinates.", metavar="W,S,E,N")] = None
    costs: Annotated[str | None, _option("A grid of costs to lay over the heights.", metavar="FILE")] = None
    cost_scale: Annotated[float | None, _option("Multiply and round costs: 10 where 1.0 is plain.")] = None
    cost_table: Annotated[
        list[str] | None, _option("The cost of land-cover classes, as 11=wall,41=14.", metavar="CLASS=COST")
    ] = None
    friction: Annotated[str | None, _option("A grid of friction to lay over the heights.", metavar="FILE")] = None
    friction_table: Annotated[
        list[str] | None, _option("The friction of land-cover classes, as 11=wall,41=3.7.", metavar="CLASS=FRICTION")
    ] = None
    crs: Annotated[str | None, _option("The file's coordinate system, as EPSG:4326, or 'metres'.")] = None
    nodata: Annotated[float | None, _option("A further value that marks missing data.")] = None
    cost_nodata: Annotated[float | None, _option("The same for --costs.")] = None
    friction_nodata: Annotated[float | None, _option("The same for --friction, such as 0 for barriers.")] = None
    band: Annotated[int | None, _option("The band of a raster, from 1.")] = None
    variable: Annotated[str | None, _option("The variable of a NetCDF file.")] = None
    decimal: Annotated[str | None, _option("The decimal mark of a text file.", metavar=".|,")] = None
    encoding: Annotated[str | None, _option("The encoding of a text file, such as cp1251.")] = None
    collision_shapes: Annotated[
        bool | None, _option("Take the collision shapes of Tiled's tiles as walls.", "--collision-shapes")
    ] = None
    object_costs: Annotated[
        bool | None, _option("Whether a Tiled object's cost is one of movement.", "--object-costs/--no-object-costs")
    ] = None
    solid_layers: Annotated[list[str] | None, _option("Tiled layers that are walls.", metavar="NAME")] = None
    solid_property: Annotated[str | None, _option("The Tiled property that marks walls.", metavar="NAME")] = None
    cost_layers: Annotated[list[str] | None, _option("Tiled layers' costs, as Mud=17.", metavar="NAME=COST")] = None
    levels: Annotated[str | None, _option("The lowest and highest level, as -2,3.", metavar="LOW,HIGH")] = None
    level_height: Annotated[float | None, _option("A level's height in metres.")] = None
    memory_budget: Annotated[
        int | None,
        _option(
            "Read a raster by window if it takes more than this whole, as 2GB.", metavar="BYTES", parser=byte_count
        ),
    ] = None
    allow_network: Annotated[
        bool | None, _option("Let a file such as a VRT fetch its data from the addresses in it.", "--allow-network")
    ] = None
    max_cells: Annotated[int | None, _option("Raise or lower the limit on a map's cells.")] = None
    max_bytes: Annotated[int | None, _option("Raise or lower the limit on bytes read or unpacked.")] = None

    def load_named(self, name: str, **more: Any) -> "World | Simulation":
        """What WORLD names, with its barriers and roads. `more` goes to `load` for a file."""
        layers = self.layers()
        with working(f"Loading {name}"):
            loaded = self._load(name, **more)
        self.lay(loaded if isinstance(loaded, orbway.World) else loaded.world, layers)
        return loaded

    def _load(self, name: str, **more: Any) -> "World | Simulation":
        given = self._given()
        if name not in _GENERATOR_OPTIONS or os.path.isfile(name):
            if self.voxels:
                raise InvalidValueError("--voxels is for a generated planet. For a .npy file, give --kind voxels.")
            loaded: World | Simulation = orbway.load(name, **given, **more)
            return loaded
        for option in sorted(given.keys() - _GENERATOR_OPTIONS[name]):
            raise InapplicableOptionError(option, f"a generated {name}")
        if name != "colony":
            return orbway.generate_planet(self.seed, **(_EARTH if name == "earth" else {}) | given)
        try:
            return orbway.generate_colony(self.seed, *given.values())
        except InvalidValueError as error:
            raise InvalidValueError(error._message.renamed({"size": "cells"})) from None

    def _given(self) -> dict[str, Any]:
        """The options that have a value, as `load` takes them."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(WorldOptions)}
        others = {"seed", *(field.name for field in dataclasses.fields(FeatureOptions))}
        given = {name: value for name, value in values.items() if name not in others and value not in (None, [])}
        if self.bounds is not None:
            given["bounds"] = required_numbers("--bounds", self.bounds, [4], "west,south,east,north")
        if self.levels is not None:
            ends = required_numbers("--levels", self.levels, [2], "the lowest and highest level, as -2,3")
            if not (all(end.is_integer() for end in ends) and ends[0] <= 0 <= ends[1]):
                raise InvalidValueError(f"--levels must be whole and take in 0, as -2,3, not {self.levels!r}.")
            given["levels"] = range(int(ends[0]), int(ends[1]) + 1)
        for name, example in (("cost_table", "11=wall,41=14"), ("friction_table", "11=wall,41=3.7")):
            if name in given:
                pairs = cost_pairs(f"--{name.replace('_', '-')}", given[name], example)
                given[name] = {found[0] if (found := numbers(key)) else key: value for key, value in pairs.items()}
        if self.cost_layers:
            given["cost_layers"] = cost_pairs("--cost-layers", self.cost_layers, "Mud=17")
        return given


@dataclass(frozen=True, kw_only=True)
class WorldSource(WorldOptions):
    """A required WORLD with its options. A command takes it as `source: WorldSource`."""

    world: Annotated[str, typer.Argument(metavar="WORLD", help=WORLD_HELP, show_default=False)]

    def load(self, **more: Any) -> "World | Simulation":
        """The world, or the simulation that a saved file holds."""
        return self.load_named(self.world, **more)

    def files(self) -> list[str | None]:
        """All that the world is made from."""
        zones = [layer.path for layer in self.zone_layers()]
        shapes = [*(self.barriers or []), *(self.roads or []), *(self.canals or []), *zones]
        return [self.world, self.costs, self.friction, *shapes]

    def load_world(self, shares_encoding: bool = False) -> "World":
        """The world, also where the file holds a whole simulation.

        Where --encoding is for a file of places too, a world that isn't text does without it. Likewise --vector-crs.
        """
        if shares_encoding and self.vector_crs is not None and not self.layers(has_other_shapes=True):
            return dataclasses.replace(self, vector_crs=None).load_world(True)
        try:
            loaded = self.load()
        except InapplicableOptionError as error:
            if not (shares_encoding and error.option == "encoding"):
                raise
            loaded = dataclasses.replace(self, encoding=None).load()
        return loaded if isinstance(loaded, orbway.World) else loaded.world
