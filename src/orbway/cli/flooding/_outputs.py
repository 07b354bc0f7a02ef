"""The files that `orbway flood` can write."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from orbway.base import _checks
from orbway.base._errors import InvalidValueError
from orbway.cli._command import OptionGroup
from orbway.cli._grids import LikeOption, check_grids, output_option
from orbway.cli._output import check_inputs, check_outputs, check_picture
from orbway.cli._route import check_route_files

File = Path | None


@dataclass(frozen=True, kw_only=True)
class FloodOutputs(OptionGroup):
    depth: Annotated[File, output_option("Write the greatest depths, in metres, as .tif or .npy.")] = None
    velocity: Annotated[File, output_option("Write the water's greatest speeds, in metres a second.")] = None
    hazard: Annotated[File, output_option("Write the highest classes of hazard: 1 to 6, or 0 if dry.")] = None
    arrival: Annotated[File, output_option("Write the seconds at which cells get 1 cm of water.")] = None
    closes: Annotated[File, output_option("Write the seconds at which cells close to the walker.")] = None
    netcdf: Annotated[File, output_option("Write the depths over time, as .nc.")] = None
    like: LikeOption = None
    gauges: Annotated[list[str] | None, output_option("Record the water here; may be repeated.", metavar="PLACES")] = (
        None
    )
    gauge_table: Annotated[File, output_option("Write the gauges' readings, as .csv.")] = None
    gauge_plot: Annotated[File, output_option("Draw the gauges' depths and speeds.")] = None
    animation: Annotated[File, output_option("Draw the flood as it goes, as .gif, .webp or .png.")] = None
    frame_minutes: Annotated[
        float | None,
        output_option("Between the times of --netcdf and --animation. By default, 48 are taken.", metavar="M"),
    ] = None
    plot: Annotated[File, output_option("Draw the greatest depths, and the way out.")] = None
    output: Annotated[
        list[Path] | None, output_option("Write the way out as .geojson, .csv or .json.", "--output", "-o")
    ] = None

    @property
    def grids(self) -> list[File]:
        return [self.depth, self.velocity, self.hazard, self.arrival, self.closes]

    def paths(self) -> list[File]:
        others = self.netcdf, self.gauge_table, self.gauge_plot, self.animation, self.plot
        return [*self.grids, *others, *(self.output or [])]

    def check(self, has_route: bool) -> None:
        from orbway.formats.raster._netcdf_depths import check_netcdf
        from orbway.render._files import ANIMATED, picture_format

        if self.output and not has_route:
            raise InvalidValueError(
                "-o writes the way out, and needs --from and --to. Grids go to --depth and --closes."
            )
        if self.like and not (any(self.grids) or self.netcdf):
            raise InvalidValueError("--like says where grids lie, and none is written. Give --depth or --closes.")
        if (self.gauge_table or self.gauge_plot) and not self.gauges:
            raise InvalidValueError("--gauge-table and --gauge-plot need --gauges, the places to record.")
        if self.gauge_table and self.gauge_table.suffix.lower() != ".csv":
            raise InvalidValueError(f"--gauge-table is saved as .csv, and {self.gauge_table} isn't that.")
        if self.frame_minutes is not None:
            _checks.positive("frame_minutes", self.frame_minutes)
            if not (self.netcdf or self.animation):
                raise InvalidValueError("--frame-minutes needs --netcdf or --animation.")
        check_grids(self.grids, self.like if any(self.grids) else None)
        check_inputs([self.like] if self.like else [])
        check_outputs(self.gauge_table)
        check_route_files(self.output or [])
        check_picture(self.plot)
        check_picture(self.gauge_plot)
        if self.netcdf:
            check_netcdf(self.netcdf)
        if self.animation:
            picture_format(self.animation, ANIMATED)
