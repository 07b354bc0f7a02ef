"""What shapes part or join is parted or joined in the world. Shapely's pieces of the open ground are the reference."""

import pickle

import numpy as np
import pytest
import shapely
from shapely import affinity

import orbway as ow
from orbway.world._world import restore_world
from orbway.world._world_state import world_state

CUTTER = ow.Walker(cut_corners=True)
SIDE = 24


class Stage:
    """A square of about 24 cells: flat, or on a planet within a face, over a seam or round a corner of the cube."""

    def __init__(self, middle):
        self.middle, self.crs = middle, None if middle else "metres"

    def new_world(self):
        return ow.World.planet(6_371_000, 64) if self.middle else ow.World.flat(SIDE + 9, SIDE + 9, origin=(-4, -4))

    def placed(self, shape):
        return shapely.transform(shape, lambda xy: (xy - SIDE / 2) * 1.4 + self.middle) if self.middle else shape

    def centres(self, world):
        """On the stage, and shaped like the ground."""
        if not self.middle:
            return np.moveaxis(world.position()[..., :2], -1, 0)
        return np.moveaxis((world.latlon()[..., ::-1] - self.middle) / 1.4 + SIDE / 2, -1, 0)

    def islands(self, world, walker):
        x, y = self.centres(world)
        world.paint((np.minimum(x, y) < 0) | (np.maximum(x, y) > SIDE), ow.Tile.WALL)
        return ow.Navigator(world, walker).islands()


@pytest.fixture(params=[None, (3, 2), (45, 3), (45, 35)], ids=["flat", "face", "seam", "corner"])
def stage(request):
    return Stage(request.param)


def random_river(random):
    points = np.column_stack([random.uniform(7, 17, 7), np.linspace(-15, SIDE + 15, 7)])
    return affinity.rotate(shapely.LineString(points), random.uniform(0, 180), (12, 12))


def banks_joined(stage, world, river, walker):
    """Whether an island has cells well clear of the river on both its sides."""
    islands, (x, y) = stage.islands(world, walker), stage.centres(world)
    banks = shapely.get_parts(shapely.box(-1, -1, SIDE + 1, SIDE + 1) - river.buffer(0.001))
    found = [set(islands[shapely.contains_xy(bank - river.buffer(1.5), x, y)].tolist()) - {0} for bank in banks]
    assert sum(map(bool, found)) >= 2
    return sum(map(len, found)) > len(set().union(*found))


@pytest.mark.parametrize("buffer", [0, 1.3])
def test_a_thick_area_takes_the_cells_whose_centres_it_holds(stage, buffer):
    world, random = stage.new_world(), np.random.default_rng(1)
    x, y = stage.centres(world)
    for _ in range(10):
        house = affinity.rotate(
            shapely.box(*random.uniform(3, 9, 2), *random.uniform(14, 20, 2)), random.uniform(0, 90)
        )
        mask = world.cells_in(stage.placed(house), buffer * world.cell_size, crs=stage.crs)
        if stage.middle and buffer:
            outline = shapely.get_coordinates(shapely.segmentize(stage.placed(house), 0.1))
            lon, lat = np.radians(outline).T
            points = np.column_stack([np.cos(lat) * np.sin(lon), np.sin(lat), np.cos(lat) * np.cos(lon)])
            near = shapely.dwithin(house, shapely.points(x, y), 4) & ~shapely.contains_xy(house, x, y)
            away = (
                np.arccos((world.position()[near] @ points.T).max(axis=1) / world.radius)
                * world.radius
                / world.cell_size
            )
            assert mask[near][away < buffer - 0.02].all()
            assert not mask[near][away > buffer + 0.02].any()
        else:
            np.testing.assert_array_equal(mask, shapely.dwithin(house, shapely.points(x, y), buffer))


def test_a_lane_of_a_cell_and_a_half_stays_open_at_any_angle():
    random = np.random.default_rng(2)
    for _ in range(100):
        world = ow.World.flat(20, 20, cell_size=2)
        houses = shapely.MultiPolygon([shapely.box(8, 12, 18, 26), shapely.box(21, 12, 31, 26)])
        turned = shapely.GeometryCollection([houses, shapely.MultiPoint([(19.5, 8), (19.5, 30)])])
        turned = affinity.translate(affinity.rotate(turned, random.uniform(0, 180)), *random.uniform(0, 2, 2))
        world.add_barriers(turned.geoms[0], crs="metres")
        route = ow.Navigator(world).route(*(ow.Point(end.x, end.y, 0) for end in turned.geoms[1].geoms), "astar")
        assert route.length < 36


def test_a_thin_area_never_leaks_whole_or_in_pieces(stage):
    random = np.random.default_rng(3)
    for trial in range(30):
        river, world = random_river(random), stage.new_world()
        area = river.buffer(random.uniform(0.02, 0.8), cap_style="flat")
        cut = shapely.Point(random.uniform(8, 16, 2)).buffer(random.uniform(4, 8))
        pieces = [stage.placed(piece) for piece in ((area,), (area & cut, area - cut))[trial % 3 > 0] if piece.area]
        world.add_barriers(*(pieces if trial % 3 == 1 else [pieces]), crs=stage.crs)
        assert not banks_joined(stage, world, river, CUTTER), trial


def test_an_area_that_holds_no_centre_takes_its_cell():
    assert ow.World.flat(3, 3).cells_in(shapely.box(1.1, 1.1, 1.3, 1.3), crs="metres", sparse=True).tolist() == [[1, 1]]


@pytest.mark.parametrize("width", [0, 0.1])
def test_roads_join_the_banks_only_if_one_crosses(stage, width):
    random = np.random.default_rng(4)
    for trial in range(12):
        river = random_river(random)
        roads = [river.offset_curve(side * random.uniform(0.15, 0.9)) for side in (1, -1)[: 1 + trial % 2]]
        point = river.interpolate(random.uniform(0.45, 0.55), normalized=True)
        bridge = affinity.rotate(
            shapely.LineString([(point.x - 20, point.y), (point.x + 20, point.y)]), random.uniform(0, 180), point
        )
        for chosen, walker in (roads, CUTTER), ([*roads, bridge], ow.Walker(diagonals=False)):
            world, barrier = stage.new_world(), stage.placed(river.buffer(width) if width else river)
            world.add_barriers(barrier, roads=list(map(stage.placed, chosen)), crs=stage.crs)
            assert banks_joined(stage, world, river, walker) == (chosen is not roads), trial


def test_a_road_between_two_rivers_stays_a_way_of_its_own():
    world = ow.World.flat(9, 9)
    rivers = [shapely.LineString([(x, -1), (x + 1, 9)]) for x in (3.7, 4.3)]
    world.add_barriers(rivers, roads=shapely.LineString([(4, -1), (5, 9)]), crs="metres")
    navigator = ow.Navigator(world, CUTTER)
    assert [bool(navigator.route((4, 0), goal)) for goal in ((5, 8), (0, 0), (8, 0))] == [True, False, False]


def test_a_bridge_shorter_than_a_cell_joins_the_banks(stage):
    random = np.random.default_rng(5)
    for trial in range(15):
        river = affinity.rotate(shapely.LineString([(-15, 12), (39, 12)]), turn := random.uniform(0, 180), (12, 12))
        bridge = affinity.rotate(shapely.LineString([(x := random.uniform(8, 16), 11.9), (x, 12.1)]), turn, (12, 12))
        world = stage.new_world()
        world.add_barriers(stage.placed(river), roads=stage.placed(bridge), crs=stage.crs)
        assert banks_joined(stage, world, river, ow.Walker()), trial


@pytest.mark.parametrize("buffer", [0.8, 2.3])
def test_a_buffer_takes_the_cells_whose_centres_it_holds(buffer):
    world, random = ow.World.flat(SIDE, SIDE), np.random.default_rng(6)
    centres = shapely.points(world.position()[..., :2])
    for _ in range(20):
        ends = random.uniform(3, 20, (2, 2))
        for shape in shapely.LineString(ends), shapely.Point(ends[0]):
            mask = world.cells_in(shape, buffer, crs="metres")
            np.testing.assert_array_equal(mask, shapely.dwithin(shape, centres, buffer))


def test_a_buffer_closes_the_gap_that_it_spans():
    stage, random = Stage(None), np.random.default_rng(7)
    for trial in range(60):
        river, world, buffer = random_river(random), stage.new_world(), random.uniform(0.3, 2)
        gap = river.interpolate(random.uniform(0.45, 0.55), normalized=True).buffer(0.97 * buffer)
        world.paint(world.cells_in(river - gap, buffer, crs="metres"), ow.Tile.WALL)
        assert not banks_joined(stage, world, river.buffer(buffer), CUTTER), trial


def test_roads_join_the_banks_of_the_maps_own_river_only_if_one_crosses(stage):
    random = np.random.default_rng(8)
    for trial in range(12):
        river = affinity.rotate(shapely.LineString([(-15, 12), (39, 12)]), turn := random.uniform(0, 180), (12, 12))
        beside = [shapely.LineString([(-15, 18), (12, 12.1), (39, 18)])]
        across = [shapely.LineString([(x := random.uniform(8, 16), -15), (x + random.uniform(-9, 9), 39)])]
        for roads, walker in (beside, CUTTER), (across, ow.Walker(diagonals=False)):
            world = stage.new_world()
            world.paint(world.cells_in(stage.placed(river), crs=stage.crs), ow.Tile.WALL)
            world.add_barriers(roads=[stage.placed(affinity.rotate(x, turn, (12, 12))) for x in roads], crs=stage.crs)
            assert banks_joined(stage, world, river, walker) == (roads is across), trial


@pytest.mark.parametrize(
    ("road", "crosses"),
    [
        ([(3.8, -1), (3.8, 9)], False),
        ([(0, 4), (3.9, 4)], False),
        ([(0, 4), (4.3, 4)], True),
        ([(3.8, 4), (4.2, 4)], True),
    ],
    ids=["along", "jetty", "to the far bank", "short bridge"],
)
def test_a_road_that_ends_in_the_maps_own_river(road, crosses):
    world = ow.World.from_costs(np.where(np.arange(9) == 4, 0, np.full((9, 9), 10)))
    world.add_barriers(roads=shapely.LineString(road), crs="metres")
    assert bool(ow.Navigator(world, CUTTER).route((0, 0), (8, 8))) == crosses


@pytest.mark.parametrize("side", [1, -1])
def test_a_levee_with_a_road_beside_it_holds_water(side):
    random = np.random.default_rng(9)
    for trial in range(20):
        levee = affinity.rotate(shapely.LineString([(-30, 12.2), (54, 12.2)]), random.uniform(0, 180), (12, 12))
        world, road = ow.World.flat(SIDE, SIDE), levee.offset_curve(side * random.uniform(0.1, 0.6))
        world.add_barriers(levee, roads=road, crs="metres")
        assert (world.tile()[world.cells_in(road, crs="metres")] == ow.Tile.FLOOR).all()
        centres, simulation = shapely.points(world.position()[..., :2]), ow.Simulation(world)
        wet, dry = (shapely.dwithin(levee.offset_curve(offset), centres, 1.5) for offset in (4, -4))
        simulation.water.pour(wet, 3.0)
        simulation.step(100)
        assert not world.water_depth()[dry].any(), trial


@pytest.mark.parametrize("other", [6, 7])
def test_walls_that_move_leave_a_lane_open(other):
    world = ow.World.flat(12, 9)
    walls, roads = ([shapely.LineString([(x, 2), (x, 6)]) for x in xs] for xs in ((4, other), (3.7, other + 0.3)))
    world.add_barriers(
        walls, shapely.MultiLineString([[(-1, 4), (4, 4)], [(other, 4), (12, 4)]]), roads=roads, crs="metres"
    )
    assert ow.Navigator(world).route((5, 0), (5, 8)).length < 10


@pytest.mark.parametrize("planet", [False, True])
def test_places_keep_their_banks_after_more_barriers_a_save_and_a_pickle(tmp_path, planet):
    world, crs = (ow.World.planet(6_371_000, 64), None) if planet else (ow.World.flat(30, 9), "metres")
    for x in 3.7 if planet else 3.6, 20:
        world.add_barriers(shapely.LineString([(x, -9), (x, 9)]), crs=crs)
    place = ow.LatLon(2, 3.6) if planet else ow.Point(3.7, 2, 0)
    ow.save(world, tmp_path / "a.orbway")
    for each in world, ow.load(tmp_path / "a.orbway"), pickle.loads(pickle.dumps(world)):
        cell = ow.Navigator(each).snap(place)
        assert each.latlon(cell)[1] < 3.6 if planet else cell[0] == 5
        assert ow.Simulation(each).state_hash() == ow.Simulation(world).state_hash()


@pytest.mark.parametrize(("key", "value"), [("edges", np.nan), ("counts", 0), ("faces", 1), ("shared", 81)])
def test_damaged_barriers_are_refused(key, value):
    world, (river, road) = ow.World.flat(9, 9), (shapely.LineString([(x, -1), (x, 9)]) for x in (4, 4.3))
    world.add_barriers(river, roads=road, crs="metres")
    (state := world_state(world))[f"barriers.{key}"][0] = value
    with pytest.raises(ow.FormatError, match="damaged"):
        restore_world(state)
