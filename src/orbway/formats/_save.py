"""Writing worlds, simulations, routes and cost fields."""

import os
from typing import TYPE_CHECKING

import orbway
from orbway import _checks
from orbway._errors import InvalidTypeError
from orbway.formats._files import PathLike, checked_path

if TYPE_CHECKING:
    from orbway.routing._field import CostField
    from orbway.routing._route import Route
    from orbway.simulation._simulation import Simulation
    from orbway.world._world import World


def save(subject: "World | Simulation | Route | CostField", path: PathLike) -> None:
    """Write a World or a Simulation as .orbway, a Route as .geojson, .csv or .json, or a CostField as .tif or .npy.

    An earlier file is replaced only once the new one is whole.
    """
    if isinstance(subject, str | os.PathLike):
        raise InvalidTypeError("save takes the subject first and the path second.")
    file = checked_path("path", path)
    # Each writer is imported when it is needed, so that saving a route doesn't load the simulation.
    if isinstance(subject, orbway.Route):
        from orbway.formats._route_files import write_route

        write_route(subject, file)
    elif isinstance(subject, orbway.CostField):
        from orbway.formats.raster._field_files import write_field

        write_field(subject, file)
    elif isinstance(subject, orbway.World) or isinstance(subject, orbway.Simulation):  # noqa: SIM101
        from orbway.formats._archive import write_archive

        write_archive(subject, file)
    else:
        raise InvalidTypeError(f"save takes a World, Simulation, Route or CostField, not {_checks.shown(subject)}.")
