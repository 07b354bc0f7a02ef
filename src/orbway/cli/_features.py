"""Barriers, roads, canals and zones from vector files, laid on a world."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeVar

import typer

from orbway.base import _checks
from orbway.base._errors import InvalidValueError, OrbwayError
from orbway.cli._command import OptionGroup
from orbway.cli._output import check_inputs, counted, note, working
from orbway.cli._values import numbers

if TYPE_CHECKING:
    from orbway.base._arrays import Floats, Ints
    from orbway.files.vector._shapes import Shapes
    from orbway.world._world import World
    from orbway.world.shapes._laying import Layer

_VALUE = "NUMBER|COLUMN"
_Options = TypeVar("_Options", bound="FeatureOptions")


def _option(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Barriers, roads and canals", show_default=False)


class FeatureFile(NamedTuple):
    """One file. Its cost and its friction are each a number, a column's heading or None."""

    kind: str
    path: str
    buffer: float
    cost: float | str | None
    friction: float | str | None
    zone: str = ""
    prepared: "Callable[[Shapes], Shapes] | None" = None
    """Changes its shapes or their columns once they are read."""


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
    canals: Annotated[list[str] | None, _option("Canals, dug through the land for boats.", "FILE")] = None
    canal_depth: Annotated[float | None, _option("Their depth: 25 by default.", "METRES")] = None
    zone: Annotated[list[str] | None, _option("Put the cells under shapes in a zone, for --avoid.", "NAME=FILE")] = None
    vector_crs: Annotated[
        str | None, _option("The coordinate system of these files, and of places', if they state none.", "CRS")
    ] = None

    def layers(self, has_other_shapes: bool = False) -> list[FeatureFile]:
        """The files, with all that can be checked before a world is read."""
        layers = [*self._layers("barrier"), *self._layers("road"), *self._canal_layers(), *self.zone_layers()]
        if self.vector_crs is not None and not (layers or has_other_shapes):
            raise InvalidValueError("--vector-crs needs --barriers or --roads, --canals, --zone, or a file of places.")
        return layers

    def _canal_layers(self) -> list[FeatureFile]:
        if self.canal_depth is not None:
            if not self.canals:
                raise InvalidValueError("--canal-depth needs --canals.")
            _checks.positive("canal_depth", self.canal_depth)
        check_inputs(self.canals or [])
        return [FeatureFile("canal", path, 0.0, None, None) for path in self.canals or []]

    def zone_layers(self) -> list[FeatureFile]:
        layers = []
        for text in self.zone or []:
            name, _, path = text.partition("=")
            if not (name.strip() and path):
                raise InvalidValueError(f"--zone takes a name and a file, such as fire=burnt.geojson, not {text!r}.")
            layers.append(FeatureFile("zone", path, 0.0, None, None, name.strip()))
        check_inputs([layer.path for layer in layers])
        return layers

    def lay(self, world: "World", layers: list[FeatureFile], lets_water_pass: bool = False) -> None:
        if not layers:
            return
        from orbway.world.shapes._cells import as_cells
        from orbway.world.shapes._laying import lay

        with working("Laying barriers and roads"):
            found = [(layer, self._read(world, layer)) for layer in layers]
            barriers, roads = ([read for layer, read in found if layer.kind == kind] for kind in ("barrier", "road"))
            for barrier in barriers if lets_water_pass else []:
                _refuse_areas(barrier)
            laid = lay(world, barriers, roads, lets_water_pass)
            for layer, read in found:
                if layer.kind == "zone":
                    world.add_zone(layer.zone, as_cells(world, read.cells))
                elif layer.kind == "canal":
                    world.add_canal(as_cells(world, read.cells), *filter(None, [self.canal_depth]))
        if laid.bridges:
            note(f"Roads cross barriers in {counted(laid.bridges, 'cell')}, as bridges.")
        if laid.causeways:
            note(f"Roads run over the map's own barriers in {counted(laid.causeways, 'cell')}.")
        if laid.impassable:
            cells = counted(laid.impassable, "cell")
            note(f"Friction can't be walked on in {cells} of road. --road-friction replaces it.")

    def _layers(self, kind: str) -> list[FeatureFile]:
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
        return [FeatureFile(kind, *row) for row in zip(paths, *settings, strict=True)]

    def _read(self, world: "World", layer: FeatureFile) -> "Layer":
        import numpy as np

        from orbway.world.shapes._laying import Layer

        columns = [column for column in (layer.cost, layer.friction) if isinstance(column, str)]
        shapes, cells, values = shapes_on(world, layer.path, self.vector_crs, layer.buffer, columns, layer.prepared)

        def each(name: str, value: float | str | None) -> "Floats | None":
            if isinstance(value, str):
                return _checked(f"{layer.path}: the column {value!r}", name, values[columns.index(value)])
            return None if value is None else np.full(len(cells), value)

        return Layer(shapes, layer.buffer, cells, each("cost", layer.cost), each("friction", layer.friction))


def without_features(options: _Options) -> _Options:
    none: dict[str, Any] = dict.fromkeys(field.name for field in fields(FeatureOptions))
    return replace(options, **none)


def shapes_on(
    world: "World",
    path: str,
    crs: str | None,
    buffer: float = 0.0,
    columns: Sequence[str] = (),
    prepared: "Callable[[Shapes], Shapes] | None" = None,
) -> "tuple[Shapes, Ints, list[Floats]]":
    """A file's shapes, their cells in the flattened ground, and each cell's number in each of some columns."""
    from orbway.files.vector._reading import read_shapes
    from orbway.world.shapes._cells import indices_in
    from orbway.world.shapes._placing import with_crs

    try:
        shapes = with_crs(read_shapes(path), crs)
        shapes = shapes if prepared is None else prepared(shapes)
        return shapes, *indices_in(world, shapes, buffer, columns)
    except OrbwayError as error:
        raise OrbwayError(error._message.renamed({"crs": "vector_crs"})) from error


def _refuse_areas(barrier: "Layer") -> None:
    from orbway.files.vector._shapes import SHELL

    if barrier.is_plain and (barrier.shapes.kinds >= SHELL).any():
        raise InvalidValueError(
            f"--barriers {barrier.shapes.name} holds areas, which may or may not stop water. Give those that do as "
            "--buildings, and those that stop only walkers as --zone NAME=FILE with --avoid NAME=wall."
        )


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
