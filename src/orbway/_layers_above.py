"""What methods of `World` and `CostField` call in `formats`, which lies above them. It is imported on first use."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from orbway.formats._load import raster_from_recipe as raster_from_recipe
    from orbway.formats._recipes import raster_to_recipe as raster_to_recipe
    from orbway.formats.raster._xarray import field_to_xarray as field_to_xarray
    from orbway.formats.vector._cells import cells_in as cells_in
    from orbway.formats.vector._isochrones import isochrones as isochrones
    from orbway.formats.vector._laying import add_barriers as add_barriers
else:
    __getattr__, _, _ = lazy_loader.attach(
        "orbway.formats",
        submod_attrs={
            "_load": ["raster_from_recipe"],
            "_recipes": ["raster_to_recipe"],
            "raster._xarray": ["field_to_xarray"],
            "vector._cells": ["cells_in"],
            "vector._isochrones": ["isochrones"],
            "vector._laying": ["add_barriers"],
        },
    )
