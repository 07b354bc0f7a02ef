"""Pictures for a report: their margins, scales, bands and marks."""

import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure
from pyproj import Transformer

import orbway as ow
from orbway.render._palette import rgb

rasterio = pytest.importorskip("rasterio")


def in_axes(subject, **options):
    ax = Figure((9, 9)).subplots()
    ow.plot(subject, ax=ax, **options)
    ax.figure.draw_without_rendering()
    return ax


def ticks(ax, index):
    """The labels that are seen along the bottom or the left, with their places in the map's own coordinates."""
    axes = ax.child_axes[index] if ax.child_axes else ax
    axis, found = (axes.xaxis, axes.yaxis)[index], {}
    for value, label in zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True):
        if min(axis.get_view_interval()) <= value <= max(axis.get_view_interval()):
            found[label.get_text()] = (axes.transData + ax.transData.inverted()).transform((value, value))[index]
    return found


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


def test_the_axes_have_the_rasters_own_coordinates(tmp_path):
    ax = in_axes(raster(tmp_path / "a.tif", "EPSG:32613", 450_030, 4_440_010, 25))
    assert ax.axis() == pytest.approx((450_030, 451_030, 4_439_260, 4_440_010))
    for index in 0, 1:
        assert len(found := ticks(ax, index)) >= 3
        assert [float(label.replace(",", "")) for label in found] == pytest.approx(list(found.values()))


def test_the_margins_of_a_region_in_degrees_and_of_a_planet(tmp_path):
    world = raster(tmp_path / "a.tif", "EPSG:4326", -70.02, -33.01, 0.001)
    ax, to_degrees = in_axes(world), Transformer.from_crs(world.crs, "EPSG:4326", always_xy=True)
    assert {label[-1] for label in ticks(ax, 1)} == {"S"}
    across = ticks(ax, 0)
    assert len(across) >= 2
    for label, x in across.items():
        assert -float(label.removesuffix("°W")) == pytest.approx(to_degrees.transform(x, ax.get_ylim()[0])[0], abs=1e-5)
    across = ticks(in_axes(ow.World.planet(100, 8)), 0)
    assert (across["90°W"], across["0°"]) == pytest.approx((-90, 0))


def test_the_scale_bar_is_as_long_as_it_says():
    # A pixel is 10 m, and the bar is 1 km.
    picture = np.asarray(ow.plot(ow.World.flat(80, 10, cell_size=100), width=800, report=True))
    assert (picture[-38:, :200].max(axis=2) < 128).sum(axis=1).max() == pytest.approx(100, abs=1.5)


def test_the_legend_of_heights_spans_the_ground(tmp_path, drawn):
    ow.plot(raster(tmp_path / "a.tif", "EPSG:32613", 450_000, 4_440_000, 2), width=200, report=True)
    (scale,) = drawn["ColorScale"]
    assert (scale.title, scale.span) == ("Height", pytest.approx((1000, 1068), abs=5))


def test_the_users_style_neither_changes_a_picture_nor_is_changed():
    route = ow.Navigator(ow.World.flat(20, 10)).route((0, 0), (19, 9))
    usual = ow.plot(route, report=True, width=300)
    with rc_context({"font.size": 30, "axes.grid": True, "text.usetex": True}):
        assert ow.plot(route, report=True, width=300) == usual
        assert Figure().text(0, 0, "").get_size() == 30


def test_bands_end_at_the_chosen_hours(drawn):
    field = ow.Navigator(ow.World.flat(40, 1, cell_size=360)).cost_field((0, 0))
    colors = np.asarray(ow.plot(field, speed=1, hours=[3.05, 0.55, 1.55], width=800))[10, 16::20]
    assert np.flatnonzero(np.abs(np.diff(colors[1:].astype(int), axis=0)).max(axis=1) > 20).tolist() == [4, 14, 29]
    ((_, title, labels, _),) = drawn["ColorScale"]
    assert (title, list(labels.values())) == ("Travel time at 1 m/s", ["0 h", "0.55 h", "1.55 h", "3.05 h"])
    assert list(drawn["Key"][0][0]) == ["Over 3.05 h"]


def test_friction_over_decades_is_spread_over_the_bands(drawn):
    field = ow.Navigator(ow.World.from_friction(np.geomspace(1, 1e6, 300)[None])).cost_field((0, 0))
    ow.plot(field, width=600)
    edges = [float(label.replace(",", "")) for label in drawn["ColorScale"][0][2].values()]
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
    assert "Profile" not in drawn
    assert drawn["Key"][0].facts == "2,900 km long"


@pytest.mark.filterwarnings("error")
def test_names_keep_their_letters_and_one_that_no_font_has_is_numbered():
    names = "Łódź\n", "Große Hütte", "Изба", "$5 or $6", "\U0010fffd"
    ax = in_axes(ow.World.flat(20, 20), places={name: (9, 4 * row + 1) for row, name in enumerate(names)})
    assert [text.get_text() for text in ax.texts] == ["Łódź", "Große Hütte", "Изба", "$5 or $6", "4"]
    assert [round(text.get_position()[1]) for text in ax.texts] == [1, 5, 9, 13, 17]


def test_a_name_turns_inward_at_the_maps_edge():
    world = ow.World.flat(20, 10)
    short, long = (np.asarray(ow.plot(world, places={name: (19, 5)}, width=400)) for name in ("A", "A long name"))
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
        ({"ax": Figure()}, "ax must be"),
        ({"ax": Figure().subplots(), "path": "a.png"}, "savefig"),
        ({"places": [(0, 0)]}, "places must be Places or a dict"),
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
    assert "cross" in drawn["Caption"][0][0]
    assert marks_of(ow.plot(navigator.route((15, 2), (3, 2), "astar"), width=400), "goal") == ([3, 15], [15])


def test_each_catchment_has_its_hue():
    field = ow.Navigator(ow.World.flat(21, 1)).cost_field([(0, 0), (20, 0)])
    colors = np.asarray(ow.plot(field, overlay="allocation", width=420), int)[10, 10::20]
    assert np.sign(colors[[2, 8, 12, 18], 0] - colors[[2, 8, 12, 18], 2]).tolist() == [1, 1, -1, -1]


def test_times_over_friction_name_no_speed(drawn):
    ow.plot(ow.Navigator(ow.World.from_friction(np.full((4, 40), 0.1))).cost_field((0, 0)), speed=1)
    assert drawn["ColorScale"][0][1] == "Travel time"
