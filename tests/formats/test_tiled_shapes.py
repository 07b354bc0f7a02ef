"""Where shapes, pictures and shifted layers put their walls. Tiles are 16 pixels, or 64 x 32 if isometric."""

import json
from itertools import pairwise

import numpy as np
import pytest

import orbway as ow
from orbway.formats.tiled._cover import Outline, cover_of

pytestmark = pytest.mark.filterwarnings("ignore:.*has no walls")

ISOMETRIC = 'orientation="isometric" tilewidth="64" tileheight="32"'
SOLID = '<properties><property name="solid" value="true"/></properties>'
FLIP_X, FLIP_Y, FLIP_DIAGONAL = 1 << 31, 1 << 30, 1 << 29


def tmx(body, tileset="<tileset firstgid='1'/>", grid='tilewidth="16" tileheight="16"'):
    return f'<map width="8" height="8" {grid}>{tileset}{body}</map>'


def tileset(width, height, inside="", more=""):
    return f'<tileset firstgid="1" tilewidth="{width}" tileheight="{height}" {more}>{inside}</tileset>'


def objects(*items, more="", properties=SOLID):
    return f"<objectgroup {more}>{properties}{''.join(items)}</objectgroup>"


def line(points, kind="polyline"):
    return f'<object><{kind} points="{points}"/></object>'


def tiles(*cells, gid=1, more="", properties=SOLID):
    ids = ",".join(str(gid * ((x, y) in cells)) for y in range(8) for x in range(8))
    return f'<layer name="L" width="8" height="8" {more}>{properties}<data encoding="csv">{ids}</data></layer>'


def shaped(*shapes):
    return f'<tile id="0"><objectgroup>{"".join(shapes)}</objectgroup></tile>'


def walls_in(world):
    return {tuple(cell) for cell in (np.argwhere(world.move_cost() == 0)[:, ::-1] + world.origin).tolist()}


@pytest.fixture
def load(write):
    return lambda *parts, **options: ow.load(write("map.tmx", tmx(*parts)), **options)


@pytest.fixture
def walls(load):
    return lambda *parts, **options: walls_in(load(*parts, **options))


def test_a_thin_slanting_polygon_has_no_way_through(load):
    world = load(objects(line("20,-1 26,-1 90,129 84,129", "polygon")))
    assert not ow.Navigator(world).route((0, 7), (7, 0), algorithm="astar")
    assert len(walls_in(world)) <= 12


def test_the_thin_arm_of_a_polygon_is_kept(walls):
    assert walls(objects(line("0,0 16,0 16,10 128,10 128,14 16,14 16,16 0,16", "polygon"))) == {
        (x, 0) for x in range(8)
    }


@pytest.mark.parametrize("overshoot", [0, 0.3])
def test_thin_walls_that_end_on_grid_lines_leave_their_door_open(load, overshoot):
    upper = f'<object x="48" y="0" width="4" height="{48 + overshoot}"/>'
    world = load(objects(upper, f'<object x="{48 - overshoot}" y="64" width="4" height="64"/>'))
    assert walls_in(world) == {(3, y) for y in range(8) if y != 3}
    assert ow.Navigator(world).route((0, 3), (7, 3), algorithm="astar").cost == pytest.approx(7)


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        ('<object x="14" y="14" width="20" height="20"/>', {(1, 1)}),
        ('<object x="8" y="8" width="16" height="16"/>', {(0, 0)}),
        ('<object x="32" y="16" width="32" height="4" rotation="90"/>', {(1, 1), (1, 2)}),
        ('<object x="16" y="32"><point/></object>', {(1, 2)}),
        (
            '<object width="64" height="64"><ellipse/></object>',
            {(x, y) for x in range(4) for y in range(4) if x % 3 or y % 3},
        ),
        ('<object width="128" height="32"><capsule/></object>', {(x, y) for x in range(8) for y in range(2)}),
        (line("8,8 32,8"), {(0, 0), (1, 0)}),
        (line("0,0 48,48"), {(0, 0), (1, 1), (2, 2)}),
    ],
)
def test_a_shape_takes_no_cell_that_it_only_borders(walls, item, expected):
    assert walls(objects(item)) == expected


def crosses(start, end, points):
    def side(a, b, c):
        return np.sign((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]))

    return any(
        side(start, end, a) * side(start, end, b) < 0 and side(a, b, start) * side(a, b, end) < 0
        for a, b in pairwise(points)
    )


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("snap", [1, 1 / 2, 1 / 16, 1e-4])
def test_no_step_between_open_cells_crosses_a_random_thin_shape(closed, snap):
    rng, crossed = np.random.default_rng(7), 0
    for _ in range(60):
        spine = rng.uniform(-1, 9, (rng.integers(2, 6), 2))
        points = np.vstack([spine, spine[::-1] + rng.uniform(-0.4, 0.4, 2)]) if closed else spine
        points = np.round(points / snap) * snap
        cover = cover_of(Outline(points, closed), np.array([0, 0]), np.array([8, 8]))
        blocked = {tuple(cell) for cell in (np.argwhere(cover.cells)[:, ::-1] + cover.corner).tolist()}
        fences = {(tuple(a), tuple(b)) for a, b in cover.sides.tolist()}
        ring = [*points.tolist(), *points[:closed].tolist()]
        for x, y in np.ndindex(8, 8):
            for other in ((x + 1, y), (x, y + 1)):
                if max(other) < 8 and crosses((x + 0.5, y + 0.5), (other[0] + 0.5, other[1] + 0.5), ring):
                    crossed += 1
                    assert {(x, y), other} & blocked or ((x, y), other) in fences, ring
    assert crossed > 300


def test_no_route_crosses_a_random_thin_wall_from_edge_to_edge(load):
    rng = np.random.default_rng(3)
    for index in range(60):
        snap = rng.choice([0.01, 1, 8, 16])
        xs, ys = (
            np.round(rng.uniform(24, 100, 5) / snap) * snap,
            np.sort(np.round(rng.uniform(0, 128, 3) / snap) * snap),
        )
        points = list(zip(xs, [0, *ys, 128], strict=True))
        if index % 2:
            width = rng.uniform(0, 7)
            points += [(x + width, y) for x, y in reversed(points)]
        shape = line(" ".join(f"{x},{y}" for x, y in points), "polygon" if index % 2 else "polyline")
        route = ow.Navigator(load(objects(shape))).route((0, 0), (7, 7), algorithm="astar")
        assert route.status.name == "UNREACHABLE", shape


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([(1, 1), (2, 1)], [[[1, 0], [1, 1]]]),
        ([(2, 2), (2, 1), (0.5, 1)], [[[0, 0], [0, 1]], [[1, 0], [1, 1]], [[1, 1], [2, 1]]]),
        ([(-5, 0), (9, 0), (9, 4), (0, 4), (0, 0)], []),
    ],
)
def test_a_line_along_tile_edges_runs_between_cells_of_the_map_and_covers_none(points, expected):
    cover = cover_of(Outline(np.array(points, float), False), np.array([0, 0]), np.array([4, 4]))
    assert (sorted(cover.sides.tolist()), cover.cells.any()) == (expected, False)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("item", [line("16,16 32,16"), line("32,16.2 16,15.9"), '<object x="16" y="16" width="16"/>'])
def test_a_solid_line_along_a_tile_edge_is_a_fence(load, item):
    world = load(objects(item))
    assert (world.fences, walls_in(world)) == ([((1, 0, 0), (1, 1, 0))], set())


def test_a_route_goes_round_a_fence(load):
    world = load(objects(line("16,16 32,16")))
    assert ow.Navigator(world).route((1, 0), (1, 1), algorithm="astar").cost == pytest.approx(3)


def test_fences_keep_the_negative_coordinates_of_an_infinite_map(write):
    chunk = '<layer><data encoding="csv"><chunk x="-2" y="-1" width="2" height="1">0,0</chunk></data></layer>'
    text = tmx(chunk + objects(line("-16,-64 -16,64")), grid='tilewidth="16" tileheight="16" infinite="1"')
    assert ow.load(write("a.tmx", text)).fences == [((-2, -1, 0), (-1, -1, 0))]


def test_a_collision_line_along_an_edge_is_a_fence_at_each_tile(load):
    ledge = tileset(16, 16, shaped(line("0,0 16,0")))
    world = load(tiles((0, 0), (2, 3), (3, 3), properties=""), ledge, collision_shapes=True)
    assert world.fences == [((2, 2, 0), (2, 3, 0)), ((3, 2, 0), (3, 3, 0))]


def test_a_road_along_tile_edges_gives_its_cost_to_one_side(load):
    road = objects(line("16,16 48,16"), properties='<properties><property name="cost" value="5"/></properties>')
    assert np.argwhere(load(road).move_cost() == 5).tolist() == [[1, 1], [1, 2]]


@pytest.mark.parametrize(
    ("offset", "expected"),
    [
        ('offsetx="32"', {(3, 1)}),
        ('offsetx="7" offsety="-9"', {(1, 0)}),
        ('offsety="8"', {(1, 1)}),
        ('offsetx="-32"', set()),
    ],
)
def test_a_shifted_tile_and_a_shifted_square_take_the_same_cell(walls, offset, expected):
    assert walls(tiles((1, 1), more=offset)) == expected
    assert walls(objects('<object x="16" y="16" width="16" height="16"/>', more=offset)) == expected


def test_the_offsets_of_groups_add_up(walls):
    inner = tiles((0, 0), more='offsetx="6"')
    assert walls(f'<group offsetx="20"><group offsetx="6" offsety="16">{inner}</group></group>') == {(2, 1)}


def test_an_isometric_offset_is_measured_on_the_screen(walls):
    offset, square = 'offsetx="64" offsety="0"', '<object x="96" y="96" width="32" height="32"/>'
    for body in (tiles((3, 3), more=offset), objects(square, more=offset)):
        assert walls(body, "", ISOMETRIC) == {(4, 2)}


def test_an_infinite_map_grows_to_hold_its_shifted_chunks(write):
    chunk = {"x": 0, "y": 0, "width": 2, "height": 1, "data": [1, 0]}
    layers = [{"type": "tilelayer", "name": "L", "offsetx": -32, "chunks": [chunk]}]
    tilesets = [{"firstgid": 1, "tileoffset": {"x": 0, "y": 16}}]
    document = {"infinite": True, "tilewidth": 16, "tileheight": 16, "layers": layers, "tilesets": tilesets}
    world = ow.load(write("a.tmj", json.dumps(document)), solid_layers="L")
    assert (world.origin, world.shape, walls_in(world)) == ((-2, 0), (2, 4), {(-2, 1)})


@pytest.mark.parametrize(
    ("size", "offset", "expected"),
    [
        ((16, 16), (16, -32), (4, 1)),
        ((48, 64), (-16, 12), (3, 3)),
        ((48, 64), (32, 0), (5, 3)),
        ((8, 8), (4, -4), (3, 3)),
    ],
)
def test_a_tile_offset_moves_a_wall_only_if_the_picture_leaves_its_cell(walls, size, offset, expected):
    assert walls(tiles((3, 3)), tileset(*size, '<tileoffset x="{}" y="{}"/>'.format(*offset))) == {expected}


def test_walls_on_a_layer_with_parallax_come_with_a_warning(walls):
    with pytest.warns(UserWarning, match="'L' has a parallax factor"):
        assert walls(f'<group parallaxx="0.5">{tiles((1, 1))}</group>') == {(1, 1)}


@pytest.mark.parametrize(
    ("tiles", "item", "expected"),
    [
        (tileset(16, 32), "", {(2, 2), (2, 3)}),
        (tileset(16, 32), 'rotation="90"', {(2, 4), (3, 4)}),
        (tileset(16, 32, more='objectalignment="right"'), "", {(1, 3), (1, 4)}),
        (tileset(8, 8, '<tileoffset x="8" y="0"/>'), 'width="16" height="16"', {(3, 3)}),
        (tileset(64, 64, '<tile id="0"><image width="32" height="16"/></tile>'), "", {(2, 3), (3, 3)}),
        (tileset(16, 16, more='fillmode="preserve-aspect-fit"'), 'width="48" height="16"', {(3, 3)}),
    ],
)
def test_a_tile_object_covers_its_picture(walls, tiles, item, expected):
    assert walls(objects(f'<object gid="1" x="32" y="64" {item}/>'), tiles) == expected


@pytest.mark.parametrize(
    ("tiles", "expected"),
    [
        (tileset(64, 128), (5, 5)),
        (tileset(64, 128, '<tileoffset x="0" y="24"/>'), (5, 5)),
        (tileset(64, 128, more='objectalignment="center"'), (7, 7)),
        (tileset(64, 128, more='objectalignment="bottomleft"'), (6, 5)),
    ],
)
def test_an_isometric_picture_stands_on_the_cell_at_its_foot(load, tiles, expected):
    world = load(objects('<object name="tree" gid="1" x="196" y="196" width="64" height="128"/>'), tiles, ISOMETRIC)
    assert (walls_in(world), world.places) == ({expected}, {"tree": (*expected, 0)})


def test_an_isometric_shape_turns_on_the_screen(walls):
    # Right on the screen by two tiles' widths becomes down by four tiles' heights.
    turned = '<object x="16" y="16" rotation="90"><polyline points="0,0 64,-64"/></object>'
    assert walls(objects(turned), "", ISOMETRIC) == {(at, at) for at in range(5)}


def test_collision_shapes_are_walls_when_asked_for_and_not_opened(walls):
    trunk = tileset(48, 48, shaped('<object x="20" y="34" width="8" height="14"/>', "<object><point/></object>"))
    forest = tiles((0, 2), (4, 6), (7, 7), properties="")
    assert walls(forest, trunk) == set()
    assert walls(forest, trunk, collision_shapes=True) == {(1, 2), (5, 6)}
    assert walls(tiles((0, 2), properties=SOLID.replace("true", "false")), trunk, collision_shapes=True) == set()


@pytest.mark.parametrize("flips", range(8))
def test_collision_shapes_flip_with_their_tiles(walls, flips):
    gid = 1 | flips << 29
    corner = tileset(48, 32, shaped('<object width="32" height="16"/>'))
    picture = np.array([[1, 1, 0], [0, 0, 0]])
    for flip, flipped in ((FLIP_DIAGONAL, np.transpose), (FLIP_X, np.fliplr), (FLIP_Y, np.flipud)):
        picture = flipped(picture) if gid & flip else picture
    expected = {(2 + x, 6 - len(picture) + y) for y, x in np.argwhere(picture).tolist()}
    assert walls(tiles((2, 5), gid=gid, properties=""), corner, collision_shapes=True) == expected


def test_the_collision_shapes_of_an_object_are_stretched_and_turned_and_replace_its_picture(write, walls):
    shapes = {"objects": [{"x": 0, "y": 0, "width": 8, "height": 8}]}
    write("a.tsj", json.dumps({"tilewidth": 16, "tileheight": 16, "tiles": [{"id": 0, "objectgroup": shapes}]}))
    write("a.tx", '<template><tileset firstgid="5" source="a.tsj"/><object gid="5" width="64" height="32"/></template>')
    item = '<object template="a.tx" x="32" y="32" rotation="90"/>'
    assert walls(objects(item), collision_shapes=True) == {(3, 2), (3, 3)}


def test_collision_shapes_on_an_isometric_tileset_lie_on_its_grid(walls):
    grid = '<grid orientation="isometric" width="64" height="32"/>'
    base = tileset(64, 128, grid + shaped('<object x="-32" y="0" width="64" height="32"/>'))
    assert walls(tiles((3, 3), properties=""), base, ISOMETRIC, collision_shapes=True) == {(2, 3), (3, 3)}


def test_tiles_of_grid_size_shrink_their_collision_shapes(walls):
    large = tileset(64, 64, shaped('<object width="64" height="64"/>'), 'tilerendersize="grid"')
    assert walls(tiles((3, 3), properties=""), large, collision_shapes=True) == {(3, 3)}


def test_an_objects_own_shape_replaces_its_templates(load, write):
    write("wall.tx", '<template><object><polygon points="0,0 96,0 96,16 0,16"/></object></template>')
    world = load(objects('<object template="wall.tx"><polyline points="8,8 8,40"/></object>'))
    assert walls_in(world) == {(0, 0), (0, 1), (0, 2)}


@pytest.mark.parametrize("wall", [line("0,0 128,128"), line("-2,2 2,-2 130,126 126,130", "polygon")])
def test_a_slanting_wall_stops_a_walker_that_cuts_corners(load, wall):
    world = load(objects(wall))
    assert walls_in(world) == {(x, x) for x in range(8)}
    assert not ow.Navigator(world, ow.Walker(cut_corners=True)).route((5, 1), (1, 5))


def test_a_game_may_have_its_own_name_for_solid(load):
    parts = (
        tiles((1, 1), properties="") + tiles((2, 2), gid=2),
        tileset(16, 16, f'<tile id="0">{SOLID.replace("solid", "Collides")}</tile>'),
    )
    assert (walls_in(load(*parts)), walls_in(load(*parts, solid_property="collides"))) == ({(2, 2)}, {(1, 1)})
    with pytest.raises(ow.InvalidValueError, match="solid_property= must name"):
        load(*parts, solid_property="cost")


def test_a_map_is_real_ground_only_if_its_user_says_so(load):
    assert [load(tiles((1, 1)), cell_size=30, **real).is_real for real in ({}, {"real": True})] == [False, True]
