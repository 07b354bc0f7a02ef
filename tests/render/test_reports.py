"""Pictures for a report: their margins, scales, bands and marks."""

import numpy as np
import pytest
from pyproj import Transformer

import orbway as ow
from orbway.render import _frame, _panels
from orbway.render._labels import lettered
from orbway.render._palette import rgb

rasterio = pytest.importorskip("rasterio")


@pytest.fixture
def drawn(monkeypatch):
    """The arguments, after the page, of each call that draws a strip."""
    calls = {}

    def watch(module, name):
        draw = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *given, **more: calls.setdefault(name, []).append(given[1:]) or draw(*given, **more)
        )

    for name in "color_scale", "profile", "swatches", "route_key", "caption":
        watch(_panels, name)
    watch(_frame, "_margin")
    return calls


def raster(path, crs, left, top, step, shape=(30, 40)):
    heights = np.add.outer(np.arange(shape[0]), np.arange(shape[1])).astype(np.float32) + 1000
    transform = rasterio.Affine(step, 0, left, 0, -step, top)
    with rasterio.open(path, "w", "GTiff", shape[1], shape[0], 1, crs, transform, "float32") as file:
        file.write(heights, 1)
    return ow.load(path, kind="heights")


def greenness(picture):
    red, green, blue = np.asarray(picture).reshape(-1, 3).T.astype(int)
    return np.mean(green > np.maximum(red, blue) + 5)


def test_a_report_holds_the_plain_picture_between_white_margins():
    world = ow.World.flat(40, 20, heights=np.tile(np.arange(40.0), (20, 1)))
    plain, report = (np.asarray(ow.plot(world, width=800, report=report)) for report in (False, True))
    left, top = (report.shape[1] - 800) // 2, 19
    assert np.array_equal(report[top : top + 400, left : left + 800], plain)
    assert (report[:5] == 255).all()


def test_the_margins_give_the_rasters_own_coordinates(tmp_path, drawn):
    ow.plot(raster(tmp_path / "a.tif", "EPSG:32613", 450_030, 4_440_010, 25), width=800, report=True)
    (_, up), (_, across) = drawn["_margin"]
    assert min(len(up), len(across)) >= 3
    for pixel, label in across.items():
        assert float(label.replace(",", "")) == pytest.approx(450_030 + pixel * 1.25, abs=0.01)
    for pixel, label in up.items():
        assert float(label.replace(",", "")) == pytest.approx(4_440_010 - 750 + pixel * 1.25, abs=0.01)


def test_the_margins_of_a_region_in_degrees_and_of_a_planet(tmp_path, drawn):
    world = raster(tmp_path / "a.tif", "EPSG:4326", -70.02, -33.01, 0.001)
    ow.plot(world, width=20 * world.shape[1], report=True)
    to_degrees = Transformer.from_crs(world.crs, "EPSG:4326", always_xy=True)
    (_, up), (_, across) = drawn.pop("_margin")
    assert {label[-1] for label in up.values()} == {"S"}
    for pixel, label in across.items():
        lon, _ = to_degrees.transform(*rasterio.transform.xy(world.transform, world.shape[0], pixel / 20, offset="ul"))
        assert -float(label.removesuffix("°W")) == pytest.approx(lon, abs=1e-5)
    ow.plot(ow.World.planet(100, 8), width=720, report=True)
    ticks = {label: pixel for pixel, label in drawn["_margin"][1][1].items()}
    assert (ticks["90°W"], ticks["0°"]) == pytest.approx((180, 360))


def test_the_scale_bar_is_as_long_as_it_says():
    # A pixel is 10 m, and the bar is 1 km.
    picture = np.asarray(ow.plot(ow.World.flat(80, 10, cell_size=100), width=800, report=True))
    row = np.flatnonzero(picture[-23, :145].max(axis=1) < 200)
    assert np.ptp(row) == pytest.approx(100, abs=1.5)


def test_the_legend_of_heights_spans_the_ground(tmp_path, drawn):
    ow.plot(raster(tmp_path / "a.tif", "EPSG:32613", 450_000, 4_440_000, 2), width=200, report=True)
    ((_, title, labels),) = drawn["color_scale"]
    assert (title, list(labels.values())) == ("Height", [f"1,0{tens}0 m" for tens in range(1, 7)])


def test_bands_end_at_the_chosen_hours(drawn):
    field = ow.Navigator(ow.World.flat(40, 1, cell_size=360)).cost_field((0, 0))
    colors = np.asarray(ow.plot(field, speed=1, hours=[3.05, 0.55, 1.55], width=800))[10, 16::20]
    assert np.flatnonzero(np.abs(np.diff(colors[1:].astype(int), axis=0)).max(axis=1) > 20).tolist() == [4, 14, 29]
    ((_, title, labels),) = drawn["color_scale"]
    assert (title, list(labels.values())) == ("Travel time at 1 m/s", ["0 h", "0.55 h", "1.55 h", "3.05 h"])
    assert list(drawn["swatches"][0][0]) == ["Over 3.05 h"]


def test_friction_over_decades_is_spread_over_the_bands(drawn):
    field = ow.Navigator(ow.World.from_friction(np.geomspace(1, 1e6, 300)[None])).cost_field((0, 0))
    ow.plot(field, width=600)
    edges = [float(label.replace(",", "")) for label in drawn["color_scale"][0][2].values()]
    counts = np.histogram(field.costs, edges)[0]
    assert counts.sum() == 300
    assert counts.max() < 60


def test_a_corridors_bands_are_shares_of_the_best_cost():
    corridor = np.array([[100, 100, 100, 107, 107, 107, 150, 150, 150, np.inf]])
    colors = np.asarray(ow.plot(ow.World.flat(10, 1), corridor=corridor, breaks=[5, 10], width=200))[10, 30::60] / 255
    assert colors[0].sum() > colors[1].sum() + 0.3
    assert np.abs(colors[2] - rgb("beyond")).max() < 0.02


@pytest.mark.parametrize("crs", ["IAU_2015:30110", "IAU_2015:49910", "IAU_2015:19910"])
def test_regions_of_other_bodies_are_not_green(tmp_path, crs):
    assert greenness(ow.plot(raster(tmp_path / "a.tif", crs, 0, 0, 100), width=80)) == 0
    assert greenness(ow.plot(raster(tmp_path / "b.tif", "EPSG:32613", 450_000, 4_440_000, 100), width=80)) > 0.9


@pytest.mark.parametrize(("radius", "is_grey"), [(1_737_400, True), (3_396_190, False)])
@pytest.mark.parametrize("reach", [1e-4, 5])
def test_a_lazy_moon_is_grey_and_mars_is_red(radius, is_grey, reach):
    world = ow.World.planet(radius, 1_000_000, heights=lambda directions: -1e5 * directions[:, 1])
    picture = ow.plot(world, region=[ow.LatLon(0, 0), ow.LatLon(reach, reach)], width=80)
    red, _, blue = np.asarray(picture).mean(axis=(0, 1))
    assert greenness(picture) == 0
    assert (abs(red - blue) < 20) == is_grey


def test_a_level_sea_has_no_profile_and_no_climb(drawn):
    bed = -np.random.default_rng(0).uniform(100, 6000, (5, 30))
    route = ow.Navigator(ow.World.flat(30, 5, heights=bed, cell_size=1e5, sea_level=0), ow.Walker(boat=True)).route(
        (0, 2), (29, 2), "astar"
    )
    ow.plot(route, width=300)
    assert "profile" not in drawn
    assert drawn["route_key"][0][1] == "2,900 km long"


def test_names_are_written_in_the_letters_that_the_font_has():
    assert [lettered(name) for name in ("Łódź\n", "Große Hütte", "Изба")] == ["Lodz", "Grosse Hutte", None]
    world = ow.World.flat(20, 10)
    short, long = (np.asarray(ow.plot(world, places={name: (19, 5)}, width=400)) for name in ("A", "A long name"))
    # The name turns inward at the map's edge.
    assert np.nonzero((short != long).any(axis=2))[1].min() < 360


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hours": [1]}, "speed="),
        ({"hours": [1, np.nan], "speed": 1}, "hours must be .* finite"),
        ({"breaks": [1], "speed": 1}, "give hours="),
        ({"breaks": []}, "breaks must be"),
        ({"speed": 0}, "speed"),
        ({"report": "yes"}, "report"),
        ({"places": [(0, 0)]}, "places must be a dict"),
        ({"places": {"a": (9, 9)}}, "outside"),
        ({"corridor": np.zeros((2, 2))}, r"corridor has shape \(2, 2\)"),
        ({"corridor": np.zeros((3, 4))}, "World or a Route"),
    ],
)
def test_bad_options_are_named(arguments, message):
    with pytest.raises(ow.OrbwayError, match=message):
        ow.plot(ow.Navigator(ow.World.flat(4, 3)).cost_field((0, 0)), **arguments)


def marks_of(picture, color):
    """The columns of cells, 20 pixels wide, whose centres have a colour. Crosses reach their corners too."""
    pixels = np.abs(np.asarray(picture)[:100] / 255 - rgb(color)).max(axis=2) < 0.15
    return np.flatnonzero(pixels[50, 10::20]).tolist(), np.flatnonzero(pixels[45, 5::20]).tolist()


def test_the_stop_that_is_out_of_reach_is_crossed_and_the_legs_before_it_are_drawn(drawn):
    navigator = ow.Navigator(ow.World.from_costs(np.where(np.arange(20) == 15, 0, np.full((5, 20), 10))))
    picture = ow.plot(navigator.route((0, 2), (12, 2), "astar", via=[(8, 2), (18, 2)]), width=400)
    assert marks_of(picture, "goal") == ([12, 18], [18])
    assert marks_of(picture, "stop")[0] == [8]
    assert marks_of(picture, "route")[0] == list(range(1, 8))
    assert "cross" in drawn["caption"][0][0]
    assert marks_of(ow.plot(navigator.route((15, 2), (3, 2), "astar"), width=400), "goal") == ([3, 15], [15])


def test_each_catchment_has_its_hue():
    field = ow.Navigator(ow.World.flat(21, 1)).cost_field([(0, 0), (20, 0)])
    colors = np.asarray(ow.plot(field, overlay="allocation", width=420), int)[10, 10::20]
    assert np.sign(colors[[2, 8, 12, 18], 0] - colors[[2, 8, 12, 18], 2]).tolist() == [1, 1, -1, -1]
