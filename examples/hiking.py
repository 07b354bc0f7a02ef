"""Hours on foot to the nearest of three huts, and each hut's catchment, in a valley with a river and one bridge.

It needs the `geo` extra. It first writes the files that a study starts from, so put your own in their place.
docs/study.md goes through the rest step by step.
"""

import csv
import json
from pathlib import Path

import numpy as np
import rasterio

import orbway as ow

CRS, WEST, NORTH, PIXEL = "EPSG:32632", 420_000, 5_150_000, 50
HUTS = {"Larch Hut": (422_200, 5_148_300), "Ibex Hut": (430_300, 5_147_200), "Mill Inn": (423_700, 5_142_600)}


def river_x(y):
    return WEST + 6200 + 700 * np.sin((NORTH - y) / 1300)


def write_line(path, points):
    line = {"type": "LineString", "coordinates": points, "crs": {"type": "name", "properties": {"name": CRS}}}
    Path(path).write_text(json.dumps(line))


def write_inputs():
    rows, columns = np.indices((180, 240))
    x, y = WEST + (columns + 0.5) * PIXEL, NORTH - (rows + 0.5) * PIXEL
    frequencies = np.hypot(np.fft.fftfreq(180)[:, None], np.fft.fftfreq(240))
    hills = np.fft.ifft2(np.fft.fft2(np.random.default_rng(4).normal(size=x.shape)) / (frequencies + 0.012) ** 2.6).real
    heights = 900 + (1 - np.exp(-(((x - river_x(y)) / 2200) ** 2))) * (550 + 130 * hills / hills.std()) - rows / 2
    transform = rasterio.Affine(PIXEL, 0, WEST, 0, -PIXEL, NORTH)
    with rasterio.open("dem.tif", "w", "GTiff", 240, 180, 1, CRS, transform, "float32") as dem:
        dem.write(heights, 1)
    write_line("river.geojson", [[river_x(y), y] for y in np.linspace(NORTH + 100, NORTH - 9100, 93)])
    write_line("road.geojson", [[425_100, 5_141_000], [424_900, 5_144_400], [427_600, 5_146_300], [428_100, NORTH]])
    Path("huts.csv").write_text("name,map_x,map_y\n" + "".join(f"{name},{x},{y}\n" for name, (x, y) in HUTS.items()))


write_inputs()

world = ow.load("dem.tif")
world.add_barriers("river.geojson", roads="road.geojson")
with open("huts.csv") as table:
    huts = {row["name"]: ow.MapPoint(float(row["map_x"]), float(row["map_y"])) for row in csv.DictReader(table)}

navigator = ow.Navigator(world, ow.Walker(slope_cost=ow.TOBLER))
field = navigator.cost_field(list(huts.values()), direction="to", any_angle=True)
hours = field.durations(speed=1.4) / 3600
for index, name in enumerate(huts):
    catchment = field.allocation == index
    area = catchment.sum() * world.cell_size**2 / 1e6
    print(f"{name} is the nearest for {area:.0f} km², and at most {hours[catchment].max():.1f} hours away.")

path = navigator.route(huts["Larch Hut"], huts["Ibex Hut"], "any_angle")
corridor = navigator.corridor(huts["Larch Hut"], huts["Ibex Hut"], any_angle=True)

bands = [0.5, 1, 1.5, 2, 2.5]
ow.save(hours, "hours.tif", like="dem.tif")
ow.save(field.allocation, "catchments.tif", like="dem.tif")
ow.save(field.isochrones([band * 3600 * 1.4 for band in bands]), "isochrones.geojson")
ow.save(path, "path.geojson")

ow.plot(path, "corridor.png", corridor=corridor, breaks=[5, 10], report=True)
ow.plot(field, "hiking.png", overlay="allocation", speed=1.4, hours=bands, routes=[path], places=huts, report=True)
