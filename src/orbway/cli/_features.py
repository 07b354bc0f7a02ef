"""Barriers, roads and zones from vector files, laid on a world."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

import orbway
from orbway.base import _checks
from orbway.base._errors import InvalidValueError, OrbwayError
from orbway.cli._command import OptionGroup
from orbway.cli._output import check_inputs, counted, note, working
from orbway.cli._values import numbers

if TYPE_CHECKING:
    from orbway.base._arrays import Bools, Floats, Ints
    from orbway.world._world import World

_VALUE = "NUMBER|COLUMN"


def _option(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Barriers and roads", show_default=False)


class _Layer(NamedTuple):
    """One file. Its cost and its friction are each a number, a column's heading or None."""

    kind: str
    path: str
    buffer: float
    cost: float | str | None
    friction: float | str | None
    zone: str = ""


@dataclass(frozen=True, kw_only=True)
class FeatureOptions(OptionGroup):
    barriers: Annotated[list[str] | None, _option("Lines or areas that can't be crossed, as rivers.", "FILE")] = None
    barrier_cost: Annotated[list[str] | None, _option("Let them be crossed at this cell cost.", _VALUE)] = None
    barrier_friction: Annotated[list[str] | None, _option("Let them be crossed at this friction.", _VALUE)] = None
    barrier_buffer: Annotated[list[float] | None, _option("Widen them by this on each side.", "METRES")] = None
    roads: Annotated[list[str] | None, _option("Roads. One that crosses a barrier is a bridge.", "FILE")] = None
    road_cost: Annotated[list[str] | None, _option("Their cell cost: 8 by default, where 10 is plain.", _VALUE)] = None
    road_friction: Annotated[list[str] | None, _option("Their friction, in place of the ground's.", _VALUE)] = None
    road_buffer: Annotated[list[float] | None, _option("Widen them by this on each side.", "METRES")] = None
    zone: Annotated[list[str] | None, _option("Put the cells under shapes in a zone, for --avoid.", "NAME=FILE")] = None
    vector_crs: Annotated[str | None, _option("These files' coordinate system, if they state none.", "CRS")] = None

    def layers(self) -> list[_Layer]:
        """The files, with all that can be checked before a world is read."""
        layers = [*self._layers("barrier"), *self._layers("road"), *self.zone_layers()]
        if self.vector_crs is not None and not layers:
            raise InvalidValueError("--vector-crs needs --barriers or --roads, or --zone.")
        return layers

    def zone_layers(self) -> list[_Layer]:
        layers = []
        for text in self.zone or []:
            name, _, path = text.partition("=")
            if not (name.strip() and path):
                raise InvalidValueError(f"--zone takes a name and a file, such as fire=burnt.geojson, not {text!r}.")
            layers.append(_Layer("zone", path, 0.0, None, None, name.strip()))
        check_inputs([layer.path for layer in layers])
        return layers

    def lay(self, world: "World", layers: list[_Layer]) -> None:
        import numpy as np

        if not layers:
            return
        with working("Laying barriers and roads"):
            found = [(layer, *self._read(world, layer)) for layer in layers]
            roads = [cells for layer, cells, *_ in found if layer.kind == "road"]
            paved = np.unique(np.concatenate(roads), axis=0) if roads else found[0][1][:0]
            bridged = _is_impassable(world, paved)
            for layer, cells, costs, friction in found:
                if layer.kind == "road":
                    _lay_road(world, cells, costs, friction)
                elif layer.kind == "zone":
                    world.add_zone(layer.zone, cells)
                else:
                    bridged |= _among(world, paved, cells)
                    _lay_barrier(world, cells, ~_among(world, cells, paved), costs, friction)
        closed = _is_impassable(world, paved)
        if count := int((bridged & ~closed).sum()):
            note(f"Roads cross barriers in {counted(count, 'cell')}, as bridges.")
        if count := int(closed.sum()):
            note(f"Friction can't be walked on in {counted(count, 'cell')} of road. --road-friction replaces it.")

    def _layers(self, kind: str) -> list[_Layer]:
        paths, settings = getattr(self, f"{kind}s") or [], []
        for name in "buffer", "cost", "friction":
            flag, given = f"--{kind}-{name}", getattr(self, f"{kind}_{name}") or []
            if given and not paths:
                raise InvalidValueError(f"{flag} needs --{kind}s.")
            if len(given) not in (0, 1, len(paths)):
                raise InvalidValueError(
                    f"{flag} is given {len(given)} times, and --{kind}s {len(paths)}. "
                    "Give it once, or once for each file."
                )
            if name == "buffer":
                values: list[Any] = [_checks.number(f"{kind}_buffer", value, 0) for value in given] or [0.0]
            else:
                values = [_value(kind, name, text) for text in given] or [None]
            settings.append(values * len(paths) if len(values) == 1 else values)
        check_inputs(paths)
        return [_Layer(kind, *row) for row in zip(paths, *settings, strict=True)]

    def _read(self, world: "World", layer: _Layer) -> "tuple[Ints, Floats | None, Floats | None]":
        """A layer's cells, and the cost and the friction of each."""
        import numpy as np

        from orbway.formats.vector._cells import values_in

        try:
            read = {
                column: values_in(world, layer.path, column, layer.buffer, crs=self.vector_crs)
                for column in (layer.cost, layer.friction)
                if isinstance(column, str)
            }
            if read:
                cells = next(iter(read.values()))[0]
            else:
                cells = world.cells_in(layer.path, layer.buffer, crs=self.vector_crs, sparse=True)
        except OrbwayError as error:
            raise OrbwayError(error._message.renamed({"crs": "vector_crs"})) from error

        def each(name: str, value: float | str | None) -> "Floats | None":
            if isinstance(value, str):
                return _checked(f"{layer.path}: the column {value!r}", name, read[value][1])
            return None if value is None else np.full(len(cells), value)

        return cells, each("cost", layer.cost), each("friction", layer.friction)


def _value(kind: str, name: str, text: str) -> float | str:
    if (found := numbers(text)) is None:
        return text
    if len(found) != 1:
        raise InvalidValueError(f"--{kind}-{name} must be one number, with a point for decimals, not {text!r}.")
    return float(_checked(f"--{kind}-{name}", name, found)[0])


def _checked(subject: str, name: str, given: "list[float] | Floats") -> "Floats":
    import numpy as np

    values = np.asarray(given)
    good = np.isin(values, range(1, 256)) if name == "cost" else (values > 0) & np.isfinite(values)
    if not good.all():
        allowed = "a whole number from 1 to 255, where 10 is plain ground" if name == "cost" else "finite and over 0"
        raise InvalidValueError(f"{subject} has {values[~good][0]:g}, but a {name} must be {allowed}.")
    return values


def _among(world: "World", cells: "Ints", others: "Ints") -> "Bools":
    import numpy as np

    offset, sides = (0, world.shape) if world.is_planet else (world.origin, world.shape[::-1])
    own, other = (np.ravel_multi_index(tuple((rows - offset).T), sides) for rows in (cells, others))
    return np.isin(own, other)


def _is_impassable(world: "World", cells: "Ints") -> "Bools":
    """By a wall or by friction, which is how land cover gives its rivers."""
    import numpy as np

    return np.asarray((world.tile(cells) == orbway.Tile.WALL) | ~np.isfinite(world.friction(cells)))


def _lay_road(world: "World", cells: "Ints", costs: "Floats | None", friction: "Floats | None") -> None:
    from orbway.store._tiles import PLAIN_COST

    world.paint(cells, orbway.Tile.FLOOR)
    if friction is not None:
        world.set_friction(cells, friction)
    # A friction is the whole of a road's effect, so the floor's own low cost doesn't come on top of it.
    if costs is not None or friction is not None:
        world.set_cost(cells, PLAIN_COST if costs is None else costs)


def _lay_barrier(
    world: "World", cells: "Ints", chosen: "Bools", costs: "Floats | None", friction: "Floats | None"
) -> None:
    """A barrier never makes a cell easier than it was."""
    if costs is None and friction is None:
        world.paint(cells[chosen], orbway.Tile.WALL)
    if costs is not None:
        dearer = chosen & (costs > (now := world.move_cost(cells))) & (now > 0)
        world.set_cost(cells[dearer], costs[dearer])
    if friction is not None:
        dearer = chosen & (friction > world.friction(cells))
        world.set_friction(cells[dearer], friction[dearer])
